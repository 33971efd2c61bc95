"""Redacts what entries say, hashes it and spools it: once for a text that repeats."""

from msgspec import Struct

from brain_sync.format.archive import body_line
from brain_sync.format.bodies import Body
from brain_sync.format.redaction import Redactor
from brain_sync.format.sessions import body_digest
from brain_sync.format.text import one_line
from brain_sync.publish.spool import Extent, SpoolWriter

_MOST_REMEMBERED = 50_000
_LONGEST_LABEL_SCANNED = 100_000


class SpooledBody(Struct, gc=False):
    """A body that may leave the machine."""

    digest: str
    line: Extent
    size: int
    secrets: dict[str, int]


Remembered = dict[tuple[int, int], SpooledBody]  # by the hash and the length of the body as it was read


class Texts:
    """`remembered` is for a caller that will read the same texts again, into the same spool."""

    def __init__(self, redactor: Redactor, spool: SpoolWriter, remembered: Remembered | None = None) -> None:
        self._redactor = redactor
        self._spool = spool
        self._remembered = {} if remembered is None else remembered

    def add(self, body: Body) -> SpooledBody:
        """Redaction is the slow step, and agents read the same files over and over."""
        identity = (hash(body), len(body.text))
        if identity not in self._remembered:
            if len(self._remembered) >= _MOST_REMEMBERED:
                self._remembered.clear()
            self._remembered[identity] = self._spooled(body)
        return self._remembered[identity]

    def label(self, text: str | None, width: int = 250) -> str:
        """One line, redacted before it is cut. Its secrets are not counted, as they repeat the entries'."""
        label = self._redactor.redact(text[:_LONGEST_LABEL_SCANNED]) if text else ""
        self._redactor.found.clear()
        return one_line(label, width)

    def _spooled(self, body: Body) -> SpooledBody:
        encoded = self._redactor.redact_entry(body.text)
        size = len(encoded)
        secrets = dict(self._redactor.found)
        if body.has_structure:
            encoded = self._with_structure(encoded.decode(), body).encoded()
        self._redactor.found.clear()
        digest = body_digest(encoded)
        return SpooledBody(digest, self._spool.add(body_line(digest, encoded)), size, secrets)

    def _with_structure(self, redacted_text: str, body: Body) -> Body:
        def redact(part: str) -> str:
            # A command or an edit mostly repeats the text, and what has passed there needs no second scan.
            return part if part in redacted_text else self._redactor.redact(part)

        return body._replace(text="").with_texts(redact)._replace(text=redacted_text)
