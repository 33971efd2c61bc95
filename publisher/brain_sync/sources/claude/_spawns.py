"""Finding the call that started a subagent, for versions that note it nowhere but in the parent's file."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from brain_sync.sources._disk import File, file_at
from brain_sync.sources._json import decode, lines
from brain_sync.sources._values import mappings, string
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
    with Path(parent.path).open("rb") as stream:
        for line in lines(stream, Damage()):
            record = decode(line) if b'"prompt"' in line and b'"tool_use"' in line else None
            for block in mappings(record, "message", "content"):
                if block.get("name") in ("Task", "Agent") and (
                    prompt := string(block, "input", "prompt").strip()
                ):
                    spawn = Spawn(string(block, "id") or None, string(block, "input", "description") or None)
                    spawns[prompt] = (
                        spawn if spawns.get(prompt, spawn) == spawn else spawn._replace(call=None)
                    )
    return spawns
