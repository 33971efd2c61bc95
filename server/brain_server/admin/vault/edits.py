"""Pages that a person has changed since the export."""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

from brain_server.admin.vault.format import DATA, Vault, checksum, plain_lines
from brain_server.admin.vault.markdown import text_of
from brain_server.admin.vault.pages import record_id_of

_LONGEST_PAGE = 16 << 20


class Edit(NamedTuple):
    """One changed page."""

    path: str
    record_id: str  # empty if the page is not a record's
    text: str | None  # what a record's page says now, if that can be read

    @property
    def new_id(self) -> str:
        """The id of the version that this edit becomes: always the same, so that it comes back only once."""
        return "r_" + hashlib.sha256(f"{self.record_id}\0{self.text}".encode()).hexdigest()[:12]


def edits(vault: Vault) -> Iterator[Edit]:
    """Each page that no longer has the checksum that it was exported with."""
    for name, exported in vault.manifest.files.items():
        path = vault.folder / name
        if not name.startswith(f"{DATA}/") and path.is_file() and checksum(path) != exported:
            record_id = record_id_of(name)
            yield Edit(name, record_id, _text(vault, name) if record_id else None)


def _text(vault: Vault, name: str) -> str | None:
    path = vault.folder / name
    if path.stat().st_size > _LONGEST_PAGE:
        return None
    try:
        return text_of(b"".join(plain_lines(path)).decode())
    except UnicodeDecodeError:
        return None
