"""Finds edits by the lines and files that they changed. What the index offers is checked against the store."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from brain_server.search.backend import Match
from brain_server.search.filters import IndexFilter
from brain_server.search.finding.looking import Look
from brain_server.search.kinds import EDITS
from brain_server.search.lines import (
    ANY_EDIT,
    LaterChange,
    changed_lines,
    file_word,
    is_telling,
    removed_word,
)
from brain_server.search.places import Place
from brain_server.store.sessions import StoredEntry, StoredSession
from brain_sync.format.paths import same_file, segments

_MOST_LATER_EDITS = 40
_MOST_LINES = 2_000  # that are looked up at once


class _Written(NamedTuple):
    entry: StoredEntry
    path: str
    lines: set[str]  # bare


def is_same_file(first: str, second: str) -> bool:
    """As `same_file`, but absolute paths may differ at the start, since they can be in different checkouts."""
    if same_file(first, second):
        return True
    return is_absolute(first) and is_absolute(second) and segments(first)[-2:] == segments(second)[-2:]


def is_absolute(path: str) -> bool:
    """On any operating system."""
    return path.startswith(("/", "\\", "~")) or path[1:2] == ":"


def standing_edits(look: Look, places: Collection[Place]) -> list[StoredEntry]:
    """The entries there, oldest first, less those that the person undid. Failed calls are not in the index."""
    entries = look.sessions.stream_at([(place.session, place.seq) for place in places])
    standing = [entry for entry in entries if entry.edits and not entry.undone]
    return sorted(standing, key=lambda entry: (entry.at, entry.session_id, entry.seq))


def edits_between(look: Look, session: int, since: int, until: int, limit: int) -> list[StoredEntry]:
    """The first entries of a session, between two times, that changed a file."""
    edits = look.index.keywords(EDITS)
    where = replace(look.where.only([session]), since=since, until=until)
    return standing_edits(look, edits.in_time_order(edits.any_word([ANY_EDIT]), where, limit, newest=False))


def later_changes(look: Look, entries: Sequence[StoredEntry]) -> list[LaterChange]:
    """Where other sessions removed or rewrote lines that these entries, all of one session, added."""
    written = _written_by(entries)
    if not written:
        return []
    author_id = written[0].entry.session_id
    where = replace(look.where.without([author_id]), since=min(edit.entry.at for edit in written) + 1)
    later = standing_edits(look, _removing(look, written, where))
    if not later:
        return []
    sessions = look.sessions.by_ids({author_id, *(entry.session_id for entry in later)})
    found = []
    for entry in later:
        author = sessions.get(author_id)
        session = sessions.get(entry.session_id)
        if author and session and not _is_one_piece_of_work(author, session):
            found += _changes_to(written, session, entry)
    return found


def _written_by(entries: Iterable[StoredEntry]) -> list[_Written]:
    written = []
    for entry in entries:
        for edit in entry.edits:
            telling = "\n".join(filter(is_telling, edit.new.split("\n")))
            added, _ = changed_lines(edit._replace(new=telling))
            if added and not entry.undone:
                written.append(_Written(entry, edit.path, added))
    return written


def _removing(look: Look, written: list[_Written], where: IndexFilter) -> list[Place]:
    edits = look.index.keywords(EDITS)
    lines = [line for edit in written for line in sorted(edit.lines)][:_MOST_LINES]
    files: Match = edits.any_word({file_word(edit.path) for edit in written})
    match = edits.both(files, edits.any_word(set(map(removed_word, lines))))
    return edits.in_time_order(match, where, _MOST_LATER_EDITS, newest=False)


def _changes_to(written: list[_Written], session: StoredSession, later: StoredEntry) -> list[LaterChange]:
    changes = [(edit.path, *changed_lines(edit)) for edit in later.edits]
    gone: dict[tuple[int, str], set[str]] = {}
    for earlier in written:
        if earlier.entry.at >= later.at:
            continue
        in_file = [(added, removed) for path, added, removed in changes if is_same_file(earlier.path, path)]
        moved = {line for added, _ in in_file for line in added}
        for _, removed in in_file:
            gone.setdefault((earlier.entry.seq, earlier.path), set()).update(earlier.lines & removed - moved)
    return [
        LaterChange(seq, path, session, later.seq, later.at, len(lines))
        for (seq, path), lines in gone.items()
        if lines
    ]


def _is_one_piece_of_work(first: StoredSession, second: StoredSession) -> bool:
    """Whether either is the other's subagent or fork, or both come from the same session."""

    def family(session: StoredSession) -> set[str]:
        return {session.uuid, session.parent_uuid, session.forked_from} - {""}

    return first.owner == second.owner and not family(first).isdisjoint(family(second))
