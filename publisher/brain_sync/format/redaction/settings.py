"""The value that a secret's name is given, in settings, code, flags, headers and markup.

Every rule reads onwards from the name, so nothing that comes before it on the line can hide a secret.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from brain_sync.format.patterns import deferred
from brain_sync.format.redaction.literals import BELOW, GAP, LINE_PREFIX, NEXT_LINE, Value, end_of, value_at
from brain_sync.format.redaction.looks import is_identifier
from brain_sync.format.redaction.names import Meaning, Name, meaning_of, secret_names
from brain_sync.format.redaction.prose import said_values
from brain_sync.format.redaction.tables import column_secrets
from brain_sync.format.redaction.values import JUDGED, Bar, Span, clears, words

_CLOSE = r"(?:[\"'`](?![\w$]))?(?:\]|\*\*|\[\d{0,4}\])?"  # of `["name"]`, `**name**` and `name[]`
_TYPE = r"\??: ?&?(?:'static )?[A-Za-z][\w.|<>\[\]? ]{0,30}?(?= )| (?:As )?[Ss]tring| \[\]byte"
_EQUALS = rf"(?:{_TYPE})?{GAP}(?:[:?]|\|\|)?=(?![=>~])"
_COLON_OR_ARROW = rf"{GAP}(?:=>|<-|:(?!:)(?:-(?=\S))?|：|%3[Dd])"
_ELEMENT = rf">(?=[^<>\s]{{1,{JUDGED}}}+</|<!\[CDATA)"
_ASSIGNED = deferred(
    rf"{_CLOSE}(?:{_EQUALS}|{_COLON_OR_ARROW}|{_ELEMENT})(?:\*\*(?= ))?"
    rf"(?:(?P<below>(?: [|>]-?| ?\(| \\)?{BELOW})|{GAP})"
)
_FALLBACK = deferred(r"[^\n]{1,100}?(?:\|\||\?\?|\?:| or) ?(?=[\"'])")  # `password = read() or "…"`

# The name is one field and the value another, as in Kubernetes, Terraform, XML and secret stores' commands.
_OTHER_FIELDS = (
    rf"{NEXT_LINE}(?:(?:type|description|sensitive)\b[^\n]{{0,120}}+{NEXT_LINE}){{0,3}}|--type \w{{1,20}} "
)
_VALUE_FIELD = r"(?:[\"'<]|--)?(?i:(?:parameter|secret-)?value|default|body|secret-string)[\"']?"
_PAIRED = deferred(
    rf"(?:{_CLOSE}[ ,{{>]{{0,4}}(?:{_OTHER_FIELDS})?{_VALUE_FIELD}(?:{GAP}[:=>]| )|</key>(?:{NEXT_LINE})?<string>){GAP}"
)
# An argument, a default or a comparison. The value is always in quotes.
_BESIDE = deferred(
    rf"(?:[\"'](?:\)?,|\) \{{)|{_CLOSE}\)?{GAP}(?:\|\||\?\?|\?:|or |[=!]==?)|(?:\.equals)?\(){GAP}(?=[b@]?[\"'])"
)
_SPACED = deferred(r"[\"'`*]{0,2}[ \t]{1,40}(?:[|│=→–—-]>?[ \t]{1,40})?")
_INSERTED = deferred(r"[\w\"`, ]{0,300}+\)\s{0,20}(?i:values)\s{0,20}\(")
_SQL_VALUE = deferred(r"\s{0,20}((?:'[^'\n]{0,200}+'|[^,'()\n]{1,60}+(?:\([^()\n]{0,200}+\))?))[,)]")

_NEXT_SETTING = deferred(r"[\w.-]{1,80}+(?:=[^=\s]|=\s(?<![a-z\d]=\s)|[\"']?:\s)")
_LINE_START = deferred(rf"(?:\A|\n){LINE_PREFIX}(?P<indent>[ \t]{{0,40}}(?:- )?)\Z")
_LINE_END = deferred(r"[ \t\r]{0,40}(?:\n|\Z| #)")
_FIELD = deferred(r"[A-Za-z_./-]{1,60}+(?:\d[A-Za-z_.-]{0,60})?")
_COOKIE = deferred(r" ?[\w.$-]{1,80}+=([^\s;\"']{0,4096}+)(;?)")
_MOST_COOKIES = 60


def named_secrets(text: str, cues: Iterable[tuple[int, str]]) -> Iterator[Span]:
    done = 0
    for name in secret_names(text, cues):
        yield from column_secrets(name, text)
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
        if clears(value.text, bar) and not (name.meaning is Meaning.HINT and is_identifier(value.text)):
            yield Span(value.start, end_of(value, text), name.kind)
            return


def _candidates(name: Name, text: str) -> Iterator[tuple[Value, Bar]]:
    """What could be this name's value, each with what it must be to count."""
    if assigned := _ASSIGNED.match(text, name.end):
        yield from _assigned_values(name, assigned, text)
        return
    if value := _after(_PAIRED, text, name.end):
        yield value, _bar(name, value, is_literal=True)
    elif value := _after(_BESIDE, text, name.end) or _inserted_value(name, text):
        yield value, name.loose_bar
    elif value := _after(_SPACED, text, name.end):
        is_flag = name.text.startswith("-")
        is_statement = value.quote in ("'", '"') and (is_flag or name.text.isupper())  # as in SQL
        if is_flag or is_statement:
            yield value, _bar(name, value, is_statement)
        elif name.is_noun and not _NEXT_SETTING.match(value.text):
            yield value, name.loose_bar
    if name.is_noun or text.startswith(" is ", name.end):
        yield from said_values(name, text)


def _after(glue: re.Pattern[str], text: str, at: int) -> Value | None:
    return value_at(text, found.end()) if (found := glue.match(text, at)) else None


def _assigned_values(name: Name, assigned: re.Match[str], text: str) -> Iterator[tuple[Value, Bar]]:
    if not (value := value_at(text, assigned.end())):
        return
    if assigned["below"] is None:
        yield value, _bar(name, value, _is_literal(name, assigned[0], value, text))
    elif not _NEXT_SETTING.match(text, value.start):
        yield value, name.loose_bar
    if name.is_noun and not value.quote and (fallback := _after(_FALLBACK, text, value.start)):
        yield fallback, name.loose_bar


def _inserted_value(name: Name, text: str) -> Value | None:
    """What the first row of an SQL `INSERT` has in the column of this name."""
    if not name.is_noun or not (row := _INSERTED.match(text, name.end)):
        return None
    column = text[max(name.start - 300, 0) : name.start].rpartition("(")[2].count(",")
    found = next(islice(_SQL_VALUE.finditer(text, row.end(), row.end() + 2000), column, None), None)
    return value_at(text, found.start(1)) if found and found[1].startswith("'") else None


def _bar(name: Name, value: Value, is_literal: bool) -> Bar:
    if name.meaning is Meaning.HINT:
        return Bar.RANDOM if len(value.text) >= 16 else Bar.OPAQUE
    if name.meaning is Meaning.TOKEN:
        is_constant = name.text.endswith("KEY") and value.quote  # most often a cache's or a dictionary's
        return Bar.UNUSUAL if is_literal and len(value.text) >= 10 and not is_constant else Bar.RANDOM
    if not is_literal:
        return Bar.RANDOM if _names_a_secret(value.text) else Bar.UNUSUAL
    if name.meaning is Meaning.SECRET and len(value.text) < 8:
        return Bar.UNUSUAL
    is_from_shell = name.text.isupper() and not value.quote and not value.text.isupper()
    return Bar.RANDOM if _names_a_secret(value.text) and not is_from_shell else Bar.LITERAL


def _names_a_secret(value: str) -> bool:
    """`db_password` and `password2` are what a field or a variable is called. `Password123` is not."""
    return bool(_FIELD.fullmatch(value)) and len(words(value)) > 1 and any(map(meaning_of, words(value)))


def _is_literal(name: Name, operator: str, value: Value, text: str) -> bool:
    """Whether the value is text as it stands. In code, one without quotes is the name of a variable."""
    if value.quote:
        return value.quote != "`" or operator == " = "  # elsewhere, Markdown's code or a shell's command
    if operator in (">", ":-"):
        return True
    if operator == "=":
        is_in_shell = name.text.isupper() and not text.startswith((",", ")"), value.end)
        is_field = name.text.startswith("-") or text.endswith(("?", "&", ";"), 0, name.start)
        if (is_in_shell or is_field) and "(" not in value.text:
            return True
    is_word = value.text.isalnum() and (value.text.islower() or value.text.isdigit())
    if not is_word or not _LINE_END.match(text, value.end):
        return False
    # A word alone on its line is a value in YAML, and in an INI file, which unlike code is not indented.
    line = _LINE_START.search(text, max(name.start - JUDGED, 0), name.start)
    return bool(line and ((operator.startswith(":") and "=" not in operator) or not line["indent"]))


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
