"""Renames of repositories and people."""

from collections.abc import Mapping

from brain_sync.format.errors import InvalidError


class Aliases:
    """Maps old names to today's. Stored rows keep the name they came with, so a rename can be undone."""

    def __init__(self, renames: Mapping[str, str] | None = None) -> None:
        renames = renames or {}
        self.renames = {old: _last_name(old, renames) for old in renames}

    def current(self, name: str) -> str:
        return self.renames.get(name, name)

    def spellings(self, name: str) -> list[str]:
        """Every name under which this one's rows may be stored."""
        current = self.current(name)
        return [current, *(old for old, new in self.renames.items() if new == current)]


def _last_name(name: str, renames: Mapping[str, str]) -> str:
    seen = {name}
    while name in renames:
        name = renames[name]
        if name in seen:
            raise InvalidError(f"{name} is renamed in a circle. List only old=new, ending at today's name.")
        seen.add(name)
    return name
