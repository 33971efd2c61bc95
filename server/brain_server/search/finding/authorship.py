"""From lines of code to the edits that wrote them. Content survives a squash or a rebase; hashes do not.

Only an edit to the asked file is credited. The same lines in another file may be stock code, so that is a guess.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from brain_server.search.filters import IndexFilter
from brain_server.search.finding.changes import Change, Changes
from brain_server.search.finding.edits import is_absolute, is_same_file
from brain_server.search.finding.looking import Look
from brain_server.search.lines import LineSource, bare, is_telling, traced, without_margin
from brain_server.store.sessions import FileTouch
from brain_sync.format.paths import file_name, segments

Authors = dict[str, Change]  # by bare line

_EDITS_OF_LINES = 400
_EDITS_OF_FILE = 40
_REWRAPPED_LINES = 300
_FORMER_NAMES = 4  # that are checked
# In bare characters: a line must be this long to be known in a file of another name, or in a longer text.
_DISTINCTIVE = 14
_VERY_DISTINCTIVE = 40
_PROSE_FILES = (".md", ".mdx", ".rst", ".txt")


@dataclass(frozen=True)
class AskedFile:
    """The file that a question is about; with no `path`, any file."""

    path: str
    touches: list[FileTouch]  # by sessions of its repository, or of another

    def is_named_by(self, path: str) -> bool:
        """Whether an edit to this path is an edit to it."""
        asked = self._from_root(self.path)
        if not asked:
            return is_same_file(self.path, path)
        # Once the file is known, `index.ts` does not also mean `src/cart/index.ts`, in whichever checkout.
        return asked == (self._from_root(path) if is_absolute(path) else segments(path))

    def _from_root(self, path: str) -> tuple[str, ...]:
        """The longest end of the path that sessions know as a file of the repository; empty if none is."""
        parts = segments(path)
        ends = (parts[start:] for start in range(len(parts)))
        return next((end for end in ends if end in self._known), ())

    @cached_property
    def _known(self) -> set[tuple[str, ...]]:
        return {segments(path) for path in {touch.path for touch in self.touches} if not is_absolute(path)}


def trace(look: Look, wheres: Collection[IndexFilter], file: AskedFile, code: str) -> list[LineSource]:
    """Those who wrote the lines, whoever wrote most first; later edits of them, oldest first; then guesses."""
    readings = dict.fromkeys([code, without_margin(code)])
    found = [_Tracer(look, wheres, file, reading).trace() for reading in readings]
    return max(found, key=lambda sources: (traced(code, sources).lines, bool(sources)))


class _Tracer:
    def __init__(self, look: Look, wheres: Collection[IndexFilter], file: AskedFile, code: str) -> None:
        self._look = look
        self._file = file
        lines = code.split("\n")
        self._lines = list(map(bare, lines))
        self._telling = {bare(line) for line in lines if is_telling(line)}
        self._changes = Changes(look, wheres, frozenset(self._lines))

    def trace(self) -> list[LineSource]:
        if self._file.path:
            here = self._in_this_file(self._changes.of_lines(self._telling, _EDITS_OF_LINES, self._file.path))
            authors = _first_to_add(here, self._telling)
            authors |= self._rewrapped(self._telling - authors.keys())
            elsewhere = self._in_other_files(self._telling - authors.keys())
            authors |= self._before_a_move(elsewhere)
            guesses = self._likely({line: elsewhere[line] for line in elsewhere.keys() - authors.keys()})
        else:
            here, authors = self._in_any_file()
            guesses = {}
        authors = self._not_found_there(authors)
        written = self._by_change(authors)
        later = {change: self._edited_again(change, authors) for change in here if change not in written}
        return [
            *self._sources(written),
            *(replace(source, wrote=False) for source in self._sources(later)),
            *(
                replace(source, wrote=False, elsewhere=True)
                for source in self._sources(self._by_change(self._not_found_there(guesses)))
            ),
        ]

    def _in_this_file(self, changes: Iterable[Change]) -> list[Change]:
        return [change for change in changes if self._file.is_named_by(change.path)]

    def _latest_in_this_file(self) -> list[Change]:
        return self._in_this_file(self._changes.of_file(self._file.path, _EDITS_OF_FILE))

    def _in_any_file(self) -> tuple[list[Change], Authors]:
        """The edits of the files that the lines were first written to. A plan that quotes code comes last."""
        changes = self._changes.of_lines(self._telling, _EDITS_OF_LINES)
        in_code = [change for change in changes if not change.path.lower().endswith(_PROSE_FILES)]
        authors = _first_to_add(changes, self._telling) | _first_to_add(in_code, self._telling)
        names = {file_name(change.path) for change in authors.values()}
        return [change for change in changes if file_name(change.path) in names], authors

    def _rewrapped(self, wanted: Iterable[str]) -> Authors:
        """Lines that a formatter has since split off a longer one, or joined from several."""
        long = sorted(line for line in wanted if len(line) >= _DISTINCTIVE)[:_REWRAPPED_LINES]
        changes = self._latest_in_this_file() if long else []
        authors = {}
        for line in long:
            first = next((change for change in changes if line in change.new or line in change.old), None)
            if first and line not in first.old:
                authors[line] = first
        return authors

    def _in_other_files(self, wanted: set[str]) -> Authors:
        """A line that several files were given proves nothing, though a plan may have quoted it."""
        changes = self._changes.of_lines(wanted, min(_EDITS_OF_FILE * len(wanted), _EDITS_OF_LINES))
        if not self._file.path.lower().endswith(_PROSE_FILES):
            changes = [change for change in changes if not change.path.lower().endswith(_PROSE_FILES)]
        names = defaultdict(set)
        for change in changes:
            for line in change.added & wanted:
                names[line].add(file_name(change.path))
        return _first_to_add(changes, {line for line in names if len(names[line]) == 1})

    def _before_a_move(self, elsewhere: Authors) -> Authors:
        """Those of the lines whose file a session then moved to the asked path."""
        paths = Counter(change.path for change in elsewhere.values()).most_common(_FORMER_NAMES)
        moved = {path for path, _ in paths if self._changes.was_moved(path, self._file.path)}
        return {line: change for line, change in elsewhere.items() if change.path in moved}

    def _likely(self, elsewhere: Authors) -> Authors:
        """Those of the lines that are too long, or too many, to be alike by chance."""
        if not elsewhere:
            return {}
        # A file that sessions have edited under the asked name is less likely to have had another.
        shortest = _VERY_DISTINCTIVE if self._latest_in_this_file() else _DISTINCTIVE
        held = Counter(file_name(change.path) for change in elsewhere.values())
        many = max(len(self._telling) // 4, 1)
        likely = {}
        for line, change in elsewhere.items():
            name = file_name(change.path)
            is_namesake = name == file_name(self._file.path) and len(line) >= _DISTINCTIVE
            if is_namesake or len(line) >= shortest or held[name] > many:
                likely[line] = change
        return likely

    def _not_found_there(self, authors: Authors) -> Authors:
        return {line: change for line, change in authors.items() if not self._changes.was_there(line, change)}

    def _by_change(self, authors: Authors) -> dict[Change, list[int]]:
        """The numbers of each edit's lines. The session that wrote most comes first."""
        numbers: dict[Change, list[int]] = defaultdict(list)
        for number, change in self._with_trivial_lines(authors):
            numbers[change].append(number)
        share = Counter(change.session.id for change in authors.values())
        order = sorted(
            numbers, key=lambda change: (-share[change.session.id], -len(numbers[change]), change.at)
        )
        return {change: numbers[change] for change in order}

    def _with_trivial_lines(self, authors: Authors) -> Iterator[tuple[int, Change]]:
        """Each line's author. A brace or a blank goes with the line before it, if the same edit added both."""
        previous = None
        blanks: list[int] = []
        for number, line in enumerate(self._lines):
            if not line:
                blanks.append(number)
                continue
            author = authors.get(line)
            if line not in self._telling and previous and line in previous.added:
                author = previous
            if author:
                if author is previous:
                    yield from ((blank, author) for blank in blanks)
                yield number, author
            previous = author
            blanks = []

    def _edited_again(self, change: Change, authors: Authors) -> list[int]:
        changed = (change.added | change.removed) & authors.keys()
        touched = {line for line in changed if change.at > authors[line].at}
        if not touched:
            return []
        return [number for number, line in enumerate(self._lines) if line in touched]

    def _sources(self, credits: Mapping[Change, list[int]]) -> list[LineSource]:
        """One for each call, which may have made several edits."""
        by_call: dict[tuple[int, int], list[Change]] = defaultdict(list)
        for change, numbers in credits.items():
            if numbers:
                by_call[change.session.id, change.seq].append(change)
        parents = self._look.sessions.parents([changes[0].session for changes in by_call.values()])
        sources = []
        for changes in by_call.values():
            first = changes[0]
            numbers = sorted({number for change in changes for number in credits[change]})
            parent = parents.get(first.session.id)
            sources.append(LineSource(first.session, first.seq, first.at, first.path, numbers, parent=parent))
        return sources


def _first_to_add(changes: list[Change], lines: set[str]) -> Authors:
    return {line: change for change in reversed(changes) for line in change.added & lines}
