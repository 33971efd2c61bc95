"""What makes two lines of code the same line, and who is credited with one."""

import re
import zlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from brain_server.store.sessions import StoredSession
from brain_sync.format.edits import Edit
from brain_sync.format.paths import file_name

# Besides white space, formatters change the kind of quotation mark, and add or drop commas and semicolons.
_SPACES = "".join(char for char in map(chr, range(0x3001)) if char.isspace() and char != "\n")
_FORMATTING = str.maketrans("'", '"', f",;{_SPACES}")
_WORD = re.compile(r"[^\W_]+")
_EVERYWHERE = frozenset(
    """
    await begin break case catch const continue def default defer div do done elif else end endif err error
    esac except false fi finally fn for func function if let nil none not null ok pass private public raise
    return script self span style then this throw true try undefined var void while yield
    """.split()  # noqa: SIM905
)
_FEWEST_LETTERS = 4
# In the order that they stand in: a quotation, one or two line numbers with or without a path, a diff's mark.
_MARGINS = (
    re.compile(r"^> ?"),
    re.compile(
        r"^(?:[^\s:]{1,300}[:-])?\s{0,12}(?:\d{1,9} {1,12}(?=\d{1,9}\s))?\d{1,9}(?: ?[:|│→]|[-.\s]|$)"
    ),
    re.compile(r"^\s{0,12}[-+]|^ |^@@.*"),
)

ANY_EDIT = "edit"  # a word that every edit has in the index


@dataclass(frozen=True)
class LineSource:
    """An edit, and the asked lines that it accounts for."""

    session: StoredSession
    seq: int
    at: int
    path: str  # as the agent spelled it
    lines: list[int]  # indexes into the asked code's lines, from 0
    wrote: bool = True  # false for a later edit, which changed those lines or wrote them again
    parent: StoredSession | None = None  # of a subagent; cite it first, since the request was made there
    # It wrote those lines to another file, which may be where they came from. A guess, so `wrote` is false.
    elsewhere: bool = False


class LaterChange(NamedTuple):
    """Another session's edit, which removed or rewrote lines that an edit had added."""

    edit_seq: int  # of the earlier edit
    path: str
    session: StoredSession
    seq: int
    at: int
    lines: int  # how many


class Traced(NamedTuple):
    lines: int  # that a session wrote
    of: int  # all that could be traced, which blank lines and braces cannot


def traced(code: str, sources: Iterable[LineSource]) -> Traced:
    """How much of the code these sources account for."""
    telling = {number for number, line in enumerate(code.split("\n")) if is_telling(line)}
    written = {number for source in sources if source.wrote for number in source.lines}
    return Traced(len(written & telling), len(telling))


def bare(code: str) -> str:
    """What a formatter leaves alone."""
    return code.translate(_FORMATTING).replace("\n", "")


def is_telling(line: str) -> bool:
    """Whether it has words of its own. Any edit could have written `}` or `return nil`."""
    own = (word for word in _WORD.findall(line[:500].lower()) if word not in _EVERYWHERE)
    return sum(map(len, own)) >= _FEWEST_LETTERS


def without_margin(code: str) -> str:
    """Pasted code without what a diff, a viewer or `grep` puts before each line. It keeps every line."""
    lines = code.split("\n")
    for margin in _MARGINS:
        inked = [line for line in lines if line.strip() and not line.startswith("```")]
        if all(map(margin.match, inked)):
            lines = [margin.sub("", line, count=1) for line in lines]
    return "\n".join(lines)


def changed_lines(edit: Edit) -> tuple[set[str], set[str]]:
    """The bare lines that an edit adds, and those that it removes."""
    new = edit.new.translate(_FORMATTING).split("\n")
    if not edit.old:
        return set(new) - {""}, set()
    new_counts = Counter(new)
    old_counts = Counter(edit.old.translate(_FORMATTING).split("\n"))
    return _more_often(new_counts, old_counts), _more_often(old_counts, new_counts)


def _more_often(lines: Counter[str], than: Counter[str]) -> set[str]:
    return {line for line, times in lines.items() if line and times > than.get(line, 0)}


def edit_words(edits: Iterable[Edit]) -> str:
    """What is indexed for an entry's edits: a word for each file, and for each line that is added or removed."""
    found: set[str] = set()
    for edit in edits:
        added, removed = changed_lines(edit)
        found.update(map(added_word, added), map(removed_word, removed), [file_word(edit.path), ANY_EDIT])
    return " ".join(found)


def added_word(bare_line: str) -> str:
    """Stands for the line in the index. Matches are checked against the store, so 32 bits are enough."""
    return f"{zlib.crc32(bare_line.encode()):x}"


def removed_word(bare_line: str) -> str:
    """Stands for the line's removal."""
    return f"r{added_word(bare_line)}"


def file_word(path: str) -> str:
    """Stands for every file of this name, in whichever folder."""
    return f"n{added_word(file_name(path))}"
