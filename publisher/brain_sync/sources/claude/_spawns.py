"""Finding the call that started a subagent, for versions that note it nowhere but in the parent's file."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from brain_sync.sources._disk import File, file_at
from brain_sync.sources._json import decode, lines
from brain_sync.sources._values import Record, mappings, string
from brain_sync.sources.base import Damage


class Spawn(NamedTuple):
    call: str | None = None
    description: str | None = None


def find_spawn(parent: Path, prompt: str) -> Spawn:
    file = file_at(parent, Damage())
    return _spawns(file).get(prompt.strip(), Spawn()) if file else Spawn()


@lru_cache(maxsize=4)
def _spawns(parent: File) -> dict[str, Spawn]:
    """By prompt. One that was given twice names neither call."""
    spawns: dict[str, Spawn] = {}
    for block in _spawning_calls(Path(parent.path)):
        prompt = string(block, "input", "prompt").strip()
        spawn = Spawn(string(block, "id") or None, string(block, "input", "description") or None)
        if spawns.get(prompt, spawn) != spawn:
            spawn = spawn._replace(call=None)
        spawns[prompt] = spawn
    spawns.pop("", None)
    return spawns


def _spawning_calls(path: Path) -> Iterator[Record]:
    with path.open("rb") as stream:
        for line in lines(stream, Damage()):
            if b'"prompt"' in line and b'"tool_use"' in line:
                content = mappings(decode(line), "message", "content")
                yield from (block for block in content if block.get("name") in ("Task", "Agent"))
