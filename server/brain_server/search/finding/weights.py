"""How much each of a query's words counts, and which words are sought in place of those that are nowhere."""

from brain_server.search.backend import KeywordIndex
from brain_server.search.embedding import Embedder
from brain_server.search.filters import IndexFilter
from brain_server.search.finding import respelling
from brain_server.search.finding.looking import Look
from brain_server.search.query import Query, Term, terms_of

_MOST_TERMS = 48
_TOOL_WEIGHT = 0.6
_COMMON = 20_000  # documents that hold a word
_SPARED_SHARE = 0.2  # of the weight of a query
_LONGEST_RESPELLED_QUERY = 12  # terms; a longer one has enough to go on, and was probably pasted
_MOST_RESPELLED = 3
_GUESS_WEIGHT = 0.8


class Weights:
    def __init__(self, look: Look, query: Query, embedder: Embedder | None) -> None:
        self._look = look
        self._indexes = (look.index.prose, look.index.tools)
        look.index.expect(query.terms)
        self.rarity = {term: look.index.prose.rarity(term) for term in query.terms}
        self.respelled: dict[str, str] = {}  # for a word as it was typed, what else is sought
        # A pasted page has more words than are worth asking about, and the rare ones say the most.
        indexed = sorted(filter(self._is_indexed, self.rarity), key=lambda term: -self.rarity[term])
        self.by_term = {term: self.rarity[term] for term in indexed[:_MOST_TERMS]}
        # Words that occur nowhere count too, so that a score says how much of the query was found.
        self.full_score = sum(sorted(self.rarity.values())[-_MOST_TERMS:]) or 1.0
        if not query.phrases and len(query.terms) <= _LONGEST_RESPELLED_QUERY:
            self._add_joined(query)
            self._add_respelled(query, embedder)

    @property
    def known_share(self) -> float:
        """How much of the query occurs anywhere."""
        return min(sum(self.by_term.values()) / self.full_score, 1)

    def for_index(self, keywords: KeywordIndex) -> dict[Term, float]:
        """The weights to search prose or tool text with."""
        weights = self.by_term
        if keywords is self._look.index.tools:
            weights = {term: min(weights[term], keywords.rarity(term)) * _TOOL_WEIGHT for term in weights}
        return _without_commonest(weights, keywords)

    def is_absent(self, term: Term, where: IndexFilter) -> bool:
        """Whether the filter's sessions lack the word altogether, in prose and in tool text."""
        if term not in self.by_term:  # it is nowhere, or is one of a long query's commonest words
            return not self._is_indexed(term)
        return not self._occurs(term, where)

    def _is_indexed(self, term: Term) -> bool:
        return any(keywords.frequency(term) for keywords in self._indexes)

    def _occurs(self, term: Term, where: IndexFilter) -> bool:
        sessions = where.whole_sessions()
        return any(
            keywords.frequency(term) and keywords.search(keywords.any_of({term: 1}), sessions, 1)
            for keywords in self._indexes
        )

    def _add_joined(self, query: Query) -> None:
        """`re-export` also seeks `reexport`, which counts for as much as the parts do."""
        for joined, typed in list(respelling.hyphenated_words(query.text).items())[:_MOST_RESPELLED]:
            terms = [term for term in terms_of(joined) if term not in self.by_term]
            if len(terms) == 1 and self._occurs(terms[0], self._look.where):
                parts = sum(self.rarity.get(part, 0) for part in terms_of(typed))
                self.by_term[terms[0]] = parts or self._look.index.prose.rarity(terms[0])

    def _add_respelled(self, query: Query, embedder: Embedder | None) -> None:
        doubtful = [term for term in query.terms if respelling.may_be_misspelled(term.word)]
        spelled_right = {term for term in doubtful if embedder and embedder.pieces(term.word) == 1}
        # Among other words, such a one is meant as it stands. Alone, it may be the start of a longer one.
        if len(query.terms) > 1:
            doubtful = [term for term in doubtful if term not in spelled_right]
        absent = [term for term in doubtful if self._is_missing(term)]
        for term in absent[:_MOST_RESPELLED]:
            if meant := respelling.respellings(self._look, term, is_spelled_right=term in spelled_right):
                self._stand_in(term, " ".join(meant))
                self.respelled[term.word] = ", ".join(meant)

    def _is_missing(self, term: Term) -> bool:
        where = self._look.where
        if where.conditions:
            return not self._occurs(term, where)
        return not self._is_indexed(term)

    def _stand_in(self, typed: Term, meant: str) -> None:
        prose = self._look.index.prose
        rarity = {term: min(prose.rarity(term), self.rarity[typed]) for term in terms_of(meant)}
        self.by_term.pop(typed, None)
        for term, weight in rarity.items():
            self.by_term.setdefault(term, _GUESS_WEIGHT * weight)
        self.full_score += max(rarity.values()) - self.rarity[typed]


def _without_commonest(weights: dict[Term, float], keywords: KeywordIndex) -> dict[Term, float]:
    """In a large index, the words that take longest to look up say least. A little of the query is spared."""
    kept = dict(weights)
    spare = _SPARED_SHARE * sum(weights.values())
    for term in sorted(weights, key=weights.__getitem__):
        if weights[term] <= spare and keywords.frequency(term) > _COMMON:
            spare -= kept.pop(term)
    return kept
