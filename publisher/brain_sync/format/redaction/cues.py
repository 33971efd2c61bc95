"""Finding many fixed words in a long text, which is where redaction spends its time."""

import re
from collections.abc import Iterator


class Cues:
    """Words, grouped under an uncommon letter or two that they share.

    `re` skips quickly to the fixed start of a pattern, and crawls through a plain list of alternatives. So each
    group is one pattern that starts at the shared letters and looks to both sides of them.
    """

    def __init__(self, groups: dict[str, tuple[str, ...]]) -> None:
        self._groups = [(_pattern(shared, words), shared, words) for shared, words in groups.items()]

    def find(self, text: str) -> Iterator[tuple[int, str]]:
        """Each word and where it starts, in no order."""
        for pattern, shared, words in self._groups:
            for found in pattern.finditer(text) if shared[0] in text else ():
                word = words[(found.lastindex or 0) - 1]
                yield found.start() - word.index(shared), word


def _pattern(shared: str, words: tuple[str, ...]) -> re.Pattern[str]:
    choices = (f"{re.escape(word.partition(shared)[2])}(?<={re.escape(word)})()" for word in words)
    return re.compile(f"{re.escape(shared)}(?:{'|'.join(choices)})")


def lowered(text: str) -> str:
    """In lower case, with every letter still in its place."""
    return text.replace("İ", "I").lower()
