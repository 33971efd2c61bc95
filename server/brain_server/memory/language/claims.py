"""What a text claims: for each clause, what it is about and which value it gives."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from brain_server.memory.language import cues, lexicon
from brain_server.memory.language.clauses import Clause, clauses, is_past
from brain_server.memory.language.quantities import Quantity
from brain_server.memory.language.terms import (
    ATTRIBUTES,
    CHANGE,
    KINDS,
    LIGHT,
    MANY_VALUED,
    MEASURES,
    VAGUE,
    term,
    term_set,
    terms,
)
from brain_server.memory.language.tokens import Tag, Token, sentences, tokens

READ_CHARS = 1500  # a longer text is a document, and only its start is read for claims

_CHOOSING = term_set("use choose adopt standardise standardize prefer settle land opt decide agree")
_HOLDING = term_set("own oncall lead contact")  # the subject of these is the value: "Ana owns search"
_SERVING = term_set(
    "handle serve host provide power manage run replace supersede process deliver send store hold"
)
_DISPLACING = term_set("replace swap supersede drop remove retire ditch abandon decommission stop")
_REDONE = term_set("build host deploy implement license configure point route")
_ENDURING = term_set("last live lapse")
_GIVING = term_set("hand transfer pass")
_LASTING = _CHOOSING | _HOLDING | _DISPLACING | term_set("set go")  # done once, and true from then on
_ANNOUNCING = CHANGE | _DISPLACING | _GIVING
_CONTRASTING = re.compile(r"\bfrom\b.{1,80}\bto\b|rather than|in place of|, not |\((?:was|not) ")
_IMPLIED = {"interval": term("interval"), "rate": term("rate")}  # the property that such a value gives
_PERIODS = {"hour": "hourly", "day": "daily", "week": "weekly", "month": "monthly", "year": "yearly"}
_PER_PERIOD = re.compile(rf"(?:/| per | an? )({'|'.join(_PERIODS)})$")  # "£5 per day" is a daily amount
_POINTS_BACK = frozenset({"it", "they", "that", "this", "them", "its"})
_PLACES = lexicon.PREPOSITIONS - {"for", "of", "per", "during", "without", "than", "about"}
_FORMERLY = re.compile(r"instead of|rather than|no longer|used to be|in place of|previously|formerly")


class Word(NamedTuple):
    term: str
    text: str
    modifier: bool  # it narrows another noun, as in "audit logs" or "logs for audits"
    predicate: bool  # a verb, or the name of a property
    loose: bool = False  # a circumstance that trails the value: "in the spring"


@dataclass(slots=True)
class Claim:
    start: int
    end: int
    words: list[Word]  # without the light ones
    terms: frozenset[str]  # all that the clause asserts
    quantities: frozenset[Quantity] = frozenset()
    choice: frozenset[str] = frozenset()  # the terms of a value that is a name or a phrase
    named: bool = False  # the choice is a name
    link: str = ""  # the preposition that leads to the choice
    verb: str = ""
    former: frozenset[str | Quantity] = frozenset()  # values that it says are no longer so
    beside: frozenset[str] = field(default=frozenset())  # common nouns next to a named choice
    counted: str = ""  # what a bare number is of: the rows in "500 rows"
    one_of_several: bool = False  # "can log in with X", "has an index on X"
    has_role: bool = False  # it says what the choice is for
    negated: bool = False
    event: bool = False  # it tells what happened once, not how things are
    announced: bool = False  # it has word of a change
    additive: bool = False


class _Phrase(NamedTuple):
    link: str
    tokens: list[Token]
    before_verb: bool
    definite: bool


def claims(text: str) -> list[Claim]:
    found: list[Claim] = []
    earlier: list[Word] = []
    for start, end in sentences(text[:READ_CHARS]):
        sentence, first = text[start:end], len(found)
        stated = [clause for clause in clauses(tokens(text, start, end)) if not clause.aside]
        hedged = sentence.rstrip().endswith("?")  # a doubt covers the clauses after it, but not those before
        for clause in stated:
            claim = _claim(clause, sentence, earlier)
            earlier = [word for word in claim.words if not word.predicate] or earlier
            hedged = hedged or cues.is_hedged(" ".join(token.text for token in clause.tokens))
            if clause.verb is not None and not hedged:
                found.append(claim)
        _share_out(found[first:], start, end)
    return found


def may_announce(text: str) -> bool:
    """Whether any claim of the text could have word of a change."""
    text = text[:READ_CHARS]
    return (
        not _ANNOUNCING.isdisjoint(terms(text))
        or cues.announces_change(text)
        or bool(_CONTRASTING.search(text))
    )


def _share_out(found: list[Claim], start: int, end: int) -> None:
    """A clause with no firm value stands or falls with the rest of its sentence."""
    firm = [claim for claim in found if claim.quantities or claim.named]
    edges = [start, *(claim.start for claim in firm[1:]), end]
    for claim in found:
        claim.start, claim.end = (
            max(edge for edge in edges if edge <= claim.start),
            min(edge for edge in edges if edge > claim.start),
        )


def _claim(clause: Clause, sentence: str, earlier: list[Word]) -> Claim:
    verb = clause.action.term if clause.action else ""
    phrases = list(_phrases(clause))
    former = [phrase for phrase in phrases if _is_former(phrase, phrases, verb)]
    phrases = [phrase for phrase in phrases if phrase not in former]
    amounts, changing = _amounts(phrases), _is_changing(clause, phrases)
    if changing and verb not in _DISPLACING and any(not p.before_verb and not p.link for p in phrases):
        # Whoever made the change is not what it is about.
        phrases = [phrase for phrase in phrases if phrase.link or not phrase.before_verb]
    if verb in _HOLDING:  # its value is a person, and a date only says since when
        amounts = []
    chosen = _choice(phrases, verb, bool(amounts))
    beside = chosen.tokens if chosen else []
    names = [token for token in beside if chosen and _is_name(token, chosen)]
    choice = frozenset(token.term for token in names or beside if not token.quantity)
    value_at = min((token.start for token in amounts or beside), default=0)
    words = [word for phrase in phrases for word in _words(phrase, amounts, value_at)]
    if not changing or verb not in CHANGE:
        words += _verb_word(clause, amounts)
    if _points_back(clause, [word for word in words if word.term not in choice]):
        words += earlier
    announced = changing or bool(former) or cues.announces_change(sentence)
    asserted = {token.term for phrase in phrases for token in phrase.tokens} | {word.term for word in words}
    asserted.update(_IMPLIED.get(token.quantity.dimension, "") for token in amounts if token.quantity)
    asserted.update(
        term(_PERIODS[found[1]]) for token in amounts if (found := _PER_PERIOD.search(token.text))
    )
    return Claim(
        start=clause.tokens[0].start,
        end=0,
        words=words,
        terms=frozenset(asserted | {verb}) - {""},
        quantities=frozenset(token.quantity for token in amounts if token.quantity),
        choice=choice,
        named=bool(names),
        link=chosen.link if chosen else "",
        verb=verb,
        former=frozenset(token.quantity or token.term for phrase in former for token in phrase.tokens),
        beside=frozenset(token.term for token in beside),
        counted=next((b.term for a, b in pairwise(clause.tokens) if a in amounts and b.tag is Tag.WORD), ""),
        one_of_several=cues.allows_others(" ".join(token.text for token in clause.tokens)),
        has_role=any(phrase.link in ("for", "as") for phrase in phrases) and verb in _CHOOSING,
        negated=_is_negated(clause),
        event=not announced and _is_past(clause) and verb not in _LASTING,
        announced=announced,
        additive=cues.is_additive(" ".join(token.text for token in clause.tokens)),
    )


def _is_changing(clause: Clause, phrases: list[_Phrase]) -> bool:
    """As in "we resized the pool", and not as in "images are resized"."""
    if not (action := clause.action):
        return False
    if action.term not in CHANGE:
        goal = any(p.link == "to" and p.tokens[0].quantity for p in phrases)
        redone = _redone(action) in _REDONE
        return (
            is_past(action)
            and clause.helper not in ("is", "are")
            and (redone or (goal and _is_chosen(clause)))
        )
    if action.text in ("replaces", "supersedes"):
        return True
    if action.text.endswith("ing") or clause.helper in ("to", "will", "'ll"):
        return True
    return clause.helper not in ("is", "are", "get", "gets") and (is_past(action) or action.text == "cut")


def _redone(action: Token) -> str:
    """The term for `build` if it is `rebuilt`."""
    return term(action.text[2:]) if action.text.startswith("re") else ""


def _is_chosen(clause: Clause) -> bool:
    """ "We sharded it to 8" tells of a change of setting, and "latency spiked to 8 s" does not."""
    return any(token.text in ("we", "i") for token in clause.tokens[: clause.verb])


def _is_past(clause: Clause) -> bool:
    if any(token.text in lexicon.PAST_AUXILIARIES for token in clause.tokens):
        return True
    return clause.action is not None and is_past(clause.action) and not clause.helper


def _verb_word(clause: Clause, amounts: list[Token]) -> list[Word]:
    action = clause.action
    timed = any(token.quantity and token.quantity.dimension == "duration" for token in amounts)
    if (
        not action
        or action.text == "configured"
        or (action.term in VAGUE and not (timed and action.term in ("take", "live")))
    ):
        return []
    if _redone(action) in _REDONE:
        return [Word(_redone(action), action.text, False, True)]
    return [Word(term("expire") if action.term in _ENDURING else action.term, action.text, False, True)]


def _points_back(clause: Clause, words: list[Word]) -> bool:
    """Whether it leaves its subject to the clause before."""
    if any(token.text in _POINTS_BACK for token in clause.tokens[: (clause.verb or 0) + 2]):
        return True
    return all(word.predicate for word in words)


def _phrases(clause: Clause) -> Iterator[_Phrase]:
    """Runs of nouns, each with the function words that lead to it."""
    run: list[Token] = []
    lead: list[str] = []
    for n, token in enumerate([*clause.tokens, Token("", 0, Tag.MARK)]):
        if token.is_noun or token.quantity:
            run.append(token)
        elif token.text == "'s" and n != clause.verb:
            continue
        else:
            if run:
                before = clause.verb is not None and n <= clause.verb
                yield _Phrase(_link(lead), run, before, "the" in lead or "our" in lead)
                run, lead = [], []
            lead.append(token.text)


def _link(lead: list[str]) -> str:
    if _FORMERLY.search(" ".join(lead[-4:])) or lead[-2:] in ([",", "not"], ["(", "was"], ["(", "not"]):
        return "formerly"
    return next((word for word in reversed(lead) if word in lexicon.PREPOSITIONS), "")


def _is_former(phrase: _Phrase, phrases: list[_Phrase], verb: str) -> bool:
    if phrase.link == "formerly" or (phrase.link == "over" and verb in _CHOOSING):
        return True
    if phrase.link in ("from", "off"):
        return verb in CHANGE or verb in _HOLDING or any(other.link == "to" for other in phrases)
    if verb in _GIVING and phrase.before_verb:
        return all(token.capital for token in phrase.tokens) and any(not p.link for p in phrases[1:])
    if verb not in _DISPLACING or phrase.link or not any(_is_name(token, phrase) for token in phrase.tokens):
        return False
    # "We replaced X with Y" and "Y replaces X" have X as the object; "X was replaced by Y" has none.
    return not phrase.before_verb or not any(not p.link and not p.before_verb for p in phrases)


def _amounts(phrases: list[_Phrase]) -> list[Token]:
    """The quantities that are values. One in the subject, or one that labels a noun, says which thing."""
    found, labels = [], []
    for phrase in phrases:
        for before, token in zip([None, *phrase.tokens], phrase.tokens, strict=False):
            if token.quantity and not phrase.before_verb:
                bare = token.quantity.dimension == "number"
                if bare and before and before.is_noun and before.term not in ATTRIBUTES:
                    labels.append(token)
                else:
                    found.append(token)
    if (
        not (found or labels)
        and phrases
        and (opening := phrases[0].tokens[0]).quantity
        and not phrases[0].link
    ):
        return [opening]  # "Thursday is release day"
    return found or labels[-1:]


def _choice(phrases: list[_Phrase], verb: str, measured: bool) -> _Phrase | None:
    """The noun phrase that is the claim's value."""
    subject = next((phrase for phrase in phrases if phrase.before_verb and not phrase.link), None)
    after = [p for p in phrases if not p.before_verb and any(token.is_noun for token in p.tokens)]
    named = [p for p in after if any(_is_name(token, p) for token in p.tokens)]
    if subject and after and _subject_is_value(subject, after[0], named, verb, measured):
        return subject._replace(link="subject")
    if verb in CHANGE and (goal := [p for p in after if p.link in ("to", "onto", "into", "with", "by")]):
        return next((phrase for phrase in goal if phrase in named), goal[0])
    if verb in _CHOOSING | {"go", "swap"} and after and after[0].link in ("", "on", "with", "for"):
        return after[0] if after[0] in named or not named or named[0].link == "for" else named[0]
    placed = [phrase for phrase in after if not phrase.link or phrase.link in _PLACES]
    return next(reversed([p for p in placed if p in named] or ([] if measured else placed)), None)


def _subject_is_value(
    subject: _Phrase, then: _Phrase, named: list[_Phrase], verb: str, measured: bool
) -> bool:
    """As in "Ana owns search" or "X is our payment provider"."""
    capitals = [token.capital or token.tag is Tag.NAME for token in subject.tokens]
    if any(phrase.link in ("by", "to") for phrase in named):
        return False
    if verb in _HOLDING:
        return all(capitals) or (capitals[0] and subject.definite and not then.link)
    if subject.definite or not all(capitals):
        return False
    if any(token.term in _HOLDING for token in then.tokens):
        return True
    if measured or then.link:
        return False
    if not verb:
        return then.definite
    alone = len(subject.tokens) == 1 and not subject.tokens[0].text.endswith("s") and verb not in MANY_VALUED
    return not named and (verb in _SERVING or (alone and then.definite and verb not in VAGUE))


def _is_name(token: Token, phrase: _Phrase) -> bool:
    return token.tag is Tag.NAME or token.term in KINDS or (token.capital and phrase.link == "subject")


def _words(phrase: _Phrase, amounts: list[Token], value_at: int) -> Iterator[Word]:
    counted = False
    for n, token in enumerate(phrase.tokens):
        counted |= token in amounts
        if token in amounts or token.term in LIGHT:
            continue
        following = [other.term for other in phrase.tokens[n + 1 :] if other.is_noun]
        is_property = token.term in ATTRIBUTES and all(t in ATTRIBUTES or t in MEASURES for t in following)
        yield Word(
            token.term,
            token.text,
            modifier=bool(following or phrase.link or token.quantity),
            predicate=is_property or (counted and token.tag is Tag.WORD),
            loose=token.tag is not Tag.NAME
            and (phrase.link == "with" or (phrase.link in _PLACES and token.start >= value_at)),
        )


def _is_negated(clause: Clause) -> bool:
    opening = clause.tokens[: (clause.verb or 0) + 3]
    return any(token.text in lexicon.NEGATIONS or token.text.endswith("n't") for token in opening)
