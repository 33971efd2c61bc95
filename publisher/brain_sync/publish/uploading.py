"""Sends what the server lacks. Call it only with consent: its questions already reveal ids and hashes."""

import hashlib
import socket
import tempfile
import time
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from msgspec import Struct

from brain_sync.client.connection import Connection
from brain_sync.format import protocol
from brain_sync.format.archive import write_archive
from brain_sync.format.errors import UnavailableError
from brain_sync.format.text import count, size
from brain_sync.publish import state
from brain_sync.publish.audiences import restricted_among
from brain_sync.publish.parts import Part, split
from brain_sync.publish.plan import Plan, Planned
from brain_sync.publish.progress import progress_bar
from brain_sync.publish.spool import SpoolReader
from brain_sync.version import __version__

_ENTRIES_NAMED = 5_000
_RETRY_SECONDS = (0.5, 2, 5)
_UPLOAD_TIMEOUT = 900  # the reply comes once the archive is stored, which may queue behind others'


class Result(Struct, rename="camel"):
    """What a sync did."""

    sessions: int = 0  # new or changed
    entries: int = 0  # new
    unchanged: int = 0
    forgotten: int = 0
    bytes_sent: int = 0
    refused: int = 0
    closed: int = 0  # published earlier, and now seen by fewer people
    withdrawn: int = 0

    @property
    def has_news(self) -> bool:
        """Whether anything changed on the server."""
        return bool(self.sessions or self.closed or self.withdrawn)

    def __str__(self) -> str:
        sentences = ["Nothing new to publish."]
        if self.sessions:
            entries = count(self.entries, "new entry", "new entries")
            sentences = [
                f"Published {count(self.sessions, 'session')} with {entries} ({size(self.bytes_sent)} sent)."
            ]
        others = (
            (self.unchanged, "{} already up to date."),
            (self.forgotten, "{} left out: forgotten or expired."),
            (self.refused, "{} left out: stored where you may no longer write."),
            (self.closed, "Closed {} that also ran in a restricted repository to all but its readers."),
            (self.withdrawn, "Withdrew {} that also ran outside your scope."),
        )
        sentences += [text.format(count(number, "session")) for number, text in others if number]
        return " ".join(sentences)


def as_owner(machine: str) -> dict[str, str]:
    """The query that tells a personal server whose sessions a request is about."""
    return {"machine": machine} if machine else {}


class Uploader:
    """`result` adds up all that it has done."""

    def __init__(self, connection: Connection, hello: protocol.Hello, machine: str, scratch: Path) -> None:
        self._connection = connection
        self._hello = hello
        self._scratch = scratch
        self._params = as_owner(machine)
        self._closed: set[str] = set()  # uuids
        self.result = Result()

    def close(self, closings: Sequence[protocol.Closing]) -> None:
        """Narrow the audience of published sessions, or withdraw them."""
        for start in range(0, len(closings), protocol.MAX_ASKED):
            some = list(closings[start : start + protocol.MAX_ASKED])
            request = protocol.CloseRequest(some)
            closed = self._connection.ask(protocol.CLOSE, request, protocol.Closed, params=self._params)
            self.result.withdrawn += len(closed.withdrawn)
            # The reply leaves out a subagent that closed with its parent.
            self._closed.update(
                closing.uuid for closing in some if restricted_among(closing.repositories, self._hello)
            )
        self.result.closed = len(self._closed)

    def publish(self, plan: Plan, *, republish: bool = False, quiet: bool = False) -> None:
        """Returns once everything is durably stored."""
        forgotten = []
        wanted = []
        for session, stored in zip(plan.sessions, self._states(plan.sessions), strict=True):
            if stored == "forgotten":
                forgotten.append(session)
            elif stored == "missing" or republish:
                wanted.append(session)
        state.note_forgotten([session.header.uuid for session in forgotten])
        originals = _copied_by(wanted, forgotten)
        plan.spool([*originals, *wanted])
        total = sum(session.entries for session in wanted)
        with SpoolReader() as spool, progress_bar("Uploading", total, quiet=quiet) as advance:
            for original in originals:
                self._name_entries(original, spool)
            for part in split(wanted, spool, self._hello, replace=republish):
                self._count(part, self._send_patiently(part, spool, republish))
                advance(part.entries)
        self.result.forgotten += len(forgotten)
        self.result.unchanged += len(plan.sessions) - len(forgotten) - len(wanted)
        report = protocol.Finished(socket.gethostname()[:100], __version__)
        self._connection.ask(protocol.FINISHED, report, type(None), params=self._params)

    def _count(self, part: Part, stored: protocol.Uploaded) -> None:
        early_slices = sum(not session.line.session.version for session in part.sessions)
        self.result.sessions += max(stored.sessions - early_slices, 0)
        self.result.entries += stored.entries
        self.result.forgotten += stored.forgotten
        self.result.refused += stored.refused

    def _states(self, sessions: Sequence[Planned]) -> Iterator[str]:
        for start in range(0, len(sessions), protocol.MAX_ASKED):
            headers = [session.header for session in sessions[start : start + protocol.MAX_ASKED]]
            versions = [
                protocol.SessionVersion(header.source, header.uuid, header.version, header.parent_uuid)
                for header in headers
            ]
            question = protocol.SessionsQuestion(versions)
            answer = self._connection.ask(
                protocol.MISSING_SESSIONS, question, protocol.SessionsAnswer, params=self._params
            )
            yield from answer.states

    def _name_entries(self, forgotten: Planned, spool: SpoolReader) -> None:
        header = forgotten.header
        entries = spool.entries(forgotten.spooled, header.started_at) if forgotten.spooled else iter(())
        while some := [(e.ref.key, e.ref.at, e.ref.body) for e in islice(entries, _ENTRIES_NAMED)]:
            named = protocol.ForgottenEntries(header.source, header.uuid, some)
            self._connection.ask(protocol.FORGOTTEN_ENTRIES, named, type(None), params=self._params)

    def _send_patiently(self, part: Part, spool: SpoolReader, republish: bool) -> protocol.Uploaded:
        for pause in _RETRY_SECONDS:
            try:
                return self._send(part, spool, republish)
            except UnavailableError:
                time.sleep(pause)  # the last attempt's error is the one reported
        return self._send(part, spool, republish)

    def _send(self, part: Part, spool: SpoolReader, republish: bool) -> protocol.Uploaded:
        missing = list(part.bodies)
        if not republish:  # then the stored text is about to go, and the server's patterns must see it afresh
            question = protocol.Digests(missing)
            missing = self._connection.ask(
                protocol.MISSING_BODIES, question, protocol.Digests, params=self._params
            ).digests
        with tempfile.TemporaryFile(dir=self._scratch) as file:
            write_archive(file, part.sessions, (spool.read(*part.bodies[digest]) for digest in missing))
            length = file.tell()
            file.seek(0)
            digest = hashlib.file_digest(file, "sha256").hexdigest()
            file.seek(0)
            stored = self._connection.request(
                "POST",
                protocol.UPLOAD,
                protocol.Uploaded,
                content=file,
                params=self._params,
                headers={
                    "Content-Type": "application/zip",
                    "Content-Length": str(length),
                    protocol.DIGEST_HEADER: digest,
                },
                timeout=_UPLOAD_TIMEOUT,
            )
        self.result.bytes_sent += length
        return stored


def _copied_by(wanted: Sequence[Planned], forgotten: Sequence[Planned]) -> list[Planned]:
    """The forgotten sessions of which a wanted one may be a fork: it names them, or starts when they do."""
    links = {link for session in wanted for link in (session.header.forked_from, session.header.started_at)}
    return [session for session in forgotten if {session.header.uuid, session.header.started_at} & links]
