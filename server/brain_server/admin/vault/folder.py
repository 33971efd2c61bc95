"""Bringing a folder up to date with an export, leaving alone whatever a person wrote or changed there."""

import hashlib
import os
import shutil
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from brain_server.admin.files import put_in_place
from brain_server.admin.vault.format import (
    DATA,
    FORMAT,
    MANIFEST,
    VERSION,
    Manifest,
    VaultPath,
    checksum,
)
from brain_sync.format.replies import Mode

# Here while an export runs. Its journal tells the next one which files are ours, if this one is cut short.
UNFINISHED = f"{DATA}/unfinished"


@dataclass
class Changes:
    """What an export did to its folder."""

    written: int = 0
    removed: int = 0
    kept: list[str] = field(default_factory=list)  # edited by hand, or never ours: not brought up to date
    lingering: list[str] = field(default_factory=list)  # edited by hand, and due to be removed


class Folder:
    """Call `write` for every file of the export, and then `finish`."""

    def __init__(self, root: Path, exported: dict[str, str]) -> None:
        """`exported` has the checksums from the last export's manifest."""
        self._root = root
        self._before = dict(exported)
        self._after: dict[str, str] = {}
        self._draft = root / UNFINISHED / "draft"
        self._journal = root / UNFINISHED / "journal"
        self._changes = Changes()
        self._ours: dict[str, set[str]] = defaultdict(
            set, {name: {digest} for name, digest in exported.items()}
        )
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._make_parents(f"{UNFINISHED}/draft")
        self._read_journal()

    def release(self, name: str) -> None:
        """This page's edit has been imported, so it may be replaced."""
        self._ours[name].add(checksum(self._root / name))

    def write(self, name: str, pieces: Iterable[bytes]) -> None:
        """Put a file in place, unless it is unchanged or a person has edited it."""
        new = self._write_draft(pieces)
        path = self._root / name
        found = checksum(path) if path.is_file() else None
        if found != new and os.path.lexists(path) and not self._is_ours(name, found):
            self._changes.kept.append(name)
            self._keep_listed(name)
            return
        self._after[name] = new
        if found != new:
            with self._journal.open("ab") as journal:
                journal.write(b"\n" + msgspec.json.encode((name, new)))
            self._make_parents(name)
            self._draft.replace(path)
            self._changes.written += 1

    def finish(self, mode: Mode, *, is_shared: bool) -> Changes:
        """Remove our files that were not written this time, and save the manifest."""
        for name in sorted(self._ours.keys() - self._after.keys() - set(self._changes.kept)):
            self._remove(name)
        manifest = Manifest(FORMAT, VERSION, mode, dict(sorted(self._after.items())), is_shared)
        new = self._write_draft([msgspec.json.format(msgspec.json.encode(manifest)), b"\n"])
        path = self._root / MANIFEST
        if not path.exists() or checksum(path) != new:
            put_in_place(self._draft, path)
        shutil.rmtree(self._root / UNFINISHED)
        return self._changes

    def _remove(self, name: str) -> None:
        path = self._root / name
        if not path.is_file():
            return
        if not self._is_ours(name, checksum(path)):
            self._changes.lingering.append(name)
            self._keep_listed(name)
            return
        path.unlink()
        self._changes.removed += 1
        for parent in Path(name).parents[:-1]:
            with suppress(OSError):  # it holds something else
                (self._root / parent).rmdir()

    def _is_ours(self, name: str, found: str | None) -> bool:
        return name.startswith(f"{DATA}/") or found in self._ours.get(name, ())

    def _keep_listed(self, name: str) -> None:
        """Under its old checksum, so that an import, and the next export, still see that it was edited."""
        if name in self._before:
            self._after[name] = self._before[name]

    def _write_draft(self, pieces: Iterable[bytes]) -> str:
        digest = hashlib.sha256()
        self._draft.touch(0o600)
        with self._draft.open("wb") as draft:
            for piece in pieces:
                digest.update(piece)
                draft.write(piece)
        return digest.hexdigest()

    def _make_parents(self, name: str) -> None:
        for parent in reversed(Path(name).parents[:-1]):
            (self._root / parent).mkdir(mode=0o700, exist_ok=True)

    def _read_journal(self) -> None:
        for line in self._journal.read_bytes().split() if self._journal.exists() else ():
            with suppress(msgspec.DecodeError):  # a line cut short, whose file was never put in place
                name, digest = msgspec.json.decode(line, type=tuple[VaultPath, str])
                self._ours[name].add(digest)
                self._before[name] = digest
