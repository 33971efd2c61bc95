"""Where a text's sentences end, and the passages that are made of them."""

import re
from collections.abc import Iterator

Span = tuple[int, int]

PASSAGE_CHARS = 600
_LONGEST_PASSAGE = PASSAGE_CHARS * 4 // 3

_SENTENCE_END = re.compile(
    r"[.!?](?<![.!?].)(?<!\be\.g.)(?<!\bi\.e.)(?<!\bvs.)(?<!^\d.)(?<!^\d\d.)[.!?]*+[)\"”*]*+(?:\s++|\Z)"
    r"|[。！？\n]\s*+",
    re.MULTILINE,
)
_INK = re.compile(r"\S")


def sentences(text: str) -> Iterator[Span]:
    """Spans that cover the text, each with the space that follows it. A line's end also ends a sentence."""
    start = 0
    ink = _INK.search(text)
    for end in _SENTENCE_END.finditer(text):
        if ink and ink.start() < end.end():
            yield start, end.end()
            start = end.end()
            ink = _INK.search(text, start)
    if ink:
        yield start, len(text)


def passages(text: str) -> list[Span]:
    """Spans of about PASSAGE_CHARS that cover the text in whole sentences, unless one sentence is longer."""
    if not _INK.search(text):
        return []
    if len(text) <= _LONGEST_PASSAGE:
        return [(0, len(text))]
    spans = []
    start = 0
    for first, end in _short_sentences(text):
        if end - start > PASSAGE_CHARS and first > start and len(text) - start > _LONGEST_PASSAGE:
            spans.append((start, first))
            start = first
    return [*spans, (start, len(text))]


def _short_sentences(text: str) -> Iterator[Span]:
    """Sentences, with those that no passage could hold cut at spaces."""
    for start, end in sentences(text):
        cut = start
        while end - cut > _LONGEST_PASSAGE:
            space = text.rfind(" ", cut + PASSAGE_CHARS // 2, cut + PASSAGE_CHARS)
            following = space + 1 if space >= 0 else cut + PASSAGE_CHARS
            yield cut, following
            cut = following
        yield cut, end
