"""What each Brain said of itself when it was last reached. It stands in while that Brain is out of reach."""

from pathlib import Path

import msgspec

from brain_sync.config import replacing, state_dir
from brain_sync.format.protocol import Hello


def last_hello(url: str) -> Hello | None:
    """None if this machine has never reached that address."""
    return _load().get(url)


def note_hello(url: str, hello: Hello) -> None:
    """Of two processes that save at once the later wins, which is harmless."""
    known = _load()
    if known.get(url) != hello:
        with replacing(_path()) as file:
            file.write(msgspec.json.encode(known | {url: hello}))


def _load() -> dict[str, Hello]:
    try:
        return msgspec.json.decode(_path().read_bytes(), type=dict[str, Hello])
    except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):  # the next hello makes it again
        return {}


def _path() -> Path:
    return state_dir() / "servers.json"
