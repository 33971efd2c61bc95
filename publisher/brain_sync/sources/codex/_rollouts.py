"""Rollout files: where they lie, what their names say, and their records in one shape."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

import zstandard

from brain_sync.sources._disk import File, descendants, file_at
from brain_sync.sources._json import BUFFER_BYTES, decode, line_records, lines
from brain_sync.sources._values import Record, integer, mapping, mappings, moment, string
from brain_sync.sources.base import Damage

TREES = ("sessions", "archived_sessions")

_NAME = re.compile(
    r"rollout-(?:\d{4}-\d\d-\d\d(?:T\d\d-\d\d-\d\d)?-)?(?P<thread>.+?)(?:_(?P<rollout>[0-9a-f-]{36}))?"
    r"\.(?:json|jsonl|jsonl\.zst)"
)


class Line(NamedTuple):
    """A record of any generation, in the envelope that the newer ones have."""

    kind: str
    payload: Record
    at: int | None = None
    ordinal: int | None = None
    offset: int = 0  # where it starts, in decompressed bytes
    bare: bool = False  # from a generation that wrote no events
    undone: bool = False


class Rollout(NamedTuple):
    file: File
    name: str
    thread_id: str
    rollout_id: str  # the thread's id, except in the file that a revert starts
    archived: bool

    def mentions(self, word: bytes) -> bool:
        """Whether any line has the word. Much quicker than reading them."""
        with suppress(zstandard.ZstdError), _opened(self.file.path) as stream:  # `lines` counts the damage
            return any(word in line for line in lines(stream, Damage()))
        return True

    def lines(self, damage: Damage) -> Iterator[Line]:
        if self.name.endswith(".json"):
            yield from _document_lines(Path(self.file.path), damage)
            return
        offset = 0
        enveloped = False
        try:
            with _opened(self.file.path) as stream:
                for text in lines(stream, damage):
                    for record in line_records(text, damage):
                        enveloped = enveloped or "payload" in record
                        yield _enveloped(record, offset) if enveloped else _bare(record)
                    offset += len(text)
        except zstandard.ZstdError:
            damage["file"] += 1


def rollouts(root: Path, damage: Damage) -> list[Rollout]:
    """One file for each rollout, which can lie in both trees and be both plain and compressed."""
    best: dict[str, Rollout] = {}
    for tree in TREES:
        for child in descendants(root / tree, damage):
            name = _NAME.fullmatch(child.name)
            file = name and file_at(child, damage)
            if name and file:
                rollout_id = name["rollout"] or name["thread"]
                found = Rollout(file, child.name, name["thread"], rollout_id, tree != TREES[0])
                best[rollout_id] = max(best.get(rollout_id, found), found, key=_preference)
    return list(best.values())


def _preference(rollout: Rollout) -> tuple[bool, int]:
    return rollout.name.endswith(".jsonl"), rollout.file.size


@contextmanager
def _opened(path: str) -> Iterator[IO[bytes]]:
    if not Path(path).exists():  # Codex compressed it, or resumed it, since it was listed
        path = path.removesuffix(".zst") if path.endswith(".zst") else f"{path}.zst"
    with Path(path).open("rb", buffering=BUFFER_BYTES) as stream:
        if path.endswith(".zst"):
            frames = zstandard.ZstdDecompressor().stream_reader(stream, read_across_frames=True)
            yield io.BufferedReader(frames, BUFFER_BYTES)
        else:
            yield stream


def _enveloped(record: Record, offset: int) -> Line:
    at = moment(record.get("timestamp"))
    return Line(string(record, "type"), mapping(record, "payload"), at, integer(record, "ordinal"), offset)


def _bare(record: Record) -> Line:
    is_header = "id" in record and "type" not in record
    return Line("session_meta" if is_header else "response_item", record, bare=True)


def _document_lines(path: Path, damage: Damage) -> Iterator[Line]:
    document = decode(path.read_bytes())
    if not isinstance(document, dict):
        damage["file"] += 1
        return
    yield Line("session_meta", mapping(document, "session"), bare=True)
    for item in mappings(document, "items"):
        yield Line("response_item", item, bare=True)
