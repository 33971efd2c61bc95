"""The value that a secret's name is given, in settings, code, flags, headers, markup and prose.

Every rule reads onwards from the name, so nothing that comes before it on the line can hide a secret.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from brain_sync.format.redaction.names import Meaning, Name, meaning_of, secret_names
from brain_sync.format.redaction.values import (
    JUDGED,
    LINE_PREFIX,
    Bar,
    Span,
    clears,
    is_placeholder,
    is_uuid,
    words,
)

_GAP = r"[ \t]{0,40}+"
_NEXT_LINE = rf"{_GAP}\r?\n{LINE_PREFIX}{_GAP}"
_BELOW = rf"(?:{_NEXT_LINE}){{1,2}}(?:```\w{{0,10}}{_NEXT_LINE})?"
_CLOSE = r"(?:[\"'`](?![\w$]))?(?:\]|\*\*|\[\d{0,4}\])?"  # of `["name"]`, `**name**` and `name[]`
_TYPE = r"(?:\??: ?&?(?:'static )?[A-Za-z][\w.|<>\[\]? ]{0,30}?(?= )| (?:As )?[Ss]tring| \[\]byte)?"
_SCHEME = r"(?:(?i:bearer|basic|token|apikey|api-key|key|bot|oauth|negotiate|ntlm|ssws|splunk) {1,4})?"

_ASSIGNED = re.compile(
    rf"{_CLOSE}(?:{_TYPE}{_GAP}(?:[:?]|\|\|)?=(?![=>~])|{_GAP}(?:=>|<-|:(?!:)(?:-(?=\S))?|：|%3[Dd])|(?=>[^<>\s]{{1,{JUDGED}}}</)>)"
    rf"(?:\*\*(?= ))?(?:(?P<below>(?: [|>]-?| ?\(| \\)?{_BELOW})|{_GAP})"
)
# The name is one field and the value another, as in Kubernetes, Terraform, XML and secret stores' commands.
_PAIRED = re.compile(
    rf"(?:{_CLOSE}[ ,{{>]{{0,4}}(?:{_NEXT_LINE}(?:(?:type|description|sensitive)\b[^\n]{{0,120}}+{_NEXT_LINE}){{0,3}})?"
    rf"(?:[\"'<]|--)?(?i:(?:parameter|secret-)?value|default|body|secret-string)[\"']?(?:{_GAP}[:=>]| )"
    rf"|</key>(?:{_NEXT_LINE})?<string>){_GAP}"
)
# An argument, a default or a comparison. The value is always in quotes.
_BESIDE = re.compile(
    rf"(?:[\"']\)?,|{_CLOSE}\)?{_GAP}(?:\|\||\?\?|\?:|or |[=!]==?)|(?:\.equals)?\(){_GAP}(?=[b@]?[\"'])"
)
_SPACED = re.compile(r"[\"'`*]{0,2}[ \t]{1,40}(?:[|│=→–—-]>?[ \t]{1,40})?")
_SAID = re.compile(
    r"[\"'`*]{0,2}(?:(?: [^\s:=]{1,40}+(?<![.!?])){0,8}?(?: (?i:is|was|be|to|as|now|remains|ist|est|es|é)\b:?|:| =)"
    rf"|'s|是|为|は)(?: (?:now|still|just|always|actually|currently|simply|set to))?"
    rf"(?:{_BELOW}|{_GAP})(?:\*\*)?"
)
_ARTICLE = re.compile(r" (?:is|as|for) (?:the|my|our|your|its|a)(?: \w{1,12}){0,2} \Z")
_SAID_BEFORE = re.compile(rf"(?<!\S)[\"'`]?([^\s\"'`]{{6,100}}+)[\"'`]?{_ARTICLE.pattern}")

_OPENING = re.compile(
    r"(?:(?:new )?(?:\[\]byte|[A-Z]\w{0,20}(?:::\w{1,8}|\.from)?)\(|\[|<!\[CDATA\[)?"
    rf"(?:[bruNL@]?(?P<quote>[\"'`“‘])(?:\"\"(?=\w))?){_SCHEME}|{_SCHEME}"
)
_CLOSING = {"“": "”", "‘": "’"}
# Up to a space, a closing quote or tag, or the next field of a query or connection string.
_BARE = re.compile(r"(?:[^\s\"'`&;,<，。]++|[\"'](?=\w)|[&;,](?![\w. -]{2,30}+=|amp;)|<(?!/))++")
_PUNCTUATION = ".,;:)]}>*\\"
_LINE_END = re.compile(r"[ \t\r]{0,40}(?:\n|\Z| #)")
_LINE_START = re.compile(rf"(?:\A|\n){LINE_PREFIX}(?P<indent>[ \t]{{0,40}}(?:- )?)\Z")
_COOKIE = re.compile(r" ?[\w.$-]{1,80}+=([^\s;\"']{0,4096}+)(;?)")
_AFTER_A_STRING = re.compile(r"[ ,);]|\+[\w.]{0,40}\+?\Z")  # the quote closed one: `"password: " + password`
_SETTING = re.compile(
    r"[\w.-]{1,80}+(?:=[^=\s]|=\s(?<![a-z\d]=\s)|[\"']?:\s)"
)  # the next one, and so no value
_MOST_COOKIES = 60
_FIELD = re.compile(r"[A-Za-z_.-]{1,60}+(?:\d[A-Za-z_.-]{0,60})?")
_PIN = re.compile(r"\d{4,20}")


class _Value(NamedTuple):
    start: int
    end: int
    text: str
    is_quoted: bool


def named_secrets(text: str, lower: str) -> Iterator[Span]:
    done = 0
    for name in secret_names(text, lower):
        if name.end > done:
            for span in _secrets_of(name, text):
                done = max(done, span.end)
                yield span


def _secrets_of(name: Name, text: str) -> Iterator[Span]:
    if name.text.lower().endswith(("cookie", "cookies")):
        yield from _cookies(name, text)
    for value, bar in _candidates(name, text):
        if "REDACTED:" in value.text:  # an earlier pass found its value, and stopped there
            return
        if clears(value.text, bar) and not (name.meaning is Meaning.HINT and is_uuid(value.text)):
            kind = "password" if name.meaning is Meaning.PASSWORD else "secret"
            yield Span(value.start, _end_of(value, text), kind)
            return


def _candidates(name: Name, text: str) -> Iterator[tuple[_Value, Bar]]:
    """What could be this name's value, each with what it must be to count."""
    loose = {Meaning.PASSWORD: Bar.UNUSUAL, Meaning.HINT: Bar.OPAQUE}.get(name.meaning, Bar.RANDOM)
    if assigned := _ASSIGNED.match(text, name.end):
        if value := _value_at(text, assigned.end()):
            is_below = assigned["below"] is not None
            if not is_below:
                yield value, _bar(name, value, _is_literal(name, assigned[0], value, text))
            elif not _SETTING.match(text, value.start):
                yield value, loose
    elif (paired := _PAIRED.match(text, name.end)) and (value := _value_at(text, paired.end())):
        yield value, _bar(name, value, is_literal=True)
    elif (beside := _BESIDE.match(text, name.end)) and (value := _value_at(text, beside.end())):
        yield value, loose
    elif (spaced := _SPACED.match(text, name.end)) and (value := _value_at(text, spaced.end())):
        is_flag = name.text.startswith("-")
        is_statement = value.is_quoted and text[value.start - 1] != "`" and (is_flag or name.text.isupper())
        if is_flag or is_statement:
            yield value, _bar(name, value, is_statement)
        elif _is_noun(name) and not _SETTING.match(value.text):
            yield value, loose
    if not assigned and (_is_noun(name) or text.startswith(" is ", name.end)):
        yield from _said(name, text, loose)


def _is_noun(name: Name) -> bool:
    """Whether the name speaks of a secret even where nothing is assigned to it. "Pass" is mostly a verb."""
    spelled = name.text.lower()
    return spelled == "key" or (name.meaning > Meaning.HINT and spelled not in ("pass", "pin"))


def _said(name: Name, text: str, loose: Bar) -> Iterator[tuple[_Value, Bar]]:
    """As in `the password for staging is X`, and `use X as the password`."""
    if (said := _SAID.match(text, name.end)) and (value := _value_at(text, said.end())):
        is_plain = name.meaning is Meaning.PASSWORD and said[0].strip(" :") == "is"
        is_spelled_out = _PIN.fullmatch(value.text) or (value.is_quoted and value.text.islower())
        yield value, Bar.LITERAL if is_plain and is_spelled_out and "_" not in value.text else loose
    if name.meaning > Meaning.HINT and _ARTICLE.search(text, max(name.start - 40, 0), name.start):
        nearby = max(name.start - 160, 0)
        if before := _SAID_BEFORE.search(text, nearby, name.start):
            yield _Value(*before.span(1), before[1], is_quoted=True), loose


def _bar(name: Name, value: _Value, is_literal: bool) -> Bar:
    if name.meaning is Meaning.HINT:
        return Bar.RANDOM if len(value.text) >= 16 else Bar.OPAQUE
    if name.meaning is Meaning.TOKEN:
        return Bar.UNUSUAL if is_literal and len(value.text) >= 10 else Bar.RANDOM
    if not is_literal:
        return Bar.RANDOM if _names_a_secret(value.text) else Bar.UNUSUAL
    if name.meaning is Meaning.SECRET and len(value.text) < 8:
        return Bar.UNUSUAL
    is_from_shell = name.text.isupper() and not value.is_quoted and not value.text.isupper()
    return Bar.RANDOM if _names_a_secret(value.text) and not is_from_shell else Bar.LITERAL


def _names_a_secret(value: str) -> bool:
    """`db_password` and `password2` are what a field or a variable is called. `Password123` is not."""
    return bool(_FIELD.fullmatch(value)) and len(words(value)) > 1 and any(map(meaning_of, words(value)))


def _is_literal(name: Name, operator: str, value: _Value, text: str) -> bool:
    """Whether the value is text as it stands. In code, one without quotes is the name of a variable."""
    if value.is_quoted:
        return text[value.start - 1] != "`" or operator != ": "
    if operator in (">", ":-"):
        return True
    is_word = value.text.isalnum() and (value.text.islower() or value.text.isdigit())
    if operator == "=":
        is_in_shell = name.text.isupper() and not text.startswith((",", ")"), value.end)
        is_field = name.text.startswith("-") or text.endswith(("?", "&", ";"), 0, name.start)
        if (is_in_shell or is_field) and "(" not in value.text:
            return True
    if not is_word or not _LINE_END.match(text, value.end):
        return False
    # A word alone on its line is a value in YAML, and in an INI file, which unlike code is not indented.
    line = _LINE_START.search(text, max(name.start - JUDGED, 0), name.start)
    return bool(line and ((operator.startswith(":") and "=" not in operator) or not line["indent"]))


def _value_at(text: str, at: int) -> _Value | None:
    if not (opening := _OPENING.match(text, at)):
        return None
    start = opening.end()
    if quote := opening["quote"]:
        inside, closed, _ = text[start : start + JUDGED].partition(_CLOSING.get(quote, quote))
        if closed and "\n" not in inside:
            value = inside if not _AFTER_A_STRING.match(inside) else ""
            return _Value(start, start + len(value), value, is_quoted=True) if value else None
    if not (bare := _BARE.match(text, start, start + JUDGED)):
        return None
    value = bare[0].rstrip(_PUNCTUATION)
    if value != bare[0] and is_placeholder(bare[0]):  # its closing marks may be what makes it one
        value = bare[0]
    return _Value(start, start + len(value), value, is_quoted=False)


def _end_of(value: _Value, text: str) -> int:
    """Only the start of a long value was read."""
    if not value.is_quoted and len(value.text) > JUDGED // 2 and (whole := _BARE.match(text, value.start)):
        return value.start + len(whole[0].rstrip(_PUNCTUATION))
    return value.end


def _cookies(name: Name, text: str) -> Iterator[Span]:
    """Any cookie may be the one that signs a person in, whatever it is called."""
    header = _ASSIGNED.match(text, name.end) or _SPACED.match(text, name.end)
    at = header.end() + text.startswith(("'", '"'), header.end()) if header else len(text)
    for _ in range(_MOST_COOKIES):
        if not (cookie := _COOKIE.match(text, at)):
            return
        if clears(cookie[1], Bar.RANDOM):
            yield Span(*cookie.span(1), "cookie")
        at = cookie.end() if cookie[2] else len(text)
