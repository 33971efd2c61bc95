"""A question, task or proposal as weighted words."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from brain_server.memory.knowledge import Knowledge
from brain_server.memory.statements import author_key
from brain_server.memory.terms import ATTRIBUTES, CHANGE, GENERAL, QUALIFIERS, VERBS, near, term_set, terms
from brain_server.memory.terms.tokens import Tag, Token, tokens
from brain_server.memory.terms.vocabulary import ARTICLES, any_of
from brain_server.search.sentences import sentences

NEAR = 0.7  # what a near word is worth beside the word itself
SLIGHT = 0.3  # a word that weighs no more than this does not say what a question is about

_MOST_WORDS, _READ_CHARS = 40, 2000
_BEFORE_NAMES = ("for", "in", "at", "with", "from")
_PURPOSE = any_of("so | because | instead of | to (?:avoid|stop|prevent|fix|speed|save|reduce|cut|make|keep)")
# These say what is wanted of Brain or of the agent, not what it is about.
_REQUESTS = term_set("""explain describe list summarise summarize summary remind recap implement write add build create
    fix debug investigate figure understand check review document draft prepare sometimes learn progress earliest oldest
    latest newest recent chronological sequence timeline anyone start best supposed execute introduce attempt""")


@dataclass(slots=True)
class Word:
    term: str
    text: str
    weight: float
    parts: frozenset[str]  # of a name in code
    near: frozenset[str]
    slots: set[str]  # if it names a thing, where that stands: "provid for _", "_ databas"

    def found_in(self, said: Collection[str]) -> float:
        """From 0 to 1."""
        if self.term in said:
            return 1
        share = sum(part in said for part in self.parts) / len(self.parts) if self.parts else 0
        return NEAR if share == 1 or not self.near.isdisjoint(said) else 0.3 * share


class Sought:
    def __init__(self, text: str) -> None:
        """The heaviest words come first. The purpose of a thing weighs less than the thing."""
        found: dict[str, Word] = {}
        for start, end in sentences(text[:_READ_CHARS]):
            cut = purpose.start() if (purpose := _PURPOSE.search(text, start + 12, end)) else end
            for word in (*_words(text[start:cut]), *_words(text[cut:end], worth=0.4)):
                found.setdefault(word.term, word)
        for word in found.values():
            word.near = word.near.difference(found)  # one word of a record cannot stand for two
        self.text, self.words = text, sorted(found.values(), key=lambda word: -word.weight)[:_MOST_WORDS]

    @classmethod
    def among(cls, knowledge: Knowledge, text: str, projects: Collection[str] | None) -> "Sought":
        """A word counts for less if many of these projects' records have it, or if it only names the project."""
        sought, records = cls(text), knowledge.records.shared
        obvious = terms(knowledge.project.rpartition("/")[2])
        has_topic = sum(word.weight > SLIGHT for word in sought.words) > 1
        for word in sought.words:
            word.weight /= 1 + 0.18 * math.log(1 + records.frequency(word.term, projects))
            if word.term in obvious:
                word.weight, word.slots = word.weight * 0.4, set()
            if has_topic and records.frequency(author_key(word.text), projects):
                word.near |= {author_key(word.text)}
        return sought

    @property
    def weight(self) -> float:
        return sum(word.weight for word in self.words)

    def found_in(self, said: Collection[str]) -> list[float]:
        return [word.found_in(said) for word in self.words]

    def coverage(self, found: Sequence[float]) -> float:
        """The share of its weight that was found."""
        weighted = (word.weight * share for word, share in zip(self.words, found, strict=True))
        return sum(weighted) / (self.weight or 1)

    def weights(self, near_worth: float = NEAR / 2) -> dict[str, float]:
        """For the index, which cannot tell that two near words stand for one."""
        others = {other: word.weight * near_worth for word in self.words for other in word.near if near_worth}
        parts = {part: word.weight / len(word.parts) for word in self.words for part in word.parts}
        return others | parts | {word.term: word.weight for word in self.words}

    def has_another_in(self, text: str, said: Collection[str]) -> bool:
        """Whether the text has another thing in the place of one that is sought: "for email" and "for SMS"."""
        missing = [word for word in self.words if word.slots and word.found_in(said) < 1]
        own = {word.term for word in self.words}
        rest = [other for other in _words(text[:400] if missing else "") if other.term not in own]
        return any(a.slots & b.slots and b.term not in a.near for a, b in product(missing, rest))


def _words(sentence: str, worth: float = 1) -> Iterator[Word]:
    found, before, link = tokens(sentence), "", ""
    for n, token in enumerate(found):
        if token.tag in (Tag.FUNCTION, Tag.MARK):
            link = link if token.text in ARTICLES else token.text
            continue
        weight = worth * _weight(token, found[n - 1].text if n else "")
        slots = {f"_ {after.term}" for after in found[n + 1 : n + 2] if after.is_content}
        if link == "for" or (link in ("to", "of") and before):
            slots.add(f"{before} {link} _")
        if token.term in QUALIFIERS or (token.tag is Tag.NAME and link in _BEFORE_NAMES):
            slots.add(f"{link} {token.tag.name}")
        parts = frozenset() if token.tag is Tag.WORD else terms(token.text) - {token.term}
        yield Word(token.term, token.text, weight, parts, near(token.term), slots if weight >= 1 else set())
        before, link = token.term, ""


def _weight(token: Token, previous: str) -> float:
    if token.tag is not Tag.WORD:
        return 1.3 if token.tag is Tag.NAME else 0.5
    is_verb, is_acting = token.term in VERBS, previous in ("", "we", "i", "you", "to", "and", "it", "they")
    is_noun = token.text.endswith("ings") or (is_verb and token.term in _REQUESTS and not is_acting)
    if (token.term in GENERAL or token.term in _REQUESTS) and not is_noun:
        return 0.12
    if token.term in ATTRIBUTES:
        return 0.9
    if token.term in CHANGE and not token.text.endswith(("ion", "ions")):
        return 0.45
    return 0.6 if token.text.endswith("ed") or (is_acting and previous and is_verb) else 1
