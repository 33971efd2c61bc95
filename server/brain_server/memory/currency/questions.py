"""A question, task or proposal as weighted words."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from brain_server.memory.currency.clauses import Tag, Token, tokens
from brain_server.memory.records.statements import Part
from brain_server.memory.terms import (
    ATTRIBUTES,
    CHANGE,
    COMPOUND,
    GENERAL,
    QUALIFIERS,
    VAGUE,
    VERBS,
    is_code,
    near,
    stem,
    term,
    term_set,
    terms,
)
from brain_server.memory.terms.vocabulary import any_of
from brain_server.search.sentences import sentences
from brain_server.search.timewords import MONTHS, WEEKDAYS

NEAR = 0.7  # what a near word is worth beside the word itself
SLIGHT = 0.3  # a word that weighs no more than this does not say what a question is about

ASKS_FOR_ORDER = any_of(r"""
    in (?:what|which) (?:order|sequence) | (?:what|which) order | in (?:order|sequence)(?! to)
    in the (?:order|sequence) | (?:sorted|ordered) by (?:date|time) | one after (?:the other|another)
    (?:order|sequence) (?:of|in which) | chronolog\w+ | timeline | (?:earliest|oldest) first | step by step
    (?:first|start) to (?:last|finish) | over time | history of | before or after | walk me through
    (?:came|happened|was done|did we do) (?:first|before|after|next|last)
""")
ASKS_FOR_KIND = {
    Part.DECISION: any_of("deci(?:de|ded|sions?)"),
    Part.FAILED | Part.NOTE: any_of("dead ends? | what (?:has )?failed | did(?: not|n't) work | ruled out"),
    Part.QUESTION: any_of("(?:open|unanswered) questions?"),
    Part.FACT: any_of("preferences?"),
}
IS_A_QUESTION = re.compile(r"\?|^\W{0,3}(?:what|which|who|when|where|why|how)\b", re.IGNORECASE)

_ASKS_FOR_AMOUNT = any_of("how (?:long|often|many|much|big|large|soon) | ^when | what (?:time|day)")
_FOCUS = re.compile(
    r"how (?:is|are) .{1,150} (?P<verb>[a-z]{2,20}ed)\W{0,3}$"
    r"|what(?:'s| is| are) (?:the|our) (?P<noun>(?:[a-z-]{1,20} ){2,3}?)(?:of|for) "
)
_MOST_WORDS, _READ_CHARS = 40, 2000
_PURPOSE = any_of(r"""
    so | because | in order to | instead of | rather than
    to (?:avoid|stop|prevent|fix|speed|save|reduce|cut|improve|make|get|keep|help|see|work around|deal|handle)
""")
_PROPER_NAME = re.compile(
    r"(?<=[a-z,] )[A-Z][a-z]{2,30}\b|^[A-Z][a-z]{2,30}(?= (?:is|has|owns|maintains|leads)\b)"
)
_DIGIT, _NUMBERED = re.compile(r"\d"), term_set("version port limit cost")  # often given without being named
_DAY_OF_MONTH = re.compile(r"\d(?:st|nd|rd|th)\b")
_CALENDAR = (*MONTHS, *WEEKDAYS)
# These say what is wanted of Brain or of the agent, not what it is about.
_REQUESTS = term_set(
    """explain describe list summarise summarize summary remind recap implement write add build create fix debug
    investigate figure understand check review document draft prepare sometimes learn progress earliest oldest latest
    newest recent chronological sequence timeline anyone start best supposed execute introduce attempt"""
)


@dataclass(slots=True)
class AskedWord:
    term: str
    text: str
    weight: float
    is_thing: bool  # it names what the question is about
    is_name: bool
    link: str  # the function word that leads to it
    before: str  # the terms on either side of it
    after: str
    parts: frozenset[str]  # of a name in code
    near: frozenset[str]

    @property
    def is_property(self) -> bool:
        return self.term in ATTRIBUTES and self.weight > SLIGHT

    def found_in(self, said: Collection[str]) -> float:
        """From 0 to 1."""
        if self.term in said:
            return 1
        share = sum(part in said for part in self.parts) / len(self.parts) if self.parts else 0
        return NEAR if share == 1 or not self.near.isdisjoint(said) else 0.3 * share


def asked_words(text: str) -> list[AskedWord]:
    """The heaviest first. The purpose of a thing weighs less than the thing."""
    found: dict[str, AskedWord] = {}
    for start, end in sentences(text[:_READ_CHARS]):
        purpose = _PURPOSE.search(text, start + 12, end)
        cut = purpose.start() if purpose else end
        reasons = (replace(word, weight=0.4 * word.weight, is_thing=False) for word in _words(text[cut:end]))
        for word in (*_words(text[start:cut]), *reasons):
            found.setdefault(word.term, word)
    for word in found.values():
        word.near = word.near.difference(found)  # one word of a record cannot stand for two
    return sorted(found.values(), key=lambda word: -word.weight)[:_MOST_WORDS]


def names_in(text: str) -> list[str]:
    """The terms of its proper names, and of its names in code."""
    proper = (
        term(stem(name.lower())) for name in _PROPER_NAME.findall(text) if name.lower() not in _CALENDAR
    )
    code = (name.lower() for name in COMPOUND.findall(text) if is_code(name) and not name[0].isdigit())
    return [name for name in (*code, *proper) if name not in GENERAL and name not in QUALIFIERS]


def is_about_another(words: list[AskedWord], text: str, said: Collection[str]) -> bool:
    """Whether the text has another thing in the place of the question's own: "for email" and "for SMS"."""
    missing, asked = [w for w in words if w.is_thing and w.found_in(said) < 1], {word.term for word in words}
    others = [
        word for word in _words(text[:400] if missing else "") if word.is_thing and word.term not in asked
    ]
    return any(_takes_place_of(word, other) for word in missing for other in others)


def lacks_the_property(words: list[AskedWord], found: list[float], text: str) -> bool:
    """Whether a limit, an owner or the like is asked for, and the text neither names it nor gives a number."""
    asked = [share for word, share in zip(words, found, strict=True) if word.is_property]
    return bool(asked) and not any(asked) and not _gives_a_number(words, text)


def is_beside_the_point(question: str, words: list[AskedWord], found: list[float], text: str) -> bool:
    """Whether the text lacks what was asked of the thing: a time for "when", or X for "how is it Xed"."""
    shares = {word.text: share for word, share in zip(words, found, strict=True) if word.weight > SLIGHT}
    if min(shares.values(), default=1) < 1 and _ASKS_FOR_AMOUNT.search(question):
        return not (_DAY_OF_MONTH.search(text) or any(token.quantity for token in tokens(text[:400])))
    focus = _FOCUS.match(question[:200].lower())
    asked = shares.keys() & (focus["verb"] or focus["noun"]).split() if focus else set()
    return bool(asked) and not any(shares[word] for word in asked) and not _gives_a_number(words, text)


def _gives_a_number(words: list[AskedWord], text: str) -> bool:
    return bool(_DIGIT.search(text)) and any(word.term in _NUMBERED for word in words)


def _takes_place_of(word: AskedWord, other: AskedWord) -> bool:
    if word.term in QUALIFIERS and other.term in QUALIFIERS:
        return other.term not in word.near and (word.after == other.after or word.link == other.link)
    if other.term in word.near:
        return False
    same_lead = word.before == other.before and (
        word.link == "for" or (word.link in ("to", "of") and word.before)
    )
    both_named = word.is_name and other.is_name and word.link in ("for", "in", "at", "with", "from")
    return bool(
        (word.after and word.after == other.after) or (word.link == other.link and (same_lead or both_named))
    )


def _words(sentence: str) -> Iterator[AskedWord]:
    found, before, link = tokens(sentence), "", ""
    for n, token in enumerate(found):
        if token.tag in (Tag.FUNCTION, Tag.MARK):
            link = link if token.text in ("the", "a", "an", "our") else token.text
            continue
        after = found[n + 1].term if n + 1 < len(found) and found[n + 1].is_noun else ""
        weight = _weight(token, found[n - 1].text if n else "")
        parts = frozenset() if token.tag is Tag.WORD else terms(token.text) - {token.term}
        is_name = token.tag is Tag.NAME and token.text.isalpha()
        yield AskedWord(
            token.term, token.text, weight, weight >= 1, is_name, link, before, after, parts, near(token.term)
        )
        before, link = token.term, ""


def _weight(token: Token, previous: str) -> float:
    if token.tag is not Tag.WORD:
        return 1.3 if token.tag is Tag.NAME else 0.5
    is_acting = previous in ("", "we", "i", "you", "to", "and", "it", "they")
    is_noun = token.text.endswith("ings") or (
        token.term in _REQUESTS and token.term in VERBS and not is_acting
    )
    if token.term in VAGUE or ((token.term in GENERAL or token.term in _REQUESTS) and not is_noun):
        return 0.12
    if token.term in ATTRIBUTES:
        return 0.9
    if token.term in CHANGE and not token.text.endswith(("ion", "ions")):
        return 0.45
    return 0.6 if token.text.endswith("ed") or (is_acting and previous and token.term in VERBS) else 1
