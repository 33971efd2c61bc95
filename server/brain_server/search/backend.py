"""What search needs of an index, whether that is in the data folder or in an OpenSearch cluster."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

from msgspec import Struct

from brain_server.access.view import View
from brain_server.search.embedding import SentenceEncoder, Vectors
from brain_server.search.filters import ALL_ROLES, IndexFilter, index_filter
from brain_server.search.kinds import CHAPTERS, PROSE, TOOLS, DocumentKind
from brain_server.search.places import Place, Scored
from brain_server.search.query import Term
from brain_server.store.log import ChangeKind, Head, Log
from brain_server.store.sessions import Filters
from brain_sync.format.errors import UnavailableError
from brain_sync.format.sessions import Role

Match: TypeAlias = Any  # a query in the backend's own form, which only the index that made it can read
# Gives the 8-bit sentence vectors of as many of the first texts as there is time for, and at least one.
Encode = Callable[[Sequence[str]], list[bytes]]


class Generation(Struct, frozen=True):
    """A whole index. A new one is built beside the live one, and then takes its place."""

    name: str
    layout: tuple[int, int]  # of the documents, and of the way that the backend keeps them
    model: str  # the fingerprint of the static model that made its vectors; empty if it has none
    epoch: str = ""
    clean_through: int = 0  # it never held text that was erased at or before this log position
    position: int = 0  # how far it has followed the log
    lacks_vectors: bool = False  # a server without that model has written to it


class State(Struct, frozen=True):
    live: Generation
    erased_through: int  # no file of the index holds text that was erased at or before this log position
    next: Generation | None = None  # being built

    @property
    def generations(self) -> list[Generation]:
        """The live one first."""
        return [self.live, self.next] if self.next else [self.live]


class UnreadableIndexError(UnavailableError):
    """The index's own files could not be read."""


class TermCounts(NamedTuple):
    documents: int
    holding: dict[Term, int]


class KeywordIndex(ABC):
    """BM25 over one kind of document. Frequencies are of the whole index, whoever may see it."""

    kind: DocumentKind

    @property
    @abstractmethod
    def size(self) -> int:
        """How many documents it has."""

    @abstractmethod
    def frequency(self, term: Term) -> int:
        """How many documents hold the term."""

    def rarity(self, term: Term) -> float:
        """Its inverse document frequency, as BM25 works it out."""
        holding = self.frequency(term)
        return math.log(1 + (max(self.size - holding, 0) + 0.5) / (holding + 0.5))

    @abstractmethod
    def any_of(self, weights: Mapping[Term, float]) -> Match:
        """Matches any term. Each counts by its weight, in place of its rarity in this index."""

    @abstractmethod
    def any_word(self, spelled: Iterable[str]) -> Match:
        """Matches any of these, spelled as the index holds them, and gives no score."""

    @abstractmethod
    def starting_with(self, spelled: str) -> Match:
        """Matches the words that begin so."""

    @abstractmethod
    def spelled_like(self, spelled: str, edits: int) -> Match:
        """Matches the words that differ by so many letters at most, each added, dropped, changed or swapped."""

    @abstractmethod
    def phrase(self, text: str) -> Match | None:
        """Matches every document in which the text may start; None if it has no word to look for."""

    @abstractmethod
    def either(self, matches: Iterable[Match]) -> Match:
        """Matches what any of them does."""

    @abstractmethod
    def both(self, first: Match, second: Match) -> Match:
        """Matches what each of them does."""

    @abstractmethod
    def scored_by(self, required: Match, scoring: Match) -> Match:
        """Matches what `required` does, with the score that `scoring` gives, or none."""

    @abstractmethod
    def search(self, match: Match, where: IndexFilter, limit: int, offset: int = 0) -> list[Scored]:
        """The best documents."""

    @abstractmethod
    def in_time_order(self, match: Match, where: IndexFilter, limit: int, *, newest: bool) -> list[Place]:
        """The oldest or the newest documents that match."""

    @abstractmethod
    def counts(self, terms: Sequence[Term], where: IndexFilter) -> TermCounts:
        """How many documents the filter passes, and how many of those hold each term."""


class SearchIndex(ABC):
    """One generation, open for questions."""

    generation: Generation

    @property
    def prose(self) -> KeywordIndex:
        return self.keywords(PROSE)

    @property
    def tools(self) -> KeywordIndex:
        return self.keywords(TOOLS)

    @property
    def chapters(self) -> KeywordIndex:
        return self.keywords(CHAPTERS)

    def filter(
        self, log: Log, view: View, filters: Filters, roles: frozenset[Role] = ALL_ROLES
    ) -> IndexFilter:
        """A caller's filters and rights. Those hold for a session that has just been closed to them, too."""
        if view.rights.is_everything:
            return index_filter(view, filters, roles, ())
        position = self.generation.position
        where = index_filter(view, filters, roles, self.audiences())
        # The index still has the old labels of these, so the store is asked.
        changed = {change.subject for change in log.after(ChangeKind.SESSION, position)}
        if not changed:
            return where
        visible = view.sessions.spans(Filters(changed_after=position))
        return where.without(changed - {span.session_id for span in visible})

    @abstractmethod
    def keywords(self, kind: DocumentKind) -> KeywordIndex:
        """The index of one of KINDS."""

    @abstractmethod
    def audiences(self) -> frozenset[str]:
        """Every `audience` label that one of its sessions has."""

    @abstractmethod
    def entries(self, where: IndexFilter) -> int:
        """How many entries the filter's sessions hold."""

    @abstractmethod
    def expect(self, terms: Collection[Term]) -> None:
        """Hear which terms will be asked about, so that an index across a network can count them at once."""

    @abstractmethod
    def nearest(self, vector: Vectors, where: IndexFilter, limit: int) -> list[Scored]:
        """The passages that are closest by the static model, scored by cosine."""

    @abstractmethod
    def nearest_by_encoder(self, vector: Vectors, where: IndexFilter, limit: int) -> list[Place]:
        """Passages that are likely to be the closest by the sentence encoder, among those that it has read."""

    @abstractmethod
    def sentence_vectors(self, encoder: SentenceEncoder, digests: Collection[int]) -> dict[int, bytes]:
        """The 8-bit vectors of those of the passages that have been encoded."""


class IndexSource(Protocol):
    @property
    def index(self) -> SearchIndex:
        """Take it once for each question."""

    def suspect(self) -> None:
        """Hear that the index could not be read."""


class Totals(NamedTuple):
    """The counts are of the sessions that one filter passes."""

    passages: int
    unrefined: int  # passages that the sentence encoder has yet to read
    size: int  # of the whole index, in bytes


class Backend(IndexSource, Protocol):
    """Keeps generations. It decides nothing: the follower does, and calls the second group of methods."""

    layout: tuple[int, int]
    is_shared: bool  # with other servers, of which one leads

    @property
    def problem(self) -> str | None:
        """Why it cannot be read."""

    @property
    def is_checked(self) -> bool:
        """Whether it can vouch for the live generation."""

    @property
    def state(self) -> State | None:
        """As last seen."""

    def refresh(self) -> None:
        """See what another server has done. If that fails, `problem` tells of it."""

    def totals(self, where: IndexFilter, encoder: SentenceEncoder | None) -> Totals: ...

    def interrupt(self) -> None:
        """Make the follower's call fail at once, and every later one."""

    def close(self) -> None: ...

    # Only the follower's thread calls these.

    def take_lead(self) -> bool:
        """Whether this server may write."""

    def resign(self) -> None:
        """Let another server lead, if there is one."""

    def start_afresh(self, head: Head, model: str) -> State:
        """An empty index, in place of one that is missing or that followed another log."""

    def create(self, head: Head, model: str) -> Generation:
        """An empty generation."""

    def load(self) -> State | None:
        """As it was last saved, by whichever server."""

    def save(self, state: State) -> None: ...

    def damage(self, generation: Generation) -> str | None:
        """What is wrong with it, if it is time to look and anything is."""

    def advance(self, generation: Generation, *, with_vectors: bool) -> int:
        """Apply some more of the log to it, and return its new position."""

    def wants_rebuild(self) -> bool:
        """Whether it has a reason of its own for a new generation."""

    def tidy(self, state: State) -> int:
        """Work at removing old generations and erased text. Returns the new `erased_through`."""

    def refine(self, encoder: SentenceEncoder, encode: Encode) -> bool:
        """Give sentence vectors to the newest passages that lack them. Returns whether any did."""
