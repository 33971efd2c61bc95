"""What a text claims: for each clause, which words are its value. The other words are its subject."""

from enum import Enum, auto
from itertools import dropwhile, groupby, islice, pairwise, takewhile

from brain_server.memory.currency.clauses import Change, Clause, clauses
from brain_server.memory.terms import CHANGE, GENERAL, PLACING, PREDICATES, VAGUE, term_set
from brain_server.memory.terms.quantities import Quantity
from brain_server.memory.terms.tokens import Tag, Token
from brain_server.memory.terms.vocabulary import ADVERBS, ARTICLES, AUXILIARIES, BE, NEGATIONS, PREPOSITIONS

_MOST_CLAIMS, _LONGEST_CLAUSE = 12, 50
_HOLDING = term_set("own oncall lead contact provider")  # who does these is the value: "Ana owns search"
_FILLERS = term_set("new current actual official entire whole good live stay settle pass push")
_CONTRASTS = ("before", "without", "under", "below", "their", "my")  # each makes another subject
_ANTONYMS = {"disabled": "enabl", "forbidden": "allow", "banned": "allow", "optional": "requir"}
_BEFORE_A_WORD = ("is", "now", "to", "with", "use", "uses")
_PLAIN_VERBS, _NO_THINGS = VAGUE | CHANGE, PREDICATES | GENERAL

Value = frozenset[str | Quantity]  # the terms of a name, or amounts


class Form(Enum):
    """What a value is. It can only give way to one of the same form."""

    AMOUNT = auto()  # "25 MB", "4 replicas", "Friday at 15:00"
    LABEL = auto()  # a number that names something: "port 80", "Node 22"
    HOLDER = auto()  # an owner or a contact
    NAME = auto()  # "Sentry", "vpn1.acme.net"
    WORD = auto()  # "pnpm", and also "slow"
    NONE = auto()


class Claim:
    """One clause, read as a subject and its value."""

    def __init__(self, clause: Clause) -> None:
        words, former = _without_former(clause)
        self.form, value = _value(words)
        place = words.index(value[0]) if value else 0
        verb, self.link = _verb_and_link(words[: place - (self.form is Form.LABEL)], clause.change)
        counted = [w for w in words[place + 1 : place + 2] if self.form is Form.AMOUNT and w.tag is Tag.WORD]
        rest = [word for word in words if word not in value and word not in counted]
        telling = [word for n, word in enumerate(rest) if _tells(word, rest[n - 1], verb)]

        self.span, self.is_tentative = clause.span, clause.is_tentative
        self.change = Change.STATED if former else clause.change
        self.is_negated = sum(word.text in NEGATIONS or word.text in _ANTONYMS for word in rest) % 2 == 1
        self.value: Value = frozenset(word.quantity or word.term for word in value)
        self.former: Value = frozenset(word.quantity or word.term for word in former)  # said to be over
        self.verb = verb.term if verb else ""
        self.counted = counted[0].term if counted else ""  # the "rows" of "500 rows"
        self.subject = frozenset(_ANTONYMS.get(word.text, word.term) for word in telling)
        # The subject's stems in their order, with its prepositions.
        worded = (w for w in rest if w in telling or (w.text in PREPOSITIONS and w.text != self.link))
        self.wording = tuple(word.stem.replace("_", "") for word in worded)
        # The subject, its verb, and what its "it" may stand for.
        points_back = any(word.text in ("it", "its", "they") for word in words[:3])
        self.mentioned = self.subject | {w.term for w in rest + clause.earlier * points_back if w.is_content}
        # What a rewording may leave out: the verb, or the last of several nouns.
        last_noun = [word for word in _opening(words) if word != verb][1:][-1:]
        self.optional = frozenset(word.term for word in (*last_noun, verb) if word and word.tag is Tag.WORD)
        # What any text that bears on it must name. Looking for these spares reading most texts.
        self.things = frozenset(term for term in self.subject - _NO_THINGS if term.isalpha())


def claims(text: str) -> list[Claim]:
    found = (Claim(clause) for clause in clauses(text) if 1 < len(clause.words) <= _LONGEST_CLAUSE)
    return list(islice(found, _MOST_CLAIMS))


def _without_former(clause: Clause) -> tuple[list[Token], list[Token]]:
    """Takes out the X of "moved from X", "replaced X" and "instead of X"."""
    words = clause.words
    is_moved = clause.change is Change.STATED or any(word.text == "took over" for word in words)
    for n, (before, word) in enumerate(pairwise(words), 1):
        is_left = before.text == "from" or (before.text in ("replaced", "swapped") and word.tag is Tag.NAME)
        is_former = (is_left and is_moved) or (n > 1 and words[n - 2].text in ("instead", "rather"))
        if is_former and (former := list(takewhile(lambda one: one.is_content or one.quantity, words[n:]))):
            return words[:n] + words[n + len(former) :], former
    return words, []


def _value(words: list[Token]) -> tuple[Form, list[Token]]:
    """Amounts come before labels, and those before names. Of several names, none can be told to be the value."""
    labels = [word for previous, word in pairwise(words) if _is_label(word, previous)]
    if amounts := [word for word in words[1:] if word.quantity and word not in labels]:
        return Form.AMOUNT, amounts
    if labels := [word for word in labels if _ends_phrase(words, word)]:
        return Form.LABEL, labels[:1]
    runs = [list(run) for is_name, run in groupby(words, lambda word: word.tag is Tag.NAME) if is_name]
    names = {_lead(words, run[0]): run for run in runs if _ends_phrase(words, run[-1])}
    if any(word.term in _HOLDING for word in words):
        is_named_first = not any(word.text in ("by", "to") for word in words)
        first = list(takewhile(lambda word: is_named_first and word.term not in _HOLDING, _opening(words)))
        if holder := next((names[lead] for lead in ("by", "to", "is", "now") if lead in names), first):
            return Form.HOLDER, holder
    placed = [run for lead, run in names.items() if lead in PREPOSITIONS and lead not in ("for", "of")]
    if named := placed or [run for lead, run in names.items() if lead not in PREPOSITIONS]:
        return (Form.NAME, named[0]) if len(named) == 1 else (Form.NONE, [])
    last = next((word for word in reversed(words) if word.tag is not Tag.FUNCTION), words[-1])
    is_noun = last.tag is Tag.WORD and not last.is_past and not last.text.endswith(("al", "ble"))
    return (Form.WORD, [last]) if is_noun and _lead(words, last) in _BEFORE_A_WORD else (Form.NONE, [])


def _verb_and_link(before: list[Token], change: Change) -> tuple[Token | None, str]:
    """The link is the preposition before the value. "Is", a colon and a verb of change count as no verb."""
    between = [word.text for word in takewhile(lambda word: not word.is_content, reversed(before))]
    link = next((word for word in between if word in PREPOSITIONS), "")
    content = [word for word in before if word.is_content]
    if change is Change.STATED or not content or ":" in between or not BE.isdisjoint(between):
        return None, link
    return content[0 if before[0].text == "we" else -1], link  # "we track issues in Jira"


def _tells(word: Token, previous: Token, verb: Token | None) -> bool:
    """Whether it helps to say what the claim is about. "Stored in", "lives in" and "moved to" only say where."""
    if word.tag is not Tag.WORD:
        return word.tag in (Tag.NAME, Tag.QUANTITY) or word.text in _CONTRASTS
    if word.term in _FILLERS or (word == verb and word.term in PLACING):
        return False
    return word.term not in _PLAIN_VERBS or previous.text in ARTICLES or word.text == "port"


def _is_label(word: Token, previous: Token) -> bool:
    is_noun = previous.tag is Tag.NAME or previous.text == "port" or previous.term not in PREDICATES
    return bool(word.quantity and not word.quantity.unit) and previous.is_content and is_noun


def _ends_phrase(words: list[Token], word: Token) -> bool:
    """As "Sentry" does in "errors go to Sentry", and not in "the Sentry client" or "Sentry is down"."""
    after = [one for one in words[words.index(word) + 1 :] if one.text not in ADVERBS and one.text != "team"]
    return not after or not (after[0].is_content or after[0].quantity or after[0].text in AUXILIARIES)


def _lead(words: list[Token], word: Token) -> str:
    """The word before it, or before a name's "the"."""
    before = (one.text for one in reversed(words[: words.index(word)]))
    return next((one for one in before if word.tag is Tag.WORD or one not in ARTICLES), "")


def _opening(words: list[Token]) -> list[Token]:
    """The first run of words that say something."""
    return list(takewhile(lambda word: word.is_content, dropwhile(lambda word: not word.is_content, words)))
