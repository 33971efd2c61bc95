"""Another program's settings file, edited so that all else in it stays.

Each edit is parsed again and compared with what was meant, before anything is written.
"""

import re
import stat
import time
from collections.abc import Iterable
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, pairwise
from pathlib import Path
from typing import Any, Literal, Self

from tomlkit.exceptions import TOMLKitError

from brain_sync.config import replacing
from brain_sync.format.errors import BrainError, InvalidError
from brain_sync.hosts.wiring import jsonc, toml
from brain_sync.hosts.wiring.jsonc import Keys

Syntax = Literal["json", "jsonc", "toml", "text"]

_BOM = "\ufeff"
_LINE_END = re.compile(r"\r?\n")
_UNPARSED = (ValueError, TOMLKitError, RecursionError)


@dataclass(frozen=True)
class Document:
    path: Path
    syntax: Syntax
    content: str = ""  # exactly as it is on disk

    @classmethod
    def read(cls, path: Path, syntax: Syntax) -> Self:
        """A missing file is an empty one. Raises InvalidError for a malformed one."""
        try:
            document = cls(path, syntax, path.read_bytes().decode() if path.exists() else "")
            document.get((), dict)
        except _UNPARSED as error:
            raise _malformed(path, str(error)) from None
        return document

    @property
    def text(self) -> str:
        """With plain newlines, and no byte order mark."""
        return self.content.removeprefix(_BOM).replace("\r\n", "\n")

    def get(self, keys: tuple[str, ...], kind: type = object) -> Any:
        """The value, or None if it is absent. Raises InvalidError if the file has another shape."""
        value = self._values
        for depth, key in enumerate(keys):
            self._require(value, dict, keys[:depth])
            if key not in value:
                return None
            value = value[key]
        self._require(value, kind, keys)
        return value

    def put(self, keys: Keys, value: object) -> Self:
        """Make the containers on the way. An index just past a list's end appends."""
        meant = container = deepcopy(self._values)
        for key, inner in pairwise(keys):
            container = container.setdefault(key, [] if isinstance(inner, int) else {})
        if isinstance(last := keys[-1], int):
            container[last : last + 1] = [value]
        else:
            container[last] = value
        if self.syntax == "toml":
            return self._proven(toml.ways_to_put(self.text, keys, value), meant)
        return self._proven([jsonc.put(self._json, keys, value)], meant)

    def remove(self, keys: Keys) -> Self:
        meant = container = deepcopy(self._values)
        for key in keys[:-1]:
            container = container[key]
        del container[keys[-1]]
        if self.syntax != "toml":
            return self._proven([jsonc.remove(self.text, keys)], meant)
        edit = toml.remove(self.text, keys)
        if not container and len(keys) == 2:  # a table that only its one child implied goes with it
            with suppress(InvalidError):
                return self._proven([edit], {key: item for key, item in meant.items() if key != keys[0]})
        return self._proven([edit], meant)

    def reads_like(self, other: Self) -> bool:
        """Whether the two differ in layout at most."""
        one, two = (self._json, other._json) if "json" in self.syntax else (self.text, other.text)
        return "".join(one.split()) == "".join(two.split()) and self._values == other._values

    def write(self, *, over: Self | None = None) -> None:
        """Through a link, as dotfiles often are, and with the permissions that it had.

        Raises BrainError if the file is no longer `over`, as when its program is running and has just saved it.
        """
        target = self.path.resolve()
        if over and over.content.encode() != (target.read_bytes() if target.exists() else b""):
            raise BrainError(
                f"{self.path} changed while it was being edited, and was left as it is. Try again."
            )
        mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else 0o600
        with replacing(target) as file:
            file.write(self.content.encode())
        target.chmod(mode)

    def back_up(self) -> str:
        """The path of a new private copy, or nothing if there is no file yet."""
        if not self.path.exists():
            return ""
        stem = f"{self.path}.brain-backup-{time.strftime('%Y%m%d')}"
        backup = next(path for number in count(1) if not (path := Path(f"{stem}-{number}")).exists())
        with replacing(backup) as file:
            file.write(self.content.encode())
        return str(backup)

    @cached_property
    def _values(self) -> Any:
        if self.syntax == "toml":
            return toml.load(self.text)
        return {} if self.syntax == "text" else jsonc.load(self._json, comments=self.syntax == "jsonc")

    @property
    def _json(self) -> str:
        if self.syntax == "jsonc" and self.text.strip() and jsonc.is_blank(self.text):
            return self.text + "\n{}\n"
        return self.text if self.text.strip() else "{}\n"

    def _proven(self, edits: Iterable[str], meant: object) -> Self:
        """The first of the edited texts that holds what was meant, and nothing else."""
        for text in edits:
            edited = replace(self, content=_spelled_like(self.content, text))
            with suppress(*_UNPARSED):
                if edited._values == meant:
                    return edited
        raise InvalidError(
            f"{self.path} was left as it is, because it could not be edited without changing other settings. "
            "Edit Brain's entry by hand, as docs/agents.md shows."
        )

    def _require(self, value: object, kind: type, keys: tuple[str, ...]) -> None:
        if not isinstance(value, kind):
            shape = "a list" if kind is list else "an object"
            raise _malformed(self.path, f"{'.'.join(keys) or 'its content'} should be {shape}")


def _spelled_like(content: str, text: str) -> str:
    """The edited `text`, with the byte order mark that `content` has and the line end of each of its lines."""
    old, new = _LINE_END.split(content.removeprefix(_BOM)), text.split("\n")
    ends = _LINE_END.findall(content)
    usual = "\r\n" if ends.count("\r\n") > len(ends) / 2 else "\n"
    same = [one == two for one, two in zip(old[-2::-1], new[-2::-1], strict=False)]
    edit_end = len(ends) - [*same, False].index(False)  # the lines from here on were only moved
    added = len(new) - len(old)
    ends[edit_end + min(added, 0) : edit_end] = [usual] * added
    return _BOM * content.startswith(_BOM) + "".join(map(str.__add__, new, [*ends, ""]))


def _malformed(path: Path, problem: str) -> InvalidError:
    return InvalidError(f"{path} is malformed, and was left as it is: {problem}. Correct it and try again.")
