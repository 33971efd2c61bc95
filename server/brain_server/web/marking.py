"""Marking what was sought, in the text that a page shows. A match may cross bold, code or a line's end."""

import html
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from markupsafe import Markup, escape

from brain_server.search.excerpts import Highlighter
from brain_server.search.query import Query

Span = tuple[int, int]

HERE = Markup('<span id="here"></span>')  # where a link into a long entry lands

_MOST_MARKS = 200  # in one text
_NEAR_WORDS = 6
_TAG = re.compile(r"(<[^>]*>)")  # enough for Brain's own HTML, in which every other `<` and `>` is escaped
_WORD = re.compile(r"[^\W_]+")


class Marker:
    """Called with text or HTML, it gives HTML in which what was sought is marked. This one seeks nothing."""

    def spans(self, text: str) -> Iterable[Span]:
        """Of the matches, in order."""
        return ()

    def first(self, text: str) -> int:
        """Where the first match starts, or -1."""
        return next((start for start, _ in self.spans(text)), -1)

    def __call__(self, text: str) -> Markup:
        markup = escape(text)
        if self is UNMARKED:
            return markup
        spans = list(_without_overlaps(islice(self.spans(shown_text(markup)), _MOST_MARKS)))
        return _wrapped(markup, spans, "<mark>{}</mark>") if spans else markup


class QueryMarker(Marker):
    """Seeks a query's words as search does: by stem, and inside camelCase names."""

    def __init__(self, query: str) -> None:
        self._highlighter = Highlighter(Query.parse(query))

    def spans(self, text: str) -> Iterable[Span]:
        return ((found.start, found.end) for found in self._highlighter.find(text))


class LiteralMarker(Marker):
    """Seeks text as it was typed, in any letter case and with any spacing."""

    def __init__(self, sought: str) -> None:
        self.sought = sought
        self._pattern = re.compile(r"\s+".join(map(re.escape, sought.split())), re.IGNORECASE)

    def spans(self, text: str) -> Iterable[Span]:
        return (match.span() for match in self._pattern.finditer(text))


class NearMarker(Marker):
    """Seeks the opening of an excerpt, whatever punctuation or Markdown stands between its words."""

    def __init__(self, opening: str) -> None:
        self._words = _WORD.findall(opening)[: 2 * _NEAR_WORDS]

    def spans(self, text: str) -> Iterable[Span]:
        # An excerpt may begin in something that is not shown, such as the name of an argument.
        for skipped in range(max(len(self._words) - 2, 1)):
            words = self._words[skipped:] if skipped == 0 else self._words[skipped:][:_NEAR_WORDS]
            match = re.search(r"[\W_]{0,200}+".join(words), text)
            if words and match:
                return [match.span()]
        return ()


UNMARKED = Marker()


def opening_of(excerpt: str) -> str:
    """Enough of an excerpt's first words for `NearMarker` to find it again."""
    return " ".join(_WORD.findall(excerpt[:120])[: 2 * _NEAR_WORDS])[:80]


def shown_text(markup: Markup) -> str:
    """What a browser shows of it."""
    return html.unescape(_TAG.sub("", markup))


def with_landing(markup: Markup, landing: Marker) -> Markup | None:
    """With `HERE` before the first match. None if there is no match."""
    start = landing.first(shown_text(markup))
    return None if start < 0 else _wrapped(markup, [(start, start + 1)], f"{HERE}{{}}")


def _without_overlaps(spans: Iterable[Span]) -> Iterator[Span]:
    done = 0
    for start, end in spans:
        if start >= done:
            yield start, end
            done = end


def _wrapped(markup: Markup, spans: list[Span], pattern: str) -> Markup:
    """Put each span of the shown text into `pattern`. One that crosses a tag is wrapped piece by piece."""
    waiting = spans[::-1]
    parts = _TAG.split(markup)  # text, tag, text, ...
    position = 0
    for index in range(0, len(parts), 2):
        if not waiting:
            break
        text = html.unescape(parts[index])
        pieces = []
        done = 0
        while waiting and waiting[-1][0] < position + len(text):
            start = max(waiting[-1][0] - position, 0)
            end = waiting[-1][1] - position
            matched = escape(text[start:end])
            is_between_blocks = not matched.strip("\n")  # where HTML allows no mark
            pieces += [escape(text[done:start]), matched if is_between_blocks else pattern.format(matched)]
            done = end
            if end > len(text):
                break
            waiting.pop()
        if pieces:
            parts[index] = "".join([*pieces, escape(text[done:])])
        position += len(text)
    return Markup("".join(parts))
