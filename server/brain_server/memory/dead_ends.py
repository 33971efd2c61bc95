"""Whether a recorded failure is the approach that someone now proposes."""

import re
from collections.abc import Collection

from brain_server.memory.index import Scope
from brain_server.memory.items import Item, Part, order
from brain_server.memory.language.question import NEAR, asked_words, is_about_a_twin
from brain_server.memory.language.terms import terms
from brain_server.memory.ledger import View
from brain_server.memory.relevance import Inquiry, add_synonyms

SAME_APPROACH = 0.42
_ELSEWHERE = 0.05  # another repository's failure has to fit a little better

_CANDIDATES = 60
_SETTING = 0.6  # what a word is worth if it is only in the outcome or the task
_OUTCOME = re.compile(
    r"[:;]\s|\.\s|\s[—–-]\s|,?\s(?:but|because|so|only|still|made|didn['’]t|did not|does not|doesn['’]t|failed(?! \w+s\b)"
    r"|fails|broke|breaks|caused|causes|was|were|is|just)\s",
    re.IGNORECASE,
)


def matching(view: View, inquiry: Inquiry, project: str) -> list[Item]:
    """The dead ends of any repository that are this approach, best first."""
    index, weights = view.team.shelf.index, inquiry.weights()
    scopes = [
        Scope(parts=Part.FAILED),
        Scope(parts=Part.STATEMENT),
        Scope([project], Part.FAILED | Part.NOTE),
    ]
    least = 0.15 * sum(word.weight for word in inquiry.words)
    found = dict.fromkeys(item for scope in scopes for item in index.best(weights, scope, _CANDIDATES, least))
    failures = [item for item in found if item.is_dead_end]
    texts = [item.text for item in failures]
    add_synonyms(view, inquiry, texts)
    closeness = view.meaning.closeness(inquiry.text, texts)
    scored = []
    for n, item in enumerate(failures):
        setting = {*item.context, *_setting(view, item)}
        score = likeness(inquiry, item.text, setting, closeness[n] if closeness else None)
        score -= _ELSEWHERE if project and item.record.project not in ("", project) else 0
        if score >= SAME_APPROACH:
            scored.append((score, order(item.record), n))
    scored.sort(reverse=True)
    return [failures[n] for score, _, n in scored if score >= 0.6 * scored[0][0]]


def likeness(inquiry: Inquiry, text: str, setting: Collection[str], closeness: float | None) -> float:
    """How much of the proposal is in the failure, and how much of what was tried is in the proposal."""
    cut = _OUTCOME.search(text, 12)
    attempt = text[: cut.start() if cut else 300]
    tried, said = terms(attempt), terms(text[:2000])
    found = [
        max(
            word.found_in(tried),
            (word.found_in(said) + _SETTING * word.found_in(said)) / 2,
            _SETTING * word.found_in(setting),
        )
        for word in inquiry.words
    ]
    forward = inquiry.coverage(found)
    hits = [
        word for word, share in zip(inquiry.words, found, strict=True) if share > 0.4 and word.weight > 0.2
    ]
    if forward < 0.2 or (len(hits) < 2 and forward < 0.5 and not any(word.weight > 1 for word in hits)):
        return 0
    backward = Inquiry(attempt, asked_words(attempt))
    proposed = {
        term
        for word in inquiry.words
        for term in (word.term, *word.parts)
        if not word.parts or term == word.term
    }
    score = 0.65 * forward + 0.35 * backward.coverage(backward.found_in(proposed))
    if is_about_a_twin([word for word in inquiry.words if word.found_in(said) < NEAR], attempt, said):
        score -= 0.1
    return score if closeness is None else 0.88 * score + 0.12 * closeness


def _setting(view: View, item: Item) -> list[str]:
    if item.record.kind != "checkpoint":
        return []
    return [term for state in view.items(item.record, Part.STATE) for term in state.terms]
