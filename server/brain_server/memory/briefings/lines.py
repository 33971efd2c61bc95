"""`why` for lines of code or a diff, and `blame`: the sessions that wrote them. Nothing here is a guess."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from brain_server.memory.briefing import Briefing, Item, Kind
from brain_server.memory.briefings import anchors, session_items, why
from brain_server.memory.briefings.record_items import RecordItems, list_of
from brain_server.memory.evidence import files, outlines
from brain_server.memory.evidence.knowledge import Knowledge
from brain_server.memory.quoting import first_words
from brain_server.memory.records.statements import Part, Statement
from brain_server.search.lines import LineSource
from brain_server.store.sessions import StoredSession
from brain_sync.format.text import count

_MOST_WRITERS, _MOST_LATER, _MOST_FILES, _MOST_SESSIONS = 3, 3, 200, 12
_QUOTE_CHARS = 500
_HUNK = re.compile(r"@@ -[\d,]{1,20} \+\d{1,9}(?:,(\d{1,9}))? @@")
_NOBODY = "No published session wrote these lines. They may be older than the sessions, or written by hand."


class Run(NamedTuple):
    """Lines that follow each other and came from one session, counted from 1."""

    first: int
    last: int
    source: LineSource

    @property
    def repositories(self) -> list[str]:
        return [self.source.session.repository]


def why_lines(knowledge: Knowledge, file: str, code: str) -> Briefing:
    briefing = Briefing(
        "The reasons behind these lines" + " of" * bool(file), file, knowledge.now, anchors.anchor(knowledge)
    )
    sources = knowledge.searcher.authors(knowledge.view, code, file, knowledge.project)
    by_session: dict[int, LineSource] = {}
    for source in sources:
        by_session.setdefault(source.session.id, source)
    writers = [source for source in by_session.values() if source.wrote][:_MOST_WRITERS]
    later = [source for source in by_session.values() if not source.wrote][-_MOST_LATER:]
    for n, source in enumerate(writers):
        _add_edit(knowledge, briefing, "Written", source, rank=2 * n)
    for source in later:
        _add_edit(knowledge, briefing, "Changed later", source, rank=5)
    briefing.if_empty(_NOBODY)
    if file:
        why.add_reasons(RecordItems(knowledge, briefing), files.statements_about(knowledge, file), rank=3)
    return briefing


def why_diff(knowledge: Knowledge, added: dict[str, str]) -> Briefing:
    """For a reviewer: the sessions behind the added lines, the largest first, and what was recorded meanwhile."""
    briefing = Briefing("The reasons behind this change", "", knowledge.now, anchors.anchor(knowledge))
    items, lines = RecordItems(knowledge, briefing), Counter[int]()
    written: dict[int, dict[str, LineSource]] = defaultdict(dict)
    for file in items.at_most(list(added), _MOST_FILES):
        for source in _writers(knowledge, file, added[file]):
            written[source.session.id].setdefault(file, source)
            lines[source.session.id] += len(source.lines)
    chosen = items.at_most([session_id for session_id, _ in lines.most_common()], _MOST_SESSIONS)
    firsts = [min(written[one].values(), key=lambda source: source.at) for one in chosen]
    for first in firsts:
        _add_session(knowledge, briefing, first, list(written[first.session.id]), lines[first.session.id])
    briefing.if_empty(_NOBODY)
    if firsts:
        recorded = _recorded_meanwhile(
            knowledge, [first.session for first in firsts], list(added)[:_MOST_SESSIONS]
        )
        why.add_reasons(items, list(dict.fromkeys(recorded)), rank=1)
    return briefing


def blame(knowledge: Knowledge, file: str, code: str) -> list[Run]:
    writers = {line + 1: source for source in _writers(knowledge, file, code) for line in source.lines}
    runs: list[Run] = []
    for number, source in sorted(writers.items()):
        if runs and (runs[-1].last, runs[-1].source.session.id) == (number - 1, source.session.id):
            runs[-1] = runs[-1]._replace(last=number)
        else:
            runs.append(Run(number, number, source))
    return runs


def added_lines(diff: str) -> dict[str, str]:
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
    return [
        one for one in knowledge.searcher.authors(knowledge.view, code, file, knowledge.project) if one.wrote
    ]


def _add_edit(knowledge: Knowledge, briefing: Briefing, verb: str, source: LineSource, rank: int) -> None:
    """A subagent's edit is credited first to the session that started it, where the person made the request."""
    heading, (session, parent) = f"{verb} in a session", (source.session, source.parent)
    if parent:
        started = knowledge.view.sessions.starting_calls(parent).get(session.id, 0)
        why.add_occasion(knowledge, briefing, heading, parent, started, source.path, rank=rank, in_full=False)
        heading = "By its subagent"
    why.add_occasion(
        knowledge, briefing, heading, session, source.seq, source.path, rank=rank, in_full=source.wrote
    )


def _add_session(
    knowledge: Knowledge, briefing: Briefing, first: LineSource, paths: list[str], lines: int
) -> None:
    sessions, session = knowledge.view.sessions, first.session
    section = session_items.section_of(
        knowledge, briefing, "Written in a session", session, first.seq, first.at
    )
    section.items.append(Item(f"Wrote {count(lines, 'line')} in", list_of(paths), rank=2, kind=Kind.CODE))
    goal, request, _, after = outlines.occasion(sessions, session, first.seq)
    if asked := request or goal:
        session_items.quote(section, "Asked", asked, first_words(asked.text, _QUOTE_CHARS), 1)
    said = outlines.replies(sessions, session)
    if after:
        session_items.quote(section, "Agent, afterwards", after, first_words(after.text, _QUOTE_CHARS), 3)
    for entry, sentence in outlines.abandoned(said)[-3:]:
        session_items.quote(section, "Ruled out", entry, sentence, 2)


def _recorded_meanwhile(
    knowledge: Knowledge, sessions: list[StoredSession], paths: list[str]
) -> Iterator[Statement]:
    """What was recorded on the branches of these sessions, and about these files since the first of them."""
    for place, project in {
        (knowledge.places.at(one.repository, one.branch, one.ended_at), one.repository) for one in sessions
    }:
        for record in (
            knowledge.records.shared.of(project).on_branch(place.branch)[-100:] if place.branch else ()
        ):
            if knowledge.places.of(record) == place:
                yield from knowledge.records.statements(record, Part.DECISION | Part.FAILED | Part.NOTE)
    since = min(session.started_at for session in sessions)
    for path in paths:
        about = files.statements_about(knowledge, path)
        yield from (one for one in about if one.record.recorded_at >= since and one.part is not Part.TASK)
