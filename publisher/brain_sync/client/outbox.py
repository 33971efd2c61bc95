"""Records that could not reach their server. Each waits in a private file of its own for the next sync."""

import hashlib
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock
from msgspec import Struct

from brain_sync.client import rpc
from brain_sync.client.connection import Connection
from brain_sync.client.projects import project_for
from brain_sync.config import replacing, state_dir
from brain_sync.format import times
from brain_sync.format.errors import BrainError, UnavailableError
from brain_sync.format.protocol import Hello
from brain_sync.format.redaction import Redactor
from brain_sync.format.replies import Receipt
from brain_sync.format.text import count, one_line, storable

KINDS = {"note_progress": "note", "checkpoint": "checkpoint", "remember": "memory"}  # by tool


class Write(Struct, rename="camel"):
    """A call of one of the tools in `KINDS`."""

    tool: str
    arguments: dict[str, Any]
    # Where it was written, if the arguments name no project: only the server can say which name it takes.
    folder: str = ""
    remotes: tuple[str, ...] = ()
    at: int = msgspec.field(default_factory=times.now)
    refusal: str = ""  # why the server last turned it down

    def project(self, hello: Hello) -> str:
        if self.folder:
            return project_for(self.remotes, self.folder, hello)
        return str(self.arguments.get("project", ""))


class Waiting(Struct):
    """A write, as `brain-sync status` shows it."""

    kind: str
    at: str
    text: str
    file: str
    problem: str | None

    def __str__(self) -> str:
        line = f"a {self.kind} of {self.at}: {self.text}"
        return f"{line} ({self.problem} To drop it, delete {self.file})" if self.problem else line


class Delivery(Struct):
    """False when nothing was waiting."""

    sent: int = 0
    refused: int = 0

    def __bool__(self) -> bool:
        return bool(self.sent or self.refused)

    def __str__(self) -> str:
        sent = f"Sent {count(self.sent, 'record')} written while Brain was out of reach."
        refused = (
            f"{count(self.refused, 'waiting record')} could not be stored: `brain-sync status` says why."
        )
        return " ".join([sent] * bool(self.sent) + [refused] * bool(self.refused))


def keep(url: str, write: Write, team_patterns: Sequence[str] = ()) -> None:
    """Secrets are removed before it reaches the disk."""
    arguments = _redacted(write.arguments, Redactor(team_patterns))
    kept = msgspec.structs.replace(write, arguments=arguments, folder=storable(write.folder))
    _save(_folder(url) / f"{write.at}-{secrets.token_hex(4)}.json", kept)


def waiting(url: str) -> list[Waiting]:
    """Oldest first."""
    return [_summary(path) for path in _files(url)]


def send_waiting(connection: Connection, hello: Hello) -> Delivery:
    """Send each with its own time, oldest first. One that is refused stays, and holds up no other.

    Raises UnavailableError if the server goes out of reach. What was not sent then stays too.
    """
    url, delivery = connection.endpoint.url, Delivery()
    if not _files(url):
        return delivery
    with FileLock(_folder(url) / "lock"):  # a timer and a person may sync at once
        for path in _files(url):
            if (write := _load(path)) and _send(write, connection, hello):
                path.unlink()
                delivery.sent += 1
                continue
            delivery.refused += 1
            if write:
                _save(path, write)
    return delivery


def send(write: Write, connection: Connection, hello: Hello, *, late: bool = False) -> Receipt:
    """A late one keeps the time at which it was written. Any other takes the server's, whose clock is surer."""
    arguments = write.arguments | ({"project": write.project(hello)} if write.folder else {})
    call = rpc.tool_call(write.tool, arguments, {rpc.RECORDED_AT: times.iso(write.at) if late else None})
    return connection.ask(rpc.MCP, call, rpc.Answer).reply(Receipt)


def _send(write: Write, connection: Connection, hello: Hello) -> bool:
    try:
        send(write, connection, hello, late=True)
    except UnavailableError:
        raise
    except BrainError as error:
        write.refusal = str(error)
        return False
    return True


def _redacted(value: Any, redactor: Redactor) -> Any:
    if isinstance(value, dict):
        return {name: _redacted(item, redactor) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_redacted(item, redactor) for item in value]
    return redactor.redact(value) if isinstance(value, str) else value


def _summary(path: Path) -> Waiting:
    if not (write := _load(path)):
        return Waiting("record", "unknown date", "it cannot be read", str(path), "Its file is damaged.")
    text = one_line(str(write.arguments.get("task") or write.arguments.get("text", "")), 60)
    return Waiting(
        KINDS.get(write.tool, "record"), times.iso(write.at), text, str(path), write.refusal or None
    )


def _folder(url: str) -> Path:
    return state_dir() / "outbox" / hashlib.sha256(url.encode(errors="replace")).hexdigest()[:16]


def _files(url: str) -> list[Path]:
    return sorted(_folder(url).glob("[0-9]*.json"))


def _load(path: Path) -> Write | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Write)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None


def _save(path: Path, write: Write) -> None:
    with replacing(path) as file:
        file.write(msgspec.json.encode(write))
