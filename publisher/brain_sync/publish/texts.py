"""Redacts what entries say, hashes it and spools it: once for a text that repeats."""

from functools import lru_cache, partial

from msgspec import Struct

from brain_sync.format.bodies import Body
from brain_sync.format.redaction import Redactor, Repeats, TextKind
from brain_sync.format.sessions import MAX_ENTRY_BYTES, body_digest
from brain_sync.format.text import one_line
from brain_sync.publish.spool import Extent, SpoolWriter

_MOST_REMEMBERED = 50_000
_MOST_LABELS = 4_096
_LONGEST_LABEL_SCANNED = 100_000


class SpooledBody(Struct, gc=False):
    """A body from which the secrets that it shows by itself have been removed."""

    digest: str
    extent: Extent
    size: int
    secrets: dict[str, int]  # how many, by kind
    values: dict[str, str]  # the secrets themselves, to be sought elsewhere in the session; never saved


Remembered = dict[tuple[int, int, TextKind], SpooledBody]  # by the hash and length of the body as it was read


class Texts:
    """`remembered` is for a caller that will read the same texts again, into the same spool."""

    def __init__(self, redactor: Redactor, spool: SpoolWriter, remembered: Remembered | None = None) -> None:
        self._redactor = redactor
        self._spool = spool
        self._remembered = {} if remembered is None else remembered
        self._redact_label = lru_cache(_MOST_LABELS)(redactor.redact)  # sessions share paths and tools' names

    def add(self, body: Body, kind: TextKind) -> SpooledBody:
        """Redaction is the slow step, and agents read the same files over and over."""
        identity = (hash(body), len(body.text), kind)
        spooled = self._remembered.get(identity)
        if spooled is None:
            if len(self._remembered) >= _MOST_REMEMBERED:
                self._remembered.clear()
            spooled = self._first_pass(body, kind)
            self._remembered[identity] = spooled
        return spooled

    def read(self, extent: Extent) -> Body:
        """A body as it was spooled."""
        return Body.parse(self._spool.read(extent).decode())

    def without_repeats(self, body: Body, repeats: Repeats) -> SpooledBody | None:
        """Spool a body again if it holds secrets that were found elsewhere in its session."""
        redact = partial(self._redactor.redact_repeats, repeats=repeats)
        self._redactor.found.clear()
        text = redact(body.text)
        secrets = dict(self._redactor.found)
        cleaned = body._replace(text="").with_texts(redact)._replace(text=text)
        if cleaned == body:
            return None
        # A mark may be longer than the secret that it replaces.
        fitting = text.encode()[:MAX_ENTRY_BYTES].decode(errors="ignore")
        return self._spooled(cleaned._replace(text=fitting).encoded(), len(fitting), secrets, {})

    def redacted(self, text: str | None, kind: TextKind, repeats: Repeats | None) -> str:
        """For what goes in a header. Its secrets are not counted, as they repeat the entries'."""
        redacted = self._redact_label(text[:_LONGEST_LABEL_SCANNED], kind) if text else ""
        return self._redactor.redact_repeats(redacted, repeats) if repeats else redacted

    def label(self, text: str | None, width: int = 250, repeats: Repeats | None = None) -> str:
        """One line, redacted before it is cut."""
        return one_line(self.redacted(text, TextKind.PLAIN, repeats), width)

    def _first_pass(self, body: Body, kind: TextKind) -> SpooledBody:
        redactor = self._redactor
        redactor.found.clear()
        redactor.values.clear()
        encoded = redactor.redact_entry(body.text, kind)
        size = len(encoded)
        secrets = dict(redactor.found)
        if body.has_structure:
            encoded = self._with_structure(encoded.decode(), body, kind).encoded()
        return self._spooled(encoded, size, secrets, dict(redactor.values))

    def _with_structure(self, redacted_text: str, body: Body, kind: TextKind) -> Body:
        def redact(part: str, kind: TextKind) -> str:
            # A command or an edit mostly repeats the text, and what has passed there needs no second scan.
            return part if part in redacted_text else self._redactor.redact(part, kind)

        edits = tuple(
            edit._replace(
                path=redact(edit.path, TextKind.PLAIN), old=redact(edit.old, kind), new=redact(edit.new, kind)
            )
            for edit in body.edits
        )
        return Body(redacted_text, redact(body.command, kind), edits)

    def _spooled(
        self, encoded: bytes, size: int, secrets: dict[str, int], values: dict[str, str]
    ) -> SpooledBody:
        return SpooledBody(body_digest(encoded), self._spool.add(encoded), size, secrets, values)
