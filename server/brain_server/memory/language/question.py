"""A question, task or proposal as weighted words, and how much of it a text covers."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from brain_server.memory.language.cues import any_of
from brain_server.memory.language.terms import (
    ATTRIBUTES,
    CHANGE,
    KINDS,
    LIGHT,
    QUALIFIERS,
    VAGUE,
    VERBS,
    chunk_terms,
    is_code,
    near,
    term_set,
)
from brain_server.memory.language.tokens import Tag, Token, sentences, tokens

NEAR = 0.7  # what a near word is worth beside the word itself

_MOST_WORDS = 40
_OWNING = ("to", "of")
_READ_CHARS = 2000
_PURPOSE = any_of("""
    so | because | in order to | until | instead of | rather than | before \\w+ing | while \\w+ing
    to (?:avoid|stop|prevent|fix|speed|save|reduce|cut|improve|make|get|keep|help|see|work around|deal|handle)
""")
_PREAMBLE = re.compile(r".*[,.;:] (?=(?:what|which|who|when|where|why|how)\b[^,.;]{15})", re.IGNORECASE)
# These say what is wanted of Brain or of the agent, not what it is about.
_ABOUT_ASKING = term_set(
    """explain describe list summarise summarize summary remind recap implement write add build create fix debug
    investigate figure understand check review document draft prepare plan sometimes learn learned known progress
    earliest oldest latest newest recent chronological chronologically sequence timeline anyone status start
    should need best supposed go execute perform represent introduce attempt"""
)


@dataclass(slots=True)
class Asked:
    term: str
    text: str
    weight: float
    is_thing: bool  # it names what the question is about
    before: str  # the terms on either side of it
    after: str
    link: str  # the function word that leads to it
    is_name: bool = False  # of a place, customer or the like: "for Spain"
    parts: tuple[str, ...] = ()  # of a name in code
    alternatives: set[str] = field(default_factory=set)

    def found_in(self, said: Collection[str]) -> float:
        if self.term in said:
            return 1
        if not self.alternatives.isdisjoint(said):
            return NEAR
        if not self.parts:
            return 0
        found = sum(part in said for part in self.parts)
        return NEAR if found == len(self.parts) else 0.3 * found / len(self.parts)


def asked_words(text: str) -> list[Asked]:
    """Light words count only when there is nothing else."""
    text = text[:_READ_CHARS]
    preamble, purpose = _PREAMBLE.match(text), _PURPOSE.search(text, 12)
    start = preamble.end() if preamble else 0
    end = purpose.start() if purpose and purpose.start() > start else len(text)
    found: dict[str, Asked] = {}
    for token, word in (pair for span in sentences(text) for pair in _words(tokens(text, *span))):
        if not start <= token.start <= end:
            word.weight, word.is_thing = word.weight * 0.4, False
        found.setdefault(word.term, word)
    for word in found.values():
        word.alternatives -= found.keys()  # one word of a text cannot stand for two
    return sorted(found.values(), key=lambda word: -word.weight)[:_MOST_WORDS]


def is_about_something(words: list[Asked]) -> bool:
    return any(word.weight > 0.3 for word in words)


def is_about_a_twin(words: list[Asked], text: str, said: Collection[str]) -> bool:
    """Whether the text has another thing where the question has its own: "for email" and "for SMS"."""
    missing = [word for word in words if word.is_thing and word.found_in(said) < 1]
    if not missing:
        return False
    asked = {word.term for word in words}
    others = [word for _, word in _words(tokens(text, 0, min(len(text), 400))) if word.term not in asked]
    return any(_are_rivals(word, other) for word in missing for other in others if other.is_thing)


def _are_rivals(word: Asked, other: Asked) -> bool:
    if word.term in KINDS and KINDS[word.term] == KINDS.get(other.term):
        return word.after == other.after and bool(word.after)
    if word.term in QUALIFIERS and other.term in QUALIFIERS and not near(word.term) & {other.term}:
        return word.after == other.after or word.link == other.link
    if other.term in word.alternatives:
        return False
    if word.after and word.after == other.after:
        return True
    both_named = word.is_name and other.is_name
    in_its_place = word.before == other.before and (
        word.link == "for" or (word.link in _OWNING and bool(word.before))
    )
    return word.link == other.link and (both_named or in_its_place)


def _words(found: list[Token]) -> Iterator[tuple[Token, Asked]]:
    before, link = "", ""
    for n, token in enumerate(found):
        if not token.term or token.tag is Tag.FUNCTION:
            link = link if token.text in ("the", "a", "an", "our") else token.text
            continue
        following = found[n + 1] if n + 1 < len(found) else None
        after = following.term if following and following.is_noun else ""
        weight = _weight(token, found[n - 1].text if n else "")
        word = Asked(
            token.term,
            token.text,
            weight,
            weight >= 1,
            before,
            after,
            link,
            alternatives=set(near(token.term)),
        )
        if token.quantity:
            word.term, *parts = chunk_terms(token.text.strip("$€£¥%")) or (token.term,)
            word.parts = tuple(parts)
        elif token.tag is Tag.NAME:
            word.is_name = link in ("for", "in", "at", "with", "from") and not is_code(token.text)
            word.parts = chunk_terms(token.text.strip("`"))[1:]
        yield token, word
        before, link = token.term, ""


def _weight(token: Token, previous: str) -> float:
    if token.tag is Tag.NAME:
        return 1.3
    if token.quantity:
        return 0.5
    acting = previous in ("", "we", "i", "you", "to", "and", "it", "they")
    plain = token.term in LIGHT or token.term in VAGUE or token.term in _ABOUT_ASKING
    noun = token.text.endswith("ings") or (token.term in _ABOUT_ASKING and token.term in VERBS and not acting)
    if plain and (token.term in VAGUE or not noun):
        return 0.12
    if token.term in ATTRIBUTES:
        return 0.9
    if token.term in CHANGE and not token.text.endswith(("ion", "ions")):
        return 0.45
    return 0.6 if token.text.endswith("ed") or (acting and previous and token.term in VERBS) else 1
