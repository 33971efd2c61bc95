"""Whether a later text calls off a plan or answers a question."""

import re
from collections.abc import Collection
from typing import NamedTuple

from brain_server.memory.currency.clauses import READ_CHARS
from brain_server.memory.terms import GENERAL, QUALIFIERS, VAGUE, near, terms
from brain_server.memory.terms.tokens import Tag, Token, tokens
from brain_server.memory.terms.vocabulary import any_of
from brain_server.search.sentences import Span, sentences

_CLAUSE_END = re.compile(r"[,;:—–(]\s|\s-\s|\s(?=(?:because|since|so|but|as|which|and)\s)", re.IGNORECASE)
_IS = r"(?:is|are|was|were|been|got|gets|\w+'s) (?:\w+ )??"
_FOLLOWS_ITS_TARGET = any_of(rf"""
    {_IS}(?:cancell?ed|called off|scrapped|shelved|abandoned|dropped|withdrawn|vetoed|rejected|killed|axed|descoped)
    {_IS}(?:parked|postponed|deferred|on hold|on ice|off the table|out of scope|dead|moot|unnecessary|off(?=\W{{0,3}}$))
    (?:no longer|not|\w+n't) (?:be )?(?:needed|necessary|required|planned|wanted|happening|going ahead|go ahead)
    (?:cancell?ed|called off|scrapped|shelved|won't happen)(?=\W{{0,3}}$) | stays? (?:as it is|as is|put|after all)
""")
_PRECEDES_ITS_TARGET = any_of(r"""
    cancell?(?:ed|ing)? | call(?:ed|ing)? off | scrap(?:ped|ping)? | shelv(?:e|ed|ing) | abandon(?:ed|ing)? | vetoed
    scratch | ditch(?:ed|ing)? | skip(?:ping)? | forget(?: about)?(?! to) | never ?mind | disregard | ignore my
    postpon(?:ed|ing) | (?:drop|kill)(?:p?ed|p?ing|(?= (?:it|that|the plan|the idea))) | pull(?:ed|ing) the plug on
    (?:decided|agreed|voted) (?:against|not to) | no (?:need|point)(?: to| for| in)? | hold(?:ing)? off(?: on)?
    instead of | rather than | no longer (?:need|want|plan\w*|going)(?: to)? | said no to | turned down | withdr[ae]w
    rever[st]ed(?= (?:\w+ ){1,5}(?:decision|plan)\b) | (?:decided|agreed) to drop
""")
_FORBIDS = any_of(r"""
    ^\W{0,3}(?:so |but |and )?(?:please |we |let's |i )?(?:do not|don't|must not|should not|shouldn't|not|stop|won't)
    (?:we|i)(?: are|'re| am|'m| will|'ll)? (?:not|no longer|won't|aren't|don't need)
    we (?:can't|cannot|must not|mustn't|should not|shouldn't)(?! (?:repro\w*|find|get|see|tell|figure))
    (?:asked|told|wants?) us not to | says? (?:do not|don't|not to)
""")
_CONDITION = any_of("until | unless | before | without | yet | if | when | while")
_DESPITE_CONDITION = any_of(r"after all | hold(?:ing)? | postpon\w+ | defer\w* | shelv\w+ | park\w*")
_STILL_ON = any_of(r"""
    (?:not|\w+n't|never) (?:been )?(?:cancel|call|scrap|shelv|abandon|dropped|skip|forget|postpon)\w*
""")
INTENT = any_of(r"will | \w+'ll | going to | plan(?:s|ned| is)? to | plan: | (?:decided|agreed) to | let's")
_ANSWER = any_of(r"""
    answer(?:ed|s)? | confirm(?:ed|s) | repl(?:y|ied) | says? | said | told | turns out | heard back | got back
    found out | resolved | according to | checked | verified | tested | clarified | settled | decided | agreed
    signed off | yes | re(?=:)
""")
_STILL_OPEN = any_of(r"""
    still (?:\w+ )?(?:open|waiting|unknown|need|don't|no) | waiting (?:on|for|to) | no (?:answer|reply|word|idea)
    do(?:n't| not) know | not (?:yet )?(?:sure|known|clear|decided) | unanswered | unclear | unknown
    (?:need|have|going) to (?:ask|find|check) | will (?:ask|check|find) | have(?:n't| not) heard
    chasing | looking into | investigating
""")
_ASKING = any_of("asked | emailed | pinged | wondering | opened a ticket | whether")
_SAYING_LITTLE = GENERAL | terms("idea effort ahead task bother proceed more")


class Withdrawal(NamedTuple):
    words: list[Token]  # what is called off
    cue: frozenset[str]  # the terms of the words that call it off
    order: bool  # "don't do X", which may be a mere rule about how to do it


def withdrawals(text: str) -> list[Withdrawal]:
    parts = (text[start:end] for start, end in sentences(text[:READ_CHARS]))
    targets = [_target(clause) for sentence in parts for clause in _CLAUSE_END.split(sentence)]
    found: list[Withdrawal] = []
    words: list[Token] = []
    for target, cue in targets if any(cue for _, cue in targets) else ():
        words = _nouns(target) or words  # with no words of its own, it is "…, so scrap that"
        if cue and words:
            found.append(Withdrawal(words, terms(cue[0]), cue.re is _FORBIDS))
    return found


def called_off(found: list[Withdrawal], plan: str, task: str) -> list[Span]:
    """The plan's sentences that are withdrawn. A plan that itself says "don't" is only being repeated."""

    def is_withdrawn(step: str) -> bool:
        is_named = any(_calls_off(one, terms(step), terms(task[:READ_CHARS])) for one in found[:12])
        return is_named and not any(own.order for own in withdrawals(step))

    return [(start, end) for start, end in sentences(plan[:READ_CHARS]) if is_withdrawn(plan[start:end])]


def answers(text: str, said: Collection[str], question: str) -> bool:
    """`said` is the text's terms. What follows the question's first sentence is a guess, and need not be repeated."""
    text, (_, end) = text[:READ_CHARS], next(sentences(question[:READ_CHARS]), (0, 0))
    asked = {word.term for word in _nouns(question[:end])}
    hits = len(asked.intersection(said))
    elsewhere = asked.difference(said) & QUALIFIERS and QUALIFIERS.intersection(said) - asked
    answering = bool(_ANSWER.search(text))
    asking = not answering and (_ASKING.search(text) or text.rstrip().endswith("?"))
    if not asked or hits < min(2, len(asked)) or elsewhere or asking or _STILL_OPEN.search(text):
        return False
    wanted = len(asked) - (" or " in question[:end])  # an answer need name only one of two options
    return hits >= wanted * (0.4 if answering else 0.7)


def _calls_off(withdrawal: Withdrawal, planned: frozenset[str], task: frozenset[str]) -> bool:
    words = withdrawal.words
    reports_it_done = any(term in planned or near(term) & planned for term in withdrawal.cue - VAGUE)
    if reports_it_done and not withdrawal.order:
        return False  # the plan was to drop or cancel something, and this says that it was done
    hits = [word for word in words if word.term in planned]
    missed = [word for word in words if word.term not in planned and word.term not in task]
    if any(word.term in QUALIFIERS for word in missed) or (not hits and (missed or len(words) < 2)):
        return False
    if withdrawal.order and missed and missed[0] is words[0] and not words[0].text.endswith("ing"):
        return False  # it forbids another action on the same thing
    named = any(word.tag is Tag.NAME for word in hits)
    if not missed or (words[0] in hits and words[0].tag is Tag.NAME and not withdrawal.order):
        return True
    return len(words) - len(missed) + named >= max(2, 1.5 * len(missed))


def _target(clause: str) -> tuple[str, re.Match[str] | None]:
    """The words that name what is called off, and the cue. With no cue, the whole clause."""
    following = _FOLLOWS_ITS_TARGET.search(clause)
    cue = _FORBIDS.search(clause) or _PRECEDES_ITS_TARGET.search(clause) or following
    is_conditional = cue and _CONDITION.search(clause) and not _DESPITE_CONDITION.search(clause)
    if not cue or is_conditional or "?" in clause or _STILL_ON.search(clause):
        return clause, None
    if following and _nouns(clause[: following.start()]):
        return clause[: following.start()], following
    return _CONDITION.split(clause[cue.end() :])[0], cue


def _nouns(text: str) -> list[Token]:
    return [token for token in tokens(text) if token.is_content and token.term not in _SAYING_LITTLE]
