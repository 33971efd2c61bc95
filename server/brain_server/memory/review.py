"""The story of a diff, in some fifteen lines that can be pasted into its pull request."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from brain_server.memory.briefing import Kind, Section, Source
from brain_server.memory.draft import Draft
from brain_server.memory.knowledge import Knowledge
from brain_server.memory.quoting import first_words, gist, says_little
from brain_server.memory.related import statements_about
from brain_server.memory.session_items import cite_entry, cite_session, kind_of, request_label
from brain_server.memory.statements import Part, Statement, newest_first
from brain_server.memory.transcripts import ANSWER, PLAN, Transcript, Turn
from brain_server.memory.verdicts import edits_of, lines_of
from brain_server.search.lines import LineSource, traced
from brain_server.store.sessions import StoredEntry, StoredSession
from brain_sync.format.replies import Signal
from brain_sync.format.sessions import Role
from brain_sync.format.text import count, one_line
from brain_sync.format.titles import commit_messages

_FILES_TRACED = 200
_FILES_LOOKED_UP = 12  # among the records
_RECORDS_OF_A_BRANCH = 100
_TURNS_COMPARED = 40  # of one session, the last
_MOST_SESSIONS = 3
_SMALLEST_SHARE = 0.15  # of the lines of the session that wrote most
_MOST_COMMITS = 4
_MOST_DECISIONS = 3
_CALLS_READ = 1_500  # of one session, for its commits
_TURNS_TO_ACT = 2  # lines that came later than this did not come of an answer
_MOST_REJECTED = 3
_FEWEST_LINES_REWRITTEN = 3  # fewer is a touch-up
_QUOTE_CHARS = 240
_COMMIT_CHARS = 320
_COMMAND_CHARS = 120

_CHOICE = re.compile(r"^(?:Asked|Answered|Turned down): .*", re.MULTILINE)  # less what each option means
_TRAILER = re.compile(r"[A-Z]\w+(?:-\w+)+: ")  # such as Co-Authored-By
_HUNK = re.compile(r"@@ -[\d,]{1,20} \+\d{1,9}(?:,(\d{1,9}))? @@")


class _Said(NamedTuple):
    """Something that was said, with the number of lines that it accounts for."""

    label: str
    session: StoredSession
    entry: StoredEntry
    lines: int


def added_lines(diff: str) -> dict[str, str]:
    """What a unified diff adds to each file. Empty for text that is not one."""
    added: dict[str, list[str]] = defaultdict(list)
    file = ""
    left_in_hunk = 0  # lines of the new file
    for row in diff.split("\n"):
        if left_in_hunk:
            if not row.startswith(("-", "\\")):
                left_in_hunk -= 1
            if row.startswith("+"):
                added[file].append(row[1:])
        elif row.startswith("+++ "):
            file = row[4:].partition("\t")[0].strip().removeprefix("b/")
        elif file and (hunk := _HUNK.match(row)):
            left_in_hunk = int(hunk[1] or 1)
    return {file: "\n".join(rows) for file, rows in added.items()}


def add_review(draft: Draft, added: dict[str, str]) -> None:
    """Add the goal, the decisions, what was rejected, the outcome and the share of lines traced.

    Nothing is added if no session wrote any of the lines.
    """
    knowledge = draft.knowledge
    written: dict[int, list[LineSource]] = defaultdict(list)
    traced_lines = 0
    all_lines = 0
    for file in list(added)[:_FILES_TRACED]:
        sources = knowledge.searcher.authors(knowledge.view, added[file], file, knowledge.project)
        in_file = traced(added[file], sources)
        traced_lines += in_file.lines
        all_lines += in_file.of
        for source in sources:
            if source.wrote:
                written[source.session.id].append(source)
    if not written:
        return
    if len(added) > _FILES_TRACED:
        draft.say_partial(f"Only the first {_FILES_TRACED} of its {len(added):,} files were traced.")
    authors = _main_authors(knowledge, list(written.values()))
    section = draft.section("")
    _add_story(draft, section, authors, list(added))

    share = traced_lines / max(all_lines, 1)
    tally = f"{traced_lines:,} of {count(all_lines, 'added line')} ({share:.0%})"
    sessions = count(len(written), "session")
    if len(authors) < len(written):
        sessions += ". Those that wrote little of it are not quoted"
    section.add(f"Traced {tally} to {sessions}.", rank=0)


def _main_authors(knowledge: Knowledge, written: list[list[LineSource]]) -> list["_Author"]:
    """Oldest first. A session with a few of the lines most often wrote code that this change only moved."""

    def lines_in(sources: list[LineSource]) -> int:
        return sum(len(source.lines) for source in sources)

    largest = sorted(written, key=lines_in, reverse=True)[:_MOST_SESSIONS]
    fewest_lines = _SMALLEST_SHARE * lines_in(largest[0])
    authors = [_Author(knowledge, sources) for sources in largest if lines_in(sources) >= fewest_lines]
    return sorted(authors, key=lambda author: author.session.started_at)


def _add_story(draft: Draft, section: Section, authors: list["_Author"], paths: list[str]) -> None:
    def quote(label: str, session: StoredSession, entry: StoredEntry, text: str) -> None:
        section.add(label, text, _cite(draft, session, entry), 1, kind_of(entry))

    def add_most(statements: list[Statement], said: list[_Said], most: int) -> None:
        """Records first, since they were written on purpose. Then the words behind the most lines."""
        draft.add_standing(section, statements[:most], 1)
        weightiest = sorted(said, key=lambda words: -words.lines)[: max(most - len(statements), 0)]
        for label, session, entry, _ in sorted(weightiest, key=lambda words: words.entry.at):
            quote(label, session, entry, _in_brief(entry))

    for author in authors:
        _add_goal(draft, section, author)

    recorded = _recorded_meanwhile(draft.knowledge, [author.session for author in authors], paths)
    recorded = [statement for statement in recorded if draft.knowledge.stands(statement)]
    decisions = [statement for statement in recorded if statement.part is Part.DECISION]
    dead_ends = [statement for statement in recorded if statement.is_dead_end]
    add_most([], [said for author in authors for said in author.commits], _MOST_COMMITS)
    add_most(decisions, [said for author in authors for said in author.decisions()], _MOST_DECISIONS)
    add_most(dead_ends, [said for author in authors for said in author.rejections()], _MOST_REJECTED)
    if dead_ends:
        draft.signals.add(Signal.TRIED)

    last = max(authors, key=lambda author: author.last_turn.ended_at)
    closing_turn = last.last_turn.stretch()[-1]
    outcome = closing_turn.last_word
    if outcome:
        quote("Ended with", last.session, outcome, gist(outcome.text, _QUOTE_CHARS, last.session.title))
    run = next((run for run in last.transcript.last_runs(closing_turn) if run.is_check), None)
    if run:
        label = "The last check failed" if run.has_failed else "The last check passed"
        source = _cite(draft, last.session, run.result)
        section.add(label, one_line(" && ".join(run.checks), _COMMAND_CHARS), source, 1, Kind.CODE)


def _add_goal(draft: Draft, section: Section, author: "_Author") -> None:
    """A session's title says what it began with more clearly than its first prompt, which is often pasted output."""
    goal = author.goal
    if goal and (goal.tool == PLAN or goal != author.transcript.goal):
        section.add("Goal", _in_brief(goal), cite_entry(draft, author.session, goal), 1, kind_of(goal))
    else:
        section.add("Goal", author.session.title, cite_session(draft, author.session), 1)


def _cite(draft: Draft, session: StoredSession, entry: StoredEntry) -> Source:
    return cite_session(draft, session, entry.seq, entry.at)


def _in_brief(entry: StoredEntry) -> str:
    """On one line. A commit, a plan or a report gives its point, and a person's words are given from their start."""
    if entry.role is Role.TOOL_CALL:
        subject, _, body = commit_messages(entry.command)[0].partition("\n")
        reasons = [
            line for line in body.strip().partition("\n\n")[0].splitlines() if not _TRAILER.match(line)
        ]
        return first_words(" — ".join(filter(None, [subject, " ".join(reasons)])), _COMMIT_CHARS)
    if entry.role is not Role.USER:
        return gist(entry.text, _QUOTE_CHARS)
    text = entry.text
    if entry.tool == ANSWER:
        text = " ".join(_CHOICE.findall(text)) or text
    return first_words(one_line(text, 2 * _QUOTE_CHARS), _QUOTE_CHARS)


class _Author:
    """A session that wrote some of the diff's lines."""

    def __init__(self, knowledge: Knowledge, sources: list[LineSource]) -> None:
        self._knowledge = knowledge
        self.session = sources[0].session
        self.transcript: Transcript = knowledge.transcript(self.session)
        self._lines_written: Counter[Turn] = Counter()
        for source in sources:
            self._lines_written[self.transcript.turn_at(source.seq)] += len(source.lines)
        turns = self.transcript.turns
        first_turn = min(self._lines_written, key=turns.index)
        self.last_turn = max(self._lines_written, key=turns.index)
        self.goal = self._goal(first_turn)
        # A long session may have made several changes. These turns are about this one.
        self._turns = turns[turns.index(first_turn) : turns.index(self.last_turn) + 1][-_TURNS_COMPARED:]
        self._lines_rewritten = self._rewritten()
        self.commits = self._commits(sources)

    def decisions(self) -> Iterator[_Said]:
        """Its person's answers that lines came of. Its commits, if it has any, tell of the other requests better."""
        turns = self.transcript.turns
        for number, turn in enumerate(turns):
            request = turn.request
            if not request or request == self.goal or turn in self._lines_rewritten:
                continue
            if request.tool == ANSWER:
                lines = sum(
                    self._lines_written[later] for later in turns[number : number + 1 + _TURNS_TO_ACT]
                )
                if lines:
                    yield _Said("Decided", self.session, request, lines)
            elif turn in self._lines_written and not (self.commits or says_little(request.text)):
                label = request_label(request, "Also asked")
                yield _Said(label, self.session, request, self._lines_written[turn])

    def rejections(self) -> Iterator[_Said]:
        """What its person undid, and the words after which the agent took out lines that it had written."""
        for request in self.transcript.undone_attempts():
            yield _Said("Tried and undone", self.session, request, self._lines_written.total())
        for turn, lines in self._lines_rewritten.items():
            if turn.request and not says_little(turn.request.text):
                yield _Said("Reworked after", self.session, turn.request, lines)
            elif turn.last_word:
                yield _Said("Reworked, and the agent said", self.session, turn.last_word, lines)

    def _commits(self, sources: list[LineSource]) -> list[_Said]:
        """The first commit that followed each of the edits. One that was amended counts once."""
        by_subject: dict[str, _Said] = {}
        waiting = sorted(sources, key=lambda source: source.seq)
        for call in islice(self.transcript.entries((Role.TOOL_CALL,), waiting[0].seq), _CALLS_READ):
            lines = sum(len(source.lines) for source in waiting if source.seq <= call.seq)
            messages = commit_messages(call.command) if lines else []
            if not messages:
                continue
            subject = messages[0].partition("\n")[0]
            lines += by_subject[subject].lines if subject in by_subject else 0
            by_subject[subject] = _Said("Wrote for a commit", self.session, call, lines)
            waiting = [source for source in waiting if source.seq > call.seq]
            if not waiting:
                break
        return list(by_subject.values())

    def _goal(self, first_turn: Turn) -> StoredEntry | None:
        """What the session began with, if the diff's first lines came of that. Else what was asked just then."""
        turns = self.transcript.turns
        so_far = turns[: turns.index(first_turn) + 1][-_TURNS_COMPARED:]
        if not any(edits_of(self._knowledge, turn) for turn in so_far[:-1]):
            return self.transcript.goal
        requests = (turn.request for turn in reversed(so_far) if turn.request)
        return next((request for request in requests if not says_little(request.text)), self.transcript.goal)

    def _rewritten(self) -> dict[Turn, int]:
        """For each turn that took out lines which those before it had added, how many."""
        rewritten = {}
        added_so_far: set[str] = set()
        for turn in self._turns:
            lines = lines_of(edits_of(self._knowledge, turn))
            taken_out = len(lines.removed & added_so_far)
            if taken_out >= _FEWEST_LINES_REWRITTEN:
                rewritten[turn] = taken_out
            added_so_far |= lines.added
        return rewritten


def _recorded_meanwhile(
    knowledge: Knowledge, sessions: list[StoredSession], paths: list[str]
) -> list[Statement]:
    """What was recorded on the branches of these sessions, and about these files since the first of them."""
    found: list[Statement] = []
    for session in sessions:
        place = knowledge.places.of_session(session)
        if place.branch:
            on_branch = knowledge.records.shared.of(session.repository).on_branch(place.branch)
            records = [
                record for record in on_branch[-_RECORDS_OF_A_BRANCH:] if knowledge.places.of(record) == place
            ]
            found += knowledge.records.statements_in(records, Part.DECISION | Part.FAILED | Part.NOTE)
    since = min(session.started_at for session in sessions)
    for path in paths[:_FILES_LOOKED_UP]:
        found += [about for about in statements_about(knowledge, path) if about.record.recorded_at >= since]
    return newest_first(dict.fromkeys(found))
