"""Shortening stored text without rewording it: in whole sentences, with a mark where some is left out."""

import re
from collections.abc import Iterator, Sequence

from brain_server.search.sentences import sentences

_MORE = " …"
_BETWEEN = "\n…\n"
_READ_CHARS, _TELLING_CHARS, _MOST_PATHS = 2_500, 30, 15
_LIST_MARK = re.compile(r"^(?:[-*]|\d{1,2}\.) ")


def opening(text: str, width: int) -> str:
    """The first sentences that fit, or nothing if the very first is too long."""
    text = text.strip()
    if len(text) <= width:
        return text
    starts = [start for start, _ in sentences(text[: max(width, 0)])]  # the last of these is cut short
    whole = (text[:start].rstrip() + _MORE for start in reversed(starts[1:]))
    return next((one for one in whole if len(one) <= width), "")


def both_ends(text: str, width: int) -> str:
    """The first sentences and the last, where an agent says what it did and what is left."""
    text = text.strip()
    if len(text) <= width:
        return text
    tail = text[len(text) - width * 2 // 5 :]
    starts = [start for start, _ in sentences(tail)][1:]
    ending = tail[starts[0] :] if starts else ""
    start = opening(text, width - len(ending) - len(_BETWEEN))
    return start.removesuffix(_MORE) + _BETWEEN + ending if start and ending else opening(text, width)


def first_words(text: str, width: int) -> str:
    """Whole sentences if they make good use of the room, and otherwise whole words."""
    text = text.strip()
    if len(whole := opening(text, width)) >= min(len(text), width // 4) and whole:
        return whole
    cut = text[: max(width - len(_MORE), 0)]
    return (cut.rsplit(maxsplit=1)[0] if " " in cut[width // 2 :] else cut) + _MORE if cut else ""


def list_of(paths: Sequence[str]) -> str:
    more = f" and {len(paths) - _MOST_PATHS} more" if len(paths) > _MOST_PATHS else ""
    return ", ".join(paths[:_MOST_PATHS]) + more


def telling_lines(text: str) -> Iterator[str]:
    """The lines that say something by themselves: not "All done.", a heading, code, a table or a lead-in."""
    for prose in opening(text, _READ_CHARS).removesuffix(_MORE).split("```")[::2]:
        for row in prose.splitlines():
            line = _LIST_MARK.sub("", row.strip())
            is_frame = line.startswith(("#", "|")) or line.rstrip("*").endswith(":")
            if len(line) >= _TELLING_CHARS and not is_frame:
                yield line
