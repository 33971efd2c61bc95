"""How text becomes the words that are indexed and searched for."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Literal

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

_LONGEST_WORD = 130  # bytes: a SHA-512 in hex still counts
_CJK = "\u1100-\u11ff\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0002fa1f"
_THAI = "\u0e01-\u0e3a\u0e40-\u0e4e"
# Scripts that have no spaces to split at.
UNSPACED_RUN = re.compile(f"[{_CJK}]+|[{_THAI}]+")
WORD = re.compile(f"{UNSPACED_RUN.pattern}|[^\\W_{_CJK}{_THAI}]+")
_CJK_RUN = re.compile(f"[{_CJK}]+")
_THAI_RUN = re.compile(f"[{_THAI}]+")
_THAI_TONES = re.compile("[\u0e47-\u0e4c\u0e4e]")  # the tokenizer would split a word at each
# Humps are sought in a text's shape, where a literal `A` lets the regex engine skip ahead quickly.
_SHAPES = bytes(
    ord("A" if char.isupper() else "a" if char.islower() else "0" if char.isdigit() else " ")
    for char in map(chr, range(128))
).ljust(256)
_HUMP = re.compile(rb"A(?:(?<=[a0].)|(?<=A.)(?=aa))[^ ]*")
_PART = re.compile(r"[A-Z]+(?![a-z]{2})[a-z]?[0-9]*|[A-Z]?[a-z]+[0-9]*")
_MARKS = re.compile(r"([^\w\x00-\x7f]{30})")
_LETTER = re.compile(r"\w")
_ASCII = bytes(range(128))
_LONGEST_NAME = 60  # longer runs of mixed case are keys and base64, not names

STOPWORDS = frozenset(
    """
    a about after again all also am an and any are as at be because been before being between both but by can
    could d did didn do does doesn doing don during each else ever for from had has have having he her here
    hers him his how i if in into is isn it its just ll m me might more most much must my of on once or other
    our ours over re s shall she should so some such t than that the their theirs them then there these they
    this those through to too until us ve very was wasn we were what when where whether which while who whom
    whose why will with would you your yours
    """.split()  # noqa: SIM905
)


class Analyzer:
    """Splits text into words in lower case and without accents, and passes them through further filters.

    Each of Tantivy's filters adds a quarter to the time that it takes over a word. So a text is first `folded`
    as a whole, which for most is just lower case, and `splitter` is left with the filters that English needs.
    """

    def __init__(self, english: Sequence[Filter] = (), others: Sequence[Filter] = ()) -> None:
        self._folder = _pipeline(Filter.lowercase(), Filter.ascii_fold(), *others)
        self.splitter = _pipeline(Filter.remove_long(_LONGEST_WORD), *english)

    def folded(self, text: str) -> str:
        """The text as `splitter` must be given it."""
        if text.isascii() or not _LETTER.search(_beyond_ascii(text)):
            return text.lower()
        undotted = text.replace("İ", "I")  # its lower case has a separate dot, at which the word would split
        return " ".join(self._folder.analyze(undotted))

    def analyze(self, text: str) -> list[str]:
        """The text's words, in order."""
        return self.splitter.analyze(self.folded(text))


def _pipeline(*filters: Filter) -> TextAnalyzer:
    builder = TextAnalyzerBuilder(Tokenizer.simple())
    for step in filters:
        builder = builder.filter(step)
    return builder.build()


_ENGLISH = Filter.stemmer("english")
_RUSSIAN = Filter.stemmer("russian")
# Tool text is two thirds of a history and is sought by exact names and messages, so it is spared stemming.
EXACT = Analyzer()
STEMMED = Analyzer([_ENGLISH], [_RUSSIAN])
TELLING = Analyzer([Filter.custom_stopword(list(STOPWORDS)), _ENGLISH], [_RUSSIAN])


def composed(text: str, form: Literal["NFC", "NFKC"] = "NFC") -> str:
    """Normalised in pieces, since sorting a long run of combining marks takes quadratic time."""
    if text.isascii() or unicodedata.is_normalized(form, text):
        return text
    return "\n".join(_composed_line(line, form) for line in text.split("\n"))


def _composed_line(line: str, form: Literal["NFC", "NFKC"]) -> str:
    if line.isascii():
        return line
    return "".join(unicodedata.normalize(form, part) for part in _MARKS.split(line))


def spaced(text: str) -> str:
    """The text with Chinese, Japanese, Korean and Thai as short, overlapping groups of characters."""
    if text.isascii():
        return text
    text = composed(text, "NFKC").replace("ё", "е").replace("Ё", "Е")  # Russian is written either way
    if UNSPACED_RUN.search(_beyond_ascii(text)):
        return UNSPACED_RUN.sub(_groups, text)
    return text


def indexable(text: str) -> str:
    """`spaced` text, followed by the parts of its camelCase names and its single CJK characters."""
    extras = name_parts(text)
    if not text.isascii():
        text = spaced(text)
        extras += dict.fromkeys("".join(_CJK_RUN.findall(_beyond_ascii(text))))
    if not extras:
        return text
    return f"{text}\n{' '.join(extras)}"


def name_parts(text: str) -> list[str]:
    """`drain` and `Backlog`, if the text has `drainBacklog`."""
    after_first = text[1:]
    if not after_first or after_first.islower():
        return []
    shape = text.encode("ascii", "replace").translate(_SHAPES)
    names = dict.fromkeys(
        text[shape.rfind(b" ", 0, hump.start()) + 1 : hump.end()] for hump in _HUMP.finditer(shape)
    )
    return _PART.findall(" ".join(name for name in names if len(name) <= _LONGEST_NAME))


def stems(text: str) -> list[str]:
    """The text's words as the index holds prose."""
    return STEMMED.analyze(indexable(text))


def spellings(name: str) -> list[str]:
    """How else a name may be written: `PgBouncer` as `pgbouncer` or `pg bouncer`, and the other way round."""
    parts = [part for word in WORD.findall(name[:_LONGEST_WORD]) for part in name_parts(word) or [word]]
    joined = "".join(parts)
    found = [name, " ".join(parts), joined]
    if len(parts) == 1:
        found += [f"{joined[:cut]} {joined[cut:]}" for cut in range(2, len(joined) - 1)]
    return list(dict.fromkeys(found))


def _beyond_ascii(text: str) -> str:
    """Most text is ASCII with a few arrows and dashes, so the slow patterns are shown only those."""
    return text.encode(errors="ignore").translate(None, _ASCII).decode()


def _groups(run: re.Match[str]) -> str:
    """Pairs of characters. Thai has few letters, so its pairs say little and it gets threes as well."""
    text = _THAI_TONES.sub("", run[0])
    groups = [text[start : start + 2] for start in range(max(1, len(text) - 1))]
    if _THAI_RUN.match(text):
        groups += [text[start : start + 3] for start in range(len(text) - 2)]
    return f" {' '.join(groups)} "
