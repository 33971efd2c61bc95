"""Passages as briefings get them."""

from dataclasses import dataclass

from brain_server.store.sessions import StoredEntry, StoredSession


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
    bears: bool  # false when even the best of them is not about what was asked
