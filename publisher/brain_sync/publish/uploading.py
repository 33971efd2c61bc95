"""Sends what the server lacks. Call it only with consent: its questions already reveal ids and hashes."""

import hashlib
import socket
import tempfile
import time
from collections.abc import Sequence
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
        result = Result()
        wanted = self._wanted(plan.sessions, republish, result)
        plan.spool(wanted)
        total = sum(session.entries for session in wanted)
        with SpoolReader() as spool, progress_bar("Uploading", total, quiet=quiet) as advance:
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

    def _wanted(self, sessions: Sequence[Planned], republish: bool, result: Result) -> list[Planned]:
        wanted = []
        for start in range(0, len(sessions), protocol.MAX_ASKED):
            some = sessions[start : start + protocol.MAX_ASKED]
            headers = [session.header for session in some]
            question = protocol.SessionsQuestion(
                [protocol.SessionVersion(h.source, h.uuid, h.version, h.parent_uuid) for h in headers]
            )
            answer = self._connection.ask(
                protocol.MISSING_SESSIONS, question, protocol.SessionsAnswer, params=self._params
            )
            for session, state in zip(some, answer.states, strict=True):
                if state == "forgotten":
                    result.forgotten += 1
                elif state == "current" and not republish:
                    result.unchanged += 1
                else:
                    wanted.append(session)
        return wanted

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
