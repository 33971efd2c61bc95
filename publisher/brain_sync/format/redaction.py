"""Replaces secrets with `[REDACTED:kind]`. The only module that knows which scanner finds them."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import redact_secret

from brain_sync.format.errors import InvalidError
from brain_sync.format.sessions import MAX_ENTRY_BYTES
from brain_sync.format.text import clean

_RULES_VERSION = 1  # raise it with any change to the rules below, so that laptops read their files again
_MARK = re.compile(r"\[REDACTED:[\w-]+\]")
_WITHHELD = "unscannable"
_CUT_MARK = "\n\n[… the middle of this entry was cut at 1 MiB …]\n\n"
_CUT_MARGIN = 1 << 16  # scanned beyond each cut, so that no secret is split by it

_TAILSCALE_KEY = re.compile(r"tskey-(?:[a-z]+-)?[A-Za-z0-9]{6,}(?:-?[A-Za-z0-9]{6,})+")
_BRAIN_TOKEN = re.compile(r"brain_token_[\w-]{40,}")
# The scanner only knows whole PEM blocks, and `head` or `tail` shows half of one.
_KEY_START = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:\s+(?:\d+[→:|\t ]\s*)?[+>#\"'-]{0,3} ?(?:[A-Za-z0-9+/=]{16,}|[A-Z][\w-]+: \S+)[\"',]{0,2})+"
    r"(?:\s+[A-Za-z0-9+/=]{1,15}(?=[ \r]*(?:\n|\Z)))?"
)
_KEY_END = re.compile(r"-----END [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
_KEY_LINE = re.compile(r"(?:.*[\s→:|>#\"'])?([A-Za-z0-9+/=]{4,})[\"',]{0,2}\s*")
_ESCAPE = re.compile(r"\\+(?:[nrt]|(?:u001[bB]|x1[bB]|033|e)\[[\d;]*m|(?=\"))")
_TEAM_RULE = re.compile(r"(?:([\w-]{1,40})\s+=\s+)?(.+)")


class _Span(NamedTuple):
    start: int
    end: int
    kind: str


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
        text = clean(text)
        try:
            spans = list(_known_secrets(text))
            if "\\" in text and (plain := _ESCAPE.sub(_line_break, text)) != text:
                spans += _known_secrets(plain)
        except redact_secret.SecretScanError:
            self.found[_WITHHELD] += 1
            return f"[REDACTED:{_WITHHELD}]"
        return self._replace(text, [*spans, *self._team_secrets(text)])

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

    def _team_secrets(self, text: str) -> Iterator[_Span]:
        for rule in self._team_rules:
            yield from (_Span(*found.span(), rule.kind) for found in rule.pattern.finditer(text) if found[0])

    def _replace(self, text: str, spans: list[_Span]) -> str:
        if not spans:
            return text
        # Earlier marks go first among equals and swallow what is found inside them.
        marks = [_Span(*found.span(), "") for found in _MARK.finditer(text)]
        pieces, done = [], 0
        for span in sorted([*marks, *spans], key=lambda span: (span.start, -span.end)):
            if span.start >= done:
                pieces.append(text[done : span.start])
                pieces.append(self._mark(span.kind) if span.kind else text[span.start : span.end])
            done = max(done, span.end)
        return "".join([*pieces, text[done:]])

    def _mark(self, kind: str) -> str:
        self.found[kind] += 1
        return f"[REDACTED:{kind}]"


def _line_break(escape: re.Match[str]) -> str:
    """The scanner misses a secret that follows a written-out `\\n`. The same length keeps offsets true."""
    return " " * len(escape[0]) if escape[0].endswith("\\") else "\n".rjust(len(escape[0]))


def _known_secrets(text: str) -> Iterator[_Span]:
    # Findings that the scanner would only warn about are removed too: a missed password costs more.
    for finding in redact_secret.scan(text):
        yield _Span(finding.start, finding.end, finding.type)
    if "tskey-" in text:
        yield from (_Span(*found.span(), "tailscale_key") for found in _TAILSCALE_KEY.finditer(text))
    if "brain_token_" in text:
        yield from (_Span(*found.span(), "brain_token") for found in _BRAIN_TOKEN.finditer(text))
    if "PRIVATE KEY" in text:
        yield from (_Span(*found.span(), "private_key") for found in _KEY_START.finditer(text))
        yield from _key_endings(text)


def _key_endings(text: str) -> Iterator[_Span]:
    """The base64 lines that lead up to each END line."""
    floor = 0
    for end in _KEY_END.finditer(text):
        start, line_end = end.start(), text.rfind("\n", floor, end.start())
        while line_end > floor:
            line_start = text.rfind("\n", floor, line_end) + 1 or floor
            line = _KEY_LINE.fullmatch(text, max(line_start, line_end - 200), line_end)
            if not line or (start < end.start() and len(line[1]) < 16):
                break
            start, line_end = line.start(1), line_start - 1
        if end.start() - start > 40:
            yield _Span(start, end.end(), "private_key")
        floor = end.end()
