"""Whether a value could be a secret, or is code, a word or a placeholder."""

import re
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from brain_sync.format.patterns import deferred

JUDGED = 200  # characters; the start of a longer value decides for all of it


class Span(NamedTuple):
    start: int
    end: int
    kind: str


class Bar(IntEnum):
    """What a value must be to count. The less its surroundings say, the more it must say itself."""

    LITERAL = 0  # anything but a placeholder: `letmein`
    UNUSUAL = 1  # neither a word nor a name in code: `hunter2`
    RANDOM = 2  # made by a generator
    OPAQUE = 3  # random, and not the kind that serves as an id or a checksum


PIECE = deferred(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_A-Za-z]+")
_UNSAYABLE = deferred(r"^[^aeiouy]+$|[^aeiouy]{6}|q[^ul]|j[^aeious]|[^aeiouynrlt]z|[^aeiounrtd]x")
_SHORT_WORDS = frozenset(
    """a an as at by db do go id if in io is it js my no of ok on or os pw to ts ui up cfg cmd crt csrf ctx dsn dst
    env fmt gcp gpg grpc html http https jwk jwks jwt kms msg mgr npm pbkdf pg pgp pkcs pkg psk pwd req rpc sdk smtp
    sql src srv ssh ssl str sts svc sys tcp tls tmp txt xml xsrf""".split()  # noqa: SIM905
)
_NUMBERED_TERM = deferred(
    r"(?i:(?:sha|aes|rsa|[hrep]s|base|utf|u?int|float|ed|x|chacha|poly)[-_]?"
    r"(?:25519|448|1305|509|128|192|224|256|384|512|1024|2048|3072|4096|16|20|32|64)"
    r"|sha-?[123]|md5|utf-?8|int8|argon2(?:id)?|pbkdf2|pkcs\d\d?|oauth[12]|blake[23]|ipv[46]|http[23]|auth0|i18n"
    r"|(?<![a-z0-9])(?:[bu]64|u8|u32|s3|ec2|k8s|e2e|2fa|v\d))(?!\d)"
)

_TEMPLATE = deferred(
    r"\$[{(]|\{\{|#\{|<%|\\\(|\{[A-Za-z_][\w.\[\]'\"()!:]{0,60}+\}|\\x\w\w|\\u003c|\.\.\.|…|\*\*\*|xxxxx|XXXXX|•|REDACTED"
)
_BLANK = deferred(
    r"<[\w .:/|-]+>?|\[[A-Za-z _-]+\]|\{\d?\}|%[\w()]{1,3}|%\(?[A-Za-z_]+(?:%|\)s)|\$\d|@[\w.]+@|__\w+__"
)
# A URL, an entry in a vault, a path, a file, or a rule for a form's field.
_REFERENCE = deferred(
    r"[a-z][a-z0-9+]{1,15}://|(?:arn|env|file|vault|ssm|classpath):"
    r"|(?:~|\.\.?|/(?:[a-z.]{3,12}|Users|Volumes|Library))/|[A-Za-z]:[\\/]"
    r"|[\w./-]{1,150}\.(?:pem|key|crt|pub|p12|pfx|jks|json|ya?ml|toml|txt|env|md|go|py|rb|rs|[jt]sx?|java|cs|php|sh"
    r"|sql|html)(?:[:-]\d+){0,3}$"
    r"|(?:required|nullable|sometimes)\|"
)
_VARIABLE = deferred(r"\\?\$(?:env:)?([A-Za-z_][\w.>-]*)(?:[\[(/].*)?")
_STAND_INS = frozenset(
    """your yours example placeholder dummy fake sample changeme changeit change replace insert enter here todo
    tbd fixme xxx xxxx masked hidden filtered removed omitted""".split()  # noqa: SIM905
)
# What follows a secret's name in code, schemas, help and logs.
_NO_VALUES = frozenset(
    """true false yes no on off null nil none undefined empty unset set required optional default auto latest prompt ask
    string str text varchar char bytes bool boolean int integer number object any unknown value val input arg args
    data enabled disabled include omit inherit read write always never missing invalid valid incorrect wrong failed
    expired ok error not the same new old await async function lambda self this password passwd pass pwd pw secret
    token key apikey passphrase credentials basic bearer bcrypt scrypt plain plaintext encrypted hashed hash
    user username email foo bar passwort kennwort contraseña senha wachtwoord пароль""".split()  # noqa: SIM905
)
_FIGURE = deferred(
    r"[(~<>=^#v]{0,2}\d[\d.,:/_T+-]{0,30}(?:[A-Za-z%]{1,3}|-?(?:bit|byte|char|character|digit|day|hour|minute)s?)?"
    r"|[A-Z]{2,10}-\d{1,6}|[\w.+-]{1,64}@[a-z0-9-]{1,63}(?:\.[a-z]{2,20}){1,4}"
)
_EXPRESSION = deferred(
    r"[-&*!@:(\[\]{<.]{0,4}([A-Za-z_][\w$]*(?:(?:[?!]?\.|::|->)[A-Za-z_$][\w$]*)*)(!?[(\[{<,)|].*|[?!]?)"
)
_ARGUMENTS = deferred(r"[\w.,:*&$!?|()\[\]{}<>-]*(?:$|[\"'`/]|=[\w\"'])")
_ABBREVIATED = deferred(r"[a-z_]*+(?:[A-Z]{1,3}[a-z_]{2,}+)*+[A-Z]{0,4}s?|[A-Z_]+")
_LOWER_NAME = deferred(r"[a-z_]+(?:\d{1,3}[a-z_]+)?")
_PATTERN = deferred(r"\\[dwsS]|\[(?:\^|[a0A]-[z9Z])|\.[*+]|\(\?[:=!]")
_SYMBOL = deferred(r"[@#$%^&*+~]|[!?].")
_PLAIN_WORD = deferred(r"[A-Z][a-z]{3,}|(?<![^\W_])(?:[a-z]{3,}|[A-Z]{3,})(?![^\W_])")
_ID = deferred(r"[0-9a-fA-F-]+|(?i:sha\d+|md5)[-:].*|[a-z]{2,8}_[0-9A-Za-z]+|[0-9A-Z]{26}")
_GENERATED = deferred(r"[\w+/=.~:%|!@#$^&*-]+", re.ASCII)
_GRAMMAR = frozenset(
    """a an the is are was be to of for in on with and or not must should cannot can please you your this that
    from at if no password passwords token secret key""".split()  # noqa: SIM905
)


def clears(value: str, bar: Bar) -> bool:
    return _clears(value[:JUDGED], bar)


@lru_cache(maxsize=4096)
def _clears(value: str, bar: Bar) -> bool:
    if len(value) < (3, 6, 12, 20)[bar] or is_placeholder(value):
        return False
    if bar is Bar.LITERAL:
        return " " not in value or not _is_sentence(value)
    if " " in value or _is_code(value) or _PATTERN.search(value):
        return False
    if bar is Bar.UNUSUAL:
        return _is_unusual(value)
    return _is_random(value) and not (bar is Bar.OPAQUE and _ID.fullmatch(value))


def is_placeholder(value: str) -> bool:
    """It stands for a secret, says where one is, or says that there is none."""
    if value.lower().removesuffix("?") in _NO_VALUES or not PIECE.search(value):
        return True
    if _TEMPLATE.search(value) or _BLANK.fullmatch(value) or _REFERENCE.match(value):
        return True
    if variable := _VARIABLE.fullmatch(value):
        return variable[1].isupper() or _is_code(variable[1]) or _is_name(variable[1])
    return not _STAND_INS.isdisjoint(words(value)) and _reads_as_words(value)


def words(name: str) -> list[str]:
    return [piece.lower() for piece in PIECE.findall(name)]


def _is_sentence(value: str) -> bool:
    """A label or a message, where a passphrase is a row of unrelated words."""
    return (value[0].isupper() and _reads_as_words(value)) or not _GRAMMAR.isdisjoint(value.lower().split())


def _is_code(value: str) -> bool:
    """A variable, a member or a call. A lone word with digits in it is more likely a password."""
    if not (found := _EXPRESSION.fullmatch(value)):
        return False
    parts, rest = re.split(r"[?!]?\.|::|->", found[1]), found[2]
    if len(parts) > 1:
        return all(_is_name(part) or _LOWER_NAME.fullmatch(part) for part in parts)
    if len(rest) > 1 or rest in ("(", "[", "{"):
        return _is_name(parts[0]) and bool(_ARGUMENTS.match(rest))
    return _is_name(parts[0]) and not _has_digits(parts[0])


def _is_name(part: str) -> bool:
    pieces = words(part)
    if len(part) <= 5 and len(pieces) <= 2:
        return True
    said = sum(len(piece) for piece in pieces if is_sayable(piece))
    is_abbreviated = (
        len(part) >= 3.3 * len(pieces) and said >= 0.55 * len(part) and _ABBREVIATED.fullmatch(part)
    )
    return bool(is_abbreviated) or _reads_as_words(part)


def _is_unusual(value: str) -> bool:
    if _FIGURE.fullmatch(value) and not _is_random(value):
        return False
    if not _is_readable(value):
        return value.isascii() or _has_digits(value)
    if any(mark in value for mark in "/:,("):  # a path, a label and its value, a list or a call
        return False
    is_passphrase = sum(len(word) > 3 for word in value.split("-")) >= 4 and value.islower()
    return is_passphrase or _has_digits(value) or bool(_SYMBOL.search(value))


def _is_random(value: str) -> bool:
    if (
        len(value) < 12
        or len(set(value)) < 7
        or not _GENERATED.fullmatch(value)
        or not any(map(str.isalpha, value))
    ):
        return False
    if _FIGURE.fullmatch(value) and not value.isalnum():
        return False
    # A generated part may follow a readable prefix, as in `acme-live-…`.
    longest = max(re.split(r"[-_.:/]", value), key=len)
    return not _is_readable(value) or (len(longest) >= 16 and not _is_readable(longest))


def _is_readable(value: str) -> bool:
    """Words, or enough of them among abbreviations and figures, as in a path or a constant."""
    plain = [word for word in _PLAIN_WORD.findall(value) if is_sayable(word.lower())]
    share = sum(map(len, plain)) / max(sum(map(str.isalnum, value)), 1)
    is_jumbled = value.isalnum() and len(PIECE.findall(value)) > 2 * len(plain)
    return (len(plain) > 1 and share >= 0.5 and not is_jumbled) or _reads_as_words(value)


def is_sayable(word: str) -> bool:
    """Whether letters in lower case could be a word."""
    return word in _SHORT_WORDS or (len(word) > 2 and not _UNSAYABLE.search(word))


def _has_digits(value: str) -> bool:
    return any(map(str.isdigit, _NUMBERED_TERM.sub("", value)))


def _reads_as_words(value: str) -> bool:
    """Generated text changes between cases and digits every other character, and cannot be said aloud."""
    value = _NUMBERED_TERM.sub(" id ", value)
    pieces = words(value)
    letters = [piece for piece in pieces if not piece.isdigit()]
    said = list(filter(is_sayable, letters))
    if not said or len(pieces) - len(said) > max(len(said) // 2, 1):
        return False
    length = sum(map(len, said))
    is_spelled = length >= 3.8 * len(said) or len(said) == len(pieces) or len(pieces) <= 2
    return is_spelled and length >= 0.8 * sum(map(len, letters))
