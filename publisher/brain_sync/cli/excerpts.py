"""The code that `why` and `blame` ask about: lines of a file, or those that commits added.

A whole file is redacted before lines are picked from it, since one line of a key does not look like a secret.
"""

import codecs
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from brain_sync.format.errors import InvalidError, LimitError
from brain_sync.format.redaction import Redactor, TextKind, is_secret_file
from brain_sync.format.text import count, size
from brain_sync.publish.checkouts import GitError, git, is_partial

MOST_BYTES = 400_000  # of code in one question. Escaped as JSON, it stays under the 1 MiB of a request.
_LARGEST_FILE = 10 << 20
_WITH_LINES = re.compile(r"(.+?)(?::|#L)(\d{1,9})(?:-L?(\d{1,9})|:\d{1,9})?:?")
_RANGE = re.compile(r"(.*?[^./\\]|)\.{2,3}([^./\\].*|)")
_GREP_LINE = re.compile(r"([^\s:]+):(\d{1,9}):.*", re.DOTALL)
_WHOLE_FILES = "--unified=1000000"


class Lines(NamedTuple):
    """FILE:FIRST-LAST, counted from 1."""

    file: str
    first: int
    last: int

    @classmethod
    def parse(cls, target: str) -> "Lines | None":
        """Also as grep, compilers and web pages write them: FILE:LINE:TEXT, FILE:LINE:COLUMN, and FILE#L3-L9."""
        if pasted := _GREP_LINE.fullmatch(target):
            return cls(pasted[1], int(pasted[2]), int(pasted[2]))
        if not (found := _WITH_LINES.fullmatch(target)):
            return None
        return cls(found[1], int(found[2]), int(found[3] or found[2]))

    def of(self, lines: Sequence[str]) -> Sequence[str]:
        if not 1 <= self.first <= self.last:
            raise InvalidError(f"Lines count from 1, and the first comes first, as in {self.file}:12-20.")
        if self.first > len(lines):
            raise InvalidError(
                f"{self.file} has {count(len(lines), 'line')}, so there is no line {self.first}."
            )
        return lines[self.first - 1 : self.last]


def locate(file: str, root: str | None) -> Path:
    """By its path from here, from the checkout's root or in a diff, or by the tail of a tracked file's path."""
    for path in (Path(file), Path(root or "", file), Path(root or "", re.sub(r"\A[ab]/", "", file))):
        if path.is_file():
            return path
    tracked = git(root, "ls-files", "-z").split("\0") if root else []
    found = [name for name in tracked if name.endswith(f"/{file}") and Path(root or "", name).is_file()]
    if len(found) != 1:
        choices = f"It could be {', '.join(found[:5])}." if found else "Give its path from where you stand."
        raise InvalidError(f"There is no file {file} here. {choices}")
    return Path(root or "", found[0])


def read_lines(path: Path) -> list[str]:
    """Numbered as an editor numbers them."""
    if path.stat().st_size > _LARGEST_FILE:
        raise LimitError(f"{path} is over {size(_LARGEST_FILE)}. Ask about it with `brain-sync why FILE`.")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise InvalidError(f"{path} is not UTF-8 text. Ask about it as a whole with `brain-sync why FILE`.")
    return text.removesuffix("\n").split("\n") if text else []


def redacted_lines(path: str, lines: Sequence[str], redactor: Redactor) -> list[str]:
    """A file such as `.env` says by its name that its values are secrets."""
    return redactor.redact_lines(lines, TextKind.SECRET_OUTPUT if is_secret_file(path) else TextKind.PLAIN)


def in_pieces(lines: Sequence[str]) -> Iterator[list[str]]:
    """Each fits one question. A line that would not fit by itself is left blank."""
    piece: list[str] = []
    room = MOST_BYTES
    for line in (line if len(line.encode()) < MOST_BYTES else "" for line in lines):
        if (cost := len(line.encode()) + 1) > room:
            yield piece
            piece = []
            room = MOST_BYTES
        piece.append(line)
        room -= cost
    yield piece


class Change(NamedTuple):
    """From one commit to another. With no `base`, from nothing."""

    base: str
    head: str

    @classmethod
    def find(cls, root: str, target: str) -> "Change | None":
        """A commit, or a range from where its two ends parted, as in a pull request. None if it is neither."""
        if ends := _RANGE.fullmatch(target):
            return cls._between(root, ends[1] or "HEAD", ends[2] or "HEAD")
        head = _commit(root, target)
        start = re.split(r"[~^]", target)[0]
        if not head and start != target and _commit(root, start):
            raise _unknown(root, target)
        if not head:
            return None
        parent = _commit(root, f"{head}^")
        # The oldest commit of a shallow clone seems to have no parent, although it names one.
        if not parent and "\nparent " in git(root, "cat-file", "commit", head).partition("\n\n")[0]:
            raise InvalidError(
                f"This clone is shallow and lacks the commit before {target}, so Git cannot tell what it changed. "
                "Run `git fetch --deepen=1`."
            )
        return cls(parent, head)

    @classmethod
    def _between(cls, root: str, first: str, last: str) -> "Change":
        for name in (first, last):
            if not _commit(root, name):
                raise _unknown(root, name)
        head = _commit(root, last)
        base = git(root, "merge-base", _commit(root, first), head).strip()
        if not base:
            raise InvalidError(f"{first} and {last} have no commit in common here.{_if_shallow(root)}")
        return cls(base, head)


class Diff(NamedTuple):
    text: str  # a unified diff of the added lines alone
    left_out: list[str]  # files for which there was no room


def added_lines(root: str, change: Change, redactor: Redactor) -> Diff:
    """Where they do not all fit one question, the files with the most are left out: those are seldom written."""
    patches = {file.path: file.patch(redactor) for file in _files(_diff(root, change)) if file.added}
    room = MOST_BYTES
    left_out = []
    for path in sorted(patches, key=lambda path: len(patches[path])):
        room -= len(patches[path].encode())
        if room < 0:
            left_out.append(path)
            del patches[path]
    return Diff("".join(patches.values()), left_out)


def _diff(root: str, change: Change) -> str:
    base = change.base or git(root, "hash-object", "-t", "tree", "--stdin").strip()
    options = ("-r", "--patch", "--find-renames", "--diff-filter=d", _WHOLE_FILES)
    try:
        return git(root, "diff-tree", *options, base, change.head)
    except GitError:
        if not is_partial(root):
            raise
        raise InvalidError(
            "This is a partial clone that lacks the files of that change, and brain-sync fetches nothing. "
            f"Run `git diff --stat {base[:12]} {change.head[:12]}`, which fetches them, and ask again."
        ) from None


def _unknown(root: str, name: str) -> InvalidError:
    return InvalidError(f"Git knows no commit named {name!r} here.{_if_shallow(root)}")


def _if_shallow(root: str) -> str:
    is_shallow = git(root, "rev-parse", "--is-shallow-repository").strip() == "true"
    return " This clone is shallow: run `git fetch --unshallow`." if is_shallow else ""


def _commit(root: str, name: str) -> str:
    """Its hash, or nothing."""
    if name.startswith(("-", "^")) or ":" in name:
        return ""
    return git(root, "rev-parse", "--verify", "--quiet", f"{name}^{{commit}}").strip()


@dataclass
class _File:
    """As it is after a change."""

    path: str = ""
    lines: list[str] = field(default_factory=list)
    added: list[int] = field(default_factory=list)  # positions in `lines`

    def patch(self, redactor: Redactor) -> str:
        lines = redacted_lines(self.path, self.lines, redactor)
        path = " ".join(redactor.redact(self.path).splitlines())
        header = f"--- a/{path}\n+++ b/{path}\n@@ -0,0 +1,{len(self.added)} @@\n"
        return header + "".join(f"+{lines[position]}\n" for position in self.added)


def _files(diff: str) -> Iterator[_File]:
    """Of Git's diff with whole files for context."""
    for section in re.split(r"^diff --git .*\n", diff, flags=re.MULTILINE)[1:]:
        header, _, hunks = section.partition("\n@@")
        file = _File(_unquoted(header.rpartition("\n+++ ")[2]).removeprefix("b/") if hunks else "")
        for line in hunks.split("\n")[1:]:
            if line.startswith("+"):
                file.added.append(len(file.lines))
            if line.startswith(("+", " ")):
                file.lines.append(line[1:].removesuffix("\r").removeprefix("\ufeff"))
        yield file


def _unquoted(name: str) -> str:
    """Git writes an unusual name as a C string, and ends one that has a space with a tab."""
    name = name.removesuffix("\t")
    if not name.startswith('"'):
        return name
    return os.fsdecode(codecs.decode(os.fsencode(name[1:-1]), "unicode_escape").encode("latin-1"))
