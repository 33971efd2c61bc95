"""What a text claims: for each clause, what it is about and which value it gives."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import takewhile
from typing import NamedTuple

from brain_server.memory.currency.clauses import Clause, Tag, Token, clauses
from brain_server.memory.currency.quantities import Quantity
from brain_server.memory.terms import (
    ATTRIBUTES,
    CHANGE,
    CLASSES,
    MANY_VALUED,
    MEASURES,
    PLACING,
    VAGUE,
    spelling,
    term_set,
    vocabulary,
)
from brain_server.memory.terms.vocabulary import any_of
from brain_server.search.sentences import sentences
from brain_server.search.timewords import MONTHS

READ_CHARS = 1500  # a longer text is a document, and only its start is read
_MOST_CLAIMS = 12
_LONGEST_CLAUSE = 50  # words

HOLDING = term_set("own oncall lead contact")  # the subject of these is the value: "Ana owns search"
CHOOSING = term_set("use choose pick adopt standardise standardize prefer settle land opt decide agree")
_DISPLACING = term_set("replace swap supersede drop retire ditch abandon")
_ANNOUNCING = CHANGE | _DISPLACING
_SERVING = PLACING | term_set("handle provide manage run hold")
_GIVING = term_set("hand reassign")
_ENDURING = term_set("last live lapse")
_FILLERS = term_set(
    "new current actual official entire whole point correction update decision note live good stay"
)
_TIMES = term_set(
    f"{' '.join(MONTHS)} spring summer autumn winter last week weekend month sprint morning night"
)
_OCCASIONS = term_set("launch release update audit migration rollout redesign rewrite")
_PLACES = vocabulary.PREPOSITIONS - {"for", "of", "per", "during", "without", "than", "about"}
_POINTING_BACK = ("it", "they", "that", "this", "them", "its")

_CHANGED = any_of(r"""
    (?<!for )now | no longer | any ?more | these days | nowadays | henceforth | (?:going|moving) forward | instead
    after all | (?:landed|settled) on | at this point | from (?:today|here on|this \w+ on) | starting today | actually
    (?:the|our) new (?:\w+ ){0,2}(?:limit|cap|owner|value|address|url|default|deadline|price) | ^new \w+(?: \w+)? :
    (?:taken|took|takes|taking) over | inherited | (?:up|down) from | (?:went|gone|goes|came|is|are) (?:up|down|back) to
    passed to | stepped in | in fact
""")
# These hold for the whole sentence. Someone who has just looked corrects what was on record.
_CHANGED_NEARBY = any_of(r"""
    ^(?:after|following) the | as of | effective (?:today|immediately) | correction | update(?=:) | turns out
    previously | formerly | used to
    since (?:the|last|this) \w+(?: \w+)?(?=[.,;]|$| the | we ) | since (?:yesterday|\w+day|\w+ left)
    the (?:old|previous) \w+(?: \w+)? (?:is|was|are|were|has|have) | out of date | outdated | (?:is|was) (?:wrong|stale)
    ^(?:i |we )?(?:just )?(?:checked|queried|looked|verified|confirmed|measured|connected|logged|ran|read) | i just
""")
_ADDITIVE = any_of(r"""
    also | too(?= ?$) | as well | additional(?:ly)? | in addition | another | adds? | added | alongside | plus
    extra | a second | one of | among | co (?:own|maintain|lead)\w* | joins? | joined
    (?:is|as) (?:now )?an? (?:\w+ )?(?:owner|maintainer|contact)
""")
_HEDGED = any_of(r"""
    maybe | perhaps | might | could | would | possibly | probably | consider(?:ing)? | propos\w+ | suggest\w* | idea
    recommend\w* | wonder\w* | thinking (?:about|of) | what if | whether | not sure | unsure | unclear | tbd | todo
    i think | guess | wants? | wanted | hop(?:e|es|ing) to | plan(?:s|ning)? to | temporarily | experiment\w+
    ask(?:ed|s|ing) (?:if|for|about|us|to) | tr(?:y|ied|ying) | (?:this|next) \w+ only | just this \w+ | for now
    evaluating | looking (?:at|into) | on my \w+ | for (?:this|one|my) (?:test|run|experiment)
""")
_ONE_OF_SEVERAL = any_of(r"can | available | compatible | (?:is|has|have) (?:now )?an?")
_FUTURE = any_of(
    r"will | ll | going to | (?:from|starting) (?:tomorrow|next) | next (?:week|month|quarter|year)"
)
_LIMITING = any_of(
    "allows? | (?<!went )(?<!gone )(?<!goes )(?<!is )(?<!are )up to | (?:no|not) more than | tops out"
)
_FORMERLY = any_of(
    r"instead of | rather than | no longer | used to be | previously | formerly | , not | \( was"
)


class Role(Enum):
    THING = auto()  # it says what the claim is about
    PROPERTY = auto()  # a verb, or a noun such as "limit"
    MEASURE = auto()  # "size", or what a number counts
    CLASS = auto()  # "service"


class Word(NamedTuple):
    term: str
    spelling: str
    role: Role
    link: str = ""  # the preposition that leads to it
    in_subject: bool = False
    is_code: bool = False  # or a number


@dataclass(frozen=True, slots=True)
class Claim:
    span: tuple[int, int]  # what leaves the text if the claim is replaced
    words: tuple[Word, ...]  # all but the value
    verb: str
    quantities: frozenset[Quantity]
    choice: frozenset[str]  # the terms of a value that is a name or a phrase
    link: str  # the preposition that leads to the value, or "subject"
    terms: frozenset[str]  # of the words and the choice
    earlier: frozenset[str]  # the terms of the clauses before it
    former: frozenset[str | Quantity]  # values that it says are no longer so
    named: bool  # the choice is a name
    one_of_several: bool  # "it can use X", "it has an index on X", "it is a Y"
    negated: bool
    announced: bool  # it says that something changed
    additive: bool
    future: bool
    hearsay: bool

    @property
    def is_firm(self) -> bool:
        return bool(self.quantities) or self.named


class _Phrase(NamedTuple):
    """A run of nouns, with the function words that lead to it."""

    tokens: list[Token]
    lead: list[str]
    in_subject: bool

    @property
    def link(self) -> str:
        return next((word for word in reversed(self.lead) if word in vocabulary.PREPOSITIONS), "")

    @property
    def has_name(self) -> bool:
        return any(token.tag is Tag.NAME for token in self.tokens)


def claims(text: str) -> list[Claim]:
    """Questions, proposals and reports of one event claim nothing about how things are."""
    found: list[Claim] = []
    earlier: frozenset[str] = frozenset()
    for start, end in sentences(text[:READ_CHARS]):
        if end == READ_CHARS < len(text):
            break  # what was cut off could change the meaning
        sentence = text[start:end].strip()
        start, stated = text.index(sentence, start), clauses(sentence)
        edges = [start, *(start + clause.start for clause in stated[1:]), end]
        hedged, changed = False, bool(_CHANGED_NEARBY.search(sentence))
        for n, clause in enumerate(stated):
            said = " ".join(clause.words)
            # A doubt covers the clauses after it too, until one says how things are now.
            hedged = (hedged and " now" not in said) or bool(_HEDGED.search(said)) or sentence.endswith("?")
            is_plain = not hedged and len(clause.words) <= _LONGEST_CLAUSE
            if is_plain and (claim := _claim(clause, said, (edges[n], edges[n + 1]), earlier, changed)):
                found.append(claim)
                if len(found) == _MOST_CLAIMS:
                    return found
            earlier |= {token.term for token in (*clause.subject, *clause.rest) if token.is_noun}
    return found


def may_announce(text: str, said: Collection[str]) -> bool:
    """Whether a text with these terms has any word of a change. It is far cheaper than reading its claims."""
    cues = (_CHANGED, _CHANGED_NEARBY, _FORMERLY)
    return not _ANNOUNCING.isdisjoint(said) or any(cue.search(text[:READ_CHARS]) for cue in cues)


def _claim(
    clause: Clause, said: str, span: tuple[int, int], earlier: frozenset[str], changed: bool
) -> Claim | None:
    verb, changing = clause.verb.term if clause.verb else "", _is_changing(clause)
    opening = [*(token.text for token in clause.subject), *clause.helpers]
    negated = any(word in vocabulary.NEGATIONS or word.endswith("n't") for word in opening)
    phrases = [*_phrases(clause.subject, in_subject=True), *_phrases(clause.rest, in_subject=False)]
    former = [phrase for phrase in phrases if _is_former(phrase, phrases, verb)]
    announced = changing or changed or bool(former) or bool(_CHANGED.search(said))
    if not (clause.verb or clause.rest) or (changing and negated) or (_is_event(clause) and not changing):
        return None
    if changing and _subject_made_the_change(clause, phrases):
        phrases = [phrase for phrase in phrases if phrase.link or not phrase.in_subject]
    phrases = [phrase for phrase in phrases if phrase not in former]
    if announced:  # "it went up in the spring"
        phrases = [p for p in phrases if p.in_subject or not _says_when_it_changed(p)]
    predicate = [token for phrase in phrases if not phrase.in_subject for token in phrase.tokens]
    amounts = [token for token in predicate if token.quantity and verb not in HOLDING]
    value = next((p for p in phrases if amounts[0] in p.tokens), None) if amounts else _choice(phrases, verb)
    chosen = value.tokens if value and not amounts else []
    words = [word for phrase in phrases if phrase.tokens is not chosen for word in _words(phrase, amounts)]
    if not changing:
        words += _verb_words(clause, said, amounts)
    elif verb in _GIVING:
        words.append(Word("own", "own", Role.PROPERTY))
    choice = frozenset(token.term for token in chosen)
    points_back = any(word in _POINTING_BACK for word in opening) or not any(p.in_subject for p in phrases)
    return Claim(
        span=span,
        words=tuple(words),
        verb=verb,
        quantities=frozenset(token.quantity for token in amounts if token.quantity),
        choice=choice,
        link="" if not value else "subject" if value.in_subject else value.link,
        terms=choice.union(word.term for word in words),
        earlier=earlier if points_back or announced else frozenset(),
        former=frozenset(token.quantity or token.term for phrase in former for token in phrase.tokens),
        named=bool(value and chosen and (value.has_name or value.in_subject)),
        one_of_several=bool(_ONE_OF_SEVERAL.search(said)) or verb in MANY_VALUED,
        negated=negated,
        announced=announced,
        additive=bool(_ADDITIVE.search(said)),
        future=bool(_FUTURE.search(said)) and "now on" not in said and "forward" not in said,
        hearsay=clause.hearsay,
    )


def _is_changing(clause: Clause) -> bool:
    """As in "we resized the pool", and not as in "images are resized"."""
    verb = clause.verb
    if not verb or verb.term not in CHANGE:
        return False
    if verb.text in ("replaces", "supersedes") or "to" in clause.helpers or verb.text.endswith("ing"):
        return True
    return verb.is_past and {"is", "are", "get", "gets"}.isdisjoint(clause.helpers)


def _subject_made_the_change(clause: Clause, phrases: list[_Phrase]) -> bool:
    """As in "finance raised the limit", and not in "Globex raised their limit" or "Ola replaces Bram"."""
    has_object = any(not phrase.in_subject and not phrase.link for phrase in phrases)
    return has_object and {"their", "replaces", "supersedes"}.isdisjoint(clause.words)


def _is_event(clause: Clause) -> bool:
    """A choice or a takeover is made once, and holds from then on."""
    verb = clause.verb
    if verb and (verb.term in CHOOSING | HOLDING or verb.text in ("set", "went", "passed")):
        return verb.text == "used" and not clause.helpers
    past = not {"was", "were", "wasn't", "weren't", "had", "did", "didn't"}.isdisjoint(clause.helpers)
    return past or bool(verb and verb.is_past and vocabulary.AUXILIARIES.isdisjoint(clause.helpers))


def _phrases(words: list[Token], *, in_subject: bool) -> Iterator[_Phrase]:
    run: list[Token] = []
    lead: list[str] = []
    for token in words:
        if token.is_noun or token.quantity:
            if run and token.text in ("last", "next"):  # "we moved it to Loki last week"
                yield _Phrase(run, lead, in_subject)
                run, lead = [], []
            run.append(token)
        elif token.text != "'s":
            if run:
                yield _Phrase(run, lead, in_subject)
                run, lead = [], []
            lead.append(token.text)
    if run:
        yield _Phrase(run, lead, in_subject)


def _is_former(phrase: _Phrase, phrases: list[_Phrase], verb: str) -> bool:
    if not phrase.in_subject and _FORMERLY.search(" ".join(phrase.lead[-4:])):
        return True
    if phrase.link in ("from", "off"):
        return not phrase.in_subject and (
            verb in CHANGE or verb in HOLDING or phrase.lead[0] in ("up", "down")
        )
    if verb not in _DISPLACING or phrase.link or not phrase.has_name:
        return False
    # "We replaced X with Y" and "Y replaces X" have X as the object; "X was replaced by Y" has none.
    return not phrase.in_subject or all(other.link or other.in_subject for other in phrases)


def _says_when_it_changed(phrase: _Phrase) -> bool:
    is_occasion = phrase.link == "for" and "the" in phrase.lead and phrase.tokens[-1].term in _OCCASIONS
    return is_occasion or (phrase.link in ("", "in", "over") and all(t.term in _TIMES for t in phrase.tokens))


def _choice(phrases: list[_Phrase], verb: str) -> _Phrase | None:
    """The phrase that is the value, in a claim that has no quantity."""
    subject = next((phrase for phrase in phrases if phrase.in_subject and not phrase.link), None)
    after = [phrase for phrase in phrases if not phrase.in_subject]
    if subject and after and _subject_is_value(subject, after, verb):
        return subject
    if verb in CHANGE:
        return next((phrase for phrase in after if phrase.link in ("to", "onto", "into", "with", "by")), None)
    if verb in HOLDING and after and not after[0].link:
        return None  # what someone owns is never the value
    if verb in CHOOSING | {"go"} and after and after[0].link in ("", "on", "with"):
        is_named_later = after[-1].has_name and after[-1].link != "for" and not after[0].has_name
        return after[-1] if is_named_later else after[0]
    placed = [phrase for phrase in after if not phrase.link or phrase.link in _PLACES]
    return next(reversed([phrase for phrase in placed if phrase.has_name] or placed), None)


def _subject_is_value(subject: _Phrase, after: list[_Phrase], verb: str) -> bool:
    """As in "Ana owns search", "Fastly serves the images" or "Adyen is our payment provider"."""
    if verb in _DISPLACING:
        return not subject.lead and subject.tokens[0].capital and after[0].link in ("as", "for")
    names_another = any(phrase.link in ("by", "to") and phrase.has_name for phrase in after)
    if names_another or after[0].link not in ("", "for", "as", "of"):
        return False
    if verb in HOLDING:
        return not any(token.term in HOLDING for token in subject.tokens)
    if not all(token.capital or token.tag is Tag.NAME for token in subject.tokens) or "the" in subject.lead:
        return False
    if not verb:
        definite = not {"the", "our"}.isdisjoint(after[0].lead)
        return any(t.term in HOLDING or (definite and t.tag is Tag.WORD) for t in after[0].tokens)
    acts_on = len(subject.tokens) == 1 and "the" in after[0].lead and verb not in MANY_VALUED
    return (acts_on or verb in _SERVING) and not after[0].link and not any(p.has_name for p in after)


def _words(phrase: _Phrase, amounts: list[Token]) -> Iterator[Word]:
    counted = False
    for n, token in enumerate(phrase.tokens):
        if token in amounts:
            counted = bool(token.quantity and token.quantity.dimension == "number")
        elif token.term not in _FILLERS:
            following = (other.term for other in takewhile(lambda t: t.is_noun, phrase.tokens[n + 1 : n + 4]))
            if token.term in ATTRIBUTES and all(one in ATTRIBUTES or one in MEASURES for one in following):
                role = Role.PROPERTY
            elif token.term in MEASURES or counted:
                role = Role.MEASURE
            else:
                role = Role.CLASS if token.term in CLASSES else Role.THING
            is_code = token.tag is not Tag.WORD and not token.text.isalpha()
            yield Word(token.term, spelling(token.stem), role, phrase.link, phrase.in_subject, is_code)


def _verb_words(clause: Clause, said: str, amounts: list[Token]) -> Iterator[Word]:
    """The properties that the verb names, or that a turn of phrase does."""
    verb = clause.verb
    timed = any(token.quantity and token.quantity.dimension == "duration" for token in amounts)
    if verb and timed and verb.term in _ENDURING:
        yield Word("expir", "lasts", Role.PROPERTY)
    elif verb and (verb.term not in VAGUE or (timed and verb.term == "take")) and verb.text != "passed":
        yield Word(verb.term, spelling(verb.stem), Role.PROPERTY)
    if amounts and _LIMITING.search(said):
        yield Word("limit", "maximum", Role.PROPERTY)
