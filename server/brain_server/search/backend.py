"""What search needs of an index, whether that is in the data folder or in an OpenSearch cluster."""

import threading
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple, Protocol, TypeAlias

from brain_server.access.view import View
from brain_server.search.embedding import SentenceEncoder, Vectors
from brain_server.search.filters import IndexFilter
from brain_server.search.models import Models
from brain_server.search.places import Place, Scored
from brain_server.search.query import Term
from brain_server.store.sessions import Filters
from brain_sync.format.sessions import Role

Match: TypeAlias = Any  # a query in the backend's own form, which only the index that made it can read


class KeywordIndex(Protocol):
    """BM25 over one kind of document."""

    def frequency(self, term: Term) -> int:
        """How many documents hold it."""

    def rarity(self, term: Term) -> float:
        """Its inverse document frequency."""

    def any_of(self, weights: Mapping[Term, float]) -> Match:
        """Matches any term. Each counts by its weight, in place of its rarity in this index."""

    def any_word(self, spelled: Iterable[str]) -> Match:
        """Matches any of these, spelled as the index holds them."""

    def phrase(self, text: str) -> Match | None:
        """Matches every document in which the text may start; None if it has no word to look for."""

    def either(self, matches: Iterable[Match]) -> Match: ...

    def both(self, one: Match, other: Match) -> Match: ...

    def scored_by(self, required: Match, scoring: Match) -> Match:
        """Matches what `required` does, with the score that `scoring` gives, or none."""

    def search(self, match: Match, where: IndexFilter, limit: int, offset: int = 0) -> list[Scored]:
        """The best documents."""

    def in_time_order(self, match: Match, where: IndexFilter, limit: int, *, newest: bool) -> list[Place]: ...


class SessionFilters(Protocol):
    def filter(self, view: View, filters: Filters, roles: frozenset[Role] = ...) -> IndexFilter:
        """A caller's filters and rights. Narrow the result with its methods or `replace`, which keep all of it."""

    def entries(self, where: IndexFilter) -> int:
        """How many the filter's sessions hold."""


class SentenceScores(Protocol):
    def cosines(self, encoder: SentenceEncoder, digests: Collection[int], query: Vectors) -> dict[int, float]:
        """For those of the passages that have been encoded."""


class SearchIndex(Protocol):
    @property
    def prose(self) -> KeywordIndex: ...
    @property
    def tools(self) -> KeywordIndex: ...
    @property
    def chapters(self) -> KeywordIndex: ...
    @property
    def edits(self) -> KeywordIndex: ...
    @property
    def sessions(self) -> SessionFilters: ...
    @property
    def sentence_vectors(self) -> SentenceScores: ...
    @property
    def vectors(self) -> int:
        """How many passages have a static vector."""

    def expect(self, terms: Collection[Term]) -> None:
        """Hear which terms will be asked about, so that an index across a network can count them at once."""

    def nearest(self, vector: Vectors, where: IndexFilter, limit: int) -> list[Scored]:
        """The closest passages, scored by cosine."""


class IndexStatus(NamedTuple):
    """The counts are of what one caller may see."""

    has_vectors: bool
    vectors: int
    unrefined: int  # passages that the sentence encoder has yet to read
    size: int  # of the whole index, in bytes


class IndexSource(Protocol):
    @property
    def index(self) -> SearchIndex:
        """Take it once for each question."""

    def suspect(self) -> None:
        """Hear that the index could not be read."""


class IndexFollower(IndexSource, Protocol):
    """Keeps an index in step with the store's change log."""

    models: Models
    caught_up: threading.Event  # set once this server answers as well as any other would

    @property
    def problem(self) -> str | None:
        """Why it is not advancing."""

    @property
    def erased_through(self) -> int:
        """The index's files hold no text that was erased at or before this position."""

    def lag(self, view: View | None = None) -> int:
        """How many changes to sessions are not searchable yet; or how many of a view's."""

    def status(self, view: View) -> IndexStatus: ...

    def wake(self) -> None: ...

    def close(self) -> None: ...
