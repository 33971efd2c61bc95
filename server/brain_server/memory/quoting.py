"""Shortening stored text without rewording it: in whole sentences, with a mark where some is left out."""

from itertools import islice

from brain_server.search.sentences import sentences

_MORE = " …"
_BETWEEN = "\n…\n"
_OPENING_SENTENCES, _TELLING_CHARS = 12, 50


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


def gist(text: str, width: int) -> str:
    """The first sentences that say something: not "All done.", a heading, or a line that announces a list."""
    for start, end in islice(sentences(text), _OPENING_SENTENCES):
        sentence = text[start:end].strip()
        if (
            len(sentence) >= _TELLING_CHARS
            and not sentence.endswith(":")
            and not sentence.startswith(("#", "|", "```"))
        ):
            line_start = text.rfind("\n", 0, start) + 1
            start = line_start if start - line_start < 6 else start  # keep a list's number
            return first_words(text[start:].partition("\n\n")[0].partition("\n```")[0], width)
    return first_words(text, width)
