"""What a session set out to do, how it ended, and what was said round one of its edits."""

import re
from collections.abc import Collection, Iterable
from functools import cached_property
from itertools import takewhile
from pathlib import PureWindowsPath
from typing import NamedTuple

from brain_server.memory.currency.failures import gave_up
from brain_server.memory.quoting import opening, telling_lines
from brain_server.memory.terms.vocabulary import any_of
from brain_server.search.sentences import sentences
from brain_server.store.sessions import FileTouch, Sessions, StoredEntry, StoredSession
from brain_sync.format.sessions import Role
from brain_sync.format.text import NOTICE
from brain_sync.format.titles import subject

PLAN = "plan"  # the `tool` of a summary that is an approved plan

_ASKING, _TALKING = (Role.USER, Role.SUMMARY), (Role.USER, Role.ASSISTANT)
_READ, _REQUESTS, _REPLIES = 24, 4, 2  # entries of one kind
_SUBSTANTIAL_CHARS = 300  # a shorter reply is mostly "now the tests" or "committed"
_PROBE_ENTRIES, _PROBE_REPLY_CHARS = 12, 25
_ASIDE = any_of(r"let me | let's | i'll | i need | want me | ^\W{0,4}(?:now|next|note|before|here's|i have)")
_SCRIPTED = any_of(r"""
    (?:reply|respond|answer|say|output|print)\b[^.\n]{0,40}\b(?:only|exactly|just|nothing else|the word)
    (?:only|just) (?:reply|respond|answer|say)
""")
_COMMAND = re.compile(r"^ {0,4}(?:command|cmd): (.{1,500})", re.MULTILINE)
_CHECK = any_of(r"(?:\w{0,3}test|jest|rspec|mocha|tox|build|check|lint|vet|tsc|mypy|make|mvn|gradlew?)s?")
_ONLY_LOOKING = ("git ", "gh ", "grep ", "rg ", "ls ", "cat ")
_FAILURE = re.compile(r"(?m)\b[1-9]\d{0,5} fail(?:ed|ing)\b|^(?:--- )?FAIL|\bFailed: {1,8}[1-9]|Build FAILED")

Quote = tuple[StoredEntry, str]  # some words of an entry


class Outline(NamedTuple):
    """How a session stood when it was last published."""

    requests: list[StoredEntry]  # the last few after its goal, oldest first
    replies: list[StoredEntry]  # the last substantial ones and the very last, oldest first
    report: StoredEntry | None  # the one of those that tells what was done
    is_unfinished: bool  # the agent had not given its last word on the last request
    failed_run: tuple[str, StoredEntry] | None  # the command and its result
    edited: list[str]


class Transcript:
    """One session, read a few entries at a time."""

    def __init__(self, sessions: Sessions, session: StoredSession) -> None:
        self._sessions, self.session = sessions, session

    @cached_property
    def goal(self) -> StoredEntry | None:
        """Its first request or plan. A subagent's is the prompt that its parent gave it."""
        roles = (*_ASKING, Role.SYSTEM) if self.session.is_subagent else _ASKING
        return next(filter(_is_request, self._read(roles, limit=8)), None)

    def holds_work(self) -> bool:
        """Whether it is more than a greeting or a probe."""
        if self.session.entry_count > _PROBE_ENTRIES or self._edits(self.session):
            return True
        said = self._read((*_ASKING, Role.ASSISTANT))
        answers = [len(entry.text) for entry in said if entry.role is Role.ASSISTANT]
        is_asked = any(entry.role in _ASKING and is_real_request(entry) for entry in said)
        return is_asked and (not answers or max(answers) > _PROBE_REPLY_CHARS)

    def outline(self) -> Outline:
        asked, said = list(filter(_is_request, self._read(_ASKING, backwards=True))), self.replies()
        tools = self._read((Role.TOOL_CALL, Role.TOOL_RESULT), backwards=True)
        edits, subagents = self._edits(self.session), self._sessions.subagents(self.session)[-10:]
        substantial = [entry for entry in said if len(entry.text) >= _SUBSTANTIAL_CHARS][-_REPLIES:]
        report = self.last_word_after(edits[-1].seq) if edits else None
        told = {one.order: one for one in (*(substantial or said[-_REPLIES:]), *said[-1:], report) if one}
        replies = [told[place] for place in sorted(told)]
        if not report or len(report.text) < _SUBSTANTIAL_CHARS:
            report = next(reversed(substantial), None)
        busy = [entry.order for entry in (*asked, *tools) if entry.role is not Role.SUMMARY]
        delegated = [touch for one in subagents for touch in self._edits(one)]
        requests = [entry for entry in asked if entry != self.goal][-_REQUESTS:]
        is_unfinished = bool(busy) and (not said or max(busy) > said[-1].order)
        edited = list(dict.fromkeys(touch.path for touch in reversed([*delegated, *edits])))
        return Outline(requests, replies, report, is_unfinished, _failed_run(tools, said), edited)

    def replies(self, limit: int = _READ) -> list[StoredEntry]:
        """The agent's last ones, oldest first."""
        return self._read([Role.ASSISTANT], limit=limit, backwards=True)

    def plans(self) -> list[Quote]:
        """The plans that were approved in it, each with its first telling line."""
        found = (entry for entry in self._read([Role.SUMMARY], limit=4) if entry.tool == PLAN)
        return [(entry, line) for entry in found if (line := subject(entry.text[:4000]).partition("\n")[0])]

    def request_before(self, seq: int) -> StoredEntry | None:
        return next(filter(_is_request, reversed(self._read(_ASKING, seq, 8, backwards=True))), None)

    def lead_up_to(self, seq: int, request: StoredEntry | None) -> StoredEntry | None:
        """The agent's words between the request and that entry; a line or more, if there is one."""
        said = self._read((Role.ASSISTANT, Role.THINKING), seq, 3, backwards=True)
        since = (entry for entry in said if not request or entry.order > request.order)
        return max(since, key=lambda entry: (len(entry.text) > 80, entry.order), default=None)

    def last_word_after(self, seq: int) -> StoredEntry | None:
        """The agent's, in that entry's turn."""
        following = (entry for entry in self._read(_TALKING, seq) if entry.seq != seq)
        return next(reversed(list(takewhile(lambda entry: entry.role is Role.ASSISTANT, following))), None)

    def response_to(self, entry: StoredEntry) -> StoredEntry | None:
        """To a request, the agent's last word on it. To the agent's last word, what the person said next."""
        if entry.role is Role.USER:
            return self.last_word_after(entry.seq)
        following = self._read(_TALKING, entry.seq)[1:2] if entry.role is Role.ASSISTANT else []
        return next((one for one in following if one.role is Role.USER and _is_request(one)), None)

    def _read(
        self, roles: Collection[Role], start: int | None = None, limit: int = _READ, backwards: bool = False
    ) -> list[StoredEntry]:
        """From a seq, or from the session's edge. They come as they happened, and without Brain's own words."""
        found = self._sessions.transcript(self.session.id, start, limit, roles, backwards=backwards)
        said = (entry for entry in found if not entry.is_traffic and NOTICE not in entry.text)
        return sorted(said, key=lambda entry: entry.order)

    def _edits(self, session: StoredSession) -> list[FileTouch]:
        """Oldest first. Scratch files outside the repository have absolute paths, and count only if they are all."""
        edits = [touch for touch in self._sessions.files(session.id) if touch.edited]
        return [touch for touch in edits if not PureWindowsPath(touch.path).anchor] or edits


def gist(texts: Iterable[Quote], about: Collection[str]) -> Quote | None:
    """The line that has most of these terms. Among equals, the earliest of the latest entry."""

    def worth(entry: StoredEntry, n: int, line: str) -> tuple[float, int]:
        on_topic = min(sum(term in line.lower() for term in about), 3)
        is_aside = line.endswith("?") or bool(_ASIDE.search(line))
        return on_topic - 3 * is_aside + min(len(line), 120) / 120, entry.at - n

    lines = ((entry, n, line) for entry, text in texts for n, line in enumerate(telling_lines(text)))
    best = max(lines, key=lambda found: worth(*found), default=None)
    return best and (best[0], best[2])


def abandoned(entries: Iterable[StoredEntry]) -> list[Quote]:
    """The sentences that plainly tell of an approach that was given up."""
    spans = ((entry, span) for entry in entries for span in sentences(opening(entry.text, 4000)))
    found = ((entry, entry.text[start:end]) for entry, (start, end) in spans)
    return [(entry, sentence) for entry, sentence in found if len(sentence) > 40 and gave_up(sentence)]


def is_real_request(entry: StoredEntry | None) -> bool:
    """As "reply with only OK" is not."""
    return entry is not None and _is_request(entry) and not _SCRIPTED.search(entry.text[:400])


def _is_request(entry: StoredEntry) -> bool:
    """Whether it says what is wanted, as "thanks", "go on" or a bare command does not."""
    is_bare_command = entry.text.startswith(("/", "!")) and len(entry.text.split(maxsplit=3)) < 4
    return not is_bare_command and bool(subject(entry.text[:4000]))


def _failed_run(tools: list[StoredEntry], said: list[StoredEntry]) -> tuple[str, StoredEntry] | None:
    """The last run of tests or a build, or whatever command ended the session, if it failed."""
    calls = {entry.seq: entry.text[:2000] for entry in tools if entry.role is Role.TOOL_CALL}
    for result in reversed(tools):
        call = calls.get(result.seq - 1 if result.answers is None else result.answers, "")
        if result.seq not in calls and result.status != "refused" and (command := _COMMAND.search(call)):
            is_last_word = result is tools[-1] and not (said and said[-1].order > result.order)
            is_check = _CHECK.search(command[1]) and not command[1].startswith(_ONLY_LOOKING)
            if is_check or (is_last_word and result.status == "failed"):
                has_failed = result.status == "failed" or _FAILURE.search(result.text[-4000:])
                return (command[1], result) if has_failed else None
    return None
