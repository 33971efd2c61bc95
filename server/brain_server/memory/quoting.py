"""Shortening stored text without rewording it: in whole sentences, with a mark where some is left out."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from brain_server.search import words
from brain_server.search.sentences import sentences

_MORE = " …"
_BETWEEN = "\n…\n"
_ENDING_SHARE = 0.4  # of the room, when both ends of a text are quoted
_MOST_PATHS = 15
_READ_CHARS = 2_500
_SHORTEST_TELLING_LINE = 30
_FEWEST_WORDS = 3  # of such a line
_FEWEST_TELLING_WORDS = 4
_LINES_WITH_THE_POINT = 2
_ON_THE_SUBJECT = 2  # words that a line shares with it

_FRAMES = ("#", "|", "<", "::")  # a heading, a table, a tag or a directive
_LIST_MARK = re.compile(r"^(?:[-*]|\d{1,2}\.) ")
_NEXT_STEP = re.compile(r"(?:(?:now|first|next|then),? )?(?:let me|let['’]s) |now I['’]ll ", re.IGNORECASE)
_INTENTION = re.compile(
    r"(?:(?:now|first|next|then),? )?I['’](?:ll|m (?:now |also )?\w{1,20}ing) ", re.IGNORECASE
)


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
    """What an agent says between two steps, less the sentences at either end that only announce a step.

    An intention that follows a finding is kept, since it tells the way round: "X failed. I'm switching to Y."
    """
    spans = [span for span in sentences(remark) if not _NEXT_STEP.match(remark[slice(*span)].strip())]
    while spans and _INTENTION.match(remark[slice(*spans[0])].strip()):
        del spans[0]
    if not spans:
        return ""
    text = remark[spans[0][0] : spans[-1][1]].strip()
    is_lead_in = len(spans) == 1 and text.rstrip("*").endswith(":")
    return "" if is_lead_in else text


def says_little(text: str) -> bool:
    """Whether it has too few words of substance to be understood alone, as "yes, try 2" has."""
    return len(set(words.TELLING.analyze(text[:_READ_CHARS]))) < _FEWEST_TELLING_WORDS


def telling_lines(text: str) -> Iterator[str]:
    """The lines that say something by themselves: not "All done.", a heading, code, a table or a lead-in."""
    outside_fences = text[:_READ_CHARS].split("```")[::2]
    for prose in outside_fences:
        for row in prose.splitlines():
            line = _without_lead_in(_LIST_MARK.sub("", row.strip()))
            is_long_enough = len(line) >= _SHORTEST_TELLING_LINE and len(line.split()) >= _FEWEST_WORDS
            if is_long_enough and not line.startswith(_FRAMES):
                yield line


def gist(text: str, width: int, subject: str = "") -> str:
    """The start of one line that says something. The point comes early, so it is one of the first few."""
    wanted = set(words.TELLING.analyze(subject))

    def words_shared(line: str) -> int:
        return min(len(wanted.intersection(words.stems(line))), _ON_THE_SUBJECT)

    first_lines = islice(telling_lines(text), _LINES_WITH_THE_POINT)
    line = max(first_lines, key=words_shared, default="")
    rows = (row for row in text[:_READ_CHARS].splitlines() if row.strip() and not row.startswith("```"))
    return first_words(line or next(rows, ""), width)


def _without_lead_in(line: str) -> str:
    """Less a last sentence such as "Here is what changed:"."""
    if not line.rstrip("*").endswith(":"):
        return line
    start_of_last = max(start for start, _ in sentences(line))
    return line[:start_of_last].rstrip()
