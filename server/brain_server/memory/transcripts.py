"""A session as turns: what was asked, what the agent did about it, and how that ended.

Turns that a person undid, and Brain's own words, are not part of a `Transcript`.
"""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, takewhile
from pathlib import PureWindowsPath
from typing import NamedTuple

from brain_server.memory.names import names_in
from brain_server.store.sessions import FileTouch, Sessions, StoredEntry, StoredSession
from brain_sync.format.sessions import Role
from brain_sync.format.text import NOTICE
from brain_sync.format.titles import subject

# The `tool` of a summary that is an approved plan, and of a person's answer to the agent's question.
PLAN = "plan"
ANSWER = "answer"

_ASKING = (Role.USER, Role.SUMMARY)
_FIRST_PAGE = 8  # entries; each further page is four times the last
_LARGEST_PAGE = 512
_OPENING_ENTRIES = 8  # among which the goal is sought
_ENTRIES_AFTER_A_RUN = 200  # a run that more have followed says little of how the session ended
_LONGEST_STRETCH = 6  # turns
_LAST_SUBAGENTS = 10
_MOST_UNDONE = 10
_PROBE_ENTRIES = 12
_PROBE_REPLY_CHARS = 25
_READ_CHARS = 4_000

_SCRIPTED = re.compile(
    r"\b(?:reply|respond|answer|say|output|print)\b[^.\n]{0,40}\b(?:only|exactly|just|nothing else|the word)\b"
    r"|\b(?:only|just) (?:reply|respond|answer|say)\b",
    re.IGNORECASE,
)
_NEXT_COMMAND = re.compile(r"&&|\|\||[;|]")
_CHECK = re.compile(
    r"(?:\./)?(?:\w{0,3}test|jest|rspec|mocha|tox|build|check|lint|vet|tsc|mypy|make|mvn|gradlew?)s?(?:[:-]\S*)?"
)
_ONLY_LOOKING = frozenset({"cat", "cd", "echo", "find", "gh", "git", "grep", "ls", "rg", "sed", "test"})
_FAILURE = re.compile(r"(?m)\b[1-9]\d{0,5} fail(?:ed|ing)\b|^(?:--- )?FAIL|\bFailed: {1,8}[1-9]|Build FAILED")


class Run(NamedTuple):
    """A shell command that the agent or the person ran, with what it printed."""

    command: str
    result: StoredEntry

    @property
    def checks(self) -> list[str]:
        """The parts of its command line that run tests, a build or a linter."""
        first_line = self.command[:_READ_CHARS].partition("\n")[0]
        commands = map(str.split, _NEXT_COMMAND.split(first_line))
        doing_work = (words for words in commands if words and words[0] not in _ONLY_LOOKING)
        return [" ".join(words) for words in doing_work if any(map(_CHECK.fullmatch, words))]

    @property
    def is_check(self) -> bool:
        return bool(self.checks)

    @property
    def has_failed(self) -> bool:
        """By its status, or by a check's own tally, since a pipe hides the status."""
        if self.result.status == "failed" or self.result.exit_code:
            return True
        return self.is_check and bool(_FAILURE.search(self.result.text[-_READ_CHARS:]))


@dataclass(eq=False)
class Turn:
    """A prompt or an approved plan, and all that the agent did until the next."""

    transcript: "Transcript"
    prompt: StoredEntry | None  # None for what comes before the first
    next: "Turn | None" = None

    @property
    def session(self) -> StoredSession:
        return self.transcript.session

    @property
    def started_at(self) -> int:
        return self.prompt.at if self.prompt else self.session.started_at

    @property
    def ended_at(self) -> int:
        return self.next.started_at if self.next else self.session.ended_at

    @property
    def end(self) -> int | None:
        """The `seq` of the next prompt, if there is one."""
        return self.next.prompt.seq if self.next and self.next.prompt else None

    @property
    def order(self) -> tuple[int, int, tuple[int, int]]:
        """Sorts turns, of one session or of several, as they happened."""
        return self.started_at, self.session.id, self.prompt.order if self.prompt else (-1, -1)

    @cached_property
    def request(self) -> StoredEntry | None:
        """Its prompt, if that says what is wanted."""
        return self.prompt if self.prompt and is_request(self.prompt) else None

    @cached_property
    def last_word(self) -> StoredEntry | None:
        """What the agent said when it had finished. None if it was interrupted."""
        last = next(self.transcript.entries((Role.ASSISTANT, Role.TOOL_CALL), self.end, backwards=True), None)
        if last and last.role is Role.ASSISTANT and self.holds(last):
            return last
        return None

    def holds(self, entry: StoredEntry) -> bool:
        """Whether an entry of its session is part of it."""
        return self.transcript.turn_of(entry) is self

    def later_requests(self) -> Iterator["Turn"]:
        """The turns after it in which the person asked for something."""
        turn = self.next
        while turn:
            if turn.request:
                yield turn
            turn = turn.next

    def stretch(self) -> list["Turn"]:
        """It, and the turns after it that go on about the same files and identifiers."""
        subject_names = self._names()
        turns = [self]
        length = 1
        for turn in islice(self.later_requests(), _LONGEST_STRETCH):
            names = turn._names()
            if names and names.isdisjoint(subject_names):
                break
            turns.append(turn)
            if names:  # "still broken" names nothing, and counts only if what follows it does
                length = len(turns)
        return turns[:length]

    def _names(self) -> set[str]:
        said = filter(None, (self.prompt, self.last_word))
        return {name for entry in said for name in names_in(entry.text)}


class Transcript:
    """One session, of which no more is read than is asked for."""

    def __init__(self, sessions: Sessions, session: StoredSession) -> None:
        self._sessions = sessions
        self.session = session

    def entries(
        self,
        roles: Collection[Role],
        start: int | None = None,
        *,
        backwards: bool = False,
        size: int = _FIRST_PAGE,
    ) -> Iterator[StoredEntry]:
        """Entries in the order that they happened or its reverse, from the one at `start` or from the edge.

        `size` is how many to read at first.
        """
        given: int | None = None
        while True:
            page = self._sessions.transcript(self.session.id, start, size, roles, backwards=backwards)
            yield from (entry for entry in page if entry.seq != given and is_evidence(entry))
            if len(page) < size:
                return
            start = given = page[-1].seq
            size = min(4 * size, _LARGEST_PAGE)

    @cached_property
    def turns(self) -> list[Turn]:
        """All of them, in order. The first has no prompt, and is often empty."""
        turns = [Turn(self, None)]
        for entry in self.entries(_ASKING, size=_LARGEST_PAGE):
            if _is_prompt(entry):
                turn = Turn(self, entry)
                turns[-1].next = turn
                turns.append(turn)
        return turns

    def turn_of(self, entry: StoredEntry) -> Turn:
        """The turn in which an entry was written."""
        return self.turns[bisect_right(self._turn_starts, entry.order)]

    def turn_at(self, seq: int) -> Turn:
        """The turn in which the entry with this `seq` was written."""
        found = self._sessions.entries(self.session.id, seq, 1)
        return self.turn_of(found[0]) if found else self.turns[0]

    @cached_property
    def goal(self) -> StoredEntry | None:
        """Its first request, plan or recap. A subagent's is the prompt that its parent gave it."""
        roles = (*_ASKING, Role.SYSTEM) if self.session.is_subagent else _ASKING
        opening = islice(self.entries(roles), _OPENING_ENTRIES)
        return next(filter(is_request, opening), None)

    def request_for(self, turn: Turn) -> StoredEntry | None:
        """What was wanted in a turn: its own request, or after a mere "go on" the one before."""
        so_far = self.turns[: self.turns.index(turn) + 1]
        return next((earlier.request for earlier in reversed(so_far) if earlier.request), None)

    def closing_turn(self) -> Turn:
        """The turn that tells how it ended. That is its last, passing over any like "thanks" that edit nothing."""
        last_edit = max((edit.seq for edit in self.edits()), default=-1)
        for turn in reversed(self.turns):
            if not turn.prompt or turn.request or turn.prompt.seq < last_edit:
                return turn
        return self.turns[0]

    def holds_work(self) -> bool:
        """Whether it is more than a greeting or a probe."""
        if self.session.entry_count > _PROBE_ENTRIES or self.edits():
            return True
        said = list(self.entries((*_ASKING, Role.ASSISTANT)))
        replies = [entry for entry in said if entry.role is Role.ASSISTANT]
        is_asked = any(entry.role in _ASKING and is_real_request(entry) for entry in said)
        return is_asked and (not replies or any(len(reply.text) > _PROBE_REPLY_CHARS for reply in replies))

    def undone_attempts(self) -> list[StoredEntry]:
        """The requests that the person took back after the agent had changed files for them."""
        prompts = self._sessions.transcript(self.session.id, None, _LARGEST_PAGE, [Role.USER])
        undone = [entry for entry in prompts if entry.undone and is_request(entry)]
        return list(filter(self._led_to_edits, undone[-_MOST_UNDONE:]))

    def last_runs(self, until: Turn | None = None) -> Iterator[Run]:
        """The commands that were let run near its end, or near the end of a turn, the last first."""
        roles = (Role.TOOL_CALL, Role.TOOL_RESULT, Role.USER, Role.SYSTEM)
        before = self.entries(roles, until.end if until else None, backwards=True)
        outputs: list[StoredEntry] = []
        for entry in islice(before, _ENTRIES_AFTER_A_RUN):
            if entry.role is not Role.TOOL_CALL:
                outputs.append(entry)
            if entry.command:
                result = next((output for output in outputs if _is_output_of(entry, output)), None)
                if result and result.status != "refused":
                    yield Run(entry.command, result)

    def edits(self) -> list[FileTouch]:
        """Its last edit of each file, oldest first. Scratch files count only if there are no others."""
        edits = [touch for touch in self._sessions.files(self.session.id) if touch.edited]
        return [touch for touch in edits if not is_scratch(touch.path)] or edits

    def edited_paths(self) -> list[str]:
        """What it and its last subagents edited, the latest first."""
        subagents = self._sessions.subagents(self.session)[-_LAST_SUBAGENTS:]
        delegated = [touch for child in subagents for touch in Transcript(self._sessions, child).edits()]
        return list(dict.fromkeys(touch.path for touch in reversed([*delegated, *self.edits()])))

    def _led_to_edits(self, request: StoredEntry) -> bool:
        roles = (Role.USER, Role.TOOL_CALL)
        following = self._sessions.transcript(self.session.id, request.seq, _ENTRIES_AFTER_A_RUN, roles)[1:]
        calls = takewhile(lambda entry: entry.role is Role.TOOL_CALL, following)
        return any(call.edits for call in calls)

    @cached_property
    def _turn_starts(self) -> list[tuple[int, int]]:
        return [turn.prompt.order for turn in self.turns if turn.prompt]


def is_scratch(path: str) -> bool:
    """Whether a file is outside the repository, as a plan's is. Those have absolute paths."""
    return bool(PureWindowsPath(path).anchor)


def is_evidence(entry: StoredEntry) -> bool:
    """Whether it tells of what was done, as an undone turn and a copy of Brain's own words do not."""
    return not (entry.undone or entry.is_traffic or NOTICE in entry.text)


def is_request(entry: StoredEntry) -> bool:
    """Whether it says what is wanted, as "thanks", "go on" or a bare command does not."""
    is_bare_command = entry.text.startswith(("/", "!")) and len(entry.text.split(maxsplit=3)) < 4
    return not is_bare_command and not entry.command and bool(subject(entry.text[:_READ_CHARS]))


def is_real_request(entry: StoredEntry | None) -> bool:
    """Whether it is a request, and no probe such as "reply with only OK"."""
    return entry is not None and is_request(entry) and not _SCRIPTED.search(entry.text[:400])


def _is_prompt(entry: StoredEntry) -> bool:
    """A recap starts no turn, and nor does a command that the person runs."""
    return entry.tool == PLAN or (entry.role is Role.USER and not entry.command)


def _is_output_of(call: StoredEntry, output: StoredEntry) -> bool:
    if output.answers is not None:
        return output.answers == call.seq
    if output is call or (output.call and output.call == call.call):
        return True
    return output.seq == call.seq + 1 and output.role is not Role.USER
