"""Whether a failure is of the approach that someone now proposes."""

import re
from collections.abc import Collection

from brain_server.memory.currency.questions import NEAR, AskedWord, asked_words
from brain_server.memory.terms import terms
from brain_server.memory.terms.vocabulary import any_of

_PARAPHRASE = 0.9  # a proposal is expected to be in other words
_OUTSIDE = 0.8  # what a word is worth if it is only in the outcome or the task
_OTHER_SENSE = 0.5
_PAUSE = re.compile(r"[:;.]\s|\s[—–-]\s")
_OUTCOME = any_of(r"""
    but | because | so | only | still | just | made | did(?:n't| not) | does(?:n't| not) | failed(?! \w+s\b) | fails
    broke | breaks | caus(?:ed|es) | was | were | is | gave | got | led
""")


def attempt_in(failure: str) -> str:
    """What was tried, which comes before what happened."""
    cuts = (pattern.search(failure, 12, 300) for pattern in (_PAUSE, _OUTCOME))
    return failure[: min((cut.start() for cut in cuts if cut), default=300)]


def likeness(proposal: list[AskedWord], failure: str, around: Collection[str]) -> float:
    """From 0 to 1: how much of the proposal is in the failure, and how much of the attempt in the proposal.

    `around` has the terms of the whole failure and of its task.
    """
    attempt, proposed = attempt_in(failure), {word.term for word in proposal}
    tried, backward = terms(attempt), asked_words(attempt)
    doubtful = _in_another_sense(proposal, around) & _in_another_sense(backward, proposed)
    found = [
        max(_worth(word, tried, doubtful), _OUTSIDE * _worth(word, around, doubtful)) for word in proposal
    ]
    hits = [word for word, share in zip(proposal, found, strict=True) if share >= 0.4 and word.weight > 0.2]
    forward = _share(proposal, found)
    if len(hits) < 2 and forward < 0.5 and not any(word.weight > 1 and word.term in tried for word in hits):
        return 0  # it takes two words, half of the proposal, or a name
    return 0.65 * forward + 0.35 * _share(backward, [_worth(word, proposed, doubtful) for word in backward])


def _share(words: list[AskedWord], found: list[float]) -> float:
    total = sum(word.weight for word in words)
    return sum(word.weight * share for word, share in zip(words, found, strict=True)) / (total or 1)


def _worth(word: AskedWord, said: Collection[str], doubtful: set[str]) -> float:
    share = word.found_in(said)
    return _PARAPHRASE if share == NEAR else share * (_OTHER_SENSE if word.term in doubtful else 1)


def _in_another_sense(words: list[AskedWord], said: Collection[str]) -> set[str]:
    """Words compounded with a thing that the other text lacks: "API tokens" against "prompt tokens"."""
    strangers = [word for word in words if word.is_thing and not word.found_in(said)]
    lacking = {word.term for word in strangers}
    return {word.after for word in strangers} | {word.term for word in words if word.after in lacking}
