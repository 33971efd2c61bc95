"""Some records, and the ways to look them up. Each way is built when it is first needed."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from brain_server.memory.statements import (
    Scope,
    Statement,
    Title,
    login_name,
    order,
    parts_in,
    statements_of,
    wording,
)
from brain_server.memory.terms import terms
from brain_server.store.records import StoredRecord

Weights = Mapping[str, float]  # by term
Groups = Mapping[Hashable, Sequence[StoredRecord]]  # each oldest first
_Numbers = NDArray[np.int64]

_POINTS = 256  # whole numbers add up the same in any order
_NEXT_RECORD = b"\xff"  # no text has it, in UTF-8
_PUNCTUATION_AS_SPACE = bytes(byte if byte > 127 or chr(byte).isalnum() else ord(" ") for byte in range(256))
_NO_NUMBERS = np.zeros(0, np.int64)


class Found(NamedTuple):
    """A record, and what its terms weigh."""

    points: int
    order: tuple[int, int]
    record: StoredRecord


class RecordIndex:
    """It never changes, so readers need no lock."""

    def __init__(self, records: Iterable[StoredRecord] = ()) -> None:
        self.records = sorted(records, key=order)
        self._statements: dict[int, list[Statement]] = {}

    def statements(self, record: StoredRecord) -> list[Statement]:
        """The same objects at each call."""
        return self._statements.get(record.id) or self._statements.setdefault(
            record.id, statements_of(record)
        )

    @cached_property
    def by_id(self) -> dict[str, StoredRecord]:
        return {record.public_id: record for record in self.records}

    @cached_property
    def checkpoints(self) -> list[StoredRecord]:
        return [record for record in self.records if record.kind == "checkpoint"]

    @cached_property
    def handoffs(self) -> list[StoredRecord]:
        return [record for record in self.checkpoints if record.content.handoff_to]

    @cached_property
    def guarded(self) -> list[StoredRecord]:
        """Those that are as private as some repository other than their own."""
        return [record for record in self.records if record.other_repositories]

    @cached_property
    def corrections(self) -> Groups:
        """Those that name a record or a statement of it as ended, by that record's id."""

        def named(record: StoredRecord) -> set[str]:
            names = (record.content.supersedes, *record.content.ends)
            return {name.partition(".")[0] for name in names if name}

        return grouped(
            (record for record in self.records if record.content.supersedes or record.content.ends), named
        )

    @cached_property
    def by_wording(self) -> Groups:
        """The memories. Notes and checkpoints are not compared in this way."""
        memories = (record for record in self.records if record.kind not in ("checkpoint", "note"))
        return grouped(memories, lambda record: [wording(record.content.text)])

    @cached_property
    def titles(self) -> dict[str, Title]:
        """Of the checkpoints, by `title_text`."""
        texts = set(map(title_text, self.checkpoints))
        return {text: Title.of(text) for text in texts}

    @cached_property
    def by_title(self) -> Groups:
        """The checkpoints, under their title's terms together, under each of them, and under each ticket."""

        def keys(checkpoint: StoredRecord) -> list[Hashable]:
            title = self.titles[title_text(checkpoint)]
            return [title.terms, *(title.terms | title.tickets)]

        return grouped(self.checkpoints, keys)

    def between(self, since: int, until: int) -> list[StoredRecord]:
        """Those that were recorded in a period."""
        first, end = self._period(Scope(since=since, until=until))
        return self.records[first:end]

    def frequency(self, term: str) -> int:
        """How many records have it."""
        return len(self._words.records_with(term)) if self.records else 0

    def best(self, weights: Weights, scope: Scope, limit: int, least: float) -> list[Found]:
        """The records whose terms weigh the most, and at least `least`. Among equals, the newest."""
        first, end = self._period(scope)
        if first == end:
            return []
        points = np.zeros(end - first, np.int64)
        for term, weight in weights.items():
            numbers = self._words.records_with(term)
            if len(numbers):
                in_period = numbers[numbers.searchsorted(first) : numbers.searchsorted(end)]
                points[in_period - first] += max(1, round(weight * _POINTS))
        places = np.flatnonzero(points >= max(1, int(least * _POINTS)))
        places = places[self._parts[first + places] & int(scope.parts) > 0]
        ranks = np.sort(points[places] * len(points) + places)[-limit:]
        found = []
        for rank in ranks.tolist():
            weighed, place = divmod(rank, len(points))
            record = self.records[first + place]
            found.append(Found(weighed, order(record), record))
        return found

    def newest(self, scope: Scope, limit: int) -> list[StoredRecord]:
        """Those that have a statement of the scope's parts."""
        first, end = self._period(scope)
        places = np.flatnonzero(self._parts[first:end] & int(scope.parts))[-limit:]
        return [self.records[first + place] for place in places.tolist()]

    def _period(self, scope: Scope) -> tuple[int, int]:
        """The numbers of the first record in it, and of the first after it."""
        first = int(self._times.searchsorted(scope.since))
        return first, max(first, int(self._times.searchsorted(scope.until, "right")))

    @cached_property
    def _times(self) -> _Numbers:
        return np.array([record.recorded_at for record in self.records], np.int64)

    @cached_property
    def _parts(self) -> _Numbers:
        return np.fromiter(map(parts_in, self.records), np.int64, len(self.records))

    @cached_property
    def _words(self) -> "_Words":
        return _Words(map(_all_text, self.records))


class _Words:
    """Which texts have which terms. All are split in one pass, and each distinct word is stemmed once."""

    def __init__(self, texts: Iterable[str]) -> None:
        encoded = [text.encode(errors="replace") for text in texts]
        running = (b" %b " % _NEXT_RECORD).join(encoded).translate(_PUNCTUATION_AS_SPACE).split()
        numbers: dict[bytes, int] = defaultdict(lambda: len(numbers), {_NEXT_RECORD: 0})
        word_numbers = np.fromiter(map(numbers.__getitem__, running), np.int64, len(running))
        text_numbers = np.cumsum(word_numbers == 0)

        self._texts = len(encoded)
        self._occurrences = np.sort(word_numbers * self._texts + text_numbers)  # by word, and then by text
        self._spellings: dict[str, list[int]] = defaultdict(list)
        for word, number in numbers.items():
            for term in terms(word.decode(errors="ignore")):
                self._spellings[term].append(number)
        self._having: dict[str, _Numbers] = {}

    def records_with(self, term: str) -> _Numbers:
        """Their numbers, in order."""
        if term not in self._spellings:
            return _NO_NUMBERS
        if term not in self._having:
            runs = []
            for word in self._spellings[term]:
                start, end = self._occurrences.searchsorted([word * self._texts, (word + 1) * self._texts])
                runs.append(self._occurrences[start:end] % self._texts)
            numbers = np.sort(np.concatenate(runs))
            self._having[term] = numbers[np.diff(numbers, prepend=-1) > 0]
        return self._having[term]


def grouped(records: Iterable[StoredRecord], keys: Callable[[StoredRecord], Iterable[Hashable]]) -> Groups:
    """Each record under each of its keys."""
    groups = defaultdict(list)
    for record in records:
        for key in keys(record):
            groups[key].append(record)
    return dict(groups)


def title_text(checkpoint: StoredRecord) -> str:
    """One person's checkpoints that have no title are of one task."""
    return checkpoint.content.task or checkpoint.author


def _all_text(record: StoredRecord) -> str:
    content = record.content
    texts = [login_name(record.author), content.text, *content.tags]
    if record.kind == "checkpoint":
        texts += [content.task, content.state, content.next]
        texts += [*content.decisions, *content.failed, *content.open_questions, *content.files]
    return " ".join(texts)
