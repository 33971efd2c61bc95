"""A text as words, split and stemmed as the search index does it."""

import re
from collections.abc import Sequence
from itertools import pairwise

from msgspec import Struct

from brain_server.search import words

READ_CHARS = 2_000  # a longer text is a document, and only its start is compared with others

# A word, or several that are joined as in `pool_size` or `src/app.py`.
_COMPOUND = re.compile(rf"(?:{words.WORD.pattern})(?:[_./:@-](?:{words.WORD.pattern})){{0,20}}|[,;:.!?()\n]")
_CODE = re.compile(r"[_/@]|[^\W\d][.:]|[^\W\d_]-?\d|[a-z][A-Z]")
_ARTICLES = ("the", "a", "an", "our")
_LINKS = ("for", "of", "in", "on", "to", "at", "from")
_BEFORE_A_VERB = ("we", "i", "you", "to", "they", "it", "ve", "have", "has")
_OPENS_A_SENTENCE = ("", ".", "!", "?", ":", "\n")


class Token(Struct, frozen=True, gc=False):
    """A word, or a mark of punctuation."""

    text: str  # in lower case
    term: str  # empty for a mark, and for a word such as "the"
    is_name: bool = False  # it is code, or is capitalised inside a sentence


def terms(text: str) -> frozenset[str]:
    """The stems of a text's words, without those such as "the"."""
    return frozenset(words.TELLING.analyze(words.indexable(text)))


def tokens(text: str) -> list[Token]:
    """The start of a text, in order. A name in code gives a token for each of its parts."""
    found = []
    previous = ""
    for compound in _COMPOUND.findall(text[:READ_CHARS]):
        is_capitalised = compound[0].isupper() and (
            previous not in _OPENS_A_SENTENCE or compound[1:2].isupper()
        )
        is_name = is_capitalised or bool(_CODE.search(compound))
        spelled = compound.lower()
        parts = words.TELLING.analyze(words.indexable(compound))
        found += [Token(spelled, part, is_name) for part in parts] or [Token(spelled, "")]
        previous = compound
    return found


def places_in(text: Sequence[Token]) -> list[tuple[str, str]]:
    """Each term that says which thing is meant, with where it stands: "_ databas", or "provid for _"."""
    found = []
    edge = Token("", "")
    before_link = link = edge
    for word, following in pairwise([*text, edge]):
        if word.text in _ARTICLES:
            continue
        if word.term and word.term not in SLIGHT and not word.term.isdigit():
            if following.term and link.text not in _BEFORE_A_VERB:
                found.append((f"_ {following.term}", word.term))
            if before_link.term and link.text in _LINKS:
                found.append((f"{before_link.term} {link.text} _", word.term))
        before_link = link
        link = word
    return found


def any_of(phrases: str) -> re.Pattern[str]:
    """A pattern for whole words, from alternatives that are parted by new lines or by ` | `.

    Either apostrophe fits, and a word has at most 30 letters, so that no pattern is slow on a long run.
    """
    listed = "|".join(re.split(r"\s*\n\s*| \| ", phrases.strip()))
    listed = listed.replace("'", "['’]").replace(r"\w+", r"\w{1,30}").replace(r"\w*", r"\w{0,30}")
    return re.compile(rf"(?<!\w)(?:{listed})(?!\w)", re.IGNORECASE)


# Words that fit almost any statement or question, and so do not say what one is about.
SLIGHT = terms("""
    get go goes went gone use using used make made put take took need want try see look know think find tell say said
    show mean happen come give let work run ran set keep live done do add write implement create fix check explain
    describe summarise summarize got going list help start continue finish
    carry handle figure document investigate change understand
    thing stuff way people something anything anyone everything one two first last next new old current currently
    now still already only no not never always up down out off back away per via without within instead really
    today yesterday day week month time long big many often far right good best please also like supposed actually
    service system team project repo repository code app
""")
