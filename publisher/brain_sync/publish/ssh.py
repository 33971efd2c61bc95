"""Host aliases from `~/.ssh/config`. It is read here because `ssh -G` would run its `Match exec` commands."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from glob import glob
from pathlib import Path

_SETTING = re.compile(r"\s*(\w+)[\s=]+([^#]*)")
_WORD = re.compile(r'"([^"]*)"|(\S+)')
_DEEPEST_INCLUDE = 8


def real_host(alias: str) -> str:
    """As in ssh, the first `HostName` that applies wins."""
    return next(_host_names(alias.lower(), Path.home() / ".ssh" / "config", 0), alias)


def _host_names(alias: str, config: Path, depth: int) -> Iterator[str]:
    applies = True
    for line in config.read_text("utf-8-sig", "replace").splitlines() if config.is_file() else ():
        if not (setting := _SETTING.match(line)):
            continue
        keyword, values = setting[1].lower(), [quoted or bare for quoted, bare in _WORD.findall(setting[2])]
        if keyword in ("host", "match"):
            applies = keyword == "host" and _matches(alias, values)
        elif applies and keyword == "hostname" and values:
            yield values[0].replace("%h", alias)
        elif applies and keyword == "include" and depth < _DEEPEST_INCLUDE:
            for pattern in values:
                for path in sorted(glob(str(Path.home() / ".ssh" / Path(pattern).expanduser()))):  # noqa: PTH207
                    yield from _host_names(alias, Path(path), depth + 1)


def _matches(alias: str, patterns: list[str]) -> bool:
    matching = [pattern for pattern in patterns if fnmatchcase(alias, pattern.lower().removeprefix("!"))]
    return bool(matching) and not any(pattern.startswith("!") for pattern in matching)
