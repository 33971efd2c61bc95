"""A sentence as clauses, each with its main verb found."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from brain_server.memory.language import lexicon
from brain_server.memory.language.terms import CHANGE, VERBS, term_set
from brain_server.memory.language.tokens import Tag, Token

_SUBJECTS = frozenset({"we", "i", "you", "it", "they", "he", "she"})
_BEFORE_NOUNS = lexicon.DETERMINERS | lexicon.PREPOSITIONS
_BEFORE_PARTICIPLES = lexicon.BE | {"has", "have", "had", "get", "gets", "got"}
_LEADING = term_set("agree decide need go choose opt")
_REPORTING = frozenset({"says", "said", "told", "agreed", "decided", "confirmed", "shows", "claims", "heard"})
_PARTING = lexicon.JOINERS | {"so"}
_PURPOSEFUL = frozenset({"can", "could", "don't", "doesn't", "won't", "never"})
_GRANTING = frozenset({"have", "has", "get", "gets", "takes"})
_TOWARDS = frozenset({"to", "into", "onto", "at", "through", "over"})
_OPENS_ASIDE = lexicon.ASIDES | {"after"}


@dataclass(slots=True)
class Clause:
    tokens: list[Token]
    verb: int | None  # where the predicate starts
    aside: bool = False
    helper: str = ""  # the last auxiliary before the verb

    @property
    def action(self) -> Token | None:
        """The verb that carries the meaning, if there is more than `is` or `has`."""
        return next((token for token in self.tokens if token.tag is Tag.VERB), None)


def clauses(sentence: list[Token]) -> list[Clause]:
    """A stretch with no verb, such as a label or a list item, stays with its neighbour."""
    found: list[Clause] = []
    waiting: list[Token] = []
    for piece in map(_without_reporter, _pieces(sentence)):
        opening = next((token for token in piece if token.tag is not Tag.MARK), None)
        if opening and _opens_aside(piece, piece.index(opening)):
            found.append(Clause(piece, None, aside=True))
        elif (verb := _main_verb(piece)) is not None and not (opening and opening.text in ("if", "when")):
            found.append(Clause(waiting + piece, len(waiting) + verb))
            waiting = []
        elif found and not waiting and (not found[-1].aside or found[0] is not found[-1]):
            found[-1].tokens += piece
        else:
            waiting += piece
    if waiting:
        sign = next((n for n, token in enumerate(waiting) if n and token.text in (":", "=", "→", "->")), None)
        found.append(Clause(waiting, sign))
    for clause in found:
        _tag_verb(clause)
    return sorted(found, key=lambda clause: clause.tokens[0].start)


def is_past(token: Token) -> bool:
    word = token.text.partition(" ")[0]
    return word in lexicon.IRREGULAR_PAST or (word.endswith("ed") and not word.endswith("eed"))


def _pieces(sentence: list[Token]) -> Iterator[list[Token]]:
    start = 0
    for n, token in enumerate(sentence):
        parted = token.tag is Tag.MARK or token.text in _PARTING or _opens_aside(sentence, n)
        if n > start and (parted or (start == 0 and _ends_preamble(sentence, n))):
            yield sentence[start:n]
            start = n
        if token.text == ")":
            yield sentence[start : n + 1]
            start = n + 1
    if sentence[start:]:
        yield sentence[start:]


def _without_reporter(piece: list[Token]) -> list[Token]:
    """In "the wiki says that X", the claim is X."""
    for n, token in enumerate(piece[:6]):
        rest = piece[n + 1 :]
        if token.text in _REPORTING and rest and rest[0].text not in lexicon.PREPOSITIONS:
            rest = rest[rest[0].text in ("that", "me", "us") :]
            if _main_verb(rest):
                return rest
    return piece


def _ends_preamble(tokens: list[Token], n: int) -> bool:
    """Where the comma would be in "since the review the limit is 5"."""
    if n < 2 or not _opens_aside(tokens, 0) or not (tokens[n - 1].is_noun or tokens[n - 1].quantity):
        return False
    named = tokens[n].tag is Tag.NAME and tokens[n - 1].tag is not Tag.NAME
    return named or tokens[n].text in _SUBJECTS or tokens[n].text in lexicon.DETERMINERS


def _opens_aside(tokens: list[Token], n: int) -> bool:
    word, rest = tokens[n].text, tokens[n + 1 : n + 3]
    if not rest:
        return False
    if word == "to":  # a purpose: "to save memory"
        if any(token.text in _GRANTING for token in tokens[max(n - 2, 0) : n]):  # "we have 45 days to answer"
            return False
        known = rest[0].term in VERBS or rest[-1].text in lexicon.DETERMINERS
        is_verb = rest[0].tag is Tag.WORD and known and not rest[0].text.endswith("s")
        return (
            is_verb and len(rest) > 1 and (n == 0 or tokens[n - 1].tag in (Tag.QUANTITY, Tag.NAME, Tag.MARK))
        )
    if word in ("per", "with"):
        return n == 0
    if word == "so":  # it leads to a conclusion, unless it is "so that" or "so they can"
        return rest[0].text == "that" or any(token.text in _PURPOSEFUL for token in tokens[n : n + 6])
    if word == "as":
        return rest[0].text in ("of", "we", "it", "they", "part", "per")
    return word in _OPENS_ASIDE and not (word == "after" and rest[0].quantity) and rest[0].text != "on"


def _main_verb(tokens: list[Token]) -> int | None:
    words = [n for n, token in enumerate(tokens) if token.tag is not Tag.MARK and not _is_adverb(token)]
    if not words:
        return None
    first, second = tokens[words[0]], tokens[words[1]] if len(words) > 1 else None
    commanding = first.tag is Tag.WORD and (first.term in VERBS or is_past(first))
    if commanding and second and second.text in lexicon.DETERMINERS:
        return words[0]
    for before, n in zip([None, *words], words, strict=False):
        previous = tokens[before].text if before is not None else ""
        if tokens[n].text == "'s" and previous not in lexicon.PRONOUNS:
            continue
        if tokens[n].text in lexicon.AUXILIARIES or (previous in _SUBJECTS and tokens[n].tag is Tag.WORD):
            return n
    if commanding and is_past(first) and (first.term in CHANGE or (second and second.text in _TOWARDS)):
        return words[0]
    known = [n for before, n in pairwise(words) if _fits(tokens, before, n)]
    for n in known:
        if tokens[n].term in VERBS and not (n + 1 in known and tokens[n + 1].term in VERBS):
            return n
    if commanding and second and not first.text.endswith(("s", "ing")):
        return words[0]
    return next((n for n in known if n + 1 < len(tokens) and not tokens[n + 1].is_noun), None)


def _is_adverb(token: Token) -> bool:
    word = token.text
    return token.tag is Tag.FUNCTION and (
        word in lexicon.ADVERBS or word in lexicon.JOINERS or word in lexicon.NEGATIONS or word.endswith("ly")
    )


def _fits(tokens: list[Token], before: int, n: int) -> bool:
    """Whether the word agrees, as a verb, with the one before it."""
    token, previous = tokens[n], tokens[before]
    if token.tag is not Tag.WORD or previous.text in _BEFORE_NOUNS or token.text.endswith("ing"):
        return False
    if previous.quantity and previous.quantity.dimension == "number" and not tokens[before - 1].is_noun:
        return False  # "12 workers"
    singular = token.text.partition(" ")[0].endswith("s") and not token.text.endswith("ss")
    plural = previous.text.endswith("s") or any(
        noun.text.endswith("s") and link.text in lexicon.PREPOSITIONS
        for noun, link in pairwise(tokens[:before])
    )
    return is_past(token) or singular or plural or tokens[n - 1].text == "now"


def _tag_verb(clause: Clause) -> None:
    """Follow `will have been…` or `agreed to…` to the word that it leads to."""
    if clause.verb is None or clause.tokens[clause.verb].tag is Tag.MARK:
        return
    predicate = clause.tokens[clause.verb :]
    for n, token in enumerate(predicate):
        leads_on = n + 2 < len(predicate) and predicate[n + 1].text == "to" and predicate[n + 2].term in VERBS
        if leads_on and (token.term in _LEADING or token.text in ("has", "have")):
            token.tag, clause.helper = Tag.FUNCTION, "to"
        elif token.text == "finished" and n + 1 < len(predicate) and predicate[n + 1].text.endswith("ing"):
            token.tag = Tag.FUNCTION
        elif token.text in lexicon.AUXILIARIES:
            clause.helper = token.text
        elif token.tag is Tag.WORD:
            participle = is_past(token) or token.text in lexicon.UNCHANGING_PAST or token.text.endswith("ing")
            if participle or clause.helper not in _BEFORE_PARTICIPLES:
                token.tag = Tag.VERB
            return
        elif not _is_adverb(token) and not (token.text == clause.helper == "to"):
            return
