"""Another program's settings file, edited so that all else in it stays."""

import stat
import time
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any, Literal, Self

import tomlkit
from tomlkit.exceptions import TOMLKitError

from brain_sync.config import replacing
from brain_sync.format.errors import InvalidError
from brain_sync.hosts.wiring import jsonc
from brain_sync.hosts.wiring.jsonc import Keys

Syntax = Literal["json", "jsonc", "toml"]

_BOM = "\ufeff"


@dataclass(frozen=True)
class Document:
    path: Path
    syntax: Syntax
    text: str = ""  # with plain newlines, and no byte order mark
    bom: str = ""
    newline: str = "\n"

    @classmethod
    def read(cls, path: Path, syntax: Syntax) -> Self:
        """A missing file is an empty one. Raises InvalidError for a malformed one."""
        try:
            raw = path.read_bytes().decode() if path.exists() else ""
            text = raw.removeprefix(_BOM).replace("\r\n", "\n")
            document = cls(path, syntax, text, _BOM * raw.startswith(_BOM), "\r\n" if "\r\n" in raw else "\n")
            document.get((), dict)
        except (ValueError, TOMLKitError, RecursionError) as error:
            raise _malformed(path, str(error)) from None
        return document

    def get(self, keys: tuple[str, ...], kind: type = object) -> Any:
        """The value, or None if it is absent. Raises InvalidError if the file has another shape."""
        if self.syntax == "toml":
            value: Any = tomlkit.parse(self.text).unwrap()
        else:
            value = jsonc.load(self._json, comments=self.syntax == "jsonc")
        for depth, key in enumerate(keys):
            self._require(value, dict, keys[:depth])
            if key not in value:
                return None
            value = value[key]
        self._require(value, kind, keys)
        return value

    def put(self, keys: Keys, value: object) -> Self:
        if self.syntax != "toml":
            return replace(self, text=jsonc.put(self._json, keys, value))
        root: Any = tomlkit.parse(self.text)
        table = root
        for key in keys[:-1]:
            if key not in table:
                table[key] = tomlkit.table(is_super_table=True)
            table = table[key]
        table[keys[-1]] = value
        return replace(self, text=tomlkit.dumps(root))

    def remove(self, keys: Keys) -> Self:
        if self.syntax != "toml":
            return replace(self, text=jsonc.remove(self.text, keys))
        root: Any = tomlkit.parse(self.text)
        table = root
        for key in keys[:-1]:
            table = table[key]
        del table[keys[-1]]
        return replace(self, text=tomlkit.dumps(root))

    def reads_like(self, other: Self) -> bool:
        """Whether the two differ in layout at most."""
        one, two = (self.text, other.text) if self.syntax == "toml" else (self._json, other._json)
        return "".join(one.split()) == "".join(two.split()) and self.get(()) == other.get(())

    def write(self) -> None:
        """Through a link, as dotfiles often are, and with the permissions that it had."""
        target = self.path.resolve()
        mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else 0o600
        with replacing(target) as file:
            file.write((self.bom + self.text.replace("\n", self.newline)).encode())
        target.chmod(mode)

    def back_up(self) -> str:
        """The path of a new private copy, or nothing if there is no file yet."""
        if not self.path.exists():
            return ""
        stem = f"{self.path}.brain-backup-{time.strftime('%Y%m%d')}"
        backup = next(path for number in count(1) if not (path := Path(f"{stem}-{number}")).exists())
        with replacing(backup) as file:
            file.write(self.path.read_bytes())
        return str(backup)

    @property
    def _json(self) -> str:
        if self.syntax == "jsonc" and self.text.strip() and jsonc.is_blank(self.text):
            return self.text + "\n{}\n"
        return self.text if self.text.strip() else "{}\n"

    def _require(self, value: object, kind: type, keys: tuple[str, ...]) -> None:
        if not isinstance(value, kind):
            shape = "a list" if kind is list else "an object"
            raise _malformed(self.path, f"{'.'.join(keys) or 'its content'} should be {shape}")


def _malformed(path: Path, problem: str) -> InvalidError:
    return InvalidError(f"{path} is malformed, and was left as it is: {problem}. Correct it and try again.")
