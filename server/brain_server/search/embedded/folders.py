"""The folders under `index/`. Each holds one generation, and `live.json` names the one that answers."""

import os
import secrets
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from brain_server.search.backend import Generation
from brain_server.search.embedded.keywords import create_keywords
from brain_server.search.embedded.vectors import VectorFile
from brain_server.search.embedding import Embedder
from brain_server.search.kinds import KINDS, LAYOUT
from brain_server.store.log import Head

EMBEDDED_LAYOUT = (LAYOUT, 2)  # raise the second when the same documents would be kept differently

_LIVE = "live.json"


def create_generation(index_dir: Path, head: Head, embedder: Embedder | None) -> Generation:
    """An empty generation in a new folder."""
    folder = index_dir / secrets.token_hex(6)
    folder.mkdir(mode=0o700, parents=True)
    for kind in KINDS:
        create_keywords(folder, kind)
    VectorFile(folder, create=True).close()
    model = embedder.fingerprint if embedder else ""
    return Generation(folder.name, EMBEDDED_LAYOUT, model, head.epoch, clean_through=head.position)


def live_generation(index_dir: Path) -> Generation | None:
    """Without its position, which commits with its vectors. None if there is none that this release can read.

    Raises:
        msgspec.DecodeError: The pointer is damaged.
    """
    pointer = index_dir / _LIVE
    if not pointer.exists():
        return None
    fields = msgspec.json.decode(pointer.read_bytes(), type=dict)
    if fields.get("layout") != list(EMBEDDED_LAYOUT):
        return None
    return msgspec.convert(fields, Generation)


def make_live(index_dir: Path, generation: Generation) -> None:
    """Point at this generation, in one step."""
    draft = index_dir / f"{_LIVE}.new"
    draft.write_bytes(msgspec.json.encode(generation))
    draft.replace(index_dir / _LIVE)


def other_folders(index_dir: Path, keep: Iterable[Generation]) -> list[Path]:
    """Those of generations that have been replaced or given up."""
    names = {generation.name for generation in keep}
    return [path for path in index_dir.iterdir() if path.is_dir() and path.name not in names]


def remove_others(index_dir: Path, keep: Iterable[Generation]) -> None:
    """Delete every other generation."""
    for path in other_folders(index_dir, keep):
        shutil.rmtree(path)


def disk_usage(index_dir: Path) -> int:
    """In bytes."""
    total = 0
    for folder, _, names in os.walk(index_dir):
        for name in names:
            with suppress(FileNotFoundError):  # merged away since it was listed
                total += Path(folder, name).stat().st_size
    return total
