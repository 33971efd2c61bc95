"""A document's file as text, and that text as sections."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from brain_sync.format.errors import InvalidError, LimitError
from brain_sync.format.sessions import MAX_ENTRY_BYTES
from brain_sync.format.text import size

MAX_DOCUMENT_BYTES = MAX_ENTRY_BYTES

_HEADING = re.compile(r" {0,3}#{1,6}[ \t]+\S")
_UNDERLINE = re.compile(r" {0,3}(?:={3,}|-{3,})\s*")
_FENCE = re.compile(r"\s*(`{3,}+(?![^`]*`)|~{3,})")
_FRONT_MATTER = re.compile(r"---\n.*?\n---(?:\n|\Z)", re.DOTALL)
_BINARY = re.compile(r"[\x00-\x06\x0e-\x19]")


def read_document(path: Path) -> str:
    """Raises BrainError, with a message that starts with the path, if the file is unfit to publish."""
    if not path.is_file():
        raise InvalidError(f"{path} is not a file or a folder. Check the path.")
    if (length := path.stat().st_size) > MAX_DOCUMENT_BYTES:
        raise LimitError(
            f"{path} is too large: {size(length)}, and a document's limit is {size(MAX_DOCUMENT_BYTES)}. Split it."
        )
    not_text = InvalidError(
        f"{path} is binary, or text that is not UTF-8. Save it as UTF-8 Markdown or text."
    )
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise not_text from None
    except OSError as error:
        raise InvalidError(f"{path} cannot be read: {error.strerror}.") from None
    if _BINARY.search(text) or text.startswith("%PDF-"):
        raise not_text
    if not text.strip():
        raise InvalidError(f"{path} is empty. `brain-sync forget` takes back what it held before.")
    return text


def sections(text: str) -> Iterator[str]:
    """The text cut before each heading. A `#` in a block of code or in front matter is a comment."""
    found = _FRONT_MATTER.match(text)
    front_matter = found[0] if found else ""
    lines = text.removeprefix(front_matter).split("\n")
    cuts = [0, *_heading_lines(lines), len(lines)]
    pieces = ["\n".join(lines[start:end]) for start, end in pairwise(cuts)]
    pieces[0] = front_matter + pieces[0]
    return (piece.strip() for piece in pieces if piece.strip())


def _heading_lines(lines: list[str]) -> Iterator[int]:
    open_fence = ""
    for number, line in enumerate(lines):
        found = _FENCE.match(line)
        fence = found[1] if found else ""
        if open_fence:
            if fence.startswith(open_fence) and fence == line.strip():
                open_fence = ""
        elif fence:
            open_fence = fence
        elif _HEADING.match(line) or _is_underlined(lines, number):
            yield number


def _is_underlined(lines: list[str], number: int) -> bool:
    stands_alone = lines[number].strip() and (number == 0 or not lines[number - 1].strip())
    return bool(stands_alone and number + 1 < len(lines) and _UNDERLINE.fullmatch(lines[number + 1]))
