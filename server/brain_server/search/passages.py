"""The passages that a briefing can quote."""

from collections.abc import Mapping
from dataclasses import dataclass

from brain_server.search import words
from brain_server.search.places import Place
from brain_server.search.query import Term
from brain_server.store.sessions import Sessions, StoredEntry, StoredSession


@dataclass(frozen=True)
class Passage:
    session: StoredSession
    entry: StoredEntry
    start: int
    end: int
    text: str  # entry.text[start:end], in whole sentences
    score: float  # comparable only within one answer
    coverage: float  # the share of the question's words that it holds, from 0 to 1; rare words count more


@dataclass(frozen=True)
class Passages:
    found: list[Passage]  # best first
    margin: float  # how far the evidence that any is about the question lies above the bar, or below it
    unknown: frozenset[str]  # the question's stems that no session has, and names that the best lack

    @property
    def bears(self) -> bool:
        """False when even the best of them is not about what was asked."""
        return self.margin >= 0


def load_passages(
    sessions: Sessions, scores: Mapping[Place, float], rarity: Mapping[Term, float]
) -> dict[Place, Passage]:
    """Those that the store still holds, in the order given."""
    stored = sessions.by_ids({place.session for place in scores})
    entries = sessions.entries_at(list({(place.session, place.seq) for place in scores}))
    passages = {}
    for place, score in scores.items():
        session = stored.get(place.session)
        entry = entries.get((place.session, place.seq))
        if not session or not entry or entry.is_traffic:
            continue
        text = entry.text[place.start : place.end]
        if text:
            end = place.start + len(text)
            passages[place] = Passage(session, entry, place.start, end, text, score, _coverage(text, rarity))
    return passages


def _coverage(text: str, rarity: Mapping[Term, float]) -> float:
    if not rarity:
        return 0
    stems = set(words.stems(text))
    return sum(weight for term, weight in rarity.items() if term.stem in stems) / sum(rarity.values())
