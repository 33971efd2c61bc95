"""The XML-like tags in which clients wrap what they add to a prompt."""

import re
from collections.abc import Iterator

BRIEFING = "brain-(?:briefing|hint)"  # Brain's own hooks inject these


class Tags:
    """A set of known tags. Others are left alone, since people paste markup."""

    def __init__(self, *names: str) -> None:
        self._opening = re.compile(rf"<({'|'.join(names)})(?:\s[^<>]{{0,2000}})?>")

    def open(self, text: str) -> bool:
        """Whether the text starts with one of them."""
        return self._opening.match(text.lstrip()) is not None

    def removed(self, text: str) -> str:
        """The text without their spans."""
        if "<" not in text:
            return text
        pieces = [text[start:end] for start, end in self._between_spans(text)]
        return "".join(pieces).strip() if len(pieces) > 1 else text

    def find_outside(self, word: str, text: str) -> int:
        """Where a word first occurs outside their spans, or -1."""
        places = (text.find(word, start, end) for start, end in self._between_spans(text))
        return next((place for place in places if place >= 0), -1)

    def _between_spans(self, text: str) -> Iterator[tuple[int, int]]:
        position = 0
        unclosed = set()
        for found in self._opening.finditer(text):
            if found.start() < position or found[1] in unclosed:
                continue
            closing = f"</{found[1]}>"
            end = text.find(closing, found.end())
            if end < 0:
                unclosed.add(found[1])  # it is only being mentioned
                continue
            yield position, found.start()
            position = end + len(closing)
        yield position, len(text)


def inside(tag: str, text: str) -> str:
    """What the first span of this tag holds, or nothing."""
    body, closed, _ = text.partition(f"<{tag}>")[2].partition(f"</{tag}>")
    return body.strip() if closed else ""
