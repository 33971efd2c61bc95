"""What makes two lines of code the same line, and who is credited with one."""

import re
import zlib
from collections import Counter
from dataclasses import dataclass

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


def bare(code: str) -> str:
    """What a formatter leaves alone."""
    return code.translate(_FORMATTING).replace("\n", "")


def is_telling(line: str) -> bool:
    """Whether it has words of its own. Any edit could have written `}` or `return nil`."""
    own = (word for word in _WORD.findall(line[:500].lower()) if word not in _EVERYWHERE)
    return sum(map(len, own)) >= _FEWEST_LETTERS


def changed_lines(edit: Edit) -> tuple[set[str], set[str]]:
    """The bare lines that an edit adds, and those that it removes."""
    new, old = (Counter(text.translate(_FORMATTING).split("\n")) for text in (edit.new, edit.old))
    return _more_often(new, old), _more_often(old, new)


def _more_often(lines: Counter[str], than: Counter[str]) -> set[str]:
    return {line for line, times in lines.items() if line and times > than.get(line, 0)}


def line_word(bare_line: str) -> str:
    """Stands for the line in the index. Matches are checked against the store, so 32 bits are enough."""
    return f"{zlib.crc32(bare_line.encode()):x}"


def file_word(path: str) -> str:
    return line_word(f"file {file_name(path)}")
