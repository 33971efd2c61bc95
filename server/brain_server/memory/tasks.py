"""Which checkpoints belong to one task. Agents reword a title, and people share a branch."""

from bisect import bisect_left, insort
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from brain_server.memory.items import on_branch, order, wording
from brain_server.memory.language.terms import QUALIFIERS, term_set, terms
from brain_server.store.records import StoredRecord

_FILLER = term_set("fix finish continue complete implement work add make investigate wrap wip done task get")
_TITLE_CHARS = 500
_COMMON = 100  # titles; a word that more of them have cannot say which are the same


class _Title(NamedTuple):
    branch: str
    terms: frozenset[str]


class Tasks:
    """The checkpoints of one project."""

    def __init__(self) -> None:
        self.checkpoints: list[StoredRecord] = []  # oldest first
        self.people: Counter[str] = Counter()  # who wrote one, or was handed one
        self._titles: dict[int, _Title] = {}
        self._by_title: dict[_Title, list[StoredRecord]] = defaultdict(list)
        self._by_term: dict[str, set[_Title]] = defaultdict(set)
        self._by_terms: dict[frozenset[str], set[_Title]] = defaultdict(set)

    def add(self, checkpoint: StoredRecord) -> None:
        title = self._titles[checkpoint.id] = _title(checkpoint)
        self.people.update(_people(checkpoint))
        insort(self.checkpoints, checkpoint, key=order)
        insort(self._by_title[title], checkpoint, key=order)
        self._by_terms[title.terms].add(title)
        for term in title.terms:
            self._by_term[term].add(title)

    def remove(self, checkpoint: StoredRecord) -> None:
        title = self._titles.pop(checkpoint.id)
        self.people -= Counter(_people(checkpoint))
        del self.checkpoints[bisect_left(self.checkpoints, order(checkpoint), key=order)]
        self._by_title[title].remove(checkpoint)
        if self._by_title[title]:
            return
        del self._by_title[title]
        self._by_terms[title.terms].remove(title)
        if not self._by_terms[title.terms]:
            del self._by_terms[title.terms]
        for term in title.terms:
            self._by_term[term].remove(title)
            if not self._by_term[term]:
                del self._by_term[term]

    def thread(self, checkpoint: StoredRecord, limit: int = 100) -> list[StoredRecord]:
        """The latest checkpoints of its task, newest first."""
        found = [one for title in self._like(checkpoint) for one in self._by_title[title][-limit:]]
        return sorted(found, key=order, reverse=True)[:limit]

    def head(self, checkpoint: StoredRecord) -> StoredRecord:
        """The latest checkpoint of its task."""
        return max((self._by_title[title][-1] for title in self._like(checkpoint)), key=order)

    def open(self, branch: str, wanted: Callable[[StoredRecord], object]) -> Iterator[StoredRecord]:
        """The latest checkpoint of each task that is not done, newest first."""
        for checkpoint in reversed(self.checkpoints):
            if (
                not checkpoint.content.done
                and wanted(checkpoint)
                and on_branch(checkpoint, branch)
                and self._by_title[self._titles[checkpoint.id]][-1] is checkpoint
                and self.head(checkpoint) is checkpoint
            ):
                yield checkpoint

    def _like(self, checkpoint: StoredRecord) -> list[_Title]:
        title = self._titles[checkpoint.id]
        sharing = (self._by_term[term] for term in title.terms)
        others = self._by_terms[title.terms].union(*(found for found in sharing if len(found) <= _COMMON))
        return [
            other
            for other in others
            if (other.branch == title.branch or not other.branch or not title.branch)
            and (
                other.terms == title.terms
                or _is_reworded(title, other, checkpoint, self._by_title[other][-1])
            )
        ]


def _people(checkpoint: StoredRecord) -> list[str]:
    return [person for person in (checkpoint.author, checkpoint.content.handoff_to) if person]


def _title(checkpoint: StoredRecord) -> _Title:
    task = checkpoint.content.task[:_TITLE_CHARS]
    found = terms(task)
    return _Title(
        checkpoint.content.branch, found - _FILLER or found or frozenset({wording(task) or checkpoint.author})
    )


def _is_reworded(title: _Title, other: _Title, checkpoint: StoredRecord, latest: StoredRecord) -> bool:
    """One title has all the other's words and little else. Between two people it must be very little."""
    if not (title.terms < other.terms or other.terms < title.terms):
        return False
    shared, extra = title.terms & other.terms, title.terms ^ other.terms
    if extra & QUALIFIERS or any(term.isdigit() for term in extra):
        return False
    return len(shared) >= max(2, len(extra) * (1 if checkpoint.author == latest.author else 3))
