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
from brain_sync.publish.parts import Part, split
from brain_sync.publish.plan import Plan, Planned
from brain_sync.publish.progress import progress_bar
from brain_sync.publish.spool import SpoolReader
from brain_sync.version import __version__

_ENTRIES_NAMED = 5_000
_RETRY_SECONDS = (0.5, 2, 5)
_UPLOAD_TIMEOUT = 900  # the reply comes once the archive is stored, which may queue behind others'


class Result(Struct, rename="camel"):
    sessions: int = 0  # new or changed
    entries: int = 0  # new
    unchanged: int = 0
    forgotten: int = 0
    bytes_sent: int = 0
    refused: int = 0

    def __str__(self) -> str:
        text = "Nothing new to publish."
        if self.sessions:
            text = (
                f"Published {count(self.sessions, 'session')} with {count(self.entries, 'new entry', 'new entries')}"
                f" ({size(self.bytes_sent)} sent)."
            )
        if self.unchanged:
            text += f" {count(self.unchanged, 'session')} already up to date."
        if self.forgotten:
            text += f" {count(self.forgotten, 'session')} left out: forgotten or expired."
        if self.refused:
            text += f" {count(self.refused, 'session')} left out: stored where you may no longer write."
        return text


class Uploader:
    def __init__(self, connection: Connection, hello: protocol.Hello, machine: str, scratch: Path) -> None:
        self._connection, self._hello, self._scratch = connection, hello, scratch
        self._params = {"machine": machine} if machine else {}

    def publish(self, plan: Plan, *, republish: bool = False, quiet: bool = False) -> Result:
        """Returns once everything is durably stored."""
        states = list(zip(plan.sessions, self._states(plan.sessions), strict=True))
        forgotten = [session for session, state in states if state == "forgotten"]
        wanted = [s for s, state in states if state == "missing" or (state == "current" and republish)]
        result = Result(forgotten=len(forgotten), unchanged=len(states) - len(forgotten) - len(wanted))
        originals = _copied_by(wanted, forgotten)
        plan.spool([*originals, *wanted])
        total = sum(session.entries for session in wanted)
        with SpoolReader() as spool, progress_bar("Uploading", total, quiet=quiet) as advance:
            for original in originals:
                self._name_entries(original, spool)
            for part in split(wanted, spool, self._hello, replace=republish):
                stored = self._send_patiently(part, spool, republish, result)
                slices = sum(not session.line.session.version for session in part.sessions)
                result.sessions += max(stored.sessions - slices, 0)
                result.entries += stored.entries
                result.forgotten += stored.forgotten
                result.refused += stored.refused
                advance(part.entries)
        report = protocol.Finished(socket.gethostname()[:100], __version__)
        self._connection.ask(protocol.FINISHED, report, type(None), params=self._params)
        return result

    def _states(self, sessions: Sequence[Planned]) -> Iterator[str]:
        for start in range(0, len(sessions), protocol.MAX_ASKED):
            headers = [session.header for session in sessions[start : start + protocol.MAX_ASKED]]
            question = protocol.SessionsQuestion(
                [protocol.SessionVersion(h.source, h.uuid, h.version, h.parent_uuid) for h in headers]
            )
            yield from self._connection.ask(
                protocol.MISSING_SESSIONS, question, protocol.SessionsAnswer, params=self._params
            ).states

    def _name_entries(self, forgotten: Planned, spool: SpoolReader) -> None:
        header = forgotten.header
        entries = spool.entries(forgotten.spooled, header.started_at) if forgotten.spooled else iter(())
        while some := [(e.ref.key, e.ref.at, e.ref.body) for e in islice(entries, _ENTRIES_NAMED)]:
            named = protocol.ForgottenEntries(header.source, header.uuid, some)
            self._connection.ask(protocol.FORGOTTEN_ENTRIES, named, type(None), params=self._params)

    def _send_patiently(
        self, part: Part, spool: SpoolReader, republish: bool, result: Result
    ) -> protocol.Uploaded:
        for pause in _RETRY_SECONDS:
            try:
                return self._send(part, spool, republish, result)
            except UnavailableError:
                time.sleep(pause)  # the last attempt's error is the one reported
        return self._send(part, spool, republish, result)

    def _send(self, part: Part, spool: SpoolReader, republish: bool, result: Result) -> protocol.Uploaded:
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
        result.bytes_sent += length
        return stored


def _copied_by(wanted: Sequence[Planned], forgotten: Sequence[Planned]) -> list[Planned]:
    """The forgotten sessions of which a wanted one may be a fork: it names them, or starts when they do."""
    links = {link for session in wanted for link in (session.header.forked_from, session.header.started_at)}
    return [session for session in forgotten if {session.header.uuid, session.header.started_at} & links]
