"""The edits that may have to do with some lines of one file, as the tracer reads them."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from brain_server.search.backend import Match
from brain_server.search.filters import IndexFilter
from brain_server.search.finding.edits import standing_edits
from brain_server.search.finding.looking import Look
from brain_server.search.kinds import EDITS
from brain_server.search.lines import added_word, bare, changed_lines, file_word, removed_word
from brain_server.search.places import Place
from brain_server.store.sessions import StoredEntry, StoredSession
from brain_sync.format.edits import Edit
from brain_sync.format.paths import file_name, same_file
from brain_sync.format.sessions import Role

# Looking for a line inside longer texts takes lines times characters, so this is bounded.
_SEARCHED_CHARS = 100_000
_CALLS_READ = 12
_MOVE = re.compile(r"\bmv\s+(?:-\w+\s+){0,4}(\S{1,1000})\s+([^\s;&|]{1,1000})")


@dataclass(frozen=True, eq=False)
class Change:
    """One edit to one file, with its lines bare. `added` and `removed` hold only lines that were asked about."""

    session: StoredSession
    seq: int
    at: int
    path: str
    added: set[str]
    removed: set[str]
    old: str
    new: str

    @property
    def order(self) -> tuple[int, bool, int, int]:
        """Oldest first. A fork's copy of an edit has the original's time, and comes after it."""
        return self.at, bool(self.session.forked_from), self.session.id, self.seq


class Changes:
    """It reads each entry once, however many questions find it."""

    def __init__(self, look: Look, wheres: Collection[IndexFilter], asked: frozenset[str]) -> None:
        """`wheres` are the filters to search in turn, and `asked` the bare lines."""
        self._look = look
        self._edits = look.index.keywords(EDITS)
        self._wheres = wheres
        self._asked = asked
        self._loaded: dict[Place, list[Change]] = {}
        self._found_there: dict[Change, tuple[str, str]] = {}

    def of_lines(self, lines: Collection[str], limit: int, file: str = "") -> list[Change]:
        """The first edits that add or remove any of the lines, in any file or in one of this name."""
        if not lines:
            return []
        match = self._edits.any_word([*map(added_word, lines), *map(removed_word, lines)])
        if file:
            match = self._edits.both(match, self._edits.any_word([file_word(file)]))
        return self._matching(match, limit, newest=False)

    def of_file(self, file: str, limit: int) -> list[Change]:
        """The latest edits that name a file of this name, oldest first."""
        return self._matching(self._edits.any_word([file_word(file)]), limit, newest=True)

    def was_there(self, line: str, change: Change) -> bool:
        """Writing a file whole seems to add every line, also those that the session had found in it."""
        if change.old:
            return False
        if change not in self._found_there:
            self._found_there[change] = self._typed_and_read(change)
        typed, read = self._found_there[change]
        return line in read and line not in typed

    def was_moved(self, old: str, new: str) -> bool:
        """Whether a session moved a file from one path to the other, with `mv` or in a patch."""
        tools = self._look.index.tools
        naming_old = tools.phrase(file_name(old))
        naming_new = tools.phrase(file_name(new))
        if not naming_old or not naming_new:
            return False
        match = tools.both(tools.both(naming_old, naming_new), tools.any_word(["mv", "move"]))
        calls = self._calls(match, self._look.where)
        return any(_moves(call, old, new) for call in calls if not call.undone)

    def _matching(self, match: Match, limit: int, *, newest: bool) -> list[Change]:
        places = [
            place
            for where in self._wheres
            for place in self._edits.in_time_order(match, where, limit, newest=newest)
        ]
        unread = [place for place in places if place not in self._loaded]
        self._loaded |= {place: [] for place in unread}
        sessions = self._look.sessions.by_ids({place.session for place in unread})
        for entry in standing_edits(self._look, unread):
            if session := sessions.get(entry.session_id):
                changes = [self._change(session, entry, edit) for edit in entry.edits]
                self._loaded[Place(entry.session_id, entry.seq)] = changes
        found = [change for place in places for change in self._loaded[place]]
        return sorted(found, key=lambda change: change.order)

    def _change(self, session: StoredSession, entry: StoredEntry, edit: Edit) -> Change:
        added, removed = changed_lines(edit)
        return Change(
            session=session,
            seq=entry.seq,
            at=entry.at,
            path=edit.path,
            added=added & self._asked,
            removed=removed & self._asked,
            old=bare(edit.old)[:_SEARCHED_CHARS],
            new=bare(edit.new)[:_SEARCHED_CHARS],
        )

    def _typed_and_read(self, change: Change) -> tuple[str, str]:
        """The bare text of the session's last calls that named the file, and that of their results."""
        naming = self._look.index.tools.phrase(file_name(change.path))
        if not naming:
            return "", ""
        calls = [
            call
            for where in self._wheres
            for call in self._calls(naming, replace(where, until=change.at).only([change.session.id]))
            if call.seq < change.seq
        ]
        results = self._look.sessions.results(change.session.id, {call.seq for call in calls})
        return _bare_text(calls), _bare_text(result for result in results if result.seq < change.seq)

    def _calls(self, match: Match, where: IndexFilter) -> list[StoredEntry]:
        where = replace(where, roles=frozenset({Role.TOOL_CALL}))
        places = self._look.index.tools.in_time_order(match, where, _CALLS_READ, newest=True)
        return list(self._look.sessions.stream_at(list({(place.session, place.seq) for place in places})))


def _bare_text(entries: Iterable[StoredEntry]) -> str:
    return "".join(bare(entry.text) for entry in entries)[-_SEARCHED_CHARS:]


def _moves(call: StoredEntry, old: str, new: str) -> bool:
    moves = [(source.strip("'\""), target.strip("'\"")) for source, target in _MOVE.findall(call.command)]
    # A patch that moves a file deletes it under the one name, and next changes it under the other.
    for edit, following in zip(call.edits, call.edits[1:], strict=False):
        if edit.kind == "delete" and following.kind == "replace":
            moves.append((edit.path, following.path))
    return any(
        same_file(source, old) and (same_file(target, new) or same_file(f"{target}/{file_name(source)}", new))
        for source, target in moves
    )
