"""The earlier sessions that were asked for much the same as a prompt asks for.

The index names a few candidates, and each is then scored by its title and by what its person typed. Those say what a
session was about far better than the agent's words do, which touch on everything.
"""

import math
import re
from collections import Counter

from brain_server.search import words
from brain_server.search.finding.looking import Look
from brain_server.search.places import Place
from brain_server.search.query import Query, Term
from brain_server.store.sessions import StoredSession
from brain_sync.format.sessions import Role

_MOST_TERMS = 64
_CANDIDATES = 6
_CHAPTERS_ASKED = 24
_REQUEST_CHARS = 8_000
_SESSION_CHARS = 24_000
_MOST_REQUESTS = 30
_ENTRIES_BEFORE = 512
_FEWEST_SHARED = 2
_RELATED = 0.21  # the score from which a session is related; docs/hints.md has the curve
# BM25's constants, with the length in words of a session's usual requests.
_SATURATION = 3  # high, since one mention of a word says little
_LENGTH_WEIGHT = 0.3
_USUAL_LENGTH = 600
_IN_TITLE = 0.5  # what a word earns besides, where a whole match is 1

_REFERENCE = re.compile(r"\b(?:issues|pull|discussions|merge_requests)/\d{2,9}\b|\b[A-Z]{2,10}-\d{3,7}\b")
_MOST_REFERENCES = 3
_MOST_REFERRING = 4  # sessions; what more of them name is background


def related_sessions(look: Look, prompt: str) -> list[StoredSession]:
    """Those that are surely related, the closest first. Those that name the same pull request or ticket lead."""
    referring = _naming_its_references(look, prompt)
    stored = look.sessions.by_ids(referring)
    naming = [stored[session_id] for session_id in referring if session_id in stored]
    return naming + [session for session in _asked_alike(look, prompt) if session.id not in stored]


def _naming_its_references(look: Look, prompt: str) -> list[int]:
    prose = look.index.prose
    found: list[int] = []
    for reference in list(dict.fromkeys(_REFERENCE.findall(prompt)))[:_MOST_REFERENCES]:
        match = prose.phrase(reference)
        places = prose.in_time_order(match, look.where, _CHAPTERS_ASKED, newest=True) if match else []
        sessions = list(dict.fromkeys(place.session for place in places))
        if len(sessions) <= _MOST_REFERRING:
            found += sessions
    return list(dict.fromkeys(found))


def _asked_alike(look: Look, prompt: str) -> list[StoredSession]:
    chapters = look.index.chapters
    emphasis = {stem: 1 + math.log(times) for stem, times in _stems_in(prompt).items() if len(stem) > 1}
    terms = [term for term in Query.parse(prompt, quotes=False).terms if term.stem in emphasis]
    look.index.expect(terms)
    terms.sort(key=lambda term: emphasis[term.stem] * chapters.rarity(term), reverse=True)
    rarities = _rarities_here(look, terms[:_MOST_TERMS])
    length = math.hypot(*(emphasis[term.stem] * rarity for term, rarity in rarities.items()))
    if len(rarities) < _FEWEST_SHARED or not length:
        return []
    weights = {term: emphasis[term.stem] * rarity**2 / length for term, rarity in rarities.items()}
    found = chapters.search(chapters.any_of(weights), look.where, _CHAPTERS_ASKED)
    candidates: dict[int, Place] = {}
    for place, _ in found:
        candidates.setdefault(place.session, place)
    sessions = look.sessions.by_ids(list(candidates)[:_CANDIDATES])
    scores = {
        session.id: _score(weights, _requests_round(look, candidates[session.id]), session.title)
        for session in sessions.values()
    }
    closest_first = sorted(sessions.values(), key=lambda session: scores[session.id], reverse=True)
    return [session for session in closest_first if scores[session.id] >= _RELATED]


def _rarities_here(look: Look, terms: list[Term]) -> dict[Term, float]:
    """From 0, for a word that all this repository's sessions use, to 1 for a word that none does."""
    look.deadline.check()
    total, holding = look.index.chapters.counts(terms, look.where)
    return {
        term: math.log((total + 1) / (holding[term] + 0.5)) / math.log((total + 1) / 0.5) for term in terms
    }


def _requests_round(look: Look, chapter: Place) -> Counter[str]:
    """The words of a session's prompts, plans and recaps. Of a long session, only those near this chapter."""
    start = max(chapter.seq - _ENTRIES_BEFORE, 0)
    requests = look.sessions.entries(chapter.session, start, _MOST_REQUESTS, (Role.USER, Role.SUMMARY))
    text = "\n".join(entry.text[:_REQUEST_CHARS] for entry in requests)
    return _stems_in(text[:_SESSION_CHARS])


def _score(weights: dict[Term, float], requests: Counter[str], title: str) -> float:
    shared = {term: requests[term.stem] for term in weights if term.stem in requests}
    if len(shared) < _FEWEST_SHARED:
        return 0
    half_point = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * requests.total() / _USUAL_LENGTH)
    in_requests = sum(weights[term] * times / (times + half_point) for term, times in shared.items())
    title_stems = _stems_in(title)
    in_title = sum(weight for term, weight in weights.items() if term.stem in title_stems)
    return in_requests + _IN_TITLE * in_title


def _stems_in(text: str) -> Counter[str]:
    return Counter(words.TELLING.analyze(words.indexable(text)))
