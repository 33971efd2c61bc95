"""What a clone's reflogs tell of its branches: which commits were made on each, even on one that is deleted."""

import re
from collections import defaultdict
from typing import NamedTuple

from brain_sync.format import times
from brain_sync.publish.history import log_lines

_MOST_ENTRIES = 20_000
_SELECTOR = re.compile(r"(.*)@\{(\d+)\}")
_LEAVES = re.compile(r"checkout: moving from (\S+) to ")
_AUTHORS = re.compile(r"(?:commit(?: \((?:amend|initial|cherry-pick)\))?|cherry-pick|revert|am):")
# These make no work of their own. On a branch that has none, they only move it.
_REWRITES = re.compile(r"(?:rebase|pull)[^:]{0,200}\(finish\)|commit \(merge\)|[^:]{0,300}: Merge made")
_RESTARTS = re.compile(r"branch: |reset: moving to (?!HEAD$)")


class Move(NamedTuple):
    sha: str
    at: int
    message: str


class Reflogs:
    def __init__(self, root: str, refs: list[str]) -> None:
        self.moves: dict[str, list[Move]] = defaultdict(list)  # by ref, oldest first
        wanted = ("--walk-reflogs", "--date=unix", f"-{_MOST_ENTRIES}", "--ignore-missing", "HEAD", *refs)
        for sha, selector, message in reversed(log_lines(root, "%H %gD %gs", *wanted)):
            if found := _SELECTOR.fullmatch(selector):
                self.moves[found[1]].append(Move(sha, int(found[2]) * times.SECOND, message))
        self.made_on: dict[str, str] = {}  # the branch of each commit that was made here
        self.last_made: dict[str, str] = {}  # each branch's latest such commit
        for name, moves in self._stays():
            self._learn(name, moves)
        for ref, moves in self.moves.items():
            if ref.startswith("refs/heads/"):
                self._learn(ref.removeprefix("refs/heads/"), moves)

    def _stays(self) -> list[tuple[str, list[Move]]]:
        """HEAD's moves while it was on each branch. They outlive the branch's own log."""
        stays, moves = [], list[Move]()
        for move in self.moves["HEAD"]:
            if left := _LEAVES.match(move.message):
                if not re.fullmatch(r"[0-9a-f]{40,64}", left[1]):  # a detached head
                    stays.append((left[1], moves))
                moves = []
            else:
                moves.append(move)
        return stays

    def _learn(self, name: str, moves: list[Move]) -> None:
        has_work = False
        for move in moves:
            if _AUTHORS.match(move.message) or (has_work and _REWRITES.match(move.message)):
                has_work, self.last_made[name] = True, move.sha
                self.made_on[move.sha] = name
            elif _RESTARTS.match(move.message):
                has_work = False
