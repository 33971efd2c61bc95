"""A person's file, of which Brain keeps the part between two marks. No other byte of it changes."""

import codecs
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from brain_sync.config import replacing
from brain_sync.format.errors import InvalidError

START = "<!-- brain:manual:start -->"
END = "<!-- brain:manual:end -->"

_EXPLANATION = "<!-- `brain-sync manual --write` replaces all that is between these marks. -->"
_FENCE = re.compile(rb"`{3,}+(?![^`]*`)|~{3,}")


class MarkedFile:
    """Raises InvalidError unless the file is missing, or is text that has no marks or one pair of them."""

    def __init__(self, path: Path) -> None:
        self._path = path.resolve()  # CLAUDE.md is often a link to AGENTS.md, and must stay one
        if not self._path.parent.is_dir() or (self._path.exists() and not self._path.is_file()):
            raise InvalidError(f"{path} is not a file, or its folder is missing. Name one such as AGENTS.md.")
        self._content = self._path.read_bytes() if self._path.exists() else b""
        if b"\0" in self._content:
            raise InvalidError(f"{path} is binary or UTF-16. Save it as UTF-8. Nothing was written.")
        self._bom = codecs.BOM_UTF8 if self._content.startswith(codecs.BOM_UTF8) else b""
        self._lines = self._content.removeprefix(self._bom).splitlines(keepends=True)
        self._marks = list(_marks_in(self._lines))
        if [self._lines[number].strip().decode() for number in self._marks] not in ([], [START, END]):
            raise InvalidError(
                f"{path} must have one line {START} and then one line {END}, or neither. "
                "Mend that. Nothing was written."
            )

    def keep(self, text: str) -> bool:
        """Put the text between the marks, which are added at the end if they are missing. False if it was there."""
        # A line of the text must not pass for a mark the next time.
        inside = text.replace("<!-- brain:", "&lt;!-- brain:").split("\n")
        lines = self._lines
        if self._marks:
            start, end = self._marks
            newline = _newline_of(lines[start])
            lines = [*lines[: start + 1], *_encoded([_EXPLANATION, *inside], newline), *lines[end:]]
        else:
            newline = _newline_of(lines[0] if lines else b"")
            gap = _gap_after(lines[-1]) if lines else []
            lines = [*lines, *_encoded([*gap, START, _EXPLANATION, *inside, END], newline)]
        content = self._bom + b"".join(lines)
        if content == self._content:
            return False
        self._path.touch()  # a new file gets the usual permissions
        with replacing(self._path) as file:
            file.write(content)
            shutil.copymode(self._path, file.name)
        return True


def _marks_in(lines: list[bytes]) -> Iterator[int]:
    """The numbers of the lines that are marks. One inside a block of code is only an example."""
    open_fence = b""
    fenced: list[int] = []
    for number, line in enumerate(lines):
        fence = _FENCE.match(line)
        if line.strip() in (START.encode(), END.encode()):
            if open_fence:
                fenced.append(number)
            else:
                yield number
        elif open_fence and fence and fence[0].startswith(open_fence) and fence[0] == line.strip():
            open_fence = b""
            fenced = []
        elif fence and not open_fence:
            open_fence = fence[0]
    yield from fenced  # its fence is never closed, so it is no block


def _newline_of(line: bytes) -> bytes:
    return b"\r\n" if line.endswith(b"\r\n") else b"\n"


def _gap_after(last_line: bytes) -> list[str]:
    """The empty lines that end the last line if need be, and set the marks apart from it."""
    if not last_line.endswith(b"\n"):
        return ["", ""]
    return [""] if last_line.strip() else []


def _encoded(lines: list[str], newline: bytes) -> list[bytes]:
    return [line.encode() + newline for line in lines]
