"""Errors that sessions have hit, what got past them, and the commands that work. docs/hints.md has the measurements."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from brain_server.memory.knowledge import Knowledge
from brain_server.search import invocations
from brain_server.search.finding import commands
from brain_server.search.finding.aftermath import Remedy, remedies_after
from brain_server.search.finding.failures import Failures, KnownError
from brain_server.search.finding.looking import Look
from brain_server.search.runs import ErrorLine
from brain_server.store.sessions import Filters, StoredEntry
from brain_sync.format.paths import file_name

_SPECIFIC_ERROR_WORDS = 6
_TELLING_REMARK = 2  # words shared with the error and the command
_PLAIN_REMARK = 3
_CONFIRMED_SHARE = 1 / 3  # of the sessions that were read must explain an error, or agree on what to do
_MOST_PAST = 3
_FEWEST_UNSURE = 3  # sessions, if none has a status to show that the line is an error
_APPROACH_CHARS = 1_000
_RECURRING_TRIED = 4  # times as many as are wanted, since some have no remedy
_QUIET_SESSIONS = 5  # so many at least must have passed without an error before it counts as past
_MISSED_TIMES = 3  # and at its earlier rate they would have hit it so many times

_DIGEST = re.compile(r"[0-9a-f]{1,16}")
_IN_BACKTICKS = re.compile(r"`([^`\n]+)`")


@dataclass(frozen=True)
class Failure:
    """An error that is on record."""

    known: KnownError
    remedies: list[Remedy]  # the likeliest first
    quiet_sessions: int = 0  # if it seems to be past, how many sessions have not hit it since

    @property
    def key(self) -> str:
        """Names it in a link."""
        return f"{self.known.line.digest:x}"

    @property
    def line(self) -> str:
        return self.known.line.text

    @property
    def sessions(self) -> int:
        return self.known.sessions

    @property
    def last_output(self) -> StoredEntry:
        """In which the latest session hit it."""
        return max(self.known.outputs, key=lambda output: output.at)

    def agreeing(self, remedy: Remedy) -> int:
        """How many other sessions did something of the same to get past it."""
        alike = (other for other in self.remedies if not remedy.change.isdisjoint(other.change))
        return len({other.session.id for other in alike} - {remedy.session.id})

    def distinct_remedies(self) -> list[Remedy]:
        """The likeliest, and then those that got past it in another way or say more of it."""
        chosen = self.remedies[:1]
        for remedy in self.remedies[1:]:
            is_new_way = remedy.worked and all(remedy.change != other.change for other in chosen)
            if is_new_way or _is_explained(remedy):
                chosen.append(remedy)
        return chosen


def failure_in(
    knowledge: Knowledge, output: str, without: Collection[int] = (), filters: Filters | None = None
) -> Failure | None:
    """The error in this output, if sessions other than those have hit it and something followed.

    They are the project's sessions, unless `filters` say which.
    """
    with knowledge.searcher.looking(knowledge.view, filters or Filters(knowledge.project)) as look:
        known = Failures(replace(look, where=look.where.without(without))).like(output)
    failure = _with_remedies(knowledge, known) if known else None
    if failure is None:
        return None
    fitting = [remedy for remedy in failure.remedies if _carries_over(remedy, failure.known.line)]
    return replace(failure, remedies=fitting) if _is_mostly(fitting, failure.remedies) else None


def recurring_failures(knowledge: Knowledge, limit: int) -> list[Failure]:
    """The errors that most sessions hit, with those that seem to be past at the end."""
    return knowledge.counted(_recurring_failures, limit)


def _recurring_failures(knowledge: Knowledge, look: Look, limit: int) -> list[Failure]:
    errors = islice(Failures(look).recurring(), _RECURRING_TRIED * limit)
    failures = (_with_remedies(knowledge, known) for known in errors)
    teaching = list(islice(filter(_teaches, failures), limit))
    teaching.sort(key=lambda failure: failure.sessions, reverse=True)
    starts = [span.started_at for span in knowledge.view.sessions.spans(Filters(knowledge.project))]
    judged = [_with_quiet_sessions(failure, starts) for failure in teaching]
    current = [failure for failure in judged if not failure.quiet_sessions]
    past = [failure for failure in judged if failure.quiet_sessions]
    return current + past[:_MOST_PAST]


def failure_with_key(knowledge: Knowledge, key: str) -> Failure | None:
    """The error that a link names."""
    if not _DIGEST.fullmatch(key):
        return None
    with knowledge.searcher.looking(knowledge.view, Filters(knowledge.project)) as look:
        known = Failures(look).with_digest(int(key, 16))
    return _with_remedies(knowledge, known) if known else None


def times_hit(knowledge: Knowledge, failure: Failure, start: int, limit: int) -> list[Remedy]:
    """A page of the times that an error was hit, newest first, each with whatever followed."""
    keys = [(place.session, place.seq) for place in failure.known.times[start : start + limit]]
    outputs = knowledge.view.sessions.entries_at(keys)
    found = [outputs[key] for key in keys if key in outputs]
    return remedies_after(knowledge.view.sessions, found, failure.known.line)


def working_commands(knowledge: Knowledge, limit: int) -> list[commands.Command]:
    """The project's own commands that worked in most sessions, with those that now fail at the end."""
    return knowledge.counted(_working_commands, limit)


def _working_commands(_knowledge: Knowledge, look: Look, limit: int) -> list[commands.Command]:
    found = commands.commands_that_work(look, limit)
    return sorted(found, key=lambda command: command.keeps_failing)


class FailingCommand(NamedTuple):
    """A command that has failed in each of the last few sessions that ran it."""

    invocation: invocations.Invocation
    sessions: int
    failure: Failure | None  # None if its error says nothing, or nothing followed
    last_output: StoredEntry


def failing_commands(knowledge: Knowledge, text: str) -> list[FailingCommand]:
    """Those of the commands in a text that keep failing. The text is a command, or quotes some in backticks."""
    quoted = _IN_BACKTICKS.findall(text[:_APPROACH_CHARS])
    named = [invocation for line in (text, *quoted) for invocation in invocations.parse(line).invocations]
    with knowledge.searcher.looking(knowledge.view, Filters(knowledge.project)) as look:
        outputs = {invocation: commands.failures_of(look, invocation) for invocation in dict.fromkeys(named)}
    return [
        FailingCommand(invocation, len(failed), failure_in(knowledge, failed[0].text), failed[0])
        for invocation, failed in outputs.items()
        if failed
    ]


def _with_remedies(knowledge: Knowledge, known: KnownError) -> Failure:
    """A first explanation can be wrong, so a remedy leads if it worked, and then if other sessions agree."""
    found = remedies_after(knowledge.view.sessions, known.outputs, known.line)
    remedies = [remedy for remedy in found if not remedy.is_empty]
    unranked = Failure(known, remedies)

    def likelihood(remedy: Remedy) -> tuple[int, int]:
        relevance = remedy.remark.relevance if remedy.remark else 0
        agreeing = unranked.agreeing(remedy)
        merits = (remedy.worked, not remedy.changed_code, agreeing > 0, _is_explained(remedy))
        return sum(merits), agreeing + relevance

    return Failure(known, sorted(remedies, key=likelihood, reverse=True))


def _carries_over(remedy: Remedy, error: ErrorLine) -> bool:
    """An edit says something of another failure only if the error is specific, or names the edit's file."""
    if _is_general(remedy) or len(error.words) >= _SPECIFIC_ERROR_WORDS:
        return True
    return any(file_name(edit.path) in error.text.lower() for edit in remedy.edits)


def _teaches(failure: Failure) -> bool:
    """A newcomer gains nothing from an error that each session met in a way of its own."""
    general = list(filter(_is_general, failure.remedies))
    is_sure = any(output.status for output in failure.known.outputs) or failure.sessions >= _FEWEST_UNSURE
    if not is_sure or not any(remedy.worked for remedy in general):
        return False
    confirmed = {remedy.session.id for remedy in general if _is_confirmed(remedy, failure)}
    enough = max(2, _CONFIRMED_SHARE * len({remedy.session.id for remedy in failure.remedies}))
    return len(confirmed) >= enough


def _is_confirmed(remedy: Remedy, failure: Failure) -> bool:
    """Unless another try worked, only a remark that is plainly about the error shows that it was understood."""
    if remedy.worked:
        is_corrected = (
            remedy.retry in remedy.steps and remedy.remark is not None and bool(remedy.failure.status)
        )
        return is_corrected or _is_explained(remedy) or failure.agreeing(remedy) > 0
    return remedy.remark is not None and remedy.remark.relevance >= _PLAIN_REMARK


def _is_explained(remedy: Remedy) -> bool:
    return remedy.remark is not None and remedy.remark.relevance >= _TELLING_REMARK


def _is_general(remedy: Remedy) -> bool:
    """Whether it took no edit, or one that plainly answers the error."""
    return not remedy.changed_code or any(edit.text for edit in remedy.edits)


def _is_mostly(some: list[Remedy], whole: list[Remedy]) -> bool:
    return bool(some) and 2 * len(some) >= len(whole)


def _with_quiet_sessions(failure: Failure, starts: list[int]) -> Failure:
    """`starts` are those of all the project's sessions."""
    first_at = min(output.at for output in failure.known.outputs)
    last_at = failure.last_output.at
    during = sum(first_at <= start <= last_at for start in starts) + 1
    since = sum(start > last_at for start in starts)
    missed = since * failure.sessions / during
    is_past = since >= _QUIET_SESSIONS and missed >= _MISSED_TIMES
    return replace(failure, quiet_sessions=since) if is_past else failure
