"""A backup is one SQLite database, whichever kind the Brain runs on, followed by a seal.

The seal is a last line with the format's version and the SHA-256 of all before it. SQLite ignores it.
"""

import glob
import hashlib
import re
import tempfile
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from brain_server.admin.files import put_in_place
from brain_server.store import Store
from brain_server.store.checks import faults
from brain_server.store.copying import Totals, copy_store, totals
from brain_server.store.database import Database
from brain_sync.format.errors import InvalidError, NotFoundError, UnavailableError

VERSION = 1

_SEAL = re.compile(rb"\nbrain-backup (\d{4}) ([0-9a-f]{64})\n")
_SEAL_BYTES = 84
_BLOCK_BYTES = 1 << 20


class _Seal(NamedTuple):
    version: int
    digest: str
    length: int  # of the database before it


def back_up(store: Store, target: Path) -> Totals:
    """Write a verified backup, which appears whole or not at all."""
    _check_target(target)
    prefix = f".{target.name}."
    for left in target.parent.glob(f"{glob.escape(prefix)}????????.partial"):  # by a backup that was killed
        left.unlink(missing_ok=True)
    with tempfile.NamedTemporaryFile(
        dir=target.parent, prefix=prefix, suffix=".partial", delete=False
    ) as file:
        draft = Path(file.name)
    try:
        held = _write(store, draft)
        seal(draft)
        put_in_place(draft, target)
    finally:
        draft.unlink(missing_ok=True)
    return held


def seal(path: Path) -> None:
    """Append the seal to a finished database."""
    digest = _digest(path, path.stat().st_size)
    with path.open("ab") as file:
        file.write(f"\nbrain-backup {VERSION:04} {digest}\n".encode())


def check_seal(path: Path) -> int:
    """The length of the database in a backup that is whole and unchanged."""
    if not path.is_file():
        raise NotFoundError(f"There is no file {path}. Give one that `brain backup` made.")
    found = _read_seal(path)
    if not found:
        raise refusal(path, "it is cut short, or `brain backup` did not make it")
    if found.version > VERSION:
        raise InvalidError(
            f"{path} was made by a newer Brain (backup format {found.version}; this one reads up to {VERSION}). "
            "Nothing was changed. Upgrade Brain."
        )
    if _digest(path, found.length) != found.digest:
        raise refusal(path, "it does not match its checksum")
    return found.length


def refusal(path: Path, reason: str) -> InvalidError:
    """The error for a file that cannot be restored."""
    return InvalidError(
        f"{path} is damaged or not a backup: {reason}. Nothing was changed. Try another backup."
    )


def _check_target(target: Path) -> None:
    if not target.parent.is_dir():
        raise NotFoundError(f"There is no folder {target.parent}. Make it, or choose another.")
    if target.exists() and not (target.is_file() and (not target.stat().st_size or _read_seal(target))):
        raise InvalidError(
            f"{target} exists and is not a backup, so it is left alone. Give a new file's name."
        )


def _write(store: Store, draft: Path) -> Totals:
    with closing(Database.draft(draft)) as database, database.write() as connection:
        copy_store(store, connection)
        # A backup that `restore` would refuse must not replace a good one.
        fault = next(faults(connection), None)
        if fault:
            raise UnavailableError(
                f"This Brain is damaged, so no backup was made. {fault} Run `brain verify`."
            )
        return totals(connection)


def _read_seal(path: Path) -> _Seal | None:
    length = path.stat().st_size - _SEAL_BYTES
    with path.open("rb") as file:
        file.seek(max(length, 0))
        found = _SEAL.fullmatch(file.read(_SEAL_BYTES))
    return _Seal(int(found[1]), found[2].decode(), length) if found else None


def _digest(path: Path, length: int) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        for start in range(0, length, _BLOCK_BYTES):
            digest.update(file.read(min(_BLOCK_BYTES, length - start)))
    return digest.hexdigest()
