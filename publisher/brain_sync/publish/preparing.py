"""Turns a chat as it was read into what may leave the machine: redacted, hashed and spooled."""

import hashlib
from collections import Counter, deque
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import msgspec
from msgspec import Struct

from brain_sync.config import Job
from brain_sync.format import times
from brain_sync.format.bodies import Body
from brain_sync.format.redaction import Redactor
from brain_sync.format.sessions import MAX_FILES, EntryRef, FileRef, Role, SessionHeader, call_key, entry_key
from brain_sync.format.text import storable
from brain_sync.format.titles import Opening
from brain_sync.format.traffic import OMITTED, Traffic, fact_of
from brain_sync.publish.paths import Paths
from brain_sync.publish.spool import Extent, Spooled, SpooledEntry, SpoolWriter
from brain_sync.publish.texts import Remembered, Texts
from brain_sync.sources.base import Bookmark, Chat, Entry, Touch

_BATCH_ENTRIES = 5_000
_BATCH_CHARS = 1 << 20
_LONGEST_PATH = 1000
_LARGEST_EXIT_CODE = 1 << 53


class Measure(Struct, array_like=True):
    """A session in brief: all that a preview shows, and that the server is asked about."""

    header: SessionHeader  # its `version` covers the content; the repository is filled in later
    entries: int
    bytes: int
    secrets: dict[str, int]


class Prepared(NamedTuple):
    """What became of one chat."""

    measure: Measure | None  # None if there is nothing to publish
    spooled: Spooled | None
    held_from: int | None  # the time of the first entry that was held back


@dataclass(frozen=True)
class Cutoff:
    """Entries after `until` stay behind for good, and those after `delayed` for now."""

    until: int = times.LATEST
    delayed: int = times.LATEST

    @classmethod
    def of(cls, job: Job, now: int) -> Self:
        """The cutoff that a job's `--until` and `--delay` give."""
        until = times.LATEST if job.until is None else job.until
        delayed = now - job.delay if job.delay else times.LATEST
        return cls(until, delayed)

    def keeps_back(self, moment: int) -> bool:
        """A time far in the future is a wrong clock, and must not hold its session back for ever."""
        return min(self.until, self.delayed) < moment <= times.now() + times.DAY


class Preparer:
    """Prepares chats into one spool."""

    def __init__(
        self, redactor: Redactor, spool: SpoolWriter, cutoff: Cutoff, remembered: Remembered | None = None
    ) -> None:
        self.redactor = redactor
        self.spool = spool
        self.texts = Texts(redactor, spool, remembered)
        self._cutoff = cutoff

    def prepare(
        self,
        chat: Chat,
        source: str,
        reader_version: int,
        paths: Paths | None = None,
        progress: "Progress | None" = None,
    ) -> Prepared:
        """It carries on from `progress`, if that has come anywhere, and leaves it at the next bookmark."""
        tally = progress.tally.copy() if progress and progress.tally else _Tally()
        session = _Session(self, chat, paths or Paths(""), tally)
        if progress:
            chat.on_bookmark = lambda bookmark: progress.note(bookmark, tally.copy())
        held_from = self._read_events(chat, session)
        if tally.has_untimed and chat.ended_at and chat.ended_at > self._cutoff.delayed:
            return Prepared(None, None, chat.ended_at)  # no telling which entries are new, so all of it waits
        if not tally.keys:
            return Prepared(None, None, held_from)
        measure, spooled = session.finish(source, str(reader_version))
        return Prepared(measure, spooled, held_from)

    def _read_events(self, chat: Chat, session: "_Session") -> int | None:
        """Returns the time of the first entry that waits for the delay, if one does."""
        for event in chat.events:
            if isinstance(event, Touch):
                session.touch(event)
            elif event.at is not None and self._cutoff.keeps_back(event.at):
                skip_rest(chat)
                chat.title = None  # this and its end may speak of what stays behind
                chat.ended_at = None
                chat.erases_undone = False  # or the server would take what stays behind to be undone
                return event.at if event.at <= self._cutoff.until else None
            else:
                session.add(event)
        return None


def skip_rest(chat: Chat) -> None:
    """Read a chat to its end and keep nothing, since only then are its places known."""
    chat.on_bookmark = None
    deque(chat.events, maxlen=0)


@dataclass
class Progress:
    """How far a chat has been prepared, into a spool that is still there."""

    bookmark: Bookmark | None = None
    tally: "_Tally | None" = None

    def note(self, bookmark: Bookmark, tally: "_Tally") -> None:
        """Keep the place from which the next reading can go on."""
        self.bookmark = bookmark
        self.tally = tally


@dataclass
class _Tally:
    """All that the entries so far have told of a session."""

    keys: set[int] = field(default_factory=set)
    occurrences: Counter[str] = field(default_factory=Counter)
    waiting: list[tuple[EntryRef, Body]] = field(default_factory=list)  # these are not redacted yet
    waiting_chars: int = 0
    batches: list[Extent] = field(default_factory=list)
    files: dict[Touch, int] = field(default_factory=dict)  # each with the key of its last entry
    secrets: Counter[str] = field(default_factory=Counter)
    opening: Opening = field(default_factory=Opening)
    traffic: Traffic = field(default_factory=Traffic)
    digest: "hashlib._Hash" = field(default_factory=hashlib.sha256)
    bytes: int = 0
    last_key: int = 0
    last_at: int = 0
    earliest: int = times.LATEST
    first_said: int = times.LATEST
    latest: int = 0
    has_untimed: bool = False

    def copy(self) -> "_Tally":
        return replace(
            self,
            keys=self.keys.copy(),
            occurrences=self.occurrences.copy(),
            waiting=self.waiting.copy(),
            batches=self.batches.copy(),
            files=self.files.copy(),
            secrets=self.secrets.copy(),
            opening=deepcopy(self.opening),
            traffic=deepcopy(self.traffic),
            digest=self.digest.copy(),
        )

    def note_time(self, entry: Entry) -> None:
        if entry.at is None or not 0 < entry.at <= times.LATEST:
            self.has_untimed = True
            return
        self.last_at = entry.at
        self.earliest = min(self.earliest, entry.at)
        self.latest = max(self.latest, entry.at)
        if entry.role is not Role.SYSTEM:  # a client stamps some notices with the time that it was launched
            self.first_said = min(self.first_said, entry.at)


class _Session:
    def __init__(self, preparer: Preparer, chat: Chat, paths: Paths, tally: _Tally) -> None:
        self._preparer = preparer
        self._texts = preparer.texts
        self._chat = chat
        self._paths = paths
        self._tally = tally
        self._read_at = times.now()
        self._tool_names: dict[str, str] = {}  # as they are published

    def add(self, entry: Entry) -> None:
        tally = self._tally
        is_blank = not entry.text or entry.text.isspace()
        if is_blank and entry.role is not Role.TOOL_RESULT:
            return
        key = self._key(entry, is_blank)
        if key in tally.keys:
            return
        tally.keys.add(key)
        tally.last_key = key
        tally.note_time(entry)

        ref = self._ref(entry, key)
        edits = tuple(edit._replace(path=self._paths.own(edit.path)) for edit in entry.edits)
        tally.traffic.learn(ref.role, ref.tool, entry.text)
        tally.waiting.append((ref, Body(entry.text, entry.command, edits)))
        tally.waiting_chars += len(entry.text)
        # A call waits for its result, which may show that it was a call to Brain.
        room = 2 if entry.role is Role.TOOL_CALL else 1
        if len(tally.waiting) >= room * _BATCH_ENTRIES or tally.waiting_chars >= room * _BATCH_CHARS:
            self._flush()

    def touch(self, touch: Touch) -> None:
        files = self._tally.files
        if len(files) < MAX_FILES or touch in files:
            files[touch] = self._tally.last_key

    def finish(self, source: str, reader_version: str) -> tuple[Measure, Spooled]:
        self._flush()
        chat = self._chat
        tally = self._tally
        label = self._texts.label
        started_at, ended_at = self._span()
        header = SessionHeader(
            source=source,
            uuid=client_id(chat.uuid),
            repository="",
            started_at=started_at,
            ended_at=ended_at,
            # The server cuts it shorter, once it has looked for the secrets that were scrubbed there.
            title=label(tally.opening.title(chat.title, is_subagent=chat.is_subagent)),
            branch=label(chat.branch),
            model=label(chat.model),
            is_subagent=chat.is_subagent,
            parent_uuid=client_id(chat.parent_uuid),
            parent_call=call_key(chat.parent_call),
            forked_from=client_id(chat.forked_from),
            reader_version=reader_version,
            redactor_version=self._preparer.redactor.version,
            erases_undone=chat.erases_undone,
        )
        files = self._files()
        tally.digest.update(msgspec.msgpack.encode([header, files]))
        header.version = tally.digest.hexdigest()[:32]
        header.read_at = self._read_at
        measure = Measure(header, len(tally.keys), tally.bytes, dict(tally.secrets))
        return measure, Spooled(str(self._preparer.spool.path), tally.batches, files)

    def _key(self, entry: Entry, is_blank: bool) -> int:
        if entry.id is not None:
            return entry_key(f"id {entry.id}")
        # The first release stored no blank entries, and counting them with the others would change its keys.
        kind = "blank" if is_blank else entry.known_as or entry.role
        place = f"at {entry.at} {kind}"
        self._tally.occurrences[place] += 1
        return entry_key(f"{place} {self._tally.occurrences[place]}")

    def _ref(self, entry: Entry, key: int) -> EntryRef:
        """Its `body` is filled in when the text has been redacted."""
        if entry.tool not in self._tool_names:
            self._tool_names[entry.tool] = self._texts.label(entry.tool)
        is_plausible = entry.exit_code is not None and abs(entry.exit_code) <= _LARGEST_EXIT_CODE
        return EntryRef(
            key=key,
            role=entry.role,
            at=self._tally.last_at,
            body="",
            tool=self._tool_names[entry.tool],
            call=call_key(entry.call),
            status=entry.status,
            exit_code=entry.exit_code if is_plausible else None,
            undone=entry.undone,
        )

    def _span(self) -> tuple[int, int]:
        tally = self._tally
        start = tally.first_said if tally.first_said < times.LATEST else tally.earliest
        moments = [start, tally.latest] if tally.latest else []
        if tally.has_untimed:
            stand_ins = (self._chat.started_at, self._chat.ended_at)
            moments += [moment for moment in stand_ins if moment and 0 < moment <= times.LATEST]
        moments = moments or [times.now()]
        return min(moments), max(moments)

    def _files(self) -> list[FileRef]:
        files = []
        for touch, key in self._tally.files.items():
            located = self._paths.locate(touch.path)
            if path := self._texts.label(located.path, _LONGEST_PATH):
                files.append(FileRef(path, touch.edited, key, located.repository))
        return files

    def _flush(self) -> None:
        """Scanning many texts in a row is faster than taking turns with the reader."""
        tally = self._tally
        batch = []
        for ref, body in tally.waiting:
            if tally.traffic.includes(ref.role, ref.tool, body.text, ref.call):
                body = Body(fact_of(ref.role, ref.tool, body.text))
                # A message that had a briefing cut out of it is ordinary now.
                ref.is_traffic = ref.role is Role.TOOL_CALL or body.text == OMITTED
            if body.text != OMITTED:
                tally.opening.add(ref.role, body.text)
            spooled = self._texts.add(body)
            ref.body = spooled.digest
            batch.append(SpooledEntry(ref, spooled.line))
            facts = f"{ref.key} {ref.role} {ref.status} {ref.exit_code} {ref.undone} {ref.body}"
            tally.digest.update(facts.encode())
            tally.bytes += spooled.size
            if spooled.secrets:
                tally.secrets.update(spooled.secrets)
        if batch:
            tally.batches.append(self._preparer.spool.add_entries(batch))
        tally.waiting = []
        tally.waiting_chars = 0


def client_id(uuid: str | None) -> str:
    """An id as the server takes it."""
    return storable(uuid or "")[:300]
