"""The values under a secret's name, where that heads a column: in Markdown, CSV or a database's output."""

from collections.abc import Iterator

from brain_sync.format.patterns import deferred
from brain_sync.format.redaction.names import Meaning, Name
from brain_sync.format.redaction.values import Span, clears

_LONGEST_ROW = 2_000
_DELIMITERS = "|│\t,;"
_ROW = deferred(rf"\n([^\n]{{1,{_LONGEST_ROW}}}+)(?![^\n])")
_RULE = deferred(r"[^A-Za-z]*[-─=]{3}[^A-Za-z]*")
_HEADING = deferred(r"[\w .#*`\"'()/→:+>-]{0,60}\r?")


def column_secrets(name: Name, text: str) -> Iterator[Span]:
    """Each row that follows, for as long as it has as many cells as the headings."""
    if name.meaning is Meaning.HINT:
        return
    before = text[max(name.start - _LONGEST_ROW, 0) : name.start].rpartition("\n")[2]
    after = text[name.end : name.end + _LONGEST_ROW].partition("\n")[0]
    neighbours = before.rstrip(" *`\"'")[-1:] + after.lstrip(" *`\"'")[:1]
    delimiter = next((mark for mark in _DELIMITERS if mark in neighbours), None)
    if not delimiter:
        return
    headings = (before + name.text + after).split(delimiter)
    if not all(map(_HEADING.fullmatch, headings)):
        return
    column = before.count(delimiter)
    at = name.end + len(after)
    while row := _ROW.match(text, at):
        at = row.end()
        if _RULE.fullmatch(row[1]):
            continue
        cells = row[1].split(delimiter)
        if len(cells) != len(headings) or name.text in row[1]:  # another row of headings is read on its own
            return
        value = cells[column].strip(" *`\"'\r")
        if clears(value, name.loose_bar):
            cell_start = row.start(1) + sum(len(cell) + 1 for cell in cells[:column])
            start = text.index(value, cell_start)
            yield Span(start, start + len(value), name.kind)
