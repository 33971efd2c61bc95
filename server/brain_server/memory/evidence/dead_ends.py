"""Whether a recorded failure is the approach that someone now proposes."""

import re
from collections.abc import Collection

from brain_server.memory.currency.readings import is_dead_end
from brain_server.memory.evidence.knowledge import Knowledge
from brain_server.memory.evidence.meaning import Meaning
from brain_server.memory.evidence.relevance import Inquiry, add_synonyms
from brain_server.memory.language.cues import any_of
from brain_server.memory.language.question import NEAR, Asked, asked_words
from brain_server.memory.language.terms import CHUNK, terms
from brain_server.memory.records.index import Scope
from brain_server.memory.records.statements import Part, Statement, order

SAME_APPROACH = 0.35
_ELSEWHERE = 0.02  # another repository's failure has to fit a little better

_CANDIDATES, _READ_CLOSELY = 60, 20
_PARAPHRASE = 0.9  # a proposal is expected to be in other words
_OUTSIDE = 0.8  # what a word is worth if it is only in the outcome or the task
_OTHER_SENSE = 0.5
_PAUSE = re.compile(r"[:;.]\s|\s[—–-]\s")
_OUTCOME = any_of(r"""
    but | because | so | only | still | just | made | did(?:n't| not) | does(?:n't| not) | failed(?! \w+s\b) | fails
    broke | breaks | caus(?:ed|es) | was | were | is | gave | got | led
""")


def matching(view: Knowledge, inquiry: Inquiry, project: str) -> list[Statement]:
    """The dead ends of any repository that are this approach, best first."""
    failures = _candidates(view, inquiry, project)
    scored = []
    for n, item in enumerate(failures):
        score = likeness(Meaning(view.searcher.models.static), inquiry, item.text, _setting(item))
        score -= _ELSEWHERE if project and item.record.project not in ("", project) else 0
        if score >= SAME_APPROACH:
            scored.append((score, order(item.record), n))
    scored.sort(reverse=True)
    return [failures[n] for score, _, n in scored if score >= 0.6 * scored[0][0]]


def likeness(meaning: Meaning, inquiry: Inquiry, text: str, setting: str = "") -> float:
    """How much of the proposal is in the failure, and how much of what was tried is in the proposal."""
    cuts = [found.start() for found in (_PAUSE.search(text, 12), _OUTCOME.search(text, 12)) if found]
    attempt = text[: min(*cuts, 300, len(text))]
    tried, around = terms(attempt), terms(f"{text[:2000]} {setting}")
    if not _shares_enough(inquiry, [float(word.found_in(around) > 0) for word in inquiry.words], tried):
        return 0  # even at best, so the failure need not be read
    proposed = {word.term for word in inquiry.words}
    backward = Inquiry(attempt, asked_words(attempt))
    doubtful = _in_another_sense(inquiry.words, around) & _in_another_sense(backward.words, proposed)
    found = [
        max(_worth(word, tried, doubtful), _OUTSIDE * _worth(word, around, doubtful))
        for word in inquiry.words
    ]
    forward = inquiry.coverage(found)
    if not _shares_enough(inquiry, found, tried):
        return 0
    score = 0.65 * forward + 0.35 * backward.coverage(
        [_worth(word, proposed, doubtful) for word in backward.words]
    )
    # The model is asked only about the words that the two do not share, since the shared ones sway it.
    rest = meaning.closeness(_without(inquiry.text, around), [_without(f"{setting} {text[:600]}", proposed)])
    return score + (0.2 * (rest[0] - 0.25) if rest and forward < 0.8 else 0)


def _shares_enough(inquiry: Inquiry, found: list[float], tried: Collection[str]) -> bool:
    """Two words, half of the proposal, or one name."""
    hits = [
        word for word, share in zip(inquiry.words, found, strict=True) if share >= 0.4 and word.weight > 0.2
    ]
    named = any(word.weight > 1 and word.term in tried for word in hits)
    return len(hits) > 1 or named or inquiry.coverage(found) >= 0.5


def _candidates(view: Knowledge, inquiry: Inquiry, project: str) -> list[Statement]:
    index, weights = view.records.shared, inquiry.weights()
    scopes = (
        Scope(parts=Part.FAILED),
        Scope(parts=Part.ASSERTING),
        Scope([project], Part.FAILED | Part.NOTE),
    )
    least = 0.1 * sum(word.weight for word in inquiry.words)
    found = dict.fromkeys(item for scope in scopes for item in index.best(weights, scope, _CANDIDATES, least))
    failures = [item for item in found if is_dead_end(item)]
    add_synonyms(view, inquiry, [item.text for item in failures])
    failures.sort(key=lambda item: -inquiry.coverage(inquiry.found_in({*item.terms, *item.context})))
    return failures[:_READ_CLOSELY]


def _worth(word: Asked, said: Collection[str], doubtful: set[str]) -> float:
    share = word.found_in(said)
    return _PARAPHRASE if share == NEAR else share * (_OTHER_SENSE if word.term in doubtful else 1)


def _in_another_sense(words: list[Asked], said: Collection[str]) -> set[str]:
    """Words compounded with a thing that the other text lacks: "API tokens" against "prompt tokens"."""
    strangers = [word for word in words if word.is_thing and not word.found_in(said)]
    lacking = {word.term for word in strangers}
    return {word.after for word in strangers} | {word.term for word in words if word.after in lacking}


def _without(text: str, shared: Collection[str]) -> str:
    return " ".join(
        chunk for chunk in CHUNK.findall(text) if (own := terms(chunk)) and own.isdisjoint(shared)
    )


def _setting(item: Statement) -> str:
    content = item.record.content
    return " ".join([content.task[:200], content.state[:300], *content.tags[:10]])
