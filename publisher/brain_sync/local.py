"""How an account's `brain-sync` finds its `brain local`, and knows that the port is still that server's.

The server leaves a note of its address, and holds a lock while it listens. Once it has stopped, any account
may listen on that port, so nothing is sent there.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from brain_sync.config import replacing, state_dir
from brain_sync.format.errors import UnavailableError

if TYPE_CHECKING:
    from filelock import BaseFileLock


@contextmanager
def announcing_local(url: str) -> Iterator[None]:
    """For the server: enter once the port is bound, and leave before it is closed."""
    _save([*_on_other_ports(url), url])
    with _lock(_port(url)):
        yield


def withdraw_local(url: str) -> None:
    """For a server of another kind that now listens at this address."""
    if announced_urls():
        _save(_on_other_ports(url))


@contextmanager
def lending_local(url: str) -> Iterator[None]:
    """For the demo, which takes this address only for a while. Afterwards it is guarded as it was before."""
    before = announced_urls()
    withdraw_local(url)
    try:
        yield
    finally:
        lent = [announced for announced in before if _port(announced) == _port(url)]
        since = [announced for announced in announced_urls() if announced not in before]
        if lent:
            _save([*before, *since])


def announced_urls() -> list[str]:
    """Everywhere that `brain local` has listened, the latest last. Agents may still be wired to any of them."""
    try:
        return _note().read_text(encoding="utf-8").split()
    except FileNotFoundError:
        return []


def require_running(url: str) -> None:
    """Raises UnavailableError unless this account's `brain local` holds that address now."""
    from filelock import Timeout

    with _lock("asking"):  # or one process that asks could take another for the server
        try:
            _lock(_port(url)).acquire(blocking=False).lock.release()
        except Timeout:
            return
    raise UnavailableError(
        f"Your `brain local` at {url} is not running. Start it. If another Brain has that address now, "
        f"take it out of {_note()}."
    )


def _on_other_ports(url: str) -> list[str]:
    return [announced for announced in announced_urls() if _port(announced) != _port(url)]


def _save(urls: list[str]) -> None:
    with replacing(_note()) as file:
        file.write("\n".join(urls).encode())


def _port(url: str) -> str:
    return str(urlsplit(url).port)


def _note() -> Path:
    return state_dir() / "local" / "address.txt"


def _lock(name: str) -> "BaseFileLock":
    from filelock import FileLock  # slow to import, and a team's Brain does without

    return FileLock(_note().with_name(f"{name}.lock"))
