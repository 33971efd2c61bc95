"""Where a repository's sessions hit the same error.

What is noise is learned from the repository itself, since a list of phrases fits one project and fails on the next.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from brain_server.search.backend import Match
from brain_server.search.finding.looking import Look
from brain_server.search.kinds import FAILURES
from brain_server.search.places import Place
from brain_server.search.query import Term
from brain_server.search.runs import WENT_WRONG, ErrorLine, Outcome, digest_word, error_lines
from brain_server.store.sessions import StoredEntry

_SAME_ERROR = 0.75  # of a line's weight must be in the other line
_SAME_ERROR_BACK = 0.5  # and this much of the other's in it
_LINES_TRIED = 3  # of one output, not counting noise
_CANDIDATES = 40  # documents, among which the spellings of one error are sought
_SPELLINGS = 8
_WORTH_READING = 0.6  # of the best candidate's score
_MOST_TIMES = 400
_OUTPUTS_READ = 8  # to judge whether a line is a cause, and for what followed it
_LATEST_LINES = 3_000  # among which recurring errors are counted


_Key = tuple[int, int]  # of an entry: its session and seq


class _Output(NamedTuple):
    entry: StoredEntry
    errors: tuple[ErrorLine, ...]


class KnownError(NamedTuple):
    """An error line, and each time that a session hit it."""

    line: ErrorLine
    times: list[Place]  # newest first
    outputs: list[StoredEntry]  # a few that have it as their cause, from as many sessions as there are

    @property
    def sessions(self) -> int:
        return len({place.session for place in self.times})


class Failures:
    """Made for one question."""

    def __init__(self, look: Look) -> None:
        self._look = look
        self._index = look.index.keywords(FAILURES)
        self._rarity = cache(self._index.rarity)
        self._noise: dict[int, bool] = {}
        self._outputs: dict[_Key, _Output] = {}

    def like(self, output: str) -> KnownError | None:
        """The known error that this output has. Its first lines are tried, as a cause comes before its summary."""
        lines = [line for line in error_lines(output, has_failed=True) if not self._is_noise(line.digest)]
        for line in lines[:_LINES_TRIED]:
            self._look.deadline.check()
            spellings = self._spellings_of(line)
            if spellings and (known := self._known(spellings)):
                return known
        return None

    def with_digest(self, digest: int) -> KnownError | None:
        """The known error that a line with this digest belongs to."""
        places = self._times_of([digest], limit=1)
        return self._known_at(places[0]) if places else None

    def recurring(self) -> Iterator[KnownError]:
        """The errors that several sessions hit, the commonest first."""
        latest = self._index.in_time_order(self._went_wrong(), self._look.where, _LATEST_LINES, newest=True)
        places_by_digest: dict[int, list[Place]] = defaultdict(list)
        for place in latest:
            places_by_digest[place.digest].append(place)
        sessions = {
            digest: len({place.session for place in places}) for digest, places in places_by_digest.items()
        }
        explained: set[_Key] = set()  # outputs whose error has been given
        for digest in sorted(sessions, key=sessions.__getitem__, reverse=True):
            if sessions[digest] < 2:
                return
            self._look.deadline.check()
            unexplained = {
                place.session for place in places_by_digest[digest] if _entry_of(place) not in explained
            }
            if len(unexplained) < 2 or self._is_noise(digest):
                continue
            if known := self._known_at(places_by_digest[digest][0]):
                explained.update(map(_entry_of, known.times))
                yield known

    def _known_at(self, place: Place) -> KnownError | None:
        line = self._lines_at([place]).get(place)
        return self._known([line, *self._spellings_of(line)]) if line else None

    def _spellings_of(self, line: ErrorLine) -> list[ErrorLine]:
        """The stored lines that are the same error, the closest first."""
        weights = {Term(word, word): self._weight([word]) for word in line.words}
        match = self._index.both(self._index.any_of(weights), self._went_wrong())
        places: dict[int, Place] = {}
        found = self._index.search(match, self._look.where, _CANDIDATES)
        for place, score in found:
            if score >= _WORTH_READING * found[0][1]:
                places.setdefault(place.digest, place)
        candidates = self._lines_at(list(places.values())[:_SPELLINGS])
        return [other for other in candidates.values() if self._is_same(line, other)]

    def _known(self, spellings: Sequence[ErrorLine]) -> KnownError | None:
        """None if the line only follows other errors, as "1 task failed" does."""
        digests = {line.digest for line in spellings}
        lines = self._times_of(digests, _MOST_TIMES)
        times = list({_entry_of(place): place for place in lines}.values())  # one output may repeat it
        first_in_session = {place.session: place for place in times}  # later ones are overwritten
        firsts = list(first_in_session.values())
        # From both ends of the history, as the latest few are often one task's subagents.
        sample = [*firsts[: _OUTPUTS_READ // 2], *reversed(firsts), *times]
        wanted = list(dict.fromkeys(map(_entry_of, sample)))[:_OUTPUTS_READ]
        hits = self._read(wanted).values()
        caused = [output.entry for output in hits if self._cause_in(output) in digests]
        if not caused or len(caused) < len(hits) / 2:
            return None
        return KnownError(spellings[0], times, caused)

    def _cause_in(self, output: _Output) -> int | None:
        """The digest of its first error line that is not noise."""
        digests = (line.digest for line in output.errors)
        return next((digest for digest in digests if not self._is_noise(digest)), None)

    def _is_noise(self, digest: int) -> bool:
        """A line says nothing if runs that passed print it too."""
        if digest not in self._noise:
            passed = self._index.any_word([Outcome.PASSED])
            match = self._index.both(self._index.any_word([digest_word(digest)]), passed)
            self._noise[digest] = bool(self._index.search(match, self._look.where, 1))
        return self._noise[digest]

    def _is_same(self, line: ErrorLine, other: ErrorLine) -> bool:
        shared = self._weight(line.words & other.words)
        is_covered = shared >= _SAME_ERROR * self._weight(line.words)
        return is_covered and shared >= _SAME_ERROR_BACK * self._weight(other.words)

    def _weight(self, words: Iterable[str]) -> float:
        """Rare words count for more. Adding one keeps the commonest counting, in a history of a few failures."""
        return sum(1 + self._rarity(Term(word, word)) for word in words)

    def _times_of(self, digests: Iterable[int], limit: int) -> list[Place]:
        match = self._index.both(self._index.any_word(map(digest_word, digests)), self._went_wrong())
        return self._index.in_time_order(match, self._look.where, limit, newest=True)

    def _lines_at(self, places: Sequence[Place]) -> dict[Place, ErrorLine]:
        outputs = self._read(list(map(_entry_of, places)))
        found = {}
        for place in places:
            output = outputs.get(_entry_of(place))
            for line in output.errors if output else ():
                if line.digest == place.digest:
                    found[place] = line
        return found

    def _read(self, keys: list[_Key]) -> dict[_Key, _Output]:
        """From the store, so that a lagging index shows nothing that was forgotten."""
        unread = [key for key in keys if key not in self._outputs]
        for key, entry in self._look.sessions.entries_at(unread).items():
            self._outputs[key] = _Output(entry, error_lines(entry.text, has_failed=True))
        return {key: self._outputs[key] for key in keys if key in self._outputs}

    def _went_wrong(self) -> Match:
        return self._index.any_word(WENT_WRONG)


def _entry_of(place: Place) -> _Key:
    return place.session, place.seq
