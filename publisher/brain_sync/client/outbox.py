"""Records that could not reach their server. Each waits in a private file of its own for the next sync.

A record goes only to the Brain that it was written for, under whatever address. Another may have other readers.
"""

import hashlib
import secrets
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock
from msgspec import Struct

from brain_sync.client import rpc
from brain_sync.client.connection import Connection
from brain_sync.client.projects import project_for
from brain_sync.client.servers import last_hello
from brain_sync.config import replacing, state_dir
from brain_sync.endpoint import spellings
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
    nonce: str = msgspec.field(default_factory=lambda: secrets.token_hex(8))
    endpoint: str = ""  # the address that it waits for
    refusal: str = ""  # why the server last turned it down

    @property
    def id(self) -> str:
        """The same on every attempt, so that a repeat cannot bring back a record that was erased."""
        return f"{self.at}-{self.nonce}"

    def project(self, hello: Hello) -> str:
        """The name by which this Brain knows its repository."""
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
        if self.problem:
            line += f" ({self.problem} To drop it, delete {self.file})"
        return line


class Delivery(Struct):
    """What became of the waiting writes. False when there were none."""

    sent: int = 0
    refused: int = 0

    def __bool__(self) -> bool:
        return bool(self.sent or self.refused)

    def __str__(self) -> str:
        sentences = []
        if self.sent:
            sentences.append(f"Sent {count(self.sent, 'record')} written while Brain was out of reach.")
        if self.refused:
            refused = count(self.refused, "waiting record")
            sentences.append(f"{refused} could not be stored: `brain-sync status` says why.")
        return " ".join(sentences)


def keep(url: str, write: Write) -> str:
    """Save a write, with secrets removed, and return what to tell its writer."""
    hello = last_hello(url)
    if hello:
        write.project(hello)  # a repository that it does not take is better refused now
    arguments = _redacted(write.arguments, Redactor(hello.redact_patterns if hello else ()))
    kept = msgspec.structs.replace(write, arguments=arguments, folder=storable(write.folder), endpoint=url)
    _save(_folder(url) / f"{write.id}.json", kept)
    return (
        f"The {KINDS[write.tool]} is kept on this machine, and the next sync sends it with its own time. "
        "There is no need to write it again. `brain-sync status` shows what waits."
    )


def waiting(url: str) -> list[Waiting]:
    """All that wait, oldest first. One that is not for the Brain at `url` says so."""
    bound_here = set(_files_for(url, last_hello(url)))
    return [_summary(path, path in bound_here) for path in _files()]


def stranded(url: str) -> list[Path]:
    """The files of writes that wait for another address, unless that one is known to be another Brain."""
    bound_here = set(_files_for(url, last_hello(url)))
    elsewhere = [path for path in _files() if path not in bound_here]
    return [path for path in elsewhere if not _brain_of(path)]


def readdress(paths: Sequence[Path], url: str) -> None:
    """Have these writes wait for another Brain, as their writer has agreed."""
    with _lock():
        _folder(url).mkdir(mode=0o700, exist_ok=True)
        for path in filter(Path.exists, paths):
            moved = path.replace(_folder(url) / path.name)
            if write := _load(moved):
                _save(moved, msgspec.structs.replace(write, endpoint=url, refusal=""))


def send_waiting(connection: Connection, hello: Hello) -> Delivery:
    """Send each with its own time, oldest first. One that is refused stays, and holds up no other.

    Raises UnavailableError if the server goes out of reach. What was not sent then stays too.
    """
    delivery = Delivery()
    if not _files():
        return delivery
    with _lock():  # a timer and a person may sync at once
        for path in _files_for(connection.endpoint.url, hello):
            if _deliver(path, connection, hello):
                delivery.sent += 1
            else:
                delivery.refused += 1
    return delivery


def send(write: Write, connection: Connection, hello: Hello, *, late: bool = False) -> Receipt:
    """A late one keeps the time at which it was written. Any other takes the server's, whose clock is surer."""
    arguments = dict(write.arguments)
    if write.folder:
        arguments["project"] = write.project(hello)
    meta = {rpc.WRITE_ID: write.id}
    if late:
        meta[rpc.RECORDED_AT] = times.iso(write.at)
    return connection.call(write.tool, arguments, Receipt, meta)


def _deliver(path: Path, connection: Connection, hello: Hello) -> bool:
    write = _load(path)
    if not write:
        return False
    try:
        send(write, connection, hello, late=True)
    except UnavailableError:
        raise
    except BrainError as error:
        write.refusal = str(error)
        _save(path, write)
        return False
    path.unlink()
    return True


def _redacted(value: Any, redactor: Redactor) -> Any:
    if isinstance(value, dict):
        return {name: _redacted(item, redactor) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_redacted(item, redactor) for item in value]
    return redactor.redact(value) if isinstance(value, str) else value


def _summary(path: Path, is_bound_here: bool) -> Waiting:
    write = _load(path)
    if not write:
        return Waiting("record", "unknown date", "it cannot be read", str(path), "Its file is damaged.")
    problem = write.refusal
    if not is_bound_here:
        problem = (
            f"It waits for {write.endpoint or 'another address'}. If that Brain has moved, "
            "`brain-sync setup --endpoint NEW_ADDRESS` sends it on."
        )
    text = one_line(str(write.arguments.get("task") or write.arguments.get("text", "")), 60)
    return Waiting(KINDS.get(write.tool, "record"), times.iso(write.at), text, str(path), problem or None)


def _files() -> list[Path]:
    return sorted((state_dir() / "outbox").glob("*/[0-9]*.json"), key=lambda path: path.name)


def _files_for(url: str, hello: Hello | None) -> Iterator[Path]:
    folders = {_folder(spelling) for spelling in spellings(url)} if url else set()
    for path in _files():
        if path.parent in folders or (hello and hello.brain_id and _brain_of(path) == hello.brain_id):
            yield path


def _brain_of(path: Path) -> str:
    """The id of the Brain that last answered at the address for which this write waits, if one ever did."""
    write = _load(path)
    hello = write and last_hello(write.endpoint)
    return hello.brain_id if hello else ""


def _folder(url: str) -> Path:
    return state_dir() / "outbox" / hashlib.sha256(url.encode(errors="replace")).hexdigest()[:16]


def _lock() -> FileLock:
    return FileLock(state_dir() / "outbox" / "lock")


def _load(path: Path) -> Write | None:
    """None if the file is damaged."""
    try:
        write = msgspec.json.decode(path.read_bytes(), type=Write)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None
    write.nonce = path.stem.partition("-")[2]  # the files of 0.2.0 have it in their names alone
    return write


def _save(path: Path, write: Write) -> None:
    with replacing(path) as file:
        file.write(msgspec.json.encode(write))
