"""Which work on the default branch was taken out again."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from brain_sync.publish.history import MOST_COMMITS, History, log_lines

# As Git words it, and as GitHub does in a pull request that reverts another.
_REVERTED_COMMIT = re.compile(r"This reverts (?:merge )?commit ([0-9a-f]{40,64})")
_REVERTED_REQUEST = re.compile(r"^Reverts \S{0,200}#(\d+)", re.MULTILINE)
_REQUEST_IN_SUBJECT = re.compile(r"^Merge pull request #(\d+) |\(#(\d+)\)$")


class Fate(NamedTuple):
    """How some work has ended up."""

    position: int  # at which it last came in
    stands: bool


class Reverts:
    """A revert is known by its message, or by being the exact opposite of an earlier commit."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._reverters: dict[str, set[str]] = defaultdict(set)
        for reverted, reverter in (*self._by_message(), *self._by_change()):
            if reverter in history.arrival:
                self._reverters[reverted].add(reverter)

    def fate(self, position: int, carriers: set[str]) -> Fate:
        """Follow work through reverts, and reverts of those. To revert any of the `carriers` takes it out."""
        arrival = self._history.arrival
        fate = Fate(position, stands=True)
        followed = set(carriers)
        while True:
            reverters = {sha for carrier in carriers for sha in self._reverters[carrier]} - followed
            later = [arrival[sha] for sha in reverters if arrival[sha] >= position]
            if not later:
                return fate
            carriers = {sha for sha in reverters if arrival[sha] == min(later)}
            if min(later) > position:
                position = min(later)
                carriers.add(self._history.mainline[position].sha)
            followed |= carriers
            fate = Fate(fate.position, stands=False) if fate.stands else Fate(position, stands=True)

    def _by_message(self) -> Iterator[tuple[str, str]]:
        history = self._history
        requests = {}
        for commit in history.commits.values():
            if found := _REQUEST_IN_SUBJECT.search(commit.subject):
                requests[found[1] or found[2]] = commit.sha
        wanted = (
            "--fixed-strings",
            "--grep=This reverts ",
            "--grep=Reverts ",
            f"-{MOST_COMMITS}",
            history.head,
        )
        for sha, message in log_lines(history.root, "%H %b", *wanted):
            for reverted in _REVERTED_COMMIT.findall(message):
                yield reverted, sha
            for number in _REVERTED_REQUEST.findall(message):
                yield requests.get(number, ""), sha

    def _by_change(self) -> Iterator[tuple[str, str]]:
        latest: dict[frozenset[tuple[str, ...]], str] = {}  # the commit that last made each set of changes
        for sha, changes in self._history.changes.items():
            opposite = frozenset((change.path, change.after, change.before) for change in changes)
            if changes and opposite in latest:
                yield latest[opposite], sha
            latest[frozenset(map(tuple, changes))] = sha
