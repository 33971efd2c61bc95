"""`why`: the decisions, dead ends and sessions behind a file, some of its lines or a diff. And `blame`."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from brain_server.memory.briefing import Briefing, Kind
from brain_server.memory.briefings.draft import CHANGED, DISPUTED, Draft, required
from brain_server.memory.briefings.session_items import SessionSection
from brain_server.memory.currency.failures import is_dead_end
from brain_server.memory.evidence import files
from brain_server.memory.evidence.knowledge import Knowledge
from brain_server.memory.evidence.transcripts import PLAN, abandoned
from brain_server.memory.quoting import list_of
from brain_server.memory.records.statements import Part, Statement, newest_first
from brain_server.search.lines import LineSource
from brain_server.store.sessions import StoredSession
from brain_sync.format.paths import file_name, same_file, segments
from brain_sync.format.replies import Signal
from brain_sync.format.text import count

_HEADINGS = ("Decisions", "Dead ends", DISPUTED, "Notes and facts", "Tasks that touched it", CHANGED)
_MOST_STATEMENTS, _MOST_SESSIONS, _MOST_WRITERS, _MOST_LATER = 30, 6, 3, 3
_MOST_FILES, _MOST_REVIEWED = 200, 12  # of a diff, and of the sessions behind it
_GOAL_CHARS, _QUOTE_CHARS, _REVIEW_CHARS = 400, 700, 500
_HUNK = re.compile(r"@@ -[\d,]{1,20} \+\d{1,9}(?:,(\d{1,9}))? @@")
_NOBODY = "No published session wrote these lines. They may be older than the sessions, or written by hand."


class Run(NamedTuple):
    """Lines that follow each other and came from one session, counted from 1."""

    first: int
    last: int
    source: LineSource


def why(knowledge: Knowledge, file: str, project: str = "", code: str = "") -> Briefing:
    """`code` is lines of the file, or with no file a unified diff."""
    knowledge, path = knowledge.of(project), files.without_line_numbers(file)
    if not code.strip():
        required(file_name(path), "file")
        return _why_file(knowledge, path)
    added = {} if path else _added_lines(code)
    return _why_diff(knowledge, added) if added else _why_lines(knowledge, path, code)


def blame(knowledge: Knowledge, file: str, code: str, project: str = "") -> list[Run]:
    writers = {line + 1: one for one in _writers(knowledge.of(project), file, code) for line in one.lines}
    runs: list[Run] = []
    for number, source in sorted(writers.items()):
        if runs and (runs[-1].last, runs[-1].source.session.id) == (number - 1, source.session.id):
            runs[-1] = runs[-1]._replace(last=number)
        else:
            runs.append(Run(number, number, source))
    return runs


def _why_file(knowledge: Knowledge, file: str) -> Briefing:
    draft, sessions = Draft(knowledge, "The reasons behind", file), knowledge.view.sessions
    add_reasons(draft, files.statements_about(knowledge, file), rank=1)
    touches = sessions.touches(file, knowledge.project)
    latest = {touch.session_id: touch for touch in [one for one in touches if one.edited] or touches}
    touching = sorted(sessions.by_ids(sorted(latest)[-500:]).values(), key=lambda one: -one.ended_at)
    for n, session in enumerate(touching[:_MOST_SESSIONS]):
        touch = latest[session.id]
        heading = f"{'Edited' if touch.edited else 'Read'} in a session, inferred"
        _add_occasion(draft, heading, session, touch.seq, touch.path, 3 + n, in_full=touch.edited and n < 3)
    if (more := len(latest) - _MOST_SESSIONS) > 0:
        draft.remark(f"`browse` with `file` lists {count(more, 'older session')}.", 9, Kind.HINT)
    return draft.finish("No record or session touches this file.")


def add_reasons(draft: Draft, found: list[Statement], rank: int) -> None:
    decisions, dead_ends, _, other, tasks, _ = map(draft.section, _HEADINGS)
    found = sorted(newest_first(found), key=lambda one: not (one.part is Part.DECISION or is_dead_end(one)))
    for statement in draft.at_most(found, _MOST_STATEMENTS):
        if is_dead_end(statement):
            if draft.add(dead_ends, statement, rank + 1):
                draft.signals.add(Signal.TRIED)
        elif statement.part is Part.DECISION:
            draft.add(decisions, statement, rank)
        elif statement.part is Part.TASK:
            draft.add(tasks, statement, rank + 4)
        elif not draft.knowledge.is_outdated(statement):
            draft.add(other, statement, rank + 3)


def _add_occasion(
    draft: Draft, heading: str, session: StoredSession, seq: int, path: str, rank: int, *, in_full: bool
) -> None:
    """What had been asked for when a session touched a file, and `in_full` what the agent said round it."""
    section, transcript = SessionSection(draft, heading, session, seq), draft.knowledge.transcript(session)
    if not same_file(path, draft.subject) or len(segments(draft.subject)) == 1:
        section.add("File", path, rank=rank + 1, kind=Kind.CODE)
    if (request := transcript.request_before(seq)) != transcript.goal:
        section.quote_start("Goal", transcript.goal, _GOAL_CHARS, rank + bool(request))
    label = "Approved plan" if request and request.tool == PLAN else "Asked"
    section.quote_start(label, request, _QUOTE_CHARS if in_full else _GOAL_CHARS, rank)
    if in_full:
        before, after = transcript.lead_up_to(seq, request), transcript.last_word_after(seq)
        section.quote_start("Agent, before the edit", before, _QUOTE_CHARS, rank + 1)
        section.quote_start("Agent, afterwards", after, _QUOTE_CHARS, rank + 1)


def _why_lines(knowledge: Knowledge, file: str, code: str) -> Briefing:
    draft = Draft(knowledge, "The reasons behind these lines" + " of" * bool(file), file)
    by_session: dict[int, LineSource] = {}
    for source in knowledge.searcher.authors(knowledge.view, code, file, knowledge.project):
        by_session.setdefault(source.session.id, source)
    for n, source in enumerate([one for one in by_session.values() if one.wrote][:_MOST_WRITERS]):
        _add_edit(draft, "Written in a session", source, rank=2 * n)
    for source in [one for one in by_session.values() if not one.wrote][-_MOST_LATER:]:
        _add_edit(draft, "Changed later in a session", source, rank=5)
    draft.if_empty(_NOBODY)  # whatever is on record about the file
    if file:
        add_reasons(draft, files.statements_about(knowledge, file), rank=3)
    return draft.finish()


def _why_diff(knowledge: Knowledge, added: dict[str, str]) -> Briefing:
    """For a reviewer: the sessions behind the added lines, the largest first, and what was recorded meanwhile."""
    draft, lines = Draft(knowledge, "The reasons behind this change"), Counter[int]()
    written: dict[int, dict[str, LineSource]] = defaultdict(dict)
    for file in draft.at_most(list(added), _MOST_FILES):
        for source in _writers(knowledge, file, added[file]):
            written[source.session.id].setdefault(file, source)
            lines[source.session.id] += len(source.lines)
    largest = draft.at_most(lines.most_common(), _MOST_REVIEWED)
    if sessions := [_add_session(draft, written[session_id], total) for session_id, total in largest]:
        recorded = _meanwhile(knowledge, sessions, list(added)[:_MOST_REVIEWED])
        add_reasons(draft, list(dict.fromkeys(recorded)), rank=1)
    return draft.finish(_NOBODY)


def _added_lines(diff: str) -> dict[str, str]:
    """What a unified diff adds to each file. Empty for text that is not one."""
    added: dict[str, list[str]] = defaultdict(list)
    file, left = "", 0  # the new lines that are left in this hunk
    for row in diff.split("\n"):
        if left:
            left -= row[:1] not in ("-", "\\")
            added[file] += [row[1:]] if row.startswith("+") else []
        elif row.startswith("+++ "):
            file = row[4:].partition("\t")[0].strip().removeprefix("b/")
        elif file and (hunk := _HUNK.match(row)):
            left = int(hunk[1] or 1)
    return {file: "\n".join(rows) for file, rows in added.items() if rows}


def _writers(knowledge: Knowledge, file: str, code: str) -> list[LineSource]:
    sources = knowledge.searcher.authors(knowledge.view, code, file, knowledge.project)
    return [one for one in sources if one.wrote]


def _add_edit(draft: Draft, heading: str, source: LineSource, rank: int) -> None:
    """A subagent's edit is credited first to the session that started it, where the person made the request."""
    if parent := source.parent:
        started = draft.knowledge.view.sessions.starting_calls(parent).get(source.session.id, 0)
        _add_occasion(draft, heading, parent, started, source.path, rank, in_full=False)
        heading = "By its subagent"
    _add_occasion(draft, heading, source.session, source.seq, source.path, rank, in_full=source.wrote)


def _add_session(draft: Draft, by_file: dict[str, LineSource], lines: int) -> StoredSession:
    first = min(by_file.values(), key=lambda source: source.at)
    transcript = draft.knowledge.transcript(first.session)
    section = SessionSection(draft, "Written in a session", first.session, first.seq, first.at)
    section.add(f"Wrote {count(lines, 'line')} in", list_of(list(by_file)), rank=2, kind=Kind.CODE)
    section.quote_start("Asked", transcript.request_before(first.seq) or transcript.goal, _REVIEW_CHARS, 1)
    section.quote_start("Agent, afterwards", transcript.last_word_after(first.seq), _REVIEW_CHARS, 3)
    for entry, sentence in abandoned(transcript.replies())[-3:]:
        section.quote("Ruled out", entry, sentence, 2)
    return first.session


def _meanwhile(knowledge: Knowledge, sessions: list[StoredSession], paths: list[str]) -> Iterator[Statement]:
    """What was recorded on the branches of these sessions, and about these files since the first of them."""
    records, places = knowledge.records, knowledge.places
    for place, project in {(places.of_session(one), one.repository) for one in sessions}:
        for record in records.shared.of(project).on_branch(place.branch)[-100:]:
            if place.branch and places.of(record) == place:
                yield from records.statements(record, Part.DECISION | Part.FAILED | Part.NOTE)
    since = min(session.started_at for session in sessions)
    about = (one for path in paths for one in files.statements_about(knowledge, path))
    yield from (one for one in about if one.record.recorded_at >= since and one.part is not Part.TASK)
