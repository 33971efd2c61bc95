"""Turns a chat as it was read into what may leave the machine: redacted, hashed and spooled."""

from collections import deque
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import msgspec
from msgspec import Struct

from brain_sync.config import Job
from brain_sync.format import times
from brain_sync.format.bodies import Body
from brain_sync.format.redaction import Redactor, Repeats, TextKind, is_secret_file, reveals_secret
from brain_sync.format.sessions import MAX_FILES, EntryRef, FileRef, Role, SessionHeader, call_key, entry_key
from brain_sync.format.text import storable
from brain_sync.format.traffic import kept_command
from brain_sync.publish.paths import Paths
from brain_sync.publish.spool import Extent, Spooled, SpooledEntry, SpoolWriter, entries_in
from brain_sync.publish.tallies import Output, Tally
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
        tally = progress.tally.copy() if progress and progress.tally else Tally()
        session = _Session(self, chat, paths or Paths(""), tally)
        if progress:
            chat.on_bookmark = lambda bookmark: progress.note(bookmark, tally.copy())
        held_from = self._read_events(chat, session)
        if tally.span.has_untimed and chat.ended_at and chat.ended_at > self._cutoff.delayed:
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
    tally: Tally | None = None

    def note(self, bookmark: Bookmark, tally: Tally) -> None:
        """Keep the place from which the next reading can go on."""
        self.bookmark = bookmark
        self.tally = tally


class _Session:
    def __init__(self, preparer: Preparer, chat: Chat, paths: Paths, tally: Tally) -> None:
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
        self._flush_if_full()
        tally.keys.add(key)
        tally.span.add(entry)
        ref = self._ref(entry, key)
        tally.last = ref
        if _reveals_secret(entry):
            tally.revealing.add(ref)
        edits = entry.edits and tuple(edit._replace(path=self._paths.own(edit.path)) for edit in entry.edits)
        tally.traffic.learn(ref.role, ref.tool, entry.text)
        tally.waiting.append((ref, Body(entry.text, entry.command, edits)))
        tally.waiting_chars += len(entry.text)

    def touch(self, touch: Touch) -> None:
        tally = self._tally
        if len(tally.files) < MAX_FILES or touch in tally.files:
            tally.files[touch] = tally.last.key if tally.last else 0
        if tally.last and tally.last.role is not Role.USER and is_secret_file(touch.path):
            tally.revealing.add(tally.last)

    def finish(self, source: str, reader_version: str) -> tuple[Measure, Spooled]:
        chat = self._chat
        tally = self._tally
        self._flush()
        repeats = Repeats(tally.values) if tally.values else None
        output = self._without_repeats(repeats) if repeats else tally.output
        secrets = tally.output.secrets + output.secrets if repeats else output.secrets
        label = partial(self._texts.label, repeats=repeats)
        # A client's own title may put what was marked private in other words.
        given = "" if secrets["private"] else self._texts.redacted(chat.title, TextKind.PROMPT, repeats)
        started_at, ended_at = tally.span.bounds(chat.started_at, chat.ended_at)
        header = SessionHeader(
            source=source,
            uuid=client_id(chat.uuid),
            repository="",
            started_at=started_at,
            ended_at=ended_at,
            # The server cuts it shorter, once it has looked for the secrets that were scrubbed there.
            title=label(output.opening.title(given, is_subagent=chat.is_subagent)),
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
        files = self._files(repeats)
        output.digest.update(msgspec.msgpack.encode([header, files]))
        header.version = output.digest.hexdigest()[:32]
        header.read_at = self._read_at
        measure = Measure(header, len(tally.keys), tally.bytes, dict(secrets))
        return measure, Spooled(str(self._preparer.spool.path), output.batches, files)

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
            at=self._tally.span.last_at,
            body="",
            tool=self._tool_names[entry.tool],
            call=call_key(entry.call),
            status=entry.status,
            exit_code=entry.exit_code if is_plausible else None,
            undone=entry.undone,
        )

    def _files(self, repeats: Repeats | None) -> list[FileRef]:
        files = []
        for touch, key in self._tally.files.items():
            located = self._paths.locate(touch.path)
            if path := self._texts.label(located.path, _LONGEST_PATH, repeats=repeats):
                files.append(FileRef(path, touch.edited, key, located.repository))
        return files

    def _flush_if_full(self) -> None:
        """Scanning many texts in a row is faster than taking turns with the reader."""
        tally = self._tally
        # A call waits for its result, which may show that it was a call to Brain.
        room = 2 if tally.last and tally.last.role is Role.TOOL_CALL else 1
        if len(tally.waiting) >= room * _BATCH_ENTRIES or tally.waiting_chars >= room * _BATCH_CHARS:
            self._flush()

    def _flush(self) -> None:
        tally = self._tally
        batch = []
        for ref, as_read in tally.waiting:
            body = self._without_traffic(ref, as_read)
            spooled = self._texts.add(body, tally.revealing.kind_of(ref))
            if spooled.secrets:
                body = self._texts.read(spooled.extent)
            ref.body = spooled.digest
            batch.append(SpooledEntry(ref, spooled.extent))
            tally.output.add(ref, body, spooled.secrets)
            tally.bytes += spooled.size
            tally.values.update(spooled.values)
        if batch:
            tally.output.batches.append(self._preparer.spool.add_entries(batch))
        tally.waiting = []
        tally.waiting_chars = 0

    def _without_traffic(self, ref: EntryRef, body: Body) -> Body:
        kept = self._tally.traffic.kept(ref.role, ref.tool, body.text, ref.call)
        ref.is_traffic = kept.is_only_fact
        if kept.is_only_fact:
            return Body(kept.text)
        if kept.text == body.text and not body.command:
            return body
        return Body(kept.text, kept_command(body.command), body.edits)

    def _without_repeats(self, repeats: Repeats) -> Output:
        """All the entries again, without the secrets that any one of them gave away."""
        *settled, last = self._tally.output.batches
        done = self._tally.second_pass
        if done.values != self._tally.values or done.sources != settled[: len(done.sources)]:
            done.values = self._tally.values.copy()
            done.sources = []
            done.output = Output()
        for batch in settled[len(done.sources) :]:
            self._pass_again(batch, repeats, done.output)
            done.sources.append(batch)
        output = done.output.copy()
        self._pass_again(last, repeats, output)
        return output

    def _pass_again(self, batch: Extent, repeats: Repeats, output: Output) -> None:
        spool = self._preparer.spool
        entries = entries_in(spool.read(batch))
        for entry in entries:
            body = self._texts.read(entry.body)
            cleaned = self._texts.without_repeats(body, repeats)
            if cleaned:
                entry.ref.body = cleaned.digest
                entry.body = cleaned.extent
                body = self._texts.read(cleaned.extent)
            output.add(entry.ref, body, cleaned.secrets if cleaned else {})
        output.batches.append(spool.add_entries(entries))


def _reveals_secret(entry: Entry) -> bool:
    if entry.command and reveals_secret(entry.command):
        return True
    return bool(entry.edits) and any(is_secret_file(edit.path) for edit in entry.edits)


def client_id(uuid: str | None) -> str:
    """An id as the server takes it."""
    return storable(uuid or "")[:300]
