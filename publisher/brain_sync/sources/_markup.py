"""The XML-like tags in which clients wrap what they add to a prompt."""

import re

BRIEFING = "brain-briefing"  # Brain's own start hook injects this


class Tags:
    """A set of known tags. Others are left alone, since people paste markup."""

    def __init__(self, *names: str) -> None:
        self._opening = re.compile(rf"<({'|'.join(names)})(?:\s[^<>]*)?>")

    def open(self, text: str) -> bool:
        """Whether the text starts with one of them."""
        return self._opening.match(text.lstrip()) is not None

    def removed(self, text: str) -> str:
        """The text without their spans. A tag that is never closed is only being mentioned, and stays."""
        kept, position, unclosed = [], 0, set()
        for found in self._opening.finditer(text):
            if found.start() < position or found[1] in unclosed:
                continue
            closing = f"</{found[1]}>"
            if (end := text.find(closing, found.end())) < 0:
                unclosed.add(found[1])
                continue
            kept.append(text[position : found.start()])
            position = end + len(closing)
        return "".join([*kept, text[position:]]).strip() if kept else text


def inside(tag: str, text: str) -> str:
    """What the first span of this tag holds, or nothing."""
    body, closed, _ = text.partition(f"<{tag}>")[2].partition(f"</{tag}>")
    return body.strip() if closed else ""
