"""What a session set out to do, how it ended, and what was said round one of its edits."""

import re
from collections.abc import Collection, Iterable
from itertools import takewhile
from pathlib import PureWindowsPath
from typing import NamedTuple

from brain_server.memory.currency import gave_up
from brain_server.memory.quoting import opening, telling_lines
from brain_server.search.sentences import sentences
from brain_server.store.sessions import FileTouch, Sessions, StoredEntry, StoredSession
from brain_sync.format.sessions import Role
from brain_sync.format.text import NOTICE
from brain_sync.format.titles import subject

PLAN = "plan"  # the `tool` of a summary that is an approved plan
SUBSTANTIAL_CHARS = 300  # a shorter reply is mostly "now the tests" or "committed"

_ASKING = (Role.USER, Role.SUMMARY)
_READ = 24  # entries of one kind
_ASIDE = re.compile(
    r"\b(?:let me|let's|i'll|i need|want me)\b|^\W{0,4}(?:now|next|note|before|here's|i have)\b|\?$"
)
_REQUESTS, _REPLIES = 4, 2
_PROBE_ENTRIES, _PROBE_REPLY_CHARS = 12, 25
_SCRIPTED = re.compile(
    r"\b(?:reply|respond|answer|say|output|print)\b[^.\n]{0,40}\b(?:only|exactly|just|nothing else|the word)\b"
    r"|\b(?:only|just) (?:reply|respond|answer|say)\b",
    re.IGNORECASE,
)
_COMMAND = re.compile(r"^ {0,4}(?:command|cmd): (.{1,500})", re.MULTILINE)
_CHECK = re.compile(
    r"\b(?:\w{0,3}test|jest|rspec|mocha|tox|build|check|lint|vet|tsc|mypy|make|mvn|gradlew?)s?\b"
)
_FAILURE = re.compile(
    r"\b[1-9]\d{0,5} (?:failed|failing)\b|^(?:--- )?FAIL|\bFailed: {1,8}[1-9]|Build FAILED", re.MULTILINE
)


class Run(NamedTuple):
    command: str
    result: StoredEntry


class Outline(NamedTuple):
    """How a session stood when it was last published."""

    session: StoredSession
    goal: StoredEntry | None  # its first request or plan
    requests: list[StoredEntry]  # the last few after that, oldest first
    replies: list[StoredEntry]  # the last substantial ones and the very last, oldest first
    report: StoredEntry | None  # the one of those that tells what was done
    is_unfinished: bool  # the agent had not given its last word on the last request
    failed_run: Run | None
    edited: list[str]


class Occasion(NamedTuple):
    """What was said round one entry."""

    goal: StoredEntry | None
    request: StoredEntry | None
    before: StoredEntry | None  # the agent's words that lead up to it
    after: StoredEntry | None  # and its last word in that turn


def latest_work(sessions: Sessions, newest_first: list[StoredSession]) -> Outline | None:
    """The outline of the latest session that is more than a greeting or a probe, if there is one."""
    working = (session for session in newest_first if holds_work(sessions, session))
    asked = (
        session for session in newest_first if (found := goal(sessions, session)) and not _is_scripted(found)
    )
    session = next(working, None) or next(asked, None)
    return outline(sessions, session) if session else None


def holds_work(sessions: Sessions, session: StoredSession) -> bool:
    if session.entry_count > _PROBE_ENTRIES or any(touch.edited for touch in sessions.files(session.id)):
        return True
    said = _read(sessions, session, None, (*_ASKING, Role.ASSISTANT))
    answers = [entry for entry in said if entry.role is Role.ASSISTANT]
    is_asked = any(_is_request(entry) and not _is_scripted(entry) for entry in said if entry.role in _ASKING)
    return is_asked and (not answers or any(len(entry.text) > _PROBE_REPLY_CHARS for entry in answers))


def outline(sessions: Sessions, session: StoredSession) -> Outline:
    first = goal(sessions, session)
    asked = [entry for entry in _read(sessions, session, None, _ASKING, backwards=True) if _is_request(entry)]
    said = replies(sessions, session)
    substantial = [entry for entry in said if len(entry.text) >= SUBSTANTIAL_CHARS][-_REPLIES:]
    tools = _read(sessions, session, None, (Role.TOOL_CALL, Role.TOOL_RESULT), backwards=True)
    busy = [entry for entry in (*asked, *tools) if entry.role is not Role.SUMMARY]
    edits = _edits(sessions, session)
    report = _last_word_in_turn(sessions, session, edits[-1].seq) if edits else None
    told = {entry.order: entry for entry in (*(substantial or said[-_REPLIES:]), *said[-1:], report) if entry}
    delegated = [touch for one in sessions.subagents(session)[-10:] for touch in _edits(sessions, one)]
    return Outline(
        session,
        goal=first,
        requests=[entry for entry in asked if not first or entry.seq != first.seq][-_REQUESTS:],
        replies=[told[place] for place in sorted(told)],
        report=report
        if report and len(report.text) >= SUBSTANTIAL_CHARS
        else next(reversed(substantial), None),
        is_unfinished=bool(busy) and (not said or max(entry.order for entry in busy) > said[-1].order),
        failed_run=_failed_run(tools, said),
        edited=list(dict.fromkeys(touch.path for touch in reversed([*delegated, *edits]))),
    )


def goal(sessions: Sessions, session: StoredSession) -> StoredEntry | None:
    """A subagent's is the prompt that its parent gave it."""
    roles = (*_ASKING, Role.SYSTEM) if session.is_subagent else _ASKING
    return next(filter(_is_request, _read(sessions, session, None, roles, limit=8)), None)


def replies(sessions: Sessions, session: StoredSession, limit: int = _READ) -> list[StoredEntry]:
    """The agent's last ones, oldest first."""
    return _read(sessions, session, None, [Role.ASSISTANT], limit=limit, backwards=True)


def plans(sessions: Sessions, session: StoredSession) -> list[tuple[StoredEntry, str]]:
    """The plans that were approved in it, each with its first telling line."""
    found = (entry for entry in _read(sessions, session, None, [Role.SUMMARY], limit=4) if entry.tool == PLAN)
    return [(entry, line) for entry in found if (line := subject(entry.text[:4000]).partition("\n")[0])]


def occasion(sessions: Sessions, session: StoredSession, seq: int) -> Occasion:
    asked = [e for e in _read(sessions, session, seq, _ASKING, limit=8, backwards=True) if _is_request(e)]
    start = asked[-1].order if asked else (-1, -1)
    leading = _read(sessions, session, seq, (Role.ASSISTANT, Role.THINKING), limit=3, backwards=True)
    before = max(
        (entry for entry in leading if entry.order > start),
        key=lambda e: (len(e.text) > 80, e.order),
        default=None,
    )
    return Occasion(
        goal(sessions, session),
        asked[-1] if asked else None,
        before,
        _last_word_in_turn(sessions, session, seq),
    )


def response(sessions: Sessions, session: StoredSession, entry: StoredEntry) -> StoredEntry | None:
    """To a request, the agent's last word on it. To the agent's last word, what the person said next."""
    if entry.role not in (Role.USER, Role.ASSISTANT):
        return None
    following = _read(sessions, session, entry.seq, (Role.USER, Role.ASSISTANT))[1:]
    if entry.role is Role.USER:
        return _last_word(following)
    return next((one for one in following[:1] if one.role is Role.USER and _is_request(one)), None)


def gist(texts: Iterable[tuple[StoredEntry, str]], about: Collection[str]) -> tuple[StoredEntry, str] | None:
    """The line that has most of these terms. Among equals, the earliest of the latest entry."""
    lines = ((entry, n, line) for entry, text in texts for n, line in enumerate(telling_lines(text)))

    def worth(found: tuple[StoredEntry, int, str]) -> tuple[float, int]:
        entry, n, line = found
        lower = line.lower()
        on_topic, is_aside = min(sum(term in lower for term in about), 3), bool(_ASIDE.search(lower))
        return on_topic - 3 * is_aside + min(len(line), 120) / 120, entry.at - n

    best = max(lines, key=worth, default=None)
    return best and (best[0], best[2])


def abandoned(entries: Iterable[StoredEntry]) -> list[tuple[StoredEntry, str]]:
    """The sentences that plainly tell of an approach that was given up."""
    found = (
        (entry, entry.text[start:end])
        for entry in entries
        for start, end in sentences(opening(entry.text, 4000))
    )
    return [(entry, sentence) for entry, sentence in found if len(sentence) > 40 and gave_up(sentence)]


def _read(
    sessions: Sessions,
    session: StoredSession,
    start: int | None,
    roles: Collection[Role],
    *,
    limit: int = _READ,
    backwards: bool = False,
) -> list[StoredEntry]:
    """From a seq, or from the session's edge. They come as they happened, and without Brain's own words."""
    found = sessions.transcript(session.id, start, limit, roles, backwards=backwards)
    said = (entry for entry in found if not entry.is_traffic and NOTICE not in entry.text)
    return sorted(said, key=lambda entry: entry.order)


def _edits(sessions: Sessions, session: StoredSession) -> list[FileTouch]:
    """Oldest first. Scratch files outside the repository, whose paths are absolute, count only if they are all."""
    edits = [touch for touch in sessions.files(session.id) if touch.edited]
    return [touch for touch in edits if not PureWindowsPath(touch.path).anchor] or edits


def _last_word_in_turn(sessions: Sessions, session: StoredSession, seq: int) -> StoredEntry | None:
    return _last_word(_read(sessions, session, seq, (Role.USER, Role.ASSISTANT)))


def _last_word(said: list[StoredEntry]) -> StoredEntry | None:
    return next(reversed(list(takewhile(lambda entry: entry.role is Role.ASSISTANT, said))), None)


def _is_request(entry: StoredEntry) -> bool:
    """Whether it says what is wanted, as "thanks", "go on" or a bare command does not."""
    is_bare_command = entry.text.startswith(("/", "!")) and len(entry.text.split(maxsplit=3)) < 4
    return not is_bare_command and bool(subject(entry.text[:4000]))


def _is_scripted(entry: StoredEntry) -> bool:
    return bool(_SCRIPTED.search(entry.text[:400]))


def _failed_run(tools: list[StoredEntry], said: list[StoredEntry]) -> Run | None:
    """The last run of tests or a build, or whatever command ended the session, if it failed."""
    calls = {entry.seq: entry for entry in tools if entry.role is Role.TOOL_CALL}
    for result in reversed(tools):
        call = calls.get(result.seq - 1 if result.answers is None else result.answers)
        if result.role is not Role.TOOL_RESULT or result.status == "refused" or not call:
            continue
        if not (command := _COMMAND.search(call.text[:2000])):
            continue
        is_last_word = result is tools[-1] and not (said and said[-1].order > result.order)
        if is_last_word and result.status == "failed":
            return Run(command[1], result)
        if _CHECK.search(command[1]) and not command[1].startswith(
            ("git ", "gh ", "grep ", "rg ", "ls ", "cat ")
        ):
            failed = result.status == "failed" or _FAILURE.search(result.text[-4000:])
            return Run(command[1], result) if failed else None
    return None
