"""Ways of changing one value in a TOML file. None is right for every file, so the caller checks each."""

from collections.abc import Iterator, Sequence
from typing import Any

import tomlkit


def load(text: str) -> Any:
    return tomlkit.parse(text).unwrap()


def ways_to_put(text: str, keys: Sequence[Any], value: object) -> Iterator[str]:
    """In its place, which keeps an inline table whole; or else as a table of its own at the end.

    The first can put a table's header among dotted keys, which moves all that follow into that table.
    """
    root: Any = tomlkit.parse(text)
    table = root
    for key in keys[:-1]:
        if key not in table:
            table[key] = tomlkit.table(is_super_table=True)
        table = table[key]
    is_there = keys[-1] in table
    table[keys[-1]] = value
    yield tomlkit.dumps(root)
    for key in reversed(keys):
        value = {key: value}
    yield f"{remove(text, keys) if is_there else text}\n{tomlkit.dumps(value)}"  # type: ignore[arg-type]


def remove(text: str, keys: Sequence[Any]) -> str:
    root: Any = tomlkit.parse(text)
    table = root
    for key in keys[:-1]:
        table = table[key]
    del table[keys[-1]]
    return tomlkit.dumps(root)
