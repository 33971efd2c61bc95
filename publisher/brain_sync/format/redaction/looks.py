"""Secrets that are known by their look alone.

A long random string has no worth as memory, so it goes unless its shape or its setting says that it is harmless.
"""

import re
import string
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby

from brain_sync.format.patterns import deferred
from brain_sync.format.redaction.names import NOT_SECRET
from brain_sync.format.redaction.values import JUDGED, Span, is_sayable, words

KIND = "random"

_SHORTEST = 16
_SHORTEST_HEX = 32
_HASH_LENGTHS = (40, 56, 64, 96, 128)  # of SHA-1 and SHA-2, in hex
_SETTING_CHARS = 60  # how far back a string's name is looked for
_FEWEST_SCRAPS = 5

# A text is first read as the classes of its characters. Generated text soon has a letter after a digit, or capitals
# close together. Names seldom do, so few runs need judging.
_CLASSES = {
    **dict.fromkeys(string.ascii_lowercase, "a"),
    **dict.fromkeys(string.ascii_uppercase, "A"),
    **dict.fromkeys(string.digits, "0"),
    **dict.fromkeys("+/_-", "-"),
}
_TO_CLASSES = bytes(ord(_CLASSES.get(chr(byte), " ")) for byte in range(256))
_TO_MASK = bytes(ord("x" if chr(byte) in _CLASSES else " ") for byte in range(256))
_LONG_RUN = b"x" * _SHORTEST
_JUMBLE = deferred(rb"0[aA]|AaA|AAa")
_SEGMENT = deferred(r"[A-Za-z0-9]+")
_HEX = deferred(r"(?:0x|[g-z])?([0-9a-f]+|[0-9A-F]+)")  # Git and Rust put a letter before a hash

_UUID = deferred(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_ID = deferred(
    r"(?:toolu|srvtoolu|tooluse|call|msg|req|resp|rs|fc|ses|prt|chatcmpl|run|thread|task|job)[-_]"  # of agents' calls
    r"|[A-Z]{1,6}_k[wg]"  # GitHub's node ids
    r"|(?:.*[/_])?0[0-9A-HJKMNP-TV-Z]{25}\b"  # a ULID
    r"|(?i:sha\d{1,3}|md5)-"
)
_FINGERPRINT = deferred(r"[0-9A-F]{40}|(?:[0-9a-fA-F]{2}:){15,}[0-9a-fA-F]{2}|SHA256:.*")
_HARMLESS_NAMES = frozenset(
    """id ids uuid guid oid sha md h hash checksum sum digest integrity etag fingerprint thumbprint commit revision
    rev version trace span nonce cursor boundary public pub pubkey publishable ssh ed rsa nistp""".split()  # noqa: SIM905
)
_NAME_BEFORE = deferred(r"([A-Za-z][\w-]*?(?: key)?)(?: is)?[\"'`*\]]{0,2}[ :=>(\[]{1,4}[\"'`]?\Z")
_IN_URL = deferred(r"(?<!file)://[^\s\"'<>]*\Z")
_EXTENSION_OR_DOMAIN = deferred(r"\.[a-z][a-z0-9]{1,11}\b")
_SIGNING_CALL = deferred(r"(?i:sign|hmac|crypt|cipher|jwt|secret)[\w.]*\([^\n]*[\"'`]\Z")
_PUBLIC_BLOCK = deferred(
    rb"-----BEGIN (?:CERTIFICATE|[A-Z ]{0,20}(?:PUBLIC KEY|SIGNATURE))(?:[^-]++|-(?!----BEGIN |----END ))*+"
)


def random_strings(text: str) -> Iterator[Span]:
    """Each stretch of the text that a generator made, and that is no id, checksum or file's name."""
    for start, end in _jumbled_runs(text):
        secrets = [
            secret for segments in _between_words(text, start, end) for secret in _judged(text, segments)
        ]
        if secrets and not _is_harmless_run(text, start, end):
            yield from secrets


def is_identifier(value: str) -> bool:
    """Whether it is a UUID, a key's fingerprint, or a name with a hash in it, as a cache's key is."""
    if _UUID.search(value) or _FINGERPRINT.fullmatch(value):
        return True
    segments = _SEGMENT.findall(value)
    hashes = [segment for segment in segments if len(segment) >= _SHORTEST and _HEX.fullmatch(segment)]
    if len(hashes) in (0, len(segments)):
        return False
    return len(hashes[0]) in _HASH_LENGTHS or len(segments) > 3


def has_harmless_name(text: str, at: int) -> bool:
    """Whether what starts here is called an id, a checksum or a public key."""
    name = _NAME_BEFORE.search(text, max(at - _SETTING_CHARS, 0), at)
    if not name:
        return False
    *_, before, last = ["", "", *(word for word in words(name[1]) if not word.isdigit())]
    if last in ("key", "token"):
        return before in NOT_SECRET
    return last in _HARMLESS_NAMES


def _jumbled_runs(text: str) -> Iterator[tuple[int, int]]:
    """Long runs are found first, which takes no regular expression."""
    raw = text.encode("ascii", "replace") + b" "
    raw = _PUBLIC_BLOCK.sub(lambda block: b" " * len(block[0]), raw)
    mask = raw.translate(_TO_MASK)
    end = 0
    while (start := mask.find(_LONG_RUN, end)) >= 0:
        end = mask.find(b" ", start + _SHORTEST)
        if _JUMBLE.search(raw[start:end].translate(_TO_CLASSES)):
            yield start, end


def _is_harmless_run(text: str, start: int, end: int) -> bool:
    run = text[start : min(end, start + JUDGED)]
    if _ID.match(run) or has_harmless_name(text, start):
        return True
    if _IN_URL.search(text, max(start - JUDGED, 0), start + len("//")):
        return False
    return is_identifier(run) or _is_path(run)


def _is_path(run: str) -> bool:
    """Base64 has slashes too, but no words between them."""
    folders = [segment for segment in run.split("/")[:-1] if segment]
    return sum(all(map(_is_word, _SEGMENT.findall(folder))) for folder in folders) >= 2


def _between_words(text: str, start: int, end: int) -> Iterator[list[re.Match[str]]]:
    """The stretches between a run's words, as in `api/keys/…/usage` or `acme_live_…`."""
    segments = _SEGMENT.finditer(text, start, end)
    for is_word, neighbours in groupby(segments, key=lambda segment: _is_word(segment[0])):
        if not is_word:
            yield list(neighbours)


@lru_cache(maxsize=16384)
def _is_word(segment: str) -> bool:
    is_one_case = segment[1:].islower() or segment.isupper()
    return 3 <= len(segment) < _SHORTEST and segment.isalpha() and is_one_case and is_sayable(segment.lower())


def _judged(text: str, segments: list[re.Match[str]]) -> Iterator[Span]:
    """What is secret in one stretch: the hex in it, or all of it."""
    start = segments[0].start()
    end = segments[-1].end()
    if end - start < _SHORTEST or _EXTENSION_OR_DOMAIN.match(text, end):
        return
    longest = max(segments, key=lambda segment: len(segment[0]))
    if hexadecimal := _HEX.fullmatch(longest[0]):
        if _is_secret_hex(text, *longest.span(), digits=len(hexadecimal[1])):
            yield Span(*longest.span(), KIND)
    elif _is_jumbled(text[start : min(end, start + JUDGED)]):
        yield Span(start, end, KIND)


def _is_secret_hex(text: str, start: int, end: int, digits: int) -> bool:
    """Most hex is a hash, so it takes an unusual length, or a place among a signing call's arguments."""
    if digits < _SHORTEST_HEX:
        return False
    if text.endswith(("'", '"', "`"), 0, start) and _SIGNING_CALL.search(text, max(start - JUDGED, 0), start):
        return True
    is_listed_checksum = text.startswith(("  ", " *"), end)
    is_cut_short = text.startswith(("…", "..."), end) or text.endswith(("…", "..."), 0, start)
    return digits not in _HASH_LENGTHS and digits % 8 == 0 and not is_listed_checksum and not is_cut_short


@lru_cache(maxsize=16384)
def _is_jumbled(value: str) -> bool:
    """Cut where its case changes, a name falls into words. Generated text falls into scraps: `x`, `7`, `Qzk`."""
    pieces = words(value)
    unsayable = [piece for piece in pieces if piece.isalpha() and not is_sayable(piece)]
    scraps = sum(map(str.isdigit, pieces)) + sum(1 + len(piece) // 6 for piece in unsayable)
    separators = sum(not character.isalnum() for character in value)
    letters = sum(map(str.isalpha, value))
    return scraps >= _FEWEST_SCRAPS + separators and scraps > len(pieces) / 2 and letters >= len(value) / 2
