"""From lines of code to the edits that wrote them. Content survives a squash or a rebase; hashes do not."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from brain_server.search.backend import Match, SearchIndex
from brain_server.search.filters import IndexFilter
from brain_server.search.lines import LineSource, bare, changed_lines, file_word, is_telling, line_word
from brain_server.search.places import Place
from brain_server.store.sessions import Sessions, StoredEntry
from brain_sync.format.edits import Edit, edits_in
from brain_sync.format.paths import file_name, same_file, segments
from brain_sync.format.sessions import Role

_EDITS_OF_LINES, _EDITS_OF_FILE = 400, 40
_EARLIER_CALLS = 12
# Looking for a line inside longer texts takes lines times characters, so both are bounded.
_REWRAPPED_LINES, _SEARCHED_CHARS = 300, 100_000
# In bare characters: a line must be this long to be known in a file of another name, or in a longer text.
_DISTINCTIVE, _VERY_DISTINCTIVE = 14, 40


@dataclass(frozen=True, eq=False)
class _Change:
    """One edit to one file, with its lines bare. `added` and `removed` hold only lines that were asked about."""

    session: int
    seq: int
    at: int
    path: str
    added: set[str]
    removed: set[str]
    old: str
    new: str


class Tracer:
    """One question about one file."""

    def __init__(
        self, index: SearchIndex, sessions: Sessions, where: IndexFilter, file: str, code: str
    ) -> None:
        self._index, self._sessions, self._where, self._file = index, sessions, where, file
        self._lines = code.split("\n")
        self._keys = list(map(bare, self._lines))
        self._asked = frozenset(self._keys)
        self._loaded: dict[Place, list[_Change]] = {}
        self._earlier: dict[_Change, tuple[str, str]] = {}

    def trace(self) -> list[LineSource]:
        """Those who wrote the lines, whoever wrote most first; then later edits of them, oldest first."""
        keys = self._keys
        wanted = {key for key, line in zip(keys, self._lines, strict=True) if is_telling(line)}
        if not wanted:
            return []
        here = self._in_this_file(wanted)
        first = _first_to_add(here, wanted)
        first |= self._rewrapped(wanted - first.keys())
        first |= self._under_another_name(wanted - first.keys(), len(wanted))
        first = {key: change for key, change in first.items() if not self._was_there(key, change)}
        written: dict[_Change, list[int]] = defaultdict(list)
        for number, author in _with_trivial_lines(keys, wanted, first):
            written[author].append(number)
        share = Counter(change.session for change in first.values())
        authors = sorted(written, key=lambda one: (-share[one.session], -len(written[one]), one.at))
        later = {change: _lines_edited_again(change, keys, first) for change in here if change not in written}
        return self._sources(
            [*((one, written[one], True) for one in authors), *((*p, False) for p in later.items())]
        )

    def _in_this_file(self, wanted: Collection[str]) -> list[_Change]:
        match = self._index.edits.both(self._any_line(wanted), self._named_so())
        return self._changes(match, _EDITS_OF_LINES, newest=False, of_this_file=True)

    def _rewrapped(self, wanted: Iterable[str]) -> dict[str, _Change]:
        """Lines that a formatter has since split off a longer one, or joined from several."""
        long = sorted(key for key in wanted if len(key) >= _DISTINCTIVE)[:_REWRAPPED_LINES]
        changes = (
            self._changes(self._named_so(), _EDITS_OF_FILE, newest=True, of_this_file=True) if long else []
        )
        first = {
            key: next((one for one in changes if key in one.new or key in one.old), None) for key in long
        }
        return {key: change for key, change in first.items() if change and key not in change.old}

    def _under_another_name(self, wanted: Collection[str], asked: int) -> dict[str, _Change]:
        """The file may have been renamed or moved. A line that several files were given proves nothing."""
        most = min(_EDITS_OF_FILE * len(wanted), _EDITS_OF_LINES)
        changes = self._changes(self._any_line(wanted), most, newest=False) if wanted else []
        files: dict[str, set[str]] = defaultdict(set)
        for change in changes:
            for key in change.added.intersection(wanted):
                files[key].add(file_name(change.path))
        first = _first_to_add(changes, {key for key, names in files.items() if len(names) == 1})
        held = Counter(file_name(change.path) for change in first.values())
        # A file that sessions have edited under the asked name is less likely to have had another.
        is_known = first and self._changes(self._named_so(), _EDITS_OF_FILE, newest=True, of_this_file=True)
        least = dict.fromkeys(held, _VERY_DISTINCTIVE if is_known else _DISTINCTIVE)
        least[file_name(self._file)] = _DISTINCTIVE
        return {
            key: change
            for key, change in first.items()
            if len(key) >= least[file_name(change.path)] or held[file_name(change.path)] > max(asked // 4, 1)
        }

    def _was_there(self, key: str, change: _Change) -> bool:
        """Writing a file whole seems to add every line, also those that the session had found in it."""
        if change.old:
            return False
        if change not in self._earlier:
            self._earlier[change] = self._earlier_calls(change)
        typed, read = self._earlier[change]
        return key in read and key not in typed

    def _earlier_calls(self, change: _Change) -> tuple[str, str]:
        """The bare text of the session's last calls that named the file, and that of their results."""
        where = replace(self._where, roles=frozenset({Role.TOOL_CALL}), until=change.at).only(
            [change.session]
        )
        naming = self._index.tools.phrase(file_name(change.path))
        found = self._index.tools.in_time_order(naming, where, _EARLIER_CALLS, newest=True) if naming else []
        seqs = {place.seq for place in found if place.seq < change.seq}
        calls = self._sessions.stream_at([(change.session, seq) for seq in seqs])
        results = [one for one in self._sessions.results(change.session, seqs) if one.seq < change.seq]
        typed, read = (
            "".join(bare(one.text) for one in some)[-_SEARCHED_CHARS:] for some in (calls, results)
        )
        return typed, read

    def _any_line(self, keys: Iterable[str]) -> Match:
        return self._index.edits.any_word(map(line_word, keys))

    def _named_so(self) -> Match:
        return self._index.edits.any_word([file_word(self._file)])

    def _changes(
        self, match: Match, limit: int, *, newest: bool, of_this_file: bool = False
    ) -> list[_Change]:
        """The oldest or newest edits that match, oldest first."""
        places = self._index.edits.in_time_order(match, self._where, limit, newest=newest)
        for entry in self._sessions.stream_at([(p.session, p.seq) for p in places if p not in self._loaded]):
            edits = edits_in(entry.role, entry.tool, entry.text)
            self._loaded[Place(entry.session_id, entry.seq)] = [self._change(entry, one) for one in edits]
        changes = [change for place in places for change in self._loaded.get(place, ())]
        changes = [change for change in changes if not of_this_file or _is_same_file(self._file, change.path)]
        stored = self._sessions.by_ids({change.session for change in changes})
        # A fork's copy of an edit has the original's time.
        return sorted(
            (change for change in changes if change.session in stored),
            key=lambda one: (one.at, bool(stored[one.session].forked_from), one.session, one.seq),
        )

    def _change(self, entry: StoredEntry, edit: Edit) -> _Change:
        added, removed = (lines & self._asked for lines in changed_lines(edit))
        old, new = (bare(text)[:_SEARCHED_CHARS] for text in (edit.old, edit.new))
        return _Change(entry.session_id, entry.seq, entry.at, edit.path, added, removed, old, new)

    def _sources(self, credits: list[tuple[_Change, list[int], bool]]) -> list[LineSource]:
        stored = self._sessions.by_ids({change.session for change, lines, _ in credits if lines})
        parents = self._sessions.parents(list(stored.values()))
        sources: dict[tuple[int, int, bool], LineSource] = {}
        for change, lines, wrote in credits:
            if lines and (session := stored.get(change.session)):
                source = LineSource(
                    session, change.seq, change.at, change.path, [], wrote, parents.get(session.id)
                )
                source = sources.get(
                    key := (session.id, change.seq, wrote), source
                )  # one call, several hunks
                sources[key] = replace(source, lines=sorted({*source.lines, *lines}))
        return list(sources.values())


def _is_same_file(asked: str, edited: str) -> bool:
    """Two absolute paths differ at the start when they are in different checkouts."""
    is_absolute = asked.startswith(("/", "\\", "~")) or asked[1:2] == ":"
    return same_file(asked, edited) or (is_absolute and segments(asked)[-2:] == segments(edited)[-2:])


def _first_to_add(changes: list[_Change], keys: set[str]) -> dict[str, _Change]:
    return {key: change for change in reversed(changes) for key in change.added & keys}


def _lines_edited_again(change: _Change, keys: list[str], first: dict[str, _Change]) -> list[int]:
    touched = {key for key in (change.added | change.removed) & first.keys() if change.at > first[key].at}
    return [number for number, key in enumerate(keys) if key in touched] if touched else []


def _with_trivial_lines(
    keys: list[str], telling: set[str], first: dict[str, _Change]
) -> Iterator[tuple[int, _Change]]:
    """Each line's author. A brace goes with the line before it, if the same edit added both."""
    author, blanks = None, list[int]()
    for number, key in enumerate(keys):
        if not key:
            blanks.append(number)
            continue
        before = author
        author = first.get(key) if key in telling else author if author and key in author.added else None
        if author:
            yield from ((line, author) for line in [*(blanks if author is before else ()), number])
        blanks = []
