"""Finding text in a whole session as its pages show it, as a browser finds it in one page."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Hashable
from dataclasses import dataclass, replace
from time import thread_time
from typing import NamedTuple

from brain_server.store.sessions import Sessions, StoredEntry, StoredSession
from brain_server.web.markdown import rendered, without_marks
from brain_server.web.marking import LiteralMarker, shown_text
from brain_server.web.reader import kinds
from brain_server.web.reader.entries import ENTRY_SECONDS
from brain_server.web.reader.scanning import scan
from brain_sync.format.text import one_line

_SECONDS = 3  # of CPU
_LEAD_CHARS = 24
_EXCERPT_CHARS = 90
_LISTED = 60
_FINDS_KEPT = 8
_WORD = re.compile(r"[^\W_]+")
_PLAIN_WORDS = re.compile(r"[^\W\d_](?:[^\W_]| )*")  # which are never Markdown's own marks
_INLINE_MARKS = str.maketrans("", "", "*_`~\\[]")
# An address, a fence's language and an entity's name are not shown.
_HIDING = re.compile(r"\]\(|```|~~~|&\w+;")


class Match(NamedTuple):
    order: tuple[int, int]
    seq: int
    speaker: str
    excerpt: str


@dataclass(frozen=True)
class Matches:
    """One for each entry that has the text, in order, and where the reader is among them."""

    found: list[Match]
    stopped_at: int | None = None  # the `seq` at which time ran out
    here: tuple[int, int] = (0, 0)

    @property
    def number(self) -> int | None:
        return next((n for n, match in enumerate(self.found, 1) if match.order == self.here), None)

    @property
    def previous(self) -> Match:
        """Before the first comes the last."""
        return self.found[bisect_left(self.found, self.here, key=_order) - 1]

    @property
    def next(self) -> Match:
        return self.found[bisect_right(self.found, self.here, key=_order) % len(self.found)]

    @property
    def nearby(self) -> list[Match]:
        position = bisect_left(self.found, self.here, key=_order)
        start = min(position - _LISTED // 2, len(self.found) - _LISTED)
        return self.found[max(0, start) :][:_LISTED]


class Finder:
    """Keeps the last few finds, since each step to the next match asks for the same again."""

    def __init__(self) -> None:
        self._recent: dict[Hashable, Matches] = {}

    def find(
        self, sessions: Sessions, session: StoredSession, marker: LiteralMarker, here: tuple[int, int]
    ) -> Matches:
        """The entries that show what is sought."""
        key = (sessions.viewer, session.id, session.position, marker.sought)  # any change moves `position`
        matches = self._recent.get(key)
        if matches is None:
            matches = _scan_for(sessions, session, marker)
            latest = [*self._recent.items(), (key, matches)]
            self._recent = dict(latest[-_FINDS_KEPT:])  # a new one, as other threads may be reading this
        return replace(matches, here=here)


def _scan_for(sessions: Sessions, session: StoredSession, marker: LiteralMarker) -> Matches:
    found: list[Match] = []
    deadline = thread_time() + _SECONDS
    for entry in scan(sessions, session):
        if thread_time() > deadline:
            return Matches(found, stopped_at=entry.seq)
        text = _text_to_search(entry, session, marker)
        at = marker.first(text)
        if at >= 0:
            start = max(0, at - _LEAD_CHARS)
            excerpt = one_line(text[start : at + 1000], _EXCERPT_CHARS)
            speaker = kinds.speaker_of(entry, session)
            found.append(Match(entry.order, entry.seq, speaker, f"…{excerpt}" if start else excerpt))
    return Matches(found)


def _text_to_search(entry: StoredEntry, session: StoredSession, marker: LiteralMarker) -> str:
    if kinds.is_only_edits(entry):
        parts = (part for edit in entry.edits for part in (edit.path, edit.old, edit.new))
        return "\n".join([entry.tool, *parts])
    if kinds.is_markdown(entry, session):
        return _shown_of_markdown(kinds.body_of(entry), marker)
    return entry.text


def _shown_of_markdown(source: str, marker: LiteralMarker) -> str:
    """As much as decides whether it has a match. Parsing is slow, so it is left for when that is in doubt."""
    longest_word = max(_WORD.findall(marker.sought.lower()), key=len, default="")
    if longest_word not in source.lower().translate(_INLINE_MARKS):
        return ""
    at = marker.first(source)
    if at >= 0 and _PLAIN_WORDS.fullmatch(marker.sought):
        line = source[source.rfind("\n", 0, at) + 1 :].partition("\n")[0]
        if marker.first(line) >= 0 and not _HIDING.search(line):
            return without_marks(line)
    return shown_text(rendered(source, thread_time() + ENTRY_SECONDS))


def _order(match: Match) -> tuple[int, int]:
    return match.order
