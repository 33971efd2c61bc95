"""Where a value starts and ends, in quotes or without them, and the line breaks that may lead to it."""

from typing import NamedTuple

from brain_sync.format.patterns import deferred
from brain_sync.format.redaction.values import JUDGED, is_placeholder

# What a diff, grep or a numbered read puts before each line.
LINE_PREFIX = r"(?:[^\s:]{1,200}?(?::\d{1,7}:|-\d{1,7}-)| {0,8}\d{1,7}(?:[→\t:|-]| [-+ ]))?[-+>#]?"
GAP = r"[ \t]{0,40}+"
NEXT_LINE = rf"{GAP}\r?\n{LINE_PREFIX}{GAP}"
BELOW = rf"(?:{NEXT_LINE}){{1,2}}(?:```\w{{0,10}}{NEXT_LINE})?"

_WRAPPER = r"(?:new )?(?:\[\]byte|[A-Z]\w{0,20}(?:::\w{1,8}|\.from)?)\(|\["  # `SecretStr("…")`, or a list
_SCHEME = r"(?i:bearer|basic|token|apikey|api-key|key|bot|oauth|negotiate|ntlm|ssws|splunk) {1,4}"
_OPENING = deferred(
    rf"(?:(?:{_WRAPPER})?[bruNL@]?(?P<quote>[\"'`“‘])(?:\"\"(?=\w))?|<!\[CDATA\[)?(?:{_SCHEME})?"
)
_CLOSING = {"“": "”", "‘": "’"}
_AFTER_A_STRING = deferred(r"[ ,);]|\+[\w.]{0,40}\+?\Z")  # the quote closed one: `"password: " + password`
# Up to a space, a closing quote or tag, or the next field of a query or connection string.
_BARE = deferred(r"(?:[^\s\"'`&;,<，。]++|[\"'](?=\w)|[&;,](?![\w. -]{2,30}+=|amp;)|<(?!/))++")
_PUNCTUATION = ".,;:)]}>*\\"


class Value(NamedTuple):
    start: int
    end: int
    text: str
    quote: str = ""


def value_at(text: str, at: int) -> Value | None:
    """Only the start of a long one is read, as most are then turned down. `end_of` finds the rest."""
    opening = _OPENING.match(text, at)
    start, quote = (opening.end(), opening["quote"]) if opening else (at, None)
    if quote:
        inside, closed, _ = text[start : start + JUDGED].partition(_CLOSING.get(quote, quote))
        if closed and "\n" not in inside:
            is_value = inside and not _AFTER_A_STRING.match(inside)
            return Value(start, start + len(inside), inside, quote) if is_value else None
    if not (bare := _BARE.match(text, start, start + JUDGED)):
        return None
    value = bare[0].rstrip(_PUNCTUATION)
    if value != bare[0] and is_placeholder(bare[0]):  # its closing marks may be what makes it one
        value = bare[0]
    return Value(start, start + len(value), value)


def end_of(value: Value, text: str) -> int:
    if not value.quote and len(value.text) > JUDGED // 2 and (whole := _BARE.match(text, value.start)):
        return value.start + len(whole[0].rstrip(_PUNCTUATION))
    return value.end
