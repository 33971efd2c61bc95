"""Taking a leaked secret out of a Brain, for good."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from brain_server.access.audit import QUERY_CHARS
from brain_server.admin.erasure import await_rebuild, purge, request_rebuild
from brain_server.settings import Settings
from brain_server.store import AUDIT_FILE, DATABASE_FILE, Store
from brain_server.store.scrubbed import MARK, Fingerprint
from brain_server.store.scrubbing import Found, Scrubbing
from brain_sync.format.errors import InvalidError, LimitError
from brain_sync.format.text import size

SHORTEST = 8
LONGEST_BYTES = 64 << 10

_SETTLE_SECONDS = 1.0  # for a query that a server had censored, but not yet written, as the scrub began
_BLOCK_BYTES = 4 << 20


@dataclass(frozen=True)
class Secret:
    """A leaked string, which is never printed."""

    spellings: tuple[str, ...]  # as given, with other line ends, and as JSON writes it in a tool's call

    @classmethod
    def of(cls, typed: bytes) -> "Secret":
        """From what an admin typed or piped. It refuses a string that would match ordinary text."""
        if len(typed) > LONGEST_BYTES:
            raise LimitError(f"The string is over the limit of {size(LONGEST_BYTES)}. Give the secret alone.")
        try:
            text = typed.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise InvalidError("The string is not UTF-8 text. Nothing was changed.") from None
        text = text.removesuffix("\r\n") if text.endswith("\r\n") else text.removesuffix("\n")
        if len(text.strip()) < SHORTEST:
            raise InvalidError(
                f"The string is too short: under {SHORTEST} characters, it would match ordinary text. "
                "Give the whole secret on standard input."
            )
        if text in MARK:
            raise InvalidError(f"That is part of {MARK}, which is what a secret is replaced with.")
        unix = text.replace("\r\n", "\n")
        plain = (text, unix, unix.replace("\n", "\r\n"))
        escaped = (json.dumps(form, ensure_ascii=only)[1:-1] for form in plain for only in (False, True))
        return cls(tuple(sorted({*plain, *escaped}, key=lambda form: (-len(form), form))))

    def remove_from(self, text: str) -> str:
        """The text with a mark in place of each spelling."""
        was_cut = text.endswith("…") or len(text) == QUERY_CHARS
        for spelling in self.spellings:
            text = text.replace(spelling, MARK)
        return self._remove_start(text) if was_cut else text

    def _remove_start(self, text: str) -> str:
        """Titles and audited queries are cut to length, sometimes in the middle of the secret."""
        kept = text.removesuffix("…")
        for spelling in self.spellings:
            start = kept.find(spelling[:SHORTEST], max(len(kept) - len(spelling), 0))
            while start >= 0:
                if spelling.startswith(kept[start:]):
                    return kept[:start] + MARK + text[len(kept) :]
                start = kept.find(spelling[:SHORTEST], start + 1)
        return text

    def __repr__(self) -> str:
        return "Secret(…)"


def find(store: Store, secret: Secret) -> Found:
    """Where it is stored. Nothing is changed."""
    return Scrubbing(store, secret.remove_from).find()


def scrub(store: Store, secret: Secret) -> Found:
    """Rewrite what holds the secret. `erase_traces` then clears the files."""
    # First, so that whatever is written from here on, an upload in flight included, comes without it.
    for spelling in secret.spellings:
        raw = spelling.encode()
        if not any(known.length == len(raw) and list(known.places(raw)) for known in store.scrubbed.all()):
            store.scrubbed.add(Fingerprint.of(spelling))
    settled = time.monotonic() + _SETTLE_SECONDS

    scrubbing = Scrubbing(store, secret.remove_from)
    late = Found()
    found = scrubbing.find()
    scrubbing.remove(found)
    time.sleep(max(settled - time.monotonic(), 0))
    scrubbing.find_queries(late)
    scrubbing.remove_queries(late)
    return found


def erase_traces(settings: Settings, secret: Secret) -> list[Path]:
    """Clear the data folder's files, and return those that hold the secret all the same.

    The caller has closed its store: reading a database's file drops this process's locks on it.
    """
    with Store.open(settings) as store:
        # Even if nothing was found: the index may hold an earlier title, or an unfinished scrub's text.
        position = request_rebuild(store)
        purge(store)
    await_rebuild(settings, position)
    holding = _files_holding(settings.data_dir, secret)
    if not settings.database_url and {path.name for path in holding} & {DATABASE_FILE, AUDIT_FILE}:
        # SQLite can leave a stale copy of a row in a page that it rearranged, out of secure_delete's reach.
        with Store.open(settings) as store:
            store.database.rebuild_file()
            store.audit.database.rebuild_file()
            purge(store)
        holding = _files_holding(settings.data_dir, secret)
    # An upload's file is censored as it is stored, and removed after.
    return [path for path in holding if settings.inbox_dir not in path.parents]


def _files_holding(folder: Path, secret: Secret) -> list[Path]:
    needles = [spelling.encode() for spelling in secret.spellings]
    return sorted(path for path in folder.rglob("*") if path.is_file() and _holds(path, needles))


def _holds(path: Path, needles: list[bytes]) -> bool:
    overlap = max(map(len, needles))
    window = b""
    with suppress(FileNotFoundError), path.open("rb") as file:  # a server may have just removed it
        while block := file.read(_BLOCK_BYTES):
            window = window[-overlap:] + block
            if any(needle in window for needle in needles):
                return True
    return False
