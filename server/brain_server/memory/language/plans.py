"""Whether a later text calls off a plan or answers a question."""

import re
from typing import NamedTuple

from brain_server.memory.language import cues
from brain_server.memory.language.claims import READ_CHARS
from brain_server.memory.language.cues import any_of
from brain_server.memory.language.terms import LIGHT, QUALIFIERS, VAGUE, near, terms
from brain_server.memory.language.tokens import Tag, Token, sentences, tokens

_CLAUSE_END = re.compile(r"[,;:—–(]\s|\s-\s|\s(?=(?:because|since|so|but|as|which|and)\s)", re.IGNORECASE)
_IS = r"(?:is|are|was|were|been|got|gets|\w+'s) (?:\w+ )??"
_FOLLOWS_ITS_TARGET = any_of(rf"""
    {_IS}(?:cancell?ed|called off|scrapped|shelved|abandoned|dropped|withdrawn|vetoed|rejected|killed|axed|descoped)
    {_IS}(?:parked|postponed|deferred|on hold|on ice|off the table|out of scope|dead|moot|unnecessary|off(?=\W*$))
    (?:no longer|not|\w+n't) (?:be )?(?:needed|necessary|required|planned|wanted|happening|going ahead|go ahead)
    (?:cancell?ed|called off|scrapped|shelved|won't happen)(?=\W*$) | stays? (?:as it is|as is|put|after all)
""")
_PRECEDES_ITS_TARGET = any_of(r"""
    cancell?(?:ed|ing)? | call(?:ed|ing)? off | scrap(?:ped|ping)? | shelv(?:e|ed|ing) | abandon(?:ed|ing)? | vetoed
    scratch | ditch(?:ed|ing)? | skip(?:ping)? | forget(?: about)?(?! to) | never ?mind | disregard | ignore my
    postpon(?:ed|ing) | (?:drop|kill)(?:p?ed|p?ing|(?= (?:it|that|the plan|the idea))) | pull(?:ed|ing) the plug on
    (?:decided|agreed|voted) (?:against|not to) | no (?:need|point)(?: to| for| in)? | hold(?:ing)? off(?: on)?
    instead of | rather than | no longer (?:need|want|plan\w*|going)(?: to)? | said no to | turned down | withdr[ae]w
""")
_FORBIDS = any_of(r"""
    ^\W*(?:so |but |and )?(?:please |we |let's |i )?(?:do not|don't|must not|should not|shouldn't|not|stop|won't)
    (?:we|i)(?: are|'re| am|'m| will|'ll)? (?:not|no longer|won't|aren't|don't need)
    we (?:can't|cannot|must not|mustn't|should not|shouldn't)(?! (?:repro\w*|find|get|see|tell|figure))
    (?:asked|told|wants?) us not to | says? (?:do not|don't|not to)
""")
# One of these is in every cue above, and few texts have any.
_ANY_CUE = re.compile(
    r"n['’]t|\b(?:no|cannot|never|off|on (?:hold|ice)|out of|dead|moot|axed|stop|stay|cancel|scra|shelv|abandon|drop"
    r"|withdr|veto|reject|kill|descop|park|postpon|defer|unnec|ditch|skip|forget|disreg|ignore|plug|against"
    r"|instead|rather|turned)"
)
_CONDITION = any_of("until | unless | before | without | yet | if | when | while")
_DESPITE_CONDITION = any_of(r"after all | hold(?:ing)? | postpon\w+ | defer\w* | shelv\w+ | park\w*")
_STILL_ON = any_of(
    r"(?:not|\w+n't|never) (?:been )?(?:cancel|call|scrap|shelv|abandon|dropped|skip|forget|postpon)\w*"
)
_INTENT = any_of(
    r"will | \w+'ll | going to | plan(?:s|ned)? (?:is )?to | plan(?=:) | (?:decided|agreed) to | let's"
)
_FILLER = terms("plan idea work effort step ahead task bother proceed longer more")


class Withdrawal(NamedTuple):
    words: list[Token]  # what is called off
    cue: frozenset[str]  # the terms of the words that call it off
    order: bool  # "don't do X", which may be a mere rule about how to do it


def withdrawals(text: str) -> list[Withdrawal]:
    found: list[Withdrawal] = []
    earlier: list[Token] = []
    if not _ANY_CUE.search(text[:READ_CHARS].lower()):
        return found
    for start, end in sentences(text[:READ_CHARS]):
        for clause in _CLAUSE_END.split(text[start:end]):
            target, cue = _target(clause)
            words = _telling(target)
            if cue and (words or earlier):  # with no words of its own, it is "…, so scrap that"
                found.append(Withdrawal(words or earlier, terms(cue[0]), cue.re is _FORBIDS))
            earlier = words or earlier
    return found


def is_plan(text: str) -> bool:
    """Whether it is a decision to do something, as opposed to a rule or a decision against."""
    return bool(_INTENT.search(text[:READ_CHARS])) and not withdrawals(text)


def called_off(found: list[Withdrawal], plan: str, task: str) -> list[tuple[int, int]]:
    """The plan's sentences that are withdrawn. A plan that itself says "don't" is only being repeated."""
    steps = sentences(plan[:READ_CHARS]) if found else ()
    return [
        (start, end)
        for start, end in steps
        if any(_calls_off(withdrawal, terms(plan[start:end]), terms(task)) for withdrawal in found)
        and not any(own.order for own in withdrawals(plan[start:end]))
    ]


def answers(text: str, said: frozenset[str], question: str) -> bool:
    """`said` is the text's terms. What follows the question is a guess, and need not be repeated."""
    _, end = next(sentences(question[:READ_CHARS]), (0, 0))
    asked = {word.term for word in _telling(question[:end])}
    hits = len(asked & said)
    if (
        not asked
        or hits < min(2, len(asked))
        or ((asked - said) & QUALIFIERS and (said - asked) & QUALIFIERS)
    ):
        return False
    found = hits + sum(bool(near(term) & said) for term in asked - said) * 0.7
    wanted = len(asked) - (" or " in question[:end])  # an answer need name only one of two options
    return found >= wanted * (0.4 if cues.gives_answer(text) else 0.7) and not cues.leaves_open(text)


def _calls_off(withdrawal: Withdrawal, planned: frozenset[str], task: frozenset[str]) -> bool:
    words = withdrawal.words
    if not withdrawal.order and any(
        term in planned or near(term) & planned for term in withdrawal.cue - VAGUE
    ):
        return False  # the plan was to drop or cancel something, and this says that it was done
    hits = [word for word in words if word.term in planned or near(word.term) & planned]
    missed = [word for word in words if word not in hits and word.term not in task]
    if any(word.term in QUALIFIERS for word in missed) or (not hits and (missed or len(words) < 2)):
        return False
    if withdrawal.order and missed and missed[0] is words[0] and not words[0].text.endswith("ing"):
        return False  # it forbids another action on the same thing
    named = any(word.tag is Tag.NAME and word.term in planned for word in hits)
    if not missed:
        return len(words) > 1 or named or words[0].term in planned
    if named and words[0] in hits and words[0].tag is Tag.NAME and not withdrawal.order:
        return True
    return len(words) - len(missed) + named >= max(2, 1.5 * len(missed))


def _target(clause: str) -> tuple[str, re.Match[str] | None]:
    """The words that name what is called off, and the cue. With no cue, the whole clause."""
    conditional = _CONDITION.search(clause) and not _DESPITE_CONDITION.search(clause)
    if conditional or "?" in clause or _STILL_ON.search(clause):
        return clause, None
    following = _FOLLOWS_ITS_TARGET.search(clause)
    if following and _telling(clause[: following.start()]):
        return clause[: following.start()], following
    if cue := _FORBIDS.search(clause) or _PRECEDES_ITS_TARGET.search(clause) or following:
        return _CONDITION.split(clause[cue.end() :])[0], cue
    return clause, None


def _telling(text: str) -> list[Token]:
    nouns = (token for token in tokens(text, 0, len(text)) if token.is_noun)
    return [
        noun
        for noun in nouns
        if noun.term not in LIGHT and noun.term not in VAGUE and noun.term not in _FILLER
    ]
