"""Text that a person marked with `<private>` and `</private>`."""

import re
from collections.abc import Iterator

from brain_sync.format.redaction.values import Span

KIND = "private"

_TAG = re.compile(r"<(/?)private ?>", re.IGNORECASE)
_SHORTEST_REPEATED = 8  # a shorter text would be found all over a session


def private_spans(text: str, *, is_prompt: bool) -> Iterator[Span]:
    """Each pair of tags, with all that is between them.

    In a prompt, a tag that is never closed holds to the end. Elsewhere it is left, as macOS's logs are full of them.
    """
    opened: list[int] = []
    for tag in _TAG.finditer(text):
        if not tag[1]:
            opened.append(tag.start())
        elif opened:
            yield Span(opened.pop(), tag.end(), KIND)
    unclosed = [start for start in opened if not _is_only_named(text, start)]
    if is_prompt and unclosed:
        yield Span(unclosed[0], len(text), KIND)


def private_lines(marked: str) -> list[str]:
    """The lines of a span that an agent might quote back."""
    lines = (line.strip() for line in _TAG.sub("\n", marked).splitlines())
    return [line for line in lines if len(line) >= _SHORTEST_REPEATED]


def _is_only_named(text: str, start: int) -> bool:
    return start > 0 and text.startswith("`<private>`", start - 1)
