"""Finds the names in a text that secrets go by, such as `PGPASSWORD`, `clientSecret` or "API key"."""

import re
import string
from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from brain_sync.format.patterns import deferred
from brain_sync.format.redaction.values import Bar, words


class Meaning(IntEnum):
    HINT = 1  # sometimes a secret, often not: `key`, `auth`, `JSESSIONID`
    TOKEN = 2  # a secret, except to a parser
    SECRET = 3
    PASSWORD = 4  # a secret that a person may have made up


class Name(NamedTuple):
    start: int
    end: int
    text: str
    meaning: Meaning

    @property
    def is_noun(self) -> bool:
        """Whether it speaks of a secret even where nothing is assigned to it. "Pass" is mostly a verb."""
        spelled = self.text.lower()
        return spelled == "key" or (self.meaning > Meaning.HINT and spelled not in ("pass", "pin"))

    @property
    def kind(self) -> str:
        """What the mark that replaces its value is called."""
        return "password" if self.meaning is Meaning.PASSWORD else "secret"

    @property
    def loose_bar(self) -> Bar:
        """For a value that only stands near it."""
        return {Meaning.PASSWORD: Bar.UNUSUAL, Meaning.HINT: Bar.OPAQUE}.get(self.meaning, Bar.RANDOM)


_FOREIGN = ("contraseña", "senha", "kennwort", "wachtwoord", "пароль", "密码", "パスワード")
# Every name holds one of these.
STEMS = (
    *("pass", "pw", "secret", "token", "key", "auth", "cred", "cookie", "sess", "salt", "signature"),
    *("bearer", "jwt", "psk", "_pat", "_pin", *_FOREIGN),
)
_STEM_SET = frozenset(STEMS)
_LONGEST = 80
_LETTERS = string.ascii_letters + string.digits + "_.-"
_GREP_PREFIX = deferred(r".*-\d{1,7}-")  # of a line that it shows round a match
_REST = deferred(rf"[A-Za-z0-9_.-]{{0,{_LONGEST}}}")
_SECRET_KEYS = (
    "api|access|secret|private|priv|encryption|enc|crypto|signing|sign|master|license|licence|auth|app|application"
    "|account|client|shared|preshared|admin|service|hmac|aes|jwt|subscription|webhook|deploy|recovery|unseal|session"
)
_SPACED_KEY = deferred(rf"\b(?:{_SECRET_KEYS}) \Z", re.IGNORECASE)
_MEANINGS = {
    Meaning.PASSWORD: deferred(
        r"\w*(?:password|passwd|passphrase|passcode|passwort|pwd)|pw|passe|pswd|psk|masterauth"
        rf"|(?:db|pg|ssh|smtp|mail|ftp|sql|user|admin|root|store|key|require|bind|src|dest|\b)pass"
        rf"|(?:root|bind|db)pw|{'|'.join(_FOREIGN)}"
    ),
    Meaning.SECRET: deferred(rf"\w*secret|(?:{_SECRET_KEYS})key"),
    Meaning.TOKEN: deferred(r"\w*token|credentials?|creds?|authorization|bearer|jwt|pat|pin"),
    Meaning.HINT: deferred(
        r"\w*key|keys|tokens|secrets|passwords|\w*auth|authentication|cookies?|\w*sess(?:ion)?id|salt|signature"
    ),
}
# After a secret's name, these leave it the name of a secret: `SECRET_KEY_BASE`, `password_prod`.
_SAME_THING = frozenset(
    """base data value string str text plain raw b hex encoded confirm confirmation again old new current previous
    prod production staging stage dev development test live local primary secondary v""".split()  # noqa: SIM905
)
# And these make it the name of something else: `TOKEN_URL`, `secretName`.
_OTHER_THING = frozenset(
    """id ids name names url uri endpoint host file path dir type kind ref arn version length len size count limit
    ttl expiry expires at time timeout field label header prefix pattern regex format algorithm method mode policy
    fingerprint thumbprint digest checksum sha hash error env var stdin address""".split()  # noqa: SIM905
)
# Before "key" or "token", these make it no secret.
NOT_SECRET = frozenset(
    """public pub publishable site cache primary foreign sort partition range row idempotency dedupe lookup object
    page next continuation pagination cursor sync cancellation design gpg host first second render shadow
    """.split()  # noqa: SIM905
)


def secret_names(text: str, cues: Iterable[tuple[int, str]]) -> Iterator[Name]:
    """`cues` include each of the `STEMS` in the text, with its place, in order."""
    end = 0
    for at, stem in cues:
        if at < end or stem not in _STEM_SET:
            continue
        rest = _REST.match(text, at + len(stem)) if stem.isascii() else None
        end = at + len(stem) + (len(rest[0].rstrip(".-")) if rest else 0)
        # Most stems turn out to begin another word, such as `passed`, which shows without looking back.
        if not meaning_of(text[at:end]):
            continue
        start = _name_start(text, at, stem)
        is_verdict = text.startswith("PASS:", start)  # a test runner's
        is_mark = text.endswith("[REDACTED:", 0, start)
        is_in_arn = text.startswith(":secret:", start - 1) and text[start - 2 : start - 1].isdigit()
        meaning = meaning_of(text[start:end])
        if meaning and not (is_verdict or is_mark or is_in_arn):
            yield Name(start, end, text[start:end], meaning)


def _name_start(text: str, at: int, stem: str) -> int:
    if not stem.isascii():
        return at
    before = text[max(at - _LONGEST, 0) : at]
    if length := len(before) - len(before.rstrip(_LETTERS)):
        return prefix.end() if (prefix := _GREP_PREFIX.match(text, at - length, at)) else at - length
    spaced = _SPACED_KEY.search(text, max(at - 14, 0), at) if stem == "key" else None
    return spaced.start() if spaced else at


@lru_cache(maxsize=16384)
def meaning_of(name: str) -> Meaning | None:
    """The last word that speaks of a secret decides, together with the words on each side of it."""
    if name.lower() in _FOREIGN:
        return Meaning.PASSWORD
    parts = [word for word in words(name) if not word.isdigit()]
    for index in reversed(range(len(parts))):
        word, before, after = parts[index], parts[index - 1] if index else "", parts[index + 1 :]
        if not (meaning := _word_meaning(word)):
            continue
        if not _OTHER_THING.isdisjoint(after) or (before in NOT_SECRET and meaning < Meaning.SECRET):
            return None
        if name == "AUTH":  # Redis's command
            meaning = Meaning.TOKEN
        elif word == "key" and _word_meaning(before + word) is Meaning.SECRET:
            meaning = Meaning.SECRET
        elif word == "key" and before and name.isupper():  # in the environment, few keys are of another sort
            meaning = Meaning.TOKEN
        return meaning if _SAME_THING.issuperset(after) else Meaning.HINT
    return None


def _word_meaning(word: str) -> Meaning | None:
    return next((meaning for meaning, pattern in _MEANINGS.items() if pattern.fullmatch(word)), None)
