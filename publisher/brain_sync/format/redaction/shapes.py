"""Secrets that are known by their own shape. The only module that calls the scanner."""

import binascii
import re
import string
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate

import redact_secret

from brain_sync.format.patterns import deferred
from brain_sync.format.redaction.values import Bar, Span, clears

_TOKEN_CHARACTERS = (string.ascii_letters + string.digits + "_-+.~").encode()
_MASK = bytes(ord("x" if byte in _TOKEN_CHARACTERS else " ") for byte in range(256))
_LONG_RUN = b"x" * 20
# A run of nothing but short words, in any of the cases that code uses, or a rule drawn across the page.
_NAME = deferred(
    r"(?:[A-Z]?[a-z]{2,19}+(?![a-z])|[A-Z]{2,14}+(?![A-Za-z])|\b[a-z]\b|[_.~-](?:[a-z](?![A-Za-z]))?)++(?![\w+])"
)

# The scanner finds these by their surroundings, and takes code and placeholders for them.
_DOUBTED = {
    "contextual_secret": Bar.OPAQUE,
    "bearer_token": Bar.UNUSUAL,
    "authorization_credential": Bar.UNUSUAL,
    "connection_string_password": Bar.LITERAL,
}
# The scanner takes a diff's or grep's dash for part of the token that follows it.
_DASH = deferred(r"-(?:(?<![^\n]-)|(?<=\d-)(?<![A-Za-z]\d-))(?=[\w.-]{20})")

_OWN_SHAPES = {
    "tailscale_key": deferred(r"tskey-(?:[a-z]{1,12}-)?[A-Za-z0-9]{6,}+(?:-[A-Za-z0-9]{6,}+)*+"),
    "brain_token": deferred(r"brain_token_[\w-]{40,}"),
    "age_key": deferred(r"AGE-SECRET-KEY-1[0-9A-Z]{58}"),
    "password_hash": deferred(r"\$(?:2[aby]\$\d\d|[156y]|apr1|argon2id?|scrypt)\$[\w./$=,+]{30,200}"),
}
_ENCODED_PEM = deferred(r"LS0tLS1CRUdJTi[A-Za-z0-9+/]{50,}={0,2}")  # `-----BEGIN` in base64

_VARIABLE = deferred(r"=(?<=[A-Z]{2}=)[\"']?(?P<value>[\w+/-]{24,4096}+={0,2})(?![^\s\"'])", re.ASCII)
_PUBLIC_VARIABLE = deferred(
    r"(?:ID|SHA|HASH|SUM|DIGEST|NAME|PATH|DIR|REF|TAG|PUB\w*|CERT\w*|SITE_?KEY|SOCK)\Z"
)

# The scanner only knows whole PEM blocks, and `head`, `tail` or `grep` shows part of one.
_KEY_START = deferred(r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
_KEY_END = deferred(r"-----END [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
_KEY_LINE = deferred(r"(?<![A-Za-z0-9+/=])([A-Za-z0-9+/=]++)[\"',;+\\ \t\r]{0,12}\Z")
_KEY_RUN = deferred(r"(?: {0,8}[A-Za-z0-9+/=]{40,}+)++")
_FOLLOWING_LINE = deferred(r"[^\n]{0,12}+\n([^\n]{0,8192}+)")
_KEY_FILLER = deferred(r"(?:Proc-Type|DEK-Info|Version|Comment): |(?:^|[-:]\d{1,7}[-:])[\W\d]{0,40}$")
_LONGEST_LINE = 400


def shaped_secrets(text: str) -> Iterator[Span]:
    if lines := list(_lines_with_long_runs(text)):
        starts = list(accumulate((end - start + 1 for start, end in lines), initial=0))
        for span in _tokens("\n".join(text[start:end] for start, end in lines)):
            first, last = (bisect_right(starts, at) - 1 for at in (span.start, span.end - 1))
            start, end = span.start - starts[first], span.end - starts[last]
            yield Span(lines[first][0] + start, lines[last][0] + end, span.kind)
    if "PRIVATE KEY" in text:
        yield from _key_beginnings(text)
        yield from _key_endings(text)


def _lines_with_long_runs(text: str) -> Iterator[tuple[int, int]]:
    """No other line has room for a token, and leaving them out spares the scanner most of its work."""
    mask, end = text.encode("ascii", "replace").translate(_MASK), 0
    while (at := mask.find(_LONG_RUN, end)) >= 0:
        if name := _NAME.match(text, at):
            end = name.end()
            continue
        start, end = text.rfind("\n", 0, at) + 1, text.find("\n", at)
        end = len(text) if end < 0 else end
        yield start, end


def _tokens(text: str) -> Iterator[Span]:
    # Findings that the scanner would only warn about are removed too: a missed password costs more.
    for finding in redact_secret.scan(_DASH.sub(" ", text)):
        bar = _DOUBTED.get(finding.type)
        if bar is None or clears(text[finding.start : finding.end], bar):
            yield Span(finding.start, finding.end, finding.type)
    for kind, shape in _OWN_SHAPES.items():
        yield from (Span(*found.span(), kind) for found in shape.finditer(text))
    for found in _ENCODED_PEM.finditer(text):
        if b"PRIVATE KEY" in binascii.a2b_base64(found[0][:64]):
            yield Span(*found.span(), "private_key")
    yield from _in_variables(text)


def _in_variables(text: str) -> Iterator[Span]:
    """A long generated value in the environment is a secret under any name that does not say otherwise."""
    for found in _VARIABLE.finditer(text):
        is_public = _PUBLIC_VARIABLE.search(text, max(found.start() - 30, 0), found.start())
        if not is_public and clears(found["value"], Bar.OPAQUE):
            yield Span(*found.span("value"), "secret")


def _key_beginnings(text: str) -> Iterator[Span]:
    """The base64 that follows each BEGIN line, whatever stands before it on each line."""
    end = 0
    while begin := _KEY_START.search(text, end):
        end = run.end() if (run := _KEY_RUN.match(text, begin.end())) else begin.end()
        at = end
        while (line := _FOLLOWING_LINE.match(text, at)) and at < end + _LONGEST_LINE:
            at, body = line.end(), _KEY_LINE.search(line[1])
            if body and len(body[1]) >= 16:
                end = line.start(1) + body.end(1)
            elif body and end > begin.end() and not line[1][: body.start()].rstrip()[-1:].isalpha():
                end = line.start(1) + body.end(1)  # the last line is a short one
                break
            elif not _KEY_FILLER.search(line[1]):
                break
        if end > begin.end():
            yield Span(begin.start(), end, "private_key")


def _key_endings(text: str) -> Iterator[Span]:
    """The base64 lines that lead up to each END line."""
    floor = 0
    for end in _KEY_END.finditer(text):
        start, line_end = end.start(), text.rfind("\n", floor, end.start())
        while line_end > floor:
            line_start = text.rfind("\n", floor, line_end) + 1 or floor
            line = _KEY_LINE.search(text, max(line_start, line_end - _LONGEST_LINE), line_end)
            if not line or (start < end.start() and len(line[1]) < 16):
                break
            start, line_end = line.start(1), line_start - 1
        if end.start() - start > 40:
            yield Span(start, end.end(), "private_key")
        floor = end.end()
