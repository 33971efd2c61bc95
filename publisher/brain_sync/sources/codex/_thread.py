"""One Codex thread: which lines, of which rollouts, are its history."""

import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, takewhile
from pathlib import Path

from brain_sync.sources._events import Event, conversation, with_unique_ids
from brain_sync.sources._values import integer, string
from brain_sync.sources.base import Chat, Damage
from brain_sync.sources.codex._catalog import Listing
from brain_sync.sources.codex._header import Base, Header, find_cwd, read_header
from brain_sync.sources.codex._prompts import is_own_title, is_prompt
from brain_sync.sources.codex._rollouts import Line, Rollout, rollouts
from brain_sync.sources.codex._session import Session

_MAX_PREAMBLE = 1000  # lines; a file with no turn id by then is from before there were any
_IMPORTED = "external-import-turn-"
_TIME_ORDERED = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f-]{21}")  # a UUID of version 7
_COPYING_MS = 50


@dataclass(slots=True)
class Thread:
    root: Path
    current: Rollout
    listing: Listing

    @classmethod
    def of(cls, root: Path, files: list[Rollout], listing: Listing) -> "Thread":
        """Each revert starts another file. The catalog names the current one; else it is the newest."""

        def rank(rollout: Rollout) -> tuple[bool, bool, str]:
            named = listing.rollout_path.removesuffix(".zst").endswith(rollout.name.removesuffix(".zst"))
            # A rollout's id sorts by time, whereas the stamp in its name is local and can go back.
            return named, rollout.rollout_id != rollout.thread_id, rollout.rollout_id

        return cls(root, max(files, key=rank), listing)

    @property
    def key(self) -> str:
        return self.current.file.path

    @property
    def stamp(self) -> str:
        return f"{self.current.file.stamp}:{zlib.crc32(ascii(self.listing).encode())}"

    @property
    def archived(self) -> bool:
        return self.current.archived

    def read(self, damage: Damage) -> Iterator[Chat]:
        header = read_header(self.current)
        if header.is_housekeeping or self._is_only_imported():
            return
        chat = Chat(
            header.thread_id,
            header.cwd or self.listing.cwd or find_cwd(self.current) or None,
            origin=header.origin or self.listing.git_origin_url or None,
            is_subagent=header.is_subagent,
            parent_uuid=header.parent or None,
            forked_from=None if header.is_subagent else header.forked_from or None,
            started_at=header.started_at or self.current.file.modified_at,
            branch=header.branch or self.listing.git_branch or None,
            model=header.model or None,
        )
        chat.ran_in(self.listing.cwd, self.listing.git_origin_url)
        chat.events = self._events(chat, header, damage)
        yield chat

    def _events(self, chat: Chat, header: Header, damage: Damage) -> Iterator[Event]:
        undone = self._rolled_back(header)
        history = enumerate(self._history(self.current, header, damage))
        lines: Iterable[Line] = (line._replace(undone=True) if n in undone else line for n, line in history)
        if header.is_subagent:
            lines = self._own_work(lines, header)
        yield from conversation(with_unique_ids(Session(chat, damage).events(lines)))
        fallback = self.listing.title if is_own_title(self.listing.title) else None
        chat.title = self.listing.name or chat.title or fallback or header.task or None

    def _history(self, rollout: Rollout, header: Header, damage: Damage) -> Iterator[Line]:
        """The rollout's lines, after those of the bases that it refers to."""
        for earlier, base in reversed(self._bases(rollout, header)):
            if earlier.thread_id != rollout.thread_id:  # a fork's origin, which goes on by itself
                yield from takewhile(base.holds, earlier.lines(damage))
                continue
            for line in earlier.lines(damage):
                yield line._replace(undone=not base.holds(line))
        yield from rollout.lines(damage)

    def _rolled_back(self, header: Header) -> set[int]:
        """The places in the history of the lines that a later `thread_rolled_back` takes back."""
        if not header.base and not self.current.mentions(b"thread_rolled_back"):
            return set()
        undone: set[int] = set()
        prompts: list[int] = []  # of the turns that stand
        for place, line in enumerate(self._history(self.current, header, Damage())):
            if is_prompt(line) and not line.undone:
                prompts.append(place)
            elif line.payload.get("type") == "thread_rolled_back":
                turns = max(integer(line.payload, "num_turns") or 0, 0)
                if turns and prompts:
                    undone.update(range(prompts[-turns:][0], place))
                    del prompts[-turns:]
        return undone

    def _bases(self, rollout: Rollout, header: Header) -> list[tuple[Rollout, Base]]:
        if not header.base:
            return []
        # Each is taken out as it is used, so that a circle of references ends.
        unused = {other.rollout_id: other for other in rollouts(self.root, Damage()) if other != rollout}
        chain = []
        base: Base | None = header.base
        while base and base.rollout_id in unused:
            earlier = unused.pop(base.rollout_id)
            if header.is_subagent and earlier.thread_id != rollout.thread_id:
                break
            chain.append((earlier, base))
            base = read_header(earlier).base
        return chain

    def _own_work(self, lines: Iterable[Line], header: Header) -> Iterable[Line]:
        """A subagent's lines, without those that it copied from its parent."""
        first = header.first_own_ordinal
        # A migration can put the mark past the last line, which would leave nothing.
        if first is not None and any(_is_work(line, first) for line in self.current.lines(Damage())):
            return (line for line in lines if line.ordinal is None or line.ordinal >= first)
        if first is not None or header.copies_parent or header.forked_from:
            inherited = self._turns_of(header.forked_from or header.parent)
            return _after_turns(lines, inherited or self._copied_turns(header))
        return lines

    def _is_only_imported(self) -> bool:
        """Desktop copies other agents' chats into rollouts. One that went no further adds nothing."""
        turns = map(_turn_id, self.current.lines(Damage()))
        first = next(filter(None, islice(turns, _MAX_PREAMBLE)), "")
        return first.startswith(_IMPORTED) and all(turn.startswith(_IMPORTED) for turn in turns if turn)

    def _copied_turns(self, header: Header) -> set[str]:
        """With no parent to compare: the turns older than the thread, or stamped with its first instant."""
        starts: dict[str, int] = {}
        born = 0
        for line in self.current.lines(Damage()):
            born = born or line.at or 0
            if turn := _turn_id(line):
                starts.setdefault(turn, line.at or 0)
        if all(map(_TIME_ORDERED.fullmatch, [header.thread_id, *starts])):
            return {turn for turn in starts if turn < header.thread_id}
        earlier = list(starts)[:-1] if header.copies_parent else []
        return {turn for turn in earlier if starts[turn] - born <= _COPYING_MS}

    def _turns_of(self, thread_id: str) -> set[str]:
        files = [rollout for rollout in rollouts(self.root, Damage()) if rollout.thread_id == thread_id]
        histories = (self._history(rollout, read_header(rollout), Damage()) for rollout in files)
        return {_turn_id(line) for history in histories for line in history} - {""}


def _is_work(line: Line, first: int) -> bool:
    return line.kind == "response_item" and line.ordinal is not None and line.ordinal >= first


def _turn_id(line: Line) -> str:
    opens_turn = line.kind == "turn_context" or line.payload.get("type") == "task_started"
    return string(line.payload, "turn_id") if opens_turn else ""


def _after_turns(lines: Iterable[Line], inherited: set[str]) -> Iterator[Line]:
    rest = iter(lines)
    opening: list[Line] = []
    copying = False
    for line in rest:
        turn = _turn_id(line)
        if turn in inherited:
            copying = True
            opening = []
        elif turn or not copying:
            opening.append(line)
            if turn or not inherited or len(opening) > _MAX_PREAMBLE:
                break
    yield from opening
    yield from rest
