"""Commands that were run, and the errors that they printed, as the index holds them.

An error's line identifies a cause, and the command does not: a linter fails for dozens of reasons, and one missing
tool fails four commands. So failures are indexed by their error lines, and commands apart from them.
"""

import re
from collections.abc import Iterator
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from ahocorasick_rs import AhoCorasick

from brain_server.search import invocations
from brain_server.search.places import digest_of
from brain_server.store.sessions import StoredEntry
from brain_sync.format.sessions import Role

_SCANNED_CHARS = 12_000  # at each end of an output
_LINE_CHARS = 400
_MOST_LINES = 12
_FEWEST_WORDS = 3  # a shorter line, such as `--- FAIL: TestSync`, only announces the next
_SHORT_OUTPUT_LINES = 3
_FEW_WORDS = 5  # with no more than these, a line needs its file's name to say anything
_LONGEST_WORD = 30
_COMPLAINT_CHARS = 600
_FORM_BITS = 32

_ERROR_WORDS = AhoCorasick(
    [
        *("error", "fail", "fatal", "panic", "exception", "×", "✗", "✖"),
        *("cannot", "can't", "couldn't", "could not", "unable", "denied", "refused", "timed out"),
        *(
            "not found",
            "no such",
            "not permitted",
            "unknown",
            "unexpected",
            "invalid",
            "illegal",
            "undefined",
        ),
    ]
)
_WORD_HAS_BEGUN = re.compile(r"(?<=[_./-])|(?<=[a-z])[a-z]")  # as in `thiserror`, but not `TypeError`
_WORD_GOES_ON = re.compile(r"(?:s|ed|ure|ked)?+(?:[\w/(-]|\.\w)")
# What a client puts before a command's own output.
_CLIENT_HEADER = re.compile(
    r"(?:Command: |Chunk ID: |Script \w+|Exit code: |Wall time).{0,3000}?\nOutput:\n|Exit code \d+\n?",
    re.DOTALL,
)
# And the lines that one puts round it.
_CLIENT_FRAME = re.compile(
    r"^(?:</?untrusted_context>|(?:Exit Code|Process Group PGID): -?\d+|Command exited with code -?\d+"
    r"|<[^<>\n]{0,80} exit code -?\d+>)$|^Output: (?:\(empty\))?",
    re.MULTILINE,
)
# An echoed command, a warning, data, or source code that a compiler or a search has quoted.
_NOT_AN_ERROR = re.compile(r"[$+>] |(?i:warn)|\[?\{\"|\d+(?: +\d+)? *[:|│\t→]|.*[{;]\Z")
_WORD = re.compile(r"(?<!\w)[^\W\d]\w+")
_SIGNATURE = re.compile(r"([a-z]+): ")
_HASH = re.compile(r"[0-9a-f]{7,}")
_FILLERS = frozenset("an and are at be for in is it of on or that the this to was with".split())  # noqa: SIM905


class Outcome(StrEnum):
    """How a run ended. Each value is also a word in the index, which no text would give."""

    PASSED = "0passed"
    FAILED = "0failed"
    # A pipe or a script hid its status, so only its output tells.
    SEEMS_CLEAN = "0clean"
    SEEMS_FAILED = "0suspect"


WORKED = (Outcome.PASSED, Outcome.SEEMS_CLEAN)
WENT_WRONG = (Outcome.FAILED, Outcome.SEEMS_FAILED)


class ErrorLine(NamedTuple):
    text: str
    words: frozenset[str]  # without paths, numbers and hashes, which differ from one time to the next

    @property
    def digest(self) -> int:
        return digest_of(" ".join(sorted(self.words)))


class Run(NamedTuple):
    """A command, and what came of it."""

    command: str
    outcome: Outcome
    errors: tuple[ErrorLine, ...]  # a run that passed can have some too


def run_of(entry: StoredEntry, call: StoredEntry | None) -> Run | None:
    """The run that this entry reports, if it is a command's output."""
    command = call.command if call else entry.command
    if not command or entry.role is Role.TOOL_CALL or entry.status == "refused":
        return None
    if entry.status or entry.exit_code:
        return Run(command, Outcome.FAILED, error_lines(entry.text, has_failed=True))
    line = invocations.parse(command)
    has_passed = entry.exit_code == 0 and not line.hides_status
    errors: tuple[ErrorLine, ...] = ()
    if line.invocations:
        errors = error_lines(entry.text, has_failed=False)
    elif not has_passed and len(entry.text) <= _COMPLAINT_CHARS:
        # What `cat` or `rg` prints is a file's text, whatever it looks like, unless it speaks in its own name.
        errors = tuple(
            error for error in error_lines(entry.text, has_failed=False) if _is_signed(error, command)
        )
    if has_passed:
        return Run(command, Outcome.PASSED, errors)
    return Run(command, Outcome.SEEMS_FAILED if errors else Outcome.SEEMS_CLEAN, errors)


def error_lines(output: str, *, has_failed: bool) -> tuple[ErrorLine, ...]:
    """The lines that look like errors, in order and once each. A failure that printed little is its own error."""
    lines = _lines_of(output)
    found: dict[frozenset[str], ErrorLine] = {}
    for number in _numbers_with_errors(lines):
        line = _error_line(lines[number])
        announces_next = len(line.words) < _FEWEST_WORDS or line.text.endswith(":")
        following = map(_error_line, lines[number + 1 : number + 2] if announces_next else [])
        for candidate in (line, *following):
            if _says_something(candidate):
                found.setdefault(candidate.words, candidate)
        if len(found) >= _MOST_LINES:
            break
    if not found and has_failed and 0 < len(lines) <= _SHORT_OUTPUT_LINES:
        first = _error_line(lines[0])
        return (first,) if _says_something(first) else ()
    return tuple(found.values())


def error_documents(run: Run) -> Iterator[tuple[int, str]]:
    """A digest and words for each error line. Those of passing runs are how a repository's noise is learned."""
    for line in run.errors:
        yield line.digest, " ".join([run.outcome, digest_word(line.digest), *line.words])


def command_documents(run: Run) -> Iterator[tuple[int, str]]:
    """A digest and words for each of the project's own commands that was run."""
    if run.outcome is Outcome.SEEMS_FAILED:
        return
    invoked = invocations.parse(run.command).invocations
    if run.outcome is Outcome.FAILED and len(invoked) > 1:  # no telling which of them failed
        return
    for invocation in filter(invocations.does_work, dict.fromkeys(invoked)):
        digest = command_digest(invocation)
        yield digest, f"{run.outcome} {digest_word(name_part(digest))}"


def command_digest(invocation: invocations.Invocation) -> int:
    """Its high bits stand for the command's name and its low bits for its arguments, so either can be counted."""
    name = digest_of(invocation.name) >> _FORM_BITS
    form = digest_of(invocation.text) % (1 << _FORM_BITS)
    return name << _FORM_BITS | form


def name_part(digest: int) -> int:
    """What all the forms of one command have in common."""
    return digest >> _FORM_BITS


def digest_word(digest: int) -> str:
    """A word by which the index finds a digest."""
    return f"0{digest:x}"


def _says_something(line: ErrorLine) -> bool:
    return len(line.words) >= _FEWEST_WORDS and not _NOT_AN_ERROR.match(line.text)


def _is_signed(error: ErrorLine, command: str) -> bool:
    program = _SIGNATURE.match(error.text)
    return program is not None and program[1] in command.split()


def _lines_of(output: str) -> list[str]:
    header = _CLIENT_HEADER.match(output)
    text = output[header.end() :] if header else output
    if len(text) > 2 * _SCANNED_CHARS:
        text = f"{text[:_SCANNED_CHARS]}\n{text[-_SCANNED_CHARS:]}"
    if len(text) <= _COMPLAINT_CHARS or text.startswith("<"):  # a longer output loses nothing by a last line
        text = _CLIENT_FRAME.sub("", text)
    # A script may print a command's output as JSON.
    unescaped = text.replace("\\r\\n", "\n").replace("\\n", "\n")
    stripped = (line.strip()[:_LINE_CHARS] for line in unescaped.splitlines())
    return [line for line in stripped if line]


def _numbers_with_errors(lines: list[str]) -> Iterator[int]:
    written = "\n".join(lines)
    text = written.lower()
    number = 0
    counted_to = 0
    last_given = -1
    for _, start, end in _ERROR_WORDS.find_matches_as_indexes(text):
        number += text.count("\n", counted_to, start)
        counted_to = start
        is_in_a_name = _WORD_HAS_BEGUN.match(written, start) or _WORD_GOES_ON.match(text, end)
        if number > last_given and not is_in_a_name and not _NOT_AN_ERROR.match(lines[number]):
            last_given = number
            yield number


@lru_cache(maxsize=8192)
def _error_line(text: str) -> ErrorLine:
    tokens = text.lower().split()
    paths = [token for token in tokens if "/" in token or "\\" in token]
    words = _words_in(" ".join(token for token in tokens if token not in paths and "::" not in token))
    if len(words) <= _FEW_WORDS:
        names = (re.split(r"[/\\]", path.rstrip("/"))[-1] for path in paths)
        words |= _words_in(" ".join(names))
    return ErrorLine(text, words)


def _words_in(text: str) -> frozenset[str]:
    found = _WORD.findall(text)
    return (
        frozenset(word for word in found if len(word) <= _LONGEST_WORD and not _HASH.fullmatch(word))
        - _FILLERS
    )
