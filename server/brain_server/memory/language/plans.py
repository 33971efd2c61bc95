"""Whether a later text calls off a plan or answers a question."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from brain_server.memory.language import cues
from brain_server.memory.language.claims import READ_CHARS
from brain_server.memory.language.terms import LIGHT, QUALIFIERS, VAGUE, near, terms
from brain_server.memory.language.tokens import Tag, Token, sentences, tokens

_CLAUSE_END = re.compile(
    r"[,;:—–(]\s?|\s-\s|\s(?=(?:because|since|so|but|as|which|and (?:we|it|the))\s)", re.IGNORECASE
)
_OFF = (
    r"cancell?ed|called off|scrapped|shelved|abandoned|dropped|withdrawn|vetoed|rejected|killed|axed|descoped|parked"
    r"|postponed|deferred|on hold|on ice|off the table|out of scope|not happening|not going ahead|dead|moot|off(?=\W*$)"
    r"|(?:no longer|not|n['’]t) (?:be )?(?:needed|necessary|required|planned|wanted|happening|going ahead)|unnecessary"
)
_AFTER = re.compile(
    rf"(?:\b(?:is|are|was|were|been|got|gets)|['’]s)\s*(?:\w+ )??(?:{_OFF})\b|\b(?:cancell?ed|called off|won['’]t happen)\W*$",
    re.IGNORECASE,
)
_BEFORE = re.compile(
    r"\b(?:cancell?(?:ed|ing)?|call(?:ed|ing)? off|scrap(?:ped|ping)?|shelv(?:e|ed|ing)|abandon(?:ed|ing)?|vetoed"
    r"|scratch|ditch(?:ed|ing)?|skip(?:ping)?|forget(?: about)?(?! to)|never ?mind|disregard|postpon(?:ed|ing)"
    r"|drop(?:ped|ping)? the (?:plan|idea)|(?:decided|agreed|voted) (?:against|not to)|no (?:need|point)(?: to| for| in)?"
    r"|hold(?:ing)? off(?: on)?|instead of|rather than|no longer (?:need|want|plan\w*|going)(?: to)?|pull(?:ed|ing) the plug on"
    r"|(?P<order>^\W*(?:please |so |we |let['’]s |i )?(?:do not|don['’]t|must not|should not|shouldn['’]t|not|stop)(?! forget)"
    r"|(?:we|i)(?: are|['’]re| am|['’]m| will|['’]ll)? (?:not|no longer|won['’]t|aren['’]t|don['’]t need)(?: be| going to| to)?"
    r"|^\W*won['’]t))\b",
    re.IGNORECASE,
)
_CONDITIONAL = re.compile(r"\b(?:until|unless|before|without|yet|if|when|while)\b|\?", re.IGNORECASE)
_NOT_OFF = re.compile(
    r"(?:not|n['’]t|never)\s+(?:been )?(?:cancel|call|scrap|shelv|abandon|drop|skip|forget|postpon)",
    re.IGNORECASE,
)
_INTENT = re.compile(
    r"\b(?:will|going to|plan(?:s|ned)? (?:is )?to|plan:|(?:decided|agreed) to|let['’]s)|['’]ll\b",
    re.IGNORECASE,
)
_FILLER = terms("plan idea work effort step ahead task bother proceed longer")


class Withdrawal(NamedTuple):
    words: list[Token]  # what is called off
    order: bool  # "don't do X", which may be a mere rule about how to do it


def withdrawals(text: str) -> list[Withdrawal]:
    found, earlier = [], []
    for start, end in sentences(text[:READ_CHARS]):
        for clause in _CLAUSE_END.split(text[start:end]):
            target, order = _target(clause)
            words = _telling(clause if target is None else target)
            if target is not None and (words or earlier):
                found.append(Withdrawal(words or earlier, order))  # "…, so scrap that"
            earlier = words or earlier
    return found


def is_plan(text: str) -> bool:
    """Whether a decision is to do something, as opposed to a rule or a decision against."""
    return bool(_INTENT.search(text)) and not withdrawals(text)


def called_off(found: list[Withdrawal], plan: str, task: str) -> list[tuple[int, int]]:
    """The plan's sentences that are withdrawn. A plan that itself says "don't" is only being repeated."""
    if not found:
        return []
    steps = [(start, end) for start, end in sentences(plan[:READ_CHARS]) if not withdrawals(plan[start:end])]
    return [
        (start, end)
        for start, end in steps
        if any(_calls_off(withdrawal, terms(plan[start:end]), terms(task)) for withdrawal in found)
    ]


def _calls_off(withdrawal: Withdrawal, planned: frozenset[str], task: frozenset[str]) -> bool:
    words = withdrawal.words
    hits = [word for word in words if word.term in planned]
    missed = [w for w in words if w.term not in planned | task and not near(w.term) & planned]
    if any(word.term in QUALIFIERS for word in missed) or (not hits and len(words) - len(missed) < 2):
        return False
    if withdrawal.order and missed and missed[0] is words[0] and not words[0].text.endswith("ing"):
        return False  # it forbids another action on the same thing
    if not missed:
        return len(words) > 1 or words[0].tag is Tag.NAME or len(planned) <= 6
    named = any(word.tag is Tag.NAME for word in hits)
    return len(words) - len(missed) + named >= max(2, 1.5 * len(missed)) and bool(hits)


def answers(text: str, said: frozenset[str], question: str) -> bool:
    """`said` is the text's terms. What follows the question mark is a guess, and need not be repeated."""
    asked = {word.term for word in _telling(question.partition("?")[0])}
    hits = len(asked & said)
    found = hits + sum(bool(near(term) & said) for term in asked - said) / 2
    if (
        hits < min(2, len(asked))
        or not asked
        or ((asked - said) & QUALIFIERS and (said - asked) & QUALIFIERS)
    ):
        return False
    return found / len(asked) >= (0.4 if cues.gives_answer(text) else 0.7) and not cues.leaves_open(text)


def _target(clause: str) -> tuple[str | None, bool]:
    if _CONDITIONAL.search(clause) and not re.search(r"after all|hold|postpon|defer|shelv|park", clause):
        return None, False
    if found := _BEFORE.search(clause):
        negated = _NOT_OFF.search(clause) and not re.search(r"(?:not|n['’]t)\s+drop", clause)
        if negated:
            return None, False
        if not _AFTER.search(clause):
            return _CONDITIONAL.split(clause[found.end() :])[0], bool(found["order"])
    if (found := _AFTER.search(clause)) and not _NOT_OFF.search(clause):
        return clause[: found.start()], False
    return None, False


def _telling(text: str) -> list[Token]:
    return list(_without_filler(tokens(text, 0, len(text))))


def _without_filler(found: list[Token]) -> Iterator[Token]:
    return (
        t
        for t in found
        if t.is_noun and t.term not in LIGHT and t.term not in VAGUE and t.term not in _FILLER
    )
