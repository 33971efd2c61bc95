"""A sentence that says what a secret is: "the password for staging is X", or "use X as the password"."""

from collections.abc import Iterator

from brain_sync.format.patterns import deferred
from brain_sync.format.redaction.literals import BELOW, GAP, Value, value_at
from brain_sync.format.redaction.names import Meaning, Name
from brain_sync.format.redaction.values import Bar

_REST_OF_SENTENCE = deferred(r"[\"'`*]{0,2}(?:'s|[是为は]|(?: [^\s=]{1,40}+(?<![.!?])){1,9}(?: =)?)")
_LINK = deferred(
    r"(?: (?i:is|was|be|to|as|now|still|just|always|actually|currently|remains|ist|est|es|é)\b:?"
    r"|:(?=\s)| =(?= ')|'s|[是为は])"
    rf"(?=(?P<gap>(?:{BELOW}|{GAP})(?:\*\*)?))"
)
_AN_ARTICLE = r" (?:is|as|for) (?:the|my|our|your|its|a)(?: \w{1,12}){0,2} \Z"
_ARTICLE = deferred(_AN_ARTICLE)
_BEFORE = deferred(rf"(?<!\S)[\"'`]?([^\s\"'`]{{6,100}}+)[\"'`]?{_AN_ARTICLE}")
_PIN = deferred(r"\d{4,20}")
_REACH = 300  # characters, past the sentence, in which a value on a later line may start


def said_values(name: Name, text: str) -> Iterator[tuple[Value, Bar]]:
    sentence = _REST_OF_SENTENCE.match(text, name.end)
    end = sentence.end() if sentence else name.end
    for link in _LINK.finditer(text, name.end, end + _REACH) if sentence else ():
        if link.start() >= end:
            break
        if value := value_at(text, link.end("gap")):
            is_direct = name.meaning is Meaning.PASSWORD and link.start() == name.end and link[0] == " is"
            is_spelled_out = _PIN.fullmatch(value.text) or (value.quote and value.text.islower())
            yield (
                value,
                Bar.LITERAL if is_direct and is_spelled_out and "_" not in value.text else name.loose_bar,
            )
    follows_article = name.meaning > Meaning.HINT and _ARTICLE.search(
        text, max(name.start - 40, 0), name.start
    )
    if follows_article and (before := _BEFORE.search(text, max(name.start - 160, 0), name.start)):
        yield Value(*before.span(1), before[1]), name.loose_bar
