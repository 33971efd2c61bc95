"""A sentence as clauses of tagged words, each clause with its verb found."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise

from brain_server.memory.currency.quantities import Quantity, quantity_at
from brain_server.memory.terms import (
    CHANGE,
    COMPOUND,
    PHRASES,
    VERBS,
    is_code,
    stem,
    term,
    terms,
    vocabulary,
)
from brain_server.memory.terms.vocabulary import AUXILIARIES, DETERMINERS, PREPOSITIONS, PRONOUNS
from brain_server.search.words import CJK_RUN

_TOKEN = re.compile(
    r"(?P<code>`[^`\n]{1,80}`|(?<!\w)(?:--?|[/.~]{1,3})[a-z][\w./=-]{0,200}\w)"
    r"|(?P<idiom>(?:(?:going|moving) forward|from (?:now|here|this [a-z]{3,9}) on|these days|for good"
    r"|at this point|after all|in fact|(?<=is )the one|[a-z]{2,6}n['’]t|let['’]s|(?<=\w)['’](?:s|re|ve|ll|d|m))\b)"
    rf"|(?P<words>{COMPOUND.pattern})|(?P<mark>[,;:()=—–→]|->|(?<=\s)--?(?=\s))|[$€£¥]",
    re.IGNORECASE,
)
_PLACE = re.compile(r"in (?:[A-Z]|place\b)")  # "logged in Splunk" is no login
_STRESSED = ("I", "NOT", "MUST", "NEVER", "NOW", "ONLY", "NO", "DO")
_CONDITIONS = ("if", "when", "while", "unless", "until")
_SETTINGS = PREPOSITIONS.union(_CONDITIONS)
_REPORTING = vocabulary.spelled("says said told agreed decided confirmed shows claims heard")
_BEFORE_PARTICIPLES = vocabulary.BE | {"has", "have", "had", "'ve", "get", "gets", "got"}
_BEFORE_INFINITIVES = vocabulary.spelled("has have had need needs agreed decided chose going")
_SKIPPED = vocabulary.ADVERBS | vocabulary.JOINERS | vocabulary.NEGATIONS


class Tag(Enum):
    WORD = auto()  # a noun, adjective or verb
    NAME = auto()  # capitalised, or code
    QUANTITY = auto()
    FUNCTION = auto()
    MARK = auto()


@dataclass(slots=True, eq=False)
class Token:
    text: str  # in lower case
    start: int
    tag: Tag
    stem: str = ""
    term: str = ""
    quantity: Quantity | None = None
    capital: bool = False  # which makes no name of a sentence's first word

    @property
    def is_noun(self) -> bool:
        return self.tag is Tag.WORD or self.tag is Tag.NAME

    @property
    def is_past(self) -> bool:
        word = self.text.partition(" ")[0]
        return (
            word in vocabulary.IRREGULAR_PAST
            or word == "cut"
            or (word.endswith("ed") and not word.endswith("eed"))
        )


@dataclass(slots=True)
class Clause:
    start: int
    subject: list[Token]
    helpers: list[str]  # "will", "not", "be"
    verb: Token | None  # None if there is only "is", "has" or a colon
    rest: list[Token]
    hearsay: bool  # "the wiki says that..."

    @property
    def words(self) -> list[str]:
        verb = [self.verb.text] if self.verb else []
        return [*(token.text for token in self.subject), *self.helpers, *verb, *(t.text for t in self.rest)]


def tokens(sentence: str) -> list[Token]:
    found: list[Token] = []
    position = 0
    while match := _TOKEN.search(sentence, position):
        if measured := quantity_at(sentence, match.start()):
            quantity, position = measured
            text = sentence[match.start() : position].lower()
            found.append(Token(text, match.start(), Tag.QUANTITY, text, text, quantity))
            continue
        position = match.end()
        for token in _read(match, opening=not found or found[-1].text == ":"):
            phrase = f"{found[-1].stem}_{token.stem}" if found and found[-1].tag is not Tag.NAME else ""
            if phrase in PHRASES and not _PLACE.match(sentence, token.start):
                first = found.pop()
                token = Token(f"{first.text} {token.text}", first.start, Tag.WORD, phrase, term(phrase))
            found.append(token)
    return found


def _read(match: re.Match[str], *, opening: bool) -> Iterator[Token]:
    spelled, start = match[0], match.start()
    lower = spelled.lower().replace("’", "'")
    if spelled == lower and lower.isalpha() and lower.isascii():  # by far the most common
        yield _word(spelled, start, is_name=False)
    elif match["mark"] or match["idiom"]:
        yield Token(lower, start, Tag.MARK if match["mark"] else Tag.FUNCTION)
    elif (inner := COMPOUND.search(spelled)) and is_code(inner[0]):
        yield Token(lower, start, Tag.NAME, inner[0].lower(), term(inner[0].lower()))
    elif CJK_RUN.search(spelled):
        yield from (Token(part, start, Tag.WORD, part, part) for part in sorted(terms(spelled)))
    elif inner:
        for part in filter(None, inner[0].split("-")):
            is_capitalised = part[0].isupper() and (not opening or part[1:2].isupper())
            yield _word(
                part, start, is_name=bool(match["code"]) or (is_capitalised and part not in _STRESSED)
            )
            start += len(part) + 1


def _word(spelled: str, start: int, *, is_name: bool) -> Token:
    lower = spelled.lower()
    tag = Tag.NAME if is_name else Tag.FUNCTION if lower in vocabulary.FUNCTION_WORDS else Tag.WORD
    return Token(lower, start, tag, base := stem(lower), term(base), capital=spelled != lower)


def clauses(sentence: str) -> list[Clause]:
    """Reasons are left out. A stretch with no verb, such as a label or a condition, joins its neighbour."""
    found: list[Clause] = []
    waiting: list[Token] = []
    for whole in _pieces(tokens(sentence)):
        piece = _without_reporter(whole)
        if not any(token.text in _CONDITIONS for token in whole[:2]) and (verb := _verb(piece)) is not None:
            hearsay = any(token.text in ("says", "told", "claims") for token in whole[: -len(piece)])
            if waiting and piece[verb - 1].text in ("it", "they") and waiting[0].text not in _SETTINGS:
                found.append(Clause(waiting[0].start, waiting, [], None, [], hearsay=False))  # what "it" is
                waiting = []
            found.append(_clause((waiting or whole)[0].start, waiting + piece[:verb], piece[verb:], hearsay))
            waiting = []
        elif found and whole[0].text != ";" and not waiting:
            found[-1].rest += piece
        else:
            waiting += piece
    if sign := next((n for n, token in enumerate(waiting) if token.text in (":", "=", "→", "->")), 0):
        found.append(Clause(waiting[0].start, waiting[:sign], [], None, waiting[sign + 1 :], hearsay=False))
    elif waiting:
        found.append(Clause(waiting[0].start, waiting, [], None, [], hearsay=False))
    return found


def _pieces(sentence: list[Token]) -> Iterator[list[Token]]:
    """The stretches between marks and joining words, less those that give a reason."""
    piece: list[Token] = []
    is_reason = False
    for n, token in enumerate(sentence):
        # A comma is often missing from "since the review the limit is 5".
        starts_subject = token.text in PRONOUNS or token.text in DETERMINERS
        ends_preamble = is_reason and 1 < n == len(piece) and piece[-1].tag is not Tag.FUNCTION
        opens_reason = _opens_reason(sentence, n)
        parted = token.tag is Tag.MARK or token.text in vocabulary.JOINERS or opens_reason
        if piece and (parted or (ends_preamble and starts_subject) or piece[-1].text == ")"):
            if not is_reason:
                yield piece
            piece, is_reason = [], False
        piece.append(token)
        is_reason = is_reason or opens_reason
    if piece and not is_reason:
        yield piece


def _opens_reason(words: list[Token], n: int) -> bool:
    word, before, rest = words[n].text, words[max(0, n - 12) : n], words[n + 1 : n + 3]
    opening = n == 0 or words[n - 1].tag is Tag.MARK
    if not rest or words[n].tag is not Tag.FUNCTION:
        return False
    if word == "now":
        return rest[0].text == "that"
    if word == "to":  # "to save memory", and not "we have 45 days to answer"
        is_verb = rest[0].tag is Tag.WORD and (rest[0].term in VERBS or rest[-1].text in DETERMINERS)
        is_granted = any(token.text in ("have", "has", "get", "gets") for token in before[-2:])
        return is_verb and not is_granted and (opening or before[-1].tag in (Tag.QUANTITY, Tag.NAME))
    if word in ("after", "when", "once"):  # "we cut it after the audit", and not "the timeout after login"
        return not rest[0].quantity and (_tells_of_change(before) or (opening and word == "after"))
    if word in ("with", "at"):  # "we cut it to 5 at their request", "with the checks in place we raised it"
        has_goal = rest[0].text in DETERMINERS and any(token.text == "to" for token in before)
        return _tells_of_change(words[:16] if n == 0 else before if has_goal else [])
    if word == "so":  # a purpose, unless it leads to a conclusion
        return any(token.text in ("that", "can", "could", "don't", "won't") for token in words[n : n + 6])
    if word == "as":
        return rest[0].text in ("of", "we", "it", "they", "part", "per")
    return (word in vocabulary.REASONS and rest[0].text != "on") or (word == "per" and opening)


def _tells_of_change(words: list[Token]) -> bool:
    return any(token.is_past and (token.term in CHANGE or token.term in ("own", "go")) for token in words)


def _without_reporter(piece: list[Token]) -> list[Token]:
    """In "the wiki says that X", the claim is X."""
    for n, token in enumerate(piece[:6]):
        if token.text in _REPORTING and (rest := piece[n + 1 :]) and rest[0].text not in PREPOSITIONS:
            rest = rest[rest[0].text in ("that", "me", "us") :]
            if _verb(rest):
                return rest
    return piece


def _verb(piece: list[Token]) -> int | None:
    """Where the predicate starts."""
    places = [n for n, token in enumerate(piece) if token.tag is not Tag.MARK and token.text not in _SKIPPED]
    if len(places) < 2:
        return None
    first, second = piece[places[0]], piece[places[1]]
    commanding = first.tag is Tag.WORD and (first.term in VERBS or first.is_past)
    if commanding and second.text in DETERMINERS:
        return places[0]
    for before, n in zip([places[0], *places], places, strict=False):
        after_pronoun = before < n and piece[before].text in PRONOUNS
        if after_pronoun and piece[n].tag is Tag.WORD:
            return n
        if piece[n].text in AUXILIARIES and (after_pronoun or piece[n].text != "'s"):
            return n
    if commanding and first.is_past and (first.term in CHANGE or second.text in PREPOSITIONS):
        return places[0]
    agreeing = [n for before, n in pairwise(places) if _agrees(piece, before, n)]
    known = [n for n in agreeing if piece[n].term in VERBS]
    if known:
        return next(n for n in known if n + 1 not in known)  # "the build logs expire"
    if commanding and not first.text.endswith(("s", "ing")) and second.tag is not Tag.WORD:
        return places[0]
    return next((n for n in agreeing if n + 1 < len(piece) and piece[n + 1].tag is not Tag.WORD), None)


def _agrees(piece: list[Token], before: int, n: int) -> bool:
    """Whether the word could be the verb of what comes before it."""
    token, previous = piece[n], piece[before]
    if (
        token.tag is not Tag.WORD
        or previous.tag is Tag.FUNCTION
        or token.text.endswith(("ing", "most", "least"))
    ):
        return False
    if previous.quantity and not piece[before - 1].is_noun:  # "12 workers"
        return False
    singular = token.text.partition(" ")[0].endswith("s") and not token.text.endswith("ss")
    plural = any(word.text.endswith("s") for word in piece[max(0, before - 4) : before + 1] if word.is_noun)
    return token.is_past or singular or plural or piece[n - 1].text == "now"


def _clause(start: int, subject: list[Token], predicate: list[Token], hearsay: bool) -> Clause:
    """Follows "will have been" or "agreed to" to the verb that it leads to."""
    helpers: list[str] = []
    for n, token in enumerate(predicate):
        following = predicate[n + 1 : n + 3]
        leads_on = len(following) == 2 and following[0].text == "to" and following[1].term in VERBS | {"be"}
        if (
            token.text in AUXILIARIES
            or token.text in _SKIPPED
            or (leads_on and token.text in _BEFORE_INFINITIVES)
            or (token.text == "to" and helpers and helpers[-1] in _BEFORE_INFINITIVES)
        ):
            helpers.append(token.text)
        else:
            helper = next((word for word in reversed(helpers) if word not in _SKIPPED), "")
            participle = (
                token.is_past or token.text in vocabulary.UNCHANGING_PAST or token.text.endswith("ing")
            )
            if token.tag is Tag.WORD and (participle or helper not in _BEFORE_PARTICIPLES):
                return Clause(start, subject, helpers, token, predicate[n + 1 :], hearsay)
            return Clause(start, subject, helpers, None, predicate[n:], hearsay)
    return Clause(start, subject, helpers, None, [], hearsay)
