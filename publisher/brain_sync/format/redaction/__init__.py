"""Replaces secrets with `[REDACTED:kind]`.

A secret is known by its own shape (`shapes`), by the name that it is given (`names`, then
`settings` and `prose`), or by its place in a URL or a command (`places`). The last two ask `values` whether
what they found could be a secret at all.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import redact_secret
from ahocorasick_rs import AhoCorasick, Implementation

from brain_sync.format.errors import InvalidError
from brain_sync.format.redaction.escapes import Unescaped
from brain_sync.format.redaction.names import STEMS
from brain_sync.format.redaction.places import CUES, placed_secrets
from brain_sync.format.redaction.settings import named_secrets
from brain_sync.format.redaction.shapes import shaped_secrets
from brain_sync.format.redaction.values import Span
from brain_sync.format.sessions import MAX_ENTRY_BYTES
from brain_sync.format.text import clean

_RULES_VERSION = 2  # raise it with any change to this package's rules, so that laptops read their files again
MARK = re.compile(r"\[REDACTED:([\w-]{1,80})\]")
_WITHHELD = "unscannable"
_CUT_MARK = "\n\n[… the middle of this entry was cut at 1 MiB …]\n\n"
_CUT_MARGIN = 1 << 16  # scanned beyond each cut, so that no secret is split by it

# One pass finds these words, and only a text that has some is given to the rules that they call for.
_CUES = tuple(dict.fromkeys([*STEMS, *CUES]))
_CUE_FINDER = AhoCorasick(_CUES, implementation=Implementation.DFA)
_TEAM_RULE = re.compile(r"(?:([\w-]{1,40})\s+=\s+)?(.+)")


class TeamRule(NamedTuple):
    kind: str
    pattern: re.Pattern[str]


def team_rules(lines: Sequence[str]) -> list[TeamRule]:
    """Read a team's patterns: one regular expression a line, or `kind = expression`; `#` starts a comment."""
    rules = []
    for number, line in enumerate(lines, 1):
        if (found := _TEAM_RULE.fullmatch(line.strip())) and not found[0].startswith("#"):
            try:
                rules.append(TeamRule(found[1] or "custom", re.compile(found[2])))
            except re.error as error:
                raise InvalidError(f"line {number} is not a regular expression: {error}.") from None
    return rules


class Redactor:
    """Removes secrets and counts them by kind. Its output never depends on what it saw before."""

    def __init__(self, team_patterns: Sequence[str] = ()) -> None:
        self.found: Counter[str] = Counter()
        self._team_rules = team_rules(team_patterns)
        patterns = hashlib.sha256("\n".join(team_patterns).encode()).hexdigest()[:8]
        self.version = f"{_RULES_VERSION}/{redact_secret.VERSION}/{patterns}"

    def redact(self, text: str) -> str:
        return self._redact(clean(text), keep_lines=False)

    def redact_lines(self, lines: Sequence[str]) -> list[str]:
        """One for each of a file's lines, judged together. A line wholly inside a secret comes back empty."""
        return self._redact("\n".join(map(clean, lines)), keep_lines=True).split("\n") if lines else []

    def redact_team_patterns(self, text: str) -> str:
        """Only the team's own rules: the server's second pass over text that a laptop has redacted."""
        return self._replace(text, list(self._team_secrets(text)))

    def redact_entry(self, text: str) -> bytes:
        """An entry as it is stored: redacted UTF-8 that keeps its start and end if it is over 1 MiB."""
        keep = (MAX_ENTRY_BYTES - len(_CUT_MARK.encode())) // 2
        if len(text) > 2 * MAX_ENTRY_BYTES:
            text = clean(text)
        if len(text) > 2 * MAX_ENTRY_BYTES:
            head = self.redact(text[: keep + _CUT_MARGIN]).encode()[: -_CUT_MARGIN // 2 or None]
            tail = self.redact(text[-keep - _CUT_MARGIN :]).encode()[_CUT_MARGIN // 2 :]
        else:
            head = tail = self.redact(text).encode()
            if len(head) <= MAX_ENTRY_BYTES:
                return head
        return (
            head[:keep].decode(errors="ignore") + _CUT_MARK + tail[-keep:].decode(errors="ignore")
        ).encode()

    def _redact(self, text: str, *, keep_lines: bool) -> str:
        try:
            spans = _known_secrets(text)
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
        pieces, done = [], 0
        for span in sorted([*marks, *spans], key=lambda span: (span.start, -span.end)):
            if span.start >= done:
                pieces.append(text[done : span.start])
                pieces.append(self._mark(span.kind) if span.kind else text[span.start : span.end])
            if keep_lines:
                pieces.append("\n" * text.count("\n", max(done, span.start), span.end))
            done = max(done, span.end)
        return "".join([*pieces, text[done:]])

    def _mark(self, kind: str) -> str:
        self.found[kind] += 1
        return f"[REDACTED:{kind}]"


def _known_secrets(written: str) -> list[Span]:
    if "\\" not in written:
        return _plain_secrets(written)
    plain = Unescaped(written)
    return [plain.as_written(span) for span in _plain_secrets(plain.text)]


def _plain_secrets(text: str) -> list[Span]:
    spans = list(shaped_secrets(text))
    lower = text.replace("İ", "I").lower()  # the one letter that would grow, and shift what follows
    if found := _CUE_FINDER.find_matches_as_indexes(lower, overlapping=True):
        cues = sorted((start, _CUES[number]) for number, start, _ in found)
        spans += [*placed_secrets(text, cues), *named_secrets(text, cues)]
    return spans
