"""Replaces secrets with `[REDACTED:kind]`. docs/secrets.md describes it for users.

A secret is known in one of these ways:

    by shape    a provider's token, or a private key               shapes
    by name     `PGPASSWORD=…`, a sentence, or a column's heading  names, then settings, prose and tables
    by place    in a URL, or after a program's flag                places
    by call     the command says that its output is one            calls
    by look     it is long and random, and no id or checksum       looks
    by repeat   it was found elsewhere in its session              `Repeats`
    by tag      a person marked it `<private>`                     private

Most of them ask `values` whether what they found could be a secret at all.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum, auto
from typing import NamedTuple

import redact_secret
from ahocorasick_rs import AhoCorasick, Implementation, MatchKind

from brain_sync.format.errors import InvalidError
from brain_sync.format.redaction import calls, looks, private
from brain_sync.format.redaction.calls import is_secret_file, reveals_secret
from brain_sync.format.redaction.escapes import Unescaped
from brain_sync.format.redaction.names import STEMS
from brain_sync.format.redaction.places import CUES, placed_secrets
from brain_sync.format.redaction.settings import named_secrets
from brain_sync.format.redaction.shapes import shaped_secrets
from brain_sync.format.redaction.values import Bar, Span, clears
from brain_sync.format.sessions import MAX_ENTRY_BYTES
from brain_sync.format.text import clean

__all__ = ["MARK", "Redactor", "Repeats", "TextKind", "is_secret_file", "reveals_secret", "team_rules"]

_RULES_VERSION = 3  # raise it with any change to this package's rules, so that laptops read their files again
MARK = re.compile(r"\[REDACTED:([\w-]{1,80})\]")
_WITHHELD = "unscannable"
_CUT_MARK = "\n\n[… the middle of this entry was cut at 1 MiB …]\n\n"
_CUT_MARGIN = 1 << 16  # scanned beyond each cut, so that no secret is split by it
_MOST_VALUES = 10_000  # that one redactor remembers, for `Repeats`
_LONGEST_VALUE = 2_000

# One pass finds these words, and only a text that has some is given to the rules that they call for.
_CUES = tuple(dict.fromkeys([*STEMS, *CUES]))
_CUE_FINDER = AhoCorasick(_CUES, implementation=Implementation.DFA)
_TEAM_RULE = re.compile(r"(?:([\w-]{1,40})\s+=\s+)?(.+)")


class TextKind(IntEnum):
    """What is known of a text from outside it."""

    PLAIN = auto()
    PROMPT = auto()  # a person typed it, or it is a title made from what they typed
    SECRET_OUTPUT = auto()  # of a call that shows a secret; see `reveals_secret` and `is_secret_file`


class TeamRule(NamedTuple):
    kind: str
    pattern: re.Pattern[str]


def team_rules(lines: Sequence[str]) -> list[TeamRule]:
    """Read a team's patterns: one regular expression a line, or `kind = expression`; `#` starts a comment."""
    rules = []
    for number, line in enumerate(lines, 1):
        found = _TEAM_RULE.fullmatch(line.strip())
        if not found or found[0].startswith("#"):
            continue
        try:
            rules.append(TeamRule(found[1] or "custom", re.compile(found[2])))
        except re.error as error:
            raise InvalidError(f"line {number} is not a regular expression: {error}.") from None
    return rules


class Repeats:
    """The secrets that were found anywhere in one session, to be removed wherever else it has them."""

    def __init__(self, kinds_by_value: Mapping[str, str]) -> None:
        self._kinds = list(kinds_by_value.values())
        # The quicker automata take far longer to build, and most sessions are searched only once.
        self._finder = AhoCorasick(
            list(kinds_by_value), MatchKind.LeftmostLongest, implementation=Implementation.NoncontiguousNFA
        )

    def spans(self, text: str) -> list[Span]:
        found = self._finder.find_matches_as_indexes(text)
        return [Span(start, end, self._kinds[number]) for number, start, end in found]


class Redactor:
    """Removes secrets. Its output never depends on what it saw before.

    It counts them by kind in `found`, and keeps in `values` those that are worth seeking elsewhere, each with its
    kind. A caller clears both when it has taken them.
    """

    def __init__(self, team_patterns: Sequence[str] = ()) -> None:
        self.found: Counter[str] = Counter()
        self.values: dict[str, str] = {}
        self._team_rules = team_rules(team_patterns)
        patterns = hashlib.sha256("\n".join(team_patterns).encode()).hexdigest()[:8]
        self.version = f"{_RULES_VERSION}/{redact_secret.VERSION}/{patterns}"

    def redact(self, text: str, kind: TextKind = TextKind.PLAIN) -> str:
        """The text with a mark in place of each secret."""
        return self._without_secrets(self._without_private(clean(text), kind), kind)

    def redact_lines(self, lines: Sequence[str], kind: TextKind = TextKind.PLAIN) -> list[str]:
        """One for each of a file's lines, judged together. A line wholly inside a secret comes back empty."""
        if not lines:
            return []
        text = self._without_private("\n".join(map(clean, lines)), kind, keep_lines=True)
        return self._without_secrets(text, kind, keep_lines=True).split("\n")

    def redact_team_patterns(self, text: str) -> str:
        """Only the team's own rules: the server's second pass over text that a laptop has redacted."""
        return self._replace(text, list(self._team_secrets(text)))

    def redact_repeats(self, redacted: str, repeats: Repeats) -> str:
        """A second pass over text that has been redacted. It gives the very same object if it finds nothing."""
        return self._replace(redacted, repeats.spans(redacted))

    def redact_entry(self, text: str, kind: TextKind = TextKind.PLAIN) -> bytes:
        """An entry as it is stored: redacted UTF-8 that keeps its start and end if it is over 1 MiB."""
        keep = (MAX_ENTRY_BYTES - len(_CUT_MARK.encode())) // 2
        text = self._without_private(clean(text), kind)
        if len(text) > 2 * MAX_ENTRY_BYTES:
            head = self._without_secrets(text[: keep + _CUT_MARGIN], kind).encode()[: -_CUT_MARGIN // 2]
            tail = self._without_secrets(text[-keep - _CUT_MARGIN :], kind).encode()[_CUT_MARGIN // 2 :]
        else:
            head = tail = self._without_secrets(text, kind).encode()
            if len(head) <= MAX_ENTRY_BYTES:
                return head
        start = head[:keep].decode(errors="ignore")
        end = tail[-keep:].decode(errors="ignore")
        return (start + _CUT_MARK + end).encode()

    def _without_private(self, text: str, kind: TextKind, *, keep_lines: bool = False) -> str:
        spans = list(private.private_spans(text, is_prompt=kind is TextKind.PROMPT))
        return self._replace(text, spans, keep_lines=keep_lines)

    def _without_secrets(self, text: str, kind: TextKind, *, keep_lines: bool = False) -> str:
        try:
            spans = _known_secrets(text, kind)
        except redact_secret.SecretScanError:
            spans = [Span(0, len(text), _WITHHELD)]
        if self._team_rules:
            spans += self._team_secrets(text)
        return self._replace(text, spans, keep_lines=keep_lines)

    def _team_secrets(self, text: str) -> Iterator[Span]:
        for rule in self._team_rules:
            yield from (Span(*found.span(), rule.kind) for found in rule.pattern.finditer(text) if found[0])

    def _replace(self, text: str, spans: list[Span], *, keep_lines: bool = False) -> str:
        if not spans:
            return text
        # Earlier marks go first among equals and swallow what is found inside them.
        marks = [Span(*found.span(), "") for found in MARK.finditer(text)]
        pieces = []
        done = 0
        for span in sorted([*marks, *spans], key=lambda span: (span.start, -span.end)):
            if span.start >= done:
                covered = text[span.start : span.end]
                pieces.append(text[done : span.start])
                pieces.append(self._mark(covered, span.kind) if span.kind else covered)
            if keep_lines:
                pieces.append("\n" * text.count("\n", max(done, span.start), span.end))
            done = max(done, span.end)
        return "".join([*pieces, text[done:]])

    def _mark(self, secret: str, kind: str) -> str:
        self.found[kind] += 1
        room = _MOST_VALUES - len(self.values)
        for value in _worth_seeking(secret, kind)[:room]:
            self.values[value[:_LONGEST_VALUE]] = kind
        return f"[REDACTED:{kind}]"


def _worth_seeking(secret: str, kind: str) -> list[str]:
    """An ordinary word is not: after `POSTGRES_PASSWORD=postgres`, a session may still speak of postgres."""
    if kind == private.KIND:
        return private.private_lines(secret)
    bar = Bar.RANDOM if kind == calls.SETTING else Bar.UNUSUAL
    return [secret] if clears(secret, bar) else []


def _known_secrets(written: str, kind: TextKind) -> list[Span]:
    if "\\" not in written:
        return _plain_secrets(written, kind)
    plain = Unescaped(written)
    return [plain.as_written(span) for span in _plain_secrets(plain.text, kind)]


def _plain_secrets(text: str, kind: TextKind) -> list[Span]:
    """Of two that cover the same text the first gives the mark its kind, so the surest come first."""
    spans = list(shaped_secrets(text))
    lower = text.replace("İ", "I").lower()  # the one letter that would grow, and shift what follows
    if found := _CUE_FINDER.find_matches_as_indexes(lower, overlapping=True):
        cues = sorted((start, _CUES[number]) for number, start, _ in found)
        spans += placed_secrets(text, cues)
        spans += named_secrets(text, cues)
    if kind is TextKind.SECRET_OUTPUT:
        spans += calls.revealed_secrets(text)
    spans += calls.secrets_in_pasted_terminal(text)
    spans += looks.random_strings(text)
    return spans
