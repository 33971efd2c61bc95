"""What a watcher keeps between syncs, so that a growing session is read and sent only where it is new."""

from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import msgspec

from brain_sync.client.connection import Connection
from brain_sync.config import Job
from brain_sync.format import protocol, times
from brain_sync.format.protocol import Hello
from brain_sync.publish.plan import Plan, Planned
from brain_sync.publish.reading import Resumable
from brain_sync.publish.spool import Spooled, SpooledEntry, SpoolReader, SpoolWriter, spool_folder
from brain_sync.publish.uploading import as_owner

_MOST_SESSIONS = 20  # few grow at once
_MOST_SPOOLED = 256 << 20
_SENT_WHOLE = ("cursor",)  # the server matches its two copies of a chat by all their prompts
_LIFETIME = times.HOUR


class _Sent(NamedTuple):
    version: str
    entries: dict[int, int]  # a hash of each, by its key


class Follower(ExitStack):
    """Closing it deletes its spool. It makes another when it is next used."""

    def __init__(self) -> None:
        super().__init__()
        self.resumable = Resumable()
        self._spool: Path | None = None
        self._patterns: list[str] = []
        self._expires_at = 0
        self._sent: dict[tuple[str, str], _Sent] = {}

    def spool(self, hello: Hello) -> Path:
        """The spool to read into. Nothing that was redacted under other patterns is used again."""
        if not self._spool or self._is_spent(self._spool) or hello.redact_patterns != self._patterns:
            self.close()
            self._spool = self.enter_context(spool_folder())
            self.resumable = Resumable()
            self._patterns = hello.redact_patterns
            self._expires_at = times.now() + _LIFETIME
        return self._spool

    def trim(self, plan: Plan, connection: Connection, job: Job, spool: Path) -> None:
        """Cut each session down to what has changed since it was last sent, if the server still has that."""
        changed = [session for session in plan.sessions if session.spooled]
        for session in changed[-_MOST_SESSIONS:]:
            if session.header.source not in _SENT_WHOLE:
                self._trim(session, connection, job, spool)
        self._sent = dict(list(self._sent.items())[-_MOST_SESSIONS:])

    def _trim(self, session: Planned, connection: Connection, job: Job, spool: Path) -> None:
        header = session.header
        entries = _entries(session)
        hashes = {entry.ref.key: hash(msgspec.structs.astuple(entry.ref)) for entry in entries}
        sent = self._sent.pop((header.source, header.uuid), None)
        # Should this upload fail, the server will say that this version is not current.
        self._sent[header.source, header.uuid] = _Sent(header.version, hashes)
        if not sent or sent.version == header.version:
            return
        if header.erases_undone and not sent.entries.keys() <= hashes.keys():
            return  # only the whole session shows which turns are gone
        if _is_current(session, sent, connection, job):
            # All from the first change on, as the server places a new entry by its neighbours.
            changes = (number for number, key in enumerate(hashes) if sent.entries.get(key) != hashes[key])
            start = next(changes, len(hashes))
            _respool(session, entries[max(start - 1, 0) :], spool)

    def _is_spent(self, spool: Path) -> bool:
        if times.now() > self._expires_at or not spool.is_dir():
            return True
        return sum(file.stat().st_size for file in spool.iterdir()) > _MOST_SPOOLED


def _entries(session: Planned) -> list[SpooledEntry]:
    with SpoolReader() as spool:
        return list(spool.entries(session.spooled, session.header.started_at)) if session.spooled else []


def _is_current(session: Planned, sent: _Sent, connection: Connection, job: Job) -> bool:
    """It is not, for one, if the server has been restored from a backup since."""
    header = session.header
    asked = protocol.SessionVersion(header.source, header.uuid, sent.version, header.parent_uuid)
    answer = connection.ask(
        protocol.MISSING_SESSIONS,
        protocol.SessionsQuestion([asked]),
        protocol.SessionsAnswer,
        params=as_owner(job.machine),
    )
    return answer.states == ["current"]


def _respool(session: Planned, entries: list[SpooledEntry], spool: Path) -> None:
    writer = SpoolWriter(spool)
    if session.spooled and session.spooled.file == str(writer.path):  # and not a worker process's
        session.spooled = Spooled(session.spooled.file, [writer.add_entries(entries)], session.spooled.files)
        session.header.erases_undone = False
        session.entries = len(entries)
        session.bytes = sum(entry.body.length for entry in entries)
        writer.flush()
