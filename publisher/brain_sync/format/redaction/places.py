"""Secrets that have no name, and are known by their place in a URL, a command, a call or a file."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from brain_sync.format.patterns import deferred
from brain_sync.format.redaction.literals import LINE_PREFIX
from brain_sync.format.redaction.values import Bar, Span, clears

_ARGUMENT = r"(?P<quote>[\"'])?(?P<value>(?(quote)[^\n\"']{1,200}+|[^\s\"'`;|-][^\s\"'`]{0,200}+))"
_WORD = r"[^\s|;&]{1,200}+"


@dataclass(frozen=True)
class _Place:
    pattern: re.Pattern[str]
    bar: Bar
    kind: str

    def __call__(self, text: str) -> Iterator[Span]:
        for found in self.pattern.finditer(text):
            if clears(found["value"], self.bar):
                yield Span(*found.span("value"), self.kind)


def _place(pattern: str, bar: Bar = Bar.LITERAL, kind: str = "password") -> _Place:
    return _Place(deferred(pattern), bar, kind)


_URLS = (
    # The password runs to the last `@`, as people do not escape the ones inside it. A port is no password.
    _place(r"://[^\s/:\"'<>]{0,100}+:(?!\d{1,5}(?:[/?,]|@\B))(?P<value>[^\s\"'`<>]{1,200})@(?=[\w\[$/{<])"),
    _place(r"://(?P<value>[\w.~%-]{20,300}+):?(?:x-oauth-basic)?@", Bar.RANDOM, "secret"),
    _place(
        r"://(?:hooks\.slack\.com/\w{1,12}|discord(?:app)?\.com/api/webhooks|hooks\.zapier\.com/hooks/catch"
        r"|[\w.-]{1,60}\.office\.com/webhook\w{0,2})/(?P<value>[\w/@-]{16,300})",
        Bar.RANDOM,
        "webhook",
    ),
    _place(r"://api\.telegram\.org/bot(?P<value>\d{1,20}:[\w-]{30,60})", Bar.RANDOM, "secret"),
)
_GO_DSN = _place(r":(?P<value>[^\s:\"'`]{1,100})@(?:tcp|unix)\(")
_ORACLE = _place(r"(?:oracle:\w{1,4}:|sqlplus (?:-\w )?)\w{1,60}/(?P<value>[^\s@]{1,100})")
_PGPASS = _place(r":(?:5432|\*):[\w*-]{1,63}:[\w*.@-]{1,63}:(?P<value>\S{1,200})")
_PIPED = _place(
    rf"(?:echo|printf) (?:-n |['\"]%s['\"] )?(?:[\"']?\w{{1,32}}:)?{_ARGUMENT}[\"']? ?\|[^\n|]{{0,120}}?"
    r"(?:-stdin|--with-token|sudo -S|chpasswd|secret (?:create|put|set))"
)
_USER_AND_PASSWORD_SAID = _place(
    r"(?i:log ?in|sign in|credentials|creds)(?::| with| as| using| are| is){1,2} `?[\w.@+-]{2,60}+`?"
    r"(?: ?/ ?|:| and )`?(?P<value>[^\s`]{1,100}(?<![.,)]))",
    Bar.UNUSUAL,
)
_SIGN_IN_PHRASES = [
    opening + link
    for opening in ("log in", "sign in", "credentials", "creds")
    for link in (":", " with", " as", " using", " are", " is")
]
# `(user, password)`, after a host or a connection string for some.
_SIGN_IN = deferred(r""",(?<=["'],) ?["'](?P<value>[^\s"']{1,200}+)["'](?:, ?["']\w{1,60}["'])?\)""")
_SIGN_IN_WORDS = ("auth", "login", "signin", "sign_in", "credential", "connect", "mysqli", "pdo", "bind")
_SIGN_IN_CALL = deferred(rf"(?i:(?:{'|'.join(_SIGN_IN_WORDS)})(?:s|ion)?) ?=? ?\([^()\n]*\Z")

_SHORT_FLAG = deferred(
    r"-(?<=\s-)(?:([pPawN]|k(?= ))|([uUa]|-(?:proxy-)?user|-auth)[ =]?(?=[\"']?[^\s:%]{0,100}+[:%]))"
)
_FLAG_VALUE = deferred(rf" ?{_ARGUMENT}")
_USER_AND_PASSWORD = deferred(r" ?[\"']?(?P<user>[^\s:%\"'\[]{0,100}+)[:%](?P<value>[^\s\"'`]{0,200})")
_COMMAND_END = deferred(r".*(?:[;|]|&&|(?<!\\)(?<!\\\r)\n)", re.DOTALL)
# The programs to which each flag means a password. To most others `-p` is a port or a parent.
_PASSWORD_FLAGS = {
    "p": deferred(
        r"(?:\slogin|\b(?:mongo(?:sh|dump|restore|export|import)?|twine|cqlsh|cypher-shell)) |\bsshpass \Z"
    ),
    "P": deferred(r"\b(?:sqlcmd|bcp|isql|osql|mosquitto_\w{3}|ipmitool|zip|unzip)\b"),
    "a": deferred(r"\b(?:redis|valkey|keydb)-(?:cli|benchmark)\b"),
    "w": deferred(r"\b(?:ldap[a-z]{3,8}|add-\w{7,8}-password)\b"),
    "N": deferred(r"\bssh-keygen\b"),
    "k": deferred(r"\bopenssl\b"),
}
# To these, `-p` with a space after it asks for the password.
_ATTACHED_PASSWORD = deferred(r"\b(?:mysql\w{0,8}|mariadb[\w-]{0,8}|7za?|rar|unrar) |\bsshpass \Z")
_PORTS = deferred(r"\d{2,5}(?::\d{2,5})?")
_TAKES_USER = deferred(r"\b(?:curl|wget|https?|xh|smbclient|lftp|etcdctl|ab)(?:\.exe)? ")

_SECRET_MANIFEST = deferred(r"kind\"?: {1,8}\"?Secret\b")
_DATA = deferred(r"(?:\bdata|stringData)\"?:[ {\r]{0,4}(?=\n)")
_DATUM = deferred(
    rf"\n{LINE_PREFIX}(?P<indent> {{1,40}}+)\"?[\w.-]{{1,100}}\"?: [\"']?(?P<value>[^\s\"']{{1,65536}})[\"', \r]{{0,4}}"
)


def _after_flags(text: str) -> Iterator[Span]:
    for flag in _SHORT_FLAG.finditer(text):
        command = _before(text, flag.start())
        command = command[ended.end() :] if (ended := _COMMAND_END.match(command)) else command
        pair = _USER_AND_PASSWORD.match(text, flag.end()) if flag[1] in (None, "a") else None
        if pair and _TAKES_USER.search(command):
            # With no password, the user is an API key.
            part, bar = ("value", Bar.LITERAL) if pair["value"] else ("user", Bar.RANDOM)
            if clears(pair[part], bar):
                yield Span(*pair.span(part), "password")
        elif flag[1] and (found := _FLAG_VALUE.match(text, flag.end())):
            is_attached = flag[1] == "p" and not found[0].startswith(" ")
            programs = _ATTACHED_PASSWORD if is_attached else _PASSWORD_FLAGS[flag[1]]
            if (
                programs.search(command)
                and not _PORTS.fullmatch(found["value"])
                and clears(found["value"], Bar.LITERAL)
            ):
                yield Span(*found.span("value"), "password")


def _in_sign_in_calls(text: str) -> Iterator[Span]:
    for found in _SIGN_IN.finditer(text):
        if _SIGN_IN_CALL.search(_before(text, found.start())) and clears(found["value"], Bar.UNUSUAL):
            yield Span(*found.span("value"), "password")


def _in_manifests(text: str) -> Iterator[Span]:
    """Every value of a Kubernetes Secret."""
    for start, end in _documents(text):
        if _SECRET_MANIFEST.search(text, start, end):
            while data := _DATA.search(text, start, end):
                start, indent = data.end(), None
                while (datum := _DATUM.match(text, start, end)) and indent in (None, datum["indent"]):
                    start, indent = datum.end(), datum["indent"]
                    if clears(datum["value"], Bar.LITERAL):
                        yield Span(*datum.span("value"), "secret")


def _documents(text: str) -> Iterator[tuple[int, int]]:
    cuts = [0, *(found.start() for found in re.finditer(r"---\r?\n", text)), len(text)]
    return pairwise(cuts)


def _before(text: str, at: int) -> str:
    return text[max(at - 240, 0) : at]


# Each is looked for only in a text that holds its cue.
_PLACES: dict[str, tuple[Callable[[str], Iterator[Span]], ...]] = {
    "://": _URLS,
    "sig=": (_place(r"[?&;]sig=(?P<value>[\w%+/=-]{16,300})", Bar.RANDOM, "secret"),),
    **dict.fromkeys(("@tcp(", "@unix("), (_GO_DSN,)),
    **dict.fromkeys(("oracle:", "sqlplus"), (_ORACLE,)),
    **dict.fromkeys((":5432:", ":*:"), (_PGPASS,)),
    **dict.fromkeys(("-stdin", "-with-token", "sudo -s", "chpasswd", "secret "), (_PIPED,)),
    **dict.fromkeys(("login:", *_SIGN_IN_PHRASES), (_USER_AND_PASSWORD_SAID,)),
    "login ": (_USER_AND_PASSWORD_SAID, _place(r"vault login (?P<value>\S{1,200})", Bar.RANDOM, "secret")),
    **dict.fromkeys(
        (*(f" -{flag}" for flag in "pawnku"), " --user", " --proxy-user", " --auth"), (_after_flags,)
    ),
    **dict.fromkeys(_SIGN_IN_WORDS, (_in_sign_in_calls,)),
    **dict.fromkeys((": secret", ': "secret"'), (_in_manifests,)),
    "identified ": (
        _place(rf"(?i:identified (?:with \w{{1,40}} )?by (?:password )?)(?=[\"']){_ARGUMENT}"),
        _place(r"(?i:identified by )(?P<value>[\w#$]{1,100})", Bar.UNUSUAL),
    ),
    "-securestring": (_place(rf"ConvertTo-SecureString (?:-String )?(?=[\"']){_ARGUMENT}"),),
    "htpasswd": (_place(rf"htpasswd(?: -\w{{1,5}}){{1,3}}(?: {_WORD}){{1,2}} {_ARGUMENT}", Bar.UNUSUAL),),
    "rabbitmqctl": (_place(rf"rabbitmqctl (?:add_user|change_password) {_WORD} {_ARGUMENT}"),),
}
CUES = tuple(_PLACES)


def placed_secrets(text: str, cues: Iterable[tuple[int, str]]) -> Iterator[Span]:
    """`cues` include each of the `CUES` in the text."""
    for find in dict.fromkeys(find for _, cue in cues for find in _PLACES.get(cue, ())):
        yield from find(text)
