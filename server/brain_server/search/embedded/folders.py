"""The folders under `index/`. Each generation is a whole index, and one of them is live.

Tantivy keeps deleted words in its dictionary, so erasing text means building a new generation.
"""

import os
import secrets
import shutil
from contextlib import closing, suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from brain_server.search.embedded.keywords import KINDS, Keywords
from brain_server.search.embedded.vectors import VectorFile
from brain_server.search.embedding import Embedder
from brain_server.store.log import Head

LAYOUT = 6  # raise it when the same store would be indexed differently
_LIVE = "live.json"


class Generation(Struct, frozen=True):
    name: str
    layout: int
    epoch: str
    model: str  # the fingerprint of the model that made all its vectors; empty if it has none
    clean_through: int  # it never held text that was erased at or before this log position


def create_generation(index_dir: Path, head: Head, embedder: Embedder | None) -> Generation:
    name = secrets.token_hex(6)
    (index_dir / name).mkdir(mode=0o700, parents=True)
    for kind in KINDS:
        Keywords(index_dir / name, kind, create=True)
    with closing(VectorFile(index_dir / name, create=True)) as vectors:
        vectors.create(embedder.dimensions if embedder else 0)
    return Generation(name, LAYOUT, head.epoch, embedder.fingerprint if embedder else "", head.position)


def live_generation(index_dir: Path) -> Generation | None:
    """Raises msgspec.DecodeError if the pointer is damaged."""
    pointer = index_dir / _LIVE
    return msgspec.json.decode(pointer.read_bytes(), type=Generation) if pointer.exists() else None


def make_live(index_dir: Path, generation: Generation) -> None:
    draft = index_dir / f"{_LIVE}.new"
    draft.write_bytes(msgspec.json.encode(generation))
    draft.replace(index_dir / _LIVE)


def remove_others(index_dir: Path, keep: Generation) -> None:
    for path in index_dir.iterdir():
        if path.is_dir() and path.name != keep.name:
            shutil.rmtree(path)


def disk_usage(index_dir: Path) -> int:
    total = 0
    for folder, _, names in os.walk(index_dir):
        for name in names:
            with suppress(FileNotFoundError):  # merged away since it was listed
                total += Path(folder, name).stat().st_size
    return total
