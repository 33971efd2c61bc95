"""What followed one failure in its session.

Brain cannot know what fixed an error. It reads what happened next: the agent's first remark on it, the commands and
edits that followed, and whether another try got past it.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

from brain_server.search import invocations, words
from brain_server.search.finding.commands import call_of
from brain_server.search.lines import changed_lines
from brain_server.search.runs import WORKED, ErrorLine, Outcome, Run, run_of
from brain_server.search.sentences import sentences
from brain_server.store.sessions import Sessions, StoredEntry, StoredSession
from brain_sync.format import shell
from brain_sync.format.paths import file_name
from brain_sync.format.sessions import Role

_PAGES = (8, 32)  # entries; most failures are dealt with in the first
_NEAR_CALLS = 4  # after more calls than these, the agent has turned to something else
_SAME_PURPOSE = 0.5  # a command with more than this share of another's words is another try at it
_MOST_STEPS = 2
_NAME_WORDS = 2  # of a command: its program and subcommand
_SMALL_CHANGE = 4  # words; two commands that differ by more say little of what mattered
_FEWEST_SHARED_WITH_ERROR = 2  # words of an added line or a remark
_REMARK_CHARS = 300
_READ_CHARS = 1_000

_OF_ANY_ERROR = frozenset(words.TELLING.analyze("error fail failure"))
_FILTER = re.compile(r"\| *(?:grep|rg) ")
_WORD = re.compile(r"\w+")
_TRIMMING = re.compile(r"(?: 2>&1)?(?: \| (?:head|tail)(?: -n)?(?: -?\d+)?)*\Z")


class Step(NamedTuple):
    """A command that was run after a failure, and did not print its error."""

    call: StoredEntry
    text: str  # the part of the command line that bears on the failure
    outcome: Outcome


class Remark(NamedTuple):
    """What the agent said after a failure, from the first sentence that speaks of it."""

    entry: StoredEntry
    text: str
    relevance: int  # how many words it shares with the error, the command's name and what was changed


class AddedLine(NamedTuple):
    """Of an edit that was made after a failure."""

    call: StoredEntry
    path: str
    text: str  # empty if no line of it has much in common with the error


@dataclass(eq=False)
class Remedy:
    """What followed one failure, up to the next prompt or until another try got past it."""

    session: StoredSession
    failure: StoredEntry
    command: str  # the part of the command line that failed, as far as can be told
    remark: Remark | None = None
    steps: list[Step] = field(default_factory=list)  # other than the same command again
    edits: list[AddedLine] = field(default_factory=list)  # that may bear on it, the closest first
    changed_code: bool = (
        False  # there were edits before the other try, so the error may be of that code alone
    )
    retry: Step | None = None  # the command, or one much like it, that no longer printed the error

    @property
    def is_empty(self) -> bool:
        """A command that only came next, with no word of why and no other try, says nothing."""
        return not (self.remark or self.edits or (self.steps and self.retry))

    @property
    def worked(self) -> bool:
        return self.retry is not None and self.retry.outcome in WORKED

    @cached_property
    def change(self) -> set[str]:
        """What it did differently. Remedies that share some of that agree."""
        before = _words_of(self.command)
        after = {word for step in self.steps for word in _words_of(step.text)}
        if self.retry and self.retry in self.steps:
            added = {f"+{word}" for word in after - before}
            dropped = {f"-{word}" for word in before - after}
            return set().union(*(change for change in (added, dropped) if len(change) <= _SMALL_CHANGE))
        if self.retry and not (self.steps or self.changed_code):
            return {"again"}
        lines = {word for edit in self.edits for word in _words_of(edit.text)}
        return {f"+{word}" for word in (after | lines) - before}


def remedies_after(sessions: Sessions, outputs: Sequence[StoredEntry], error: ErrorLine) -> list[Remedy]:
    """One for each of these outputs, all of which have the error."""
    stored = sessions.by_ids({output.session_id for output in outputs})
    return [
        _Aftermath(sessions, stored[output.session_id], output, error).read()
        for output in outputs
        if output.session_id in stored
    ]


class _Aftermath:
    def __init__(
        self, sessions: Sessions, session: StoredSession, failure: StoredEntry, error: ErrorLine
    ) -> None:
        self._sessions = sessions
        self._error = error
        call = call_of(sessions, failure)
        self._remedy = Remedy(session, failure, _culprit(call.command if call else "", error))
        self._calls: dict[int | None, StoredEntry] = {}
        self._remarks: list[StoredEntry] = []
        self._near_steps = 0

    def read(self) -> Remedy:
        remedy = self._remedy
        for entry in self._entries():
            if entry.role is Role.TOOL_CALL:
                self._calls[entry.seq] = entry
            elif entry.answers in self._calls:
                self._note_result(self._calls[entry.answers], entry)
            elif entry.role is Role.ASSISTANT and self._is_near():
                self._remarks.append(entry)
            if remedy.retry:
                break
        self._keep_what_bears_on_it()
        remedy.remark = self._telling_remark()
        return remedy

    def _keep_what_bears_on_it(self) -> None:
        remedy = self._remedy
        retry = remedy.retry
        remedy.changed_code = bool(retry and remedy.edits)
        if retry and retry.text == remedy.command:  # then something in between made the difference
            remedy.steps = remedy.steps[-_MOST_STEPS:]
        else:
            remedy.steps = [retry] if retry else remedy.steps[: min(self._near_steps, 1)]
            named = remedy.failure.text.lower()
            remedy.edits = [edit for edit in remedy.edits if file_name(edit.path) in named]
        remedy.changed_code |= bool(remedy.edits)
        remedy.edits.sort(key=lambda edit: self._shared_with_error(edit.text), reverse=True)

    def _entries(self) -> Iterator[StoredEntry]:
        """Up to the next prompt. What a person undid got past nothing."""
        failure = self._remedy.failure
        last = failure
        for size in _PAGES:
            page = self._sessions.transcript(failure.session_id, last.seq, size + 1)[1:]
            for entry in page:
                is_prompt = entry.role is Role.USER and not entry.command
                if is_prompt or entry.undone:
                    return
                if not entry.is_traffic:
                    yield entry
            if len(page) < size:
                return
            last = page[-1]

    def _is_near(self) -> bool:
        return len(self._calls) <= _NEAR_CALLS

    def _note_result(self, call: StoredEntry, result: StoredEntry) -> None:
        edits = result.edits if result.status else (*call.edits, *result.edits)
        for edit in edits:
            added, _ = changed_lines(edit)
            closest = max(sorted(added), key=self._shared_with_error, default="")
            is_close = self._shared_with_error(closest) >= _FEWEST_SHARED_WITH_ERROR
            self._remedy.edits.append(AddedLine(call, edit.path, closest if is_close else ""))
        if call.command:
            self._note_run(call, result)

    def _note_run(self, call: StoredEntry, result: StoredEntry) -> None:
        remedy = self._remedy
        failed_words = _words_of(remedy.command)
        text = max(_parts_of(call.command), key=lambda part: len(failed_words & _words_of(part)), default="")
        if _FILTER.search(text):  # only a closer look at the failure, which may well hide it
            return
        is_another_try = _is_another_try(text, remedy.command)
        run = run_of(result, call) if is_another_try or self._may_bear_on_it(text) else None
        if not run or self._has_same_error(run) or not (is_another_try or run.outcome in WORKED):
            return
        step = Step(call, text, run.outcome)
        if is_another_try:
            remedy.retry = step
        if text != remedy.command:
            remedy.steps.append(step)
            self._near_steps += self._is_near()

    def _has_same_error(self, run: Run) -> bool:
        return any(line.words == self._error.words for line in run.errors)

    def _may_bear_on_it(self, command: str) -> bool:
        """Whether it is one of the project's own commands, or runs the same program. Others only look around."""
        is_same_program = command.split(maxsplit=1)[:1] == self._remedy.command.split(maxsplit=1)[:1]
        return is_same_program or bool(invocations.parse(command).invocations)

    def _telling_remark(self) -> Remark | None:
        """The first that speaks of the failure. One that came just before another try needs no word of it."""
        remedy = self._remedy
        name = [word for word in remedy.command.split()[:_NAME_WORDS] if "/" not in word]
        named = words.TELLING.analyze(" ".join([*self._error.words, *name, *remedy.change]))
        subject = {stem for stem in named if not stem.isdigit()} - _OF_ANY_ERROR
        enough = 1 if remedy.retry else _FEWEST_SHARED_WITH_ERROR
        for entry in self._remarks:
            remark = _remark_on(subject, entry)
            leads_to_retry = remedy.retry is not None and remedy.retry.call.seq == entry.seq + 1
            if remark.relevance >= enough or (leads_to_retry and len(entry.text) <= _REMARK_CHARS):
                return remark
        return None

    def _shared_with_error(self, line: str) -> int:
        return len(self._error.words & _words_of(line))


def _remark_on(subject: set[str], entry: StoredEntry) -> Remark:
    """A short one is kept whole."""
    text = entry.text[:_READ_CHARS]
    if len(text) > _REMARK_CHARS:
        spans = sentences(text)
        starts = (
            start for start, end in spans if subject.intersection(words.TELLING.analyze(text[start:end]))
        )
        text = text[next(starts, 0) :]
    shared = subject.intersection(words.TELLING.analyze(text[:_REMARK_CHARS]))
    return Remark(entry, text, len(shared))


def _culprit(command: str, error: ErrorLine) -> str:
    """The part of a command line that the error names, or else the last of the project's own commands."""

    def suspicion(part: str) -> tuple[int, bool]:
        return len(error.words & _words_of(part)), bool(invocations.parse(part).invocations)

    return max(reversed(_parts_of(command)), key=suspicion, default="")


@lru_cache(maxsize=1024)
def _parts_of(command: str) -> tuple[str, ...]:
    """Its pipelines, each without what only trims its output."""
    line = command[:_READ_CHARS]
    parts = (line[pipeline.start : pipeline.end] for pipeline in shell.pipelines(line))
    return tuple(_TRIMMING.sub("", part, count=1) for part in parts if not part.startswith("cd "))


def _is_another_try(command: str, failed: str) -> bool:
    """Looking at the failed command's script, or at the state of things, is none."""
    names = [invocation.name for invocation in invocations.parse(command).invocations]
    failed_names = [invocation.name for invocation in invocations.parse(failed).invocations]
    if failed_names and (not names or names == failed_names):
        return bool(names)
    wanted = _words_of(failed)
    return len(wanted & _words_of(command)) > _SAME_PURPOSE * len(wanted)


def _words_of(text: str) -> set[str]:
    return set(_WORD.findall(text[:_READ_CHARS].lower()))
