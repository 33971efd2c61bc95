"""The commands that a repository's sessions run, counted by session."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import PureWindowsPath
from typing import NamedTuple

from brain_server.search import invocations
from brain_server.search.finding.looking import Look
from brain_server.search.kinds import COMMANDS
from brain_server.search.places import Place
from brain_server.search.runs import WORKED, Outcome, command_digest, digest_word, name_part
from brain_server.store.sessions import Sessions, StoredEntry

_LATEST_RUNS = 3_000  # among which commands are counted
_LATEST_OF_ONE = 200
_FAILING_SESSIONS = 2  # in which a command failed since it last worked, for it to count as failing


class Command(NamedTuple):
    """A command that works, in the form that most sessions gave it."""

    invocation: invocations.Invocation
    sessions: int  # in which it worked, in any form
    last_output: StoredEntry  # of the last time that it worked in this form
    keeps_failing: bool  # several sessions have tried this form since, and it failed in each

    @property
    def text(self) -> str:
        """With the folder that it ran in, unless that is a place on someone's own disk."""
        folder = self.invocation.folder
        is_inside = folder and not PureWindowsPath(folder).anchor and not folder.startswith(("~", "$", ".."))
        return f"cd {folder} && {self.invocation.text}" if is_inside else self.invocation.text


def commands_that_work(look: Look, limit: int) -> list[Command]:
    """The commonest first. One that only one session ran is among them only if there are few others."""
    index = look.index.keywords(COMMANDS)
    runs_by_name: dict[int, list[Place]] = defaultdict(list)
    for place in index.in_time_order(index.any_word(WORKED), look.where, _LATEST_RUNS, newest=True):
        runs_by_name[name_part(place.digest)].append(place)
    commonest = sorted(runs_by_name.values(), key=_sessions_of, reverse=True)[:limit]
    repeated = [runs for runs in commonest if _sessions_of(runs) > 1]
    chosen = repeated if len(repeated) >= limit // 3 else commonest[: limit // 3]
    found = (_command(look, runs) for runs in chosen)
    return [command for command in found if command]


def failures_of(look: Look, invocation: invocations.Invocation) -> list[StoredEntry]:
    """If this very command keeps failing: its output in each session since it last worked, newest first."""
    index = look.index.keywords(COMMANDS)
    digest = command_digest(invocation)
    by_name = index.any_word([digest_word(name_part(digest))])
    failed = index.both(by_name, index.any_word([Outcome.FAILED]))
    failed_runs = set(index.in_time_order(failed, look.where, _LATEST_OF_ONE, newest=True))
    if _sessions_of(place for place in failed_runs if place.digest == digest) < _FAILING_SESSIONS:
        return []
    last_in_session: dict[int, Place] = {}
    for place in index.in_time_order(by_name, look.where, _LATEST_OF_ONE, newest=True):
        if place.digest != digest:
            continue
        if place not in failed_runs:
            break
        last_in_session.setdefault(place.session, place)
    if len(last_in_session) < _FAILING_SESSIONS:
        return []
    outputs = look.sessions.entries_at([(place.session, place.seq) for place in last_in_session.values()])
    return sorted(outputs.values(), key=lambda output: output.at, reverse=True)


def call_of(sessions: Sessions, output: StoredEntry) -> StoredEntry | None:
    """The entry that holds the command of this output."""
    if output.answers is None:
        return output if output.command else None
    key = (output.session_id, output.answers)
    return sessions.entries_at([key]).get(key)


def _command(look: Look, runs: list[Place]) -> Command | None:
    """`runs` are those of one name, newest first."""
    forms = Counter(digest for digest, _ in dict.fromkeys((place.digest, place.session) for place in runs))
    usual = max(forms, key=forms.__getitem__)
    last = next(place for place in runs if place.digest == usual)
    output = look.sessions.entries_at([(last.session, last.seq)]).get((last.session, last.seq))
    call = call_of(look.sessions, output) if output else None
    if not (output and call):  # it was forgotten a moment ago
        return None
    for invocation in invocations.parse(call.command).invocations:
        if command_digest(invocation) == usual:
            return Command(invocation, _sessions_of(runs), output, bool(failures_of(look, invocation)))
    return None


def _sessions_of(places: Iterable[Place]) -> int:
    return len({place.session for place in places})
