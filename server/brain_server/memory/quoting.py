"""Shortening stored text without rewording it: in whole sentences, with a mark where some is left out."""

import re
from collections.abc import Iterator, Sequence

from brain_server.search import words
from brain_server.search.sentences import sentences

_MORE = " …"
_BETWEEN = "\n…\n"
_ENDING_SHARE = 0.4  # of the room, when both ends of a text are quoted
_MOST_PATHS = 15
_READ_CHARS = 2_500
_SHORTEST_TELLING_LINE = 30
_ON_THE_SUBJECT = 2  # words that a line shares with it

_LIST_MARK = re.compile(r"^(?:[-*]|\d{1,2}\.) ")
_ANNOUNCEMENT = re.compile(r"(?:now,? |first,? |next,? )?(?:let me|let['’]s) |now I['’]ll ", re.IGNORECASE)


def opening(text: str, width: int) -> str:
    """The first sentences that fit, or nothing if the very first is too long."""
    text = text.strip()
    if len(text) <= width:
        return text
    starts = [start for start, _ in sentences(text[: max(width, 0)])]
    for start in reversed(starts[1:]):
        shortened = text[:start].rstrip() + _MORE
        if len(shortened) <= width:
            return shortened
    return ""


def both_ends(text: str, width: int) -> str:
    """The first sentences and the last, where an agent says what it did and what is left."""
    text = text.strip()
    if len(text) <= width:
        return text
    tail = text[len(text) - int(width * _ENDING_SHARE) :]
    starts = [start for start, _ in sentences(tail)]
    if len(starts) > 1:
        ending = tail[starts[1] :]  # the tail's first sentence has lost its start
        beginning = opening(text, width - len(ending) - len(_BETWEEN))
        if beginning:
            return beginning.removesuffix(_MORE) + _BETWEEN + ending
    return opening(text, width)


def first_words(text: str, width: int) -> str:
    """Whole sentences if they make good use of the room, and otherwise whole words."""
    text = text.strip()
    whole = opening(text, width)
    if whole and len(whole) >= min(len(text), width // 4):
        return whole
    cut = text[: max(width - len(_MORE), 0)]
    if not cut:
        return ""
    if " " in cut[width // 2 :]:
        cut = cut.rsplit(maxsplit=1)[0]
    return cut + _MORE


def list_of(paths: Sequence[str]) -> str:
    """The first of the paths on one line, with a count of the rest."""
    listed = ", ".join(paths[:_MOST_PATHS])
    if len(paths) > _MOST_PATHS:
        listed += f" and {len(paths) - _MOST_PATHS} more"
    return listed


def without_narration(remark: str) -> str:
    """What an agent says between two steps, less the last sentences that only announce the next step."""
    spans = list(sentences(remark))
    while spans:
        start, end = spans[-1]
        sentence = remark[start:end].strip()
        if not _ANNOUNCEMENT.match(sentence) and not (sentence.endswith(":") and len(spans) == 1):
            return remark[:end].strip()
        spans.pop()
    return ""


def telling_lines(text: str) -> Iterator[str]:
    """The lines that say something by themselves: not "All done.", a heading, code, a table or a lead-in."""
    outside_fences = text[:_READ_CHARS].split("```")[::2]
    for prose in outside_fences:
        for row in prose.splitlines():
            line = _LIST_MARK.sub("", row.strip())
            is_frame = line.startswith(("#", "|", "<", "::")) or line.rstrip("*").endswith(":")
            if len(line) >= _SHORTEST_TELLING_LINE and not is_frame:
                yield line


def gist(text: str, width: int, subject: str = "") -> str:
    """The start of one line that says something: the first on the subject, or else the very first."""
    wanted = set(words.TELLING.analyze(subject))

    def words_shared(line: str) -> int:
        return min(len(wanted.intersection(words.stems(line))), _ON_THE_SUBJECT)

    first_line = text.strip().partition("\n")[0]
    return first_words(max(telling_lines(text), key=words_shared, default=first_line), width)
