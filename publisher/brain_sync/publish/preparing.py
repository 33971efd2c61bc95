"""Turns a chat as it was read into what may leave the machine: redacted, hashed and spooled."""

import hashlib
from collections import Counter
from copy import copy, deepcopy
from dataclasses import dataclass
from pathlib import PurePath, PureWindowsPath
from typing import NamedTuple

import msgspec
from msgspec import Struct

from brain_sync.format import times
from brain_sync.format.archive import body_line
from brain_sync.format.redaction import Redactor
from brain_sync.format.sessions import (
    MAX_FILES,
    EntryRef,
    FileRef,
    Role,
    SessionHeader,
    body_digest,
    call_key,
    entry_key,
)
from brain_sync.format.text import one_line, storable
from brain_sync.format.titles import Opening
from brain_sync.format.traffic import OMITTED, Traffic, fact_of
from brain_sync.publish.spool import Extent, Spooled, SpooledEntry, SpoolWriter
from brain_sync.sources.base import Bookmark, Chat, Entry, Touch

_BATCH_ENTRIES, _BATCH_CHARS = 5_000, 1 << 20
_REMEMBERED_BODIES = 50_000
_WORTH_REMEMBERING = 400


class Measure(Struct, array_like=True):
    """A session in brief: all that a preview shows, and that the server is asked about."""

    header: SessionHeader  # its `version` covers the content; the repository is filled in later
    entries: int
    bytes: int
    secrets: dict[str, int]


class Prepared(NamedTuple):
    measure: Measure | None  # None if there is nothing to publish
    spooled: Spooled | None
    held_from: int | None  # the time of the first entry that was held back


@dataclass(frozen=True)
class Cutoff:
    """Entries after `until` stay behind for good, and those after `delayed` for now."""

    until: int = times.LATEST
    delayed: int = times.LATEST


class Body(Struct, gc=False):
    digest: str
    line: Extent
    size: int
    secrets: dict[str, int]


Bodies = dict[tuple[int, int], Body]  # by the hash and the length of the text as it was read


class Preparer:
    def __init__(
        self, redactor: Redactor, spool: SpoolWriter, cutoff: Cutoff, bodies: Bodies | None = None
    ) -> None:
        """`bodies` is for a caller that will read the same texts again, into the same spool."""
        self.redactor, self.spool, self._cutoff = redactor, spool, cutoff
        self._bodies = {} if bodies is None else bodies
        self._shortest_remembered = _WORTH_REMEMBERING if bodies is None else 0

    def prepare(
        self, chat: Chat, source: str, reader_version: int, root: str, progress: "Progress | None" = None
    ) -> Prepared:
        """It carries on from `progress`, if that has come anywhere, and leaves it at the next bookmark."""
        session, held_from, cutoff = _Session(self, chat, root), None, self._cutoff
        if progress:
            session = progress.session.copy(self, root) if progress.session else session
            chat.on_bookmark = lambda bookmark: progress.note(bookmark, session.copy(self, root))
        for event in chat.events:
            if isinstance(event, Touch):
                session.touch(event)
            elif event.at is not None and min(cutoff.until, cutoff.delayed) < event.at <= _trusted_until():
                held_from = event.at if event.at <= cutoff.until else None
                chat.title = chat.ended_at = None  # both may speak of what stays behind
                break
            else:
                session.add(event)
        if session.has_untimed and chat.ended_at and chat.ended_at > cutoff.delayed:
            return Prepared(None, None, chat.ended_at)  # no telling which entries are new, so all of it waits
        if not session.keys:
            return Prepared(None, None, held_from)
        return Prepared(*session.finish(source, str(reader_version)), held_from)

    def body(self, text: str) -> Body:
        """Redaction is the slow step, and agents read the same files over and over."""
        raw = (hash(text), len(text))
        if not (body := self._bodies.get(raw)):
            redacted = self.redactor.redact_entry(text)
            digest = body_digest(redacted)
            line = self.spool.add(body_line(digest, redacted))
            body = Body(digest, line, len(redacted), {})
            if self.redactor.found:
                body.secrets.update(self.redactor.found)
                self.redactor.found.clear()
            if len(self._bodies) >= _REMEMBERED_BODIES:
                self._bodies.clear()
            if len(text) >= self._shortest_remembered:
                self._bodies[raw] = body
        return body

    def label(self, text: str | None, width: int = 250) -> str:
        """Redacted before it is cut. Its secrets are not counted, as they repeat the entries'."""
        label = self.redactor.redact(text[:100_000]) if text else ""
        self.redactor.found.clear()
        return one_line(label, width)


@dataclass
class Progress:
    """How far a chat has been prepared, into a spool that is still there."""

    bookmark: Bookmark | None = None
    session: "_Session | None" = None

    def note(self, bookmark: Bookmark, session: "_Session") -> None:
        self.bookmark, self.session = bookmark, session


def _trusted_until() -> int:
    """A time far in the future is a wrong clock, and must not hold its session back for ever."""
    return times.now() + times.DAY


class _Session:
    def __init__(self, preparer: Preparer, chat: Chat, root: str) -> None:
        self._preparer, self._chat, self._root = preparer, chat, root
        self.keys: set[int] = set()
        self.has_untimed = False
        self._occurrences: Counter[str] = Counter()
        self._waiting: list[tuple[EntryRef, str]] = []  # each with its text, which is not redacted yet
        self._waiting_chars = 0
        self._secrets: Counter[str] = Counter()
        self._batches: list[Extent] = []
        self._files: dict[tuple[str, bool], int] = {}
        self._opening, self._traffic = Opening(), Traffic()
        self._tools: dict[str, str] = {}
        self._digest, self._bytes = hashlib.sha256(), 0
        self._last_key, self._last_at = 0, 0
        self._earliest, self._first_said, self._latest = times.LATEST, times.LATEST, 0

    def copy(self, preparer: Preparer, root: str) -> "_Session":
        other = copy(self)
        other._preparer, other._root, other._digest = preparer, root, self._digest.copy()
        other.keys, other._occurrences = copy(self.keys), copy(self._occurrences)
        other._secrets = copy(self._secrets)
        other._waiting, other._batches, other._files = self._waiting[:], self._batches[:], copy(self._files)
        other._opening, other._traffic = deepcopy((self._opening, self._traffic))
        return other

    def add(self, entry: Entry) -> None:
        is_blank = not entry.text or entry.text.isspace()
        if is_blank and entry.role is not Role.TOOL_RESULT:
            return
        if (key := self._key(entry, is_blank)) in self.keys:
            return
        if entry.at is not None and 0 < entry.at <= times.LATEST:
            self._last_at = entry.at
            self._earliest, self._latest = min(self._earliest, entry.at), max(self._latest, entry.at)
            # A client stamps some notices with the time that it was launched.
            if entry.role is not Role.SYSTEM:
                self._first_said = min(self._first_said, entry.at)
        else:
            self.has_untimed = True
        if entry.tool not in self._tools:
            self._tools[entry.tool] = self._preparer.label(entry.tool)
        ref = EntryRef(
            key, entry.role, self._last_at, "", self._tools[entry.tool], call_key(entry.call), entry.status
        )
        self._traffic.learn(ref.role, ref.tool, entry.text)
        self._waiting.append((ref, entry.text))
        self._waiting_chars += len(entry.text)
        self._last_key = key
        self.keys.add(key)
        # A call waits for its result, which may show that it was a call to Brain.
        room = 2 if entry.role is Role.TOOL_CALL else 1
        if len(self._waiting) >= room * _BATCH_ENTRIES or self._waiting_chars >= room * _BATCH_CHARS:
            self._flush()

    def touch(self, touch: Touch) -> None:
        if len(self._files) < MAX_FILES or (touch.path, touch.edited) in self._files:
            self._files[touch.path, touch.edited] = self._last_key

    def finish(self, source: str, reader_version: str) -> tuple[Measure, Spooled]:
        self._flush()
        chat, preparer, label = self._chat, self._preparer, self._preparer.label
        started_at, ended_at = self._span()
        header = SessionHeader(
            source=source,
            uuid=client_id(chat.uuid),
            repository="",
            started_at=started_at,
            ended_at=ended_at,
            # The server cuts it shorter, once it has looked for the secrets that were scrubbed there.
            title=label(self._opening.title(chat.title, is_subagent=chat.is_subagent)),
            branch=label(chat.branch),
            model=label(chat.model),
            is_subagent=chat.is_subagent,
            parent_uuid=client_id(chat.parent_uuid),
            parent_call=call_key(chat.parent_call),
            forked_from=client_id(chat.forked_from),
            reader_version=reader_version,
            redactor_version=preparer.redactor.version,
        )
        paths = {path: preparer.label(self._relative(path), 1000) for path, _ in self._files}
        files = [
            FileRef(paths[path], edited, key) for (path, edited), key in self._files.items() if paths[path]
        ]
        self._digest.update(msgspec.msgpack.encode([header, files]))
        header.version = self._digest.hexdigest()[:32]
        measure = Measure(header, len(self.keys), self._bytes, dict(self._secrets))
        return measure, Spooled(str(preparer.spool.path), self._batches, files)

    def _key(self, entry: Entry, is_blank: bool) -> int:
        if entry.id is not None:
            return entry_key(f"id {entry.id}")
        # The first release stored no blank entries, and counting them with the others would change its keys.
        place = f"at {entry.at} {'blank' if is_blank else entry.known_as or entry.role}"
        self._occurrences[place] += 1
        return entry_key(f"{place} {self._occurrences[place]}")

    def _span(self) -> tuple[int, int]:
        start = self._first_said if self._first_said < times.LATEST else self._earliest
        moments = [start, self._latest] if self._latest else []
        if self.has_untimed:
            moments += [
                at for at in (self._chat.started_at, self._chat.ended_at) if at and 0 < at <= times.LATEST
            ]
        return (min(moments), max(moments)) if moments else (times.now(), times.now())

    def _relative(self, path: str) -> str:
        """From the repository's root, which is the same on every laptop and in every worktree."""
        kind = PureWindowsPath if "\\" in self._root else PurePath
        if self._root and kind(path).is_relative_to(self._root):
            return kind(path).relative_to(self._root).as_posix()
        return path

    def _flush(self) -> None:
        """Scanning many texts in a row is faster than taking turns with the reader."""
        batch = []
        for ref, text in self._waiting:
            is_traffic = self._traffic.includes(ref.role, ref.tool, text, ref.call)
            kept = fact_of(ref.role, ref.tool, text) if is_traffic else text
            if kept != OMITTED:
                self._opening.add(ref.role, kept)
            body = self._preparer.body(kept)
            ref.body = body.digest
            batch.append(SpooledEntry(ref, body.line))
            self._digest.update(f"{ref.key} {ref.role} {ref.status} {body.digest}".encode())
            self._bytes += body.size
            if body.secrets:
                self._secrets.update(body.secrets)
        if batch:
            self._batches.append(self._preparer.spool.add_entries(batch))
        self._waiting, self._waiting_chars = [], 0


def client_id(uuid: str | None) -> str:
    return storable(uuid or "")[:300]
