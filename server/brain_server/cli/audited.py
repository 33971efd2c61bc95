"""Commands run on the server's machine leave audit records, as requests do."""

import getpass
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from brain_server.settings import Settings
from brain_sync.format import times
from brain_sync.format.errors import BrainError
from brain_sync.format.text import storable
from brain_sync.terminal import warn

if TYPE_CHECKING:
    from brain_server.store.audit import AuditRecord


@contextmanager
def audited(settings: Settings, name: str) -> Iterator["AuditRecord"]:
    """Record the command when it ends. Nothing is recorded, or created, where there is no Brain yet."""
    from brain_server.store.audit import AuditRecord

    record = AuditRecord(at=times.now(), actor=f"shell:{_user()}", name=name, outcome="error")
    try:
        yield record
    except BaseException:
        try:
            _add(settings, record)
        except BrainError:  # the command's own failure is the one to explain
            warn("This attempt could not be audited.")
        raise
    record.outcome = "ok"
    _add(settings, record)


def _user() -> str:
    try:
        return getpass.getuser().lower()
    except (KeyError, OSError):  # a uid with no passwd entry, as under `docker run --user`
        return str(os.getuid())


def _add(settings: Settings, record: "AuditRecord") -> None:
    from brain_server.store import Store
    from brain_server.store.scrubbed import remove_scrubbed

    record.duration_ms = times.now() - record.at
    if Store.exists(settings):
        with Store.open(settings) as store:
            record.detail = remove_scrubbed(storable(record.detail), store.scrubbed.all())
            store.audit.add([record])
