"""Checking a Brain, which may be serving."""

from collections.abc import Iterator
from contextlib import closing

from brain_server.admin.opening import require_brain
from brain_server.settings import Settings
from brain_server.store import AUDIT_FILE, Store
from brain_server.store.checks import faults, file_faults
from brain_server.store.migrations import REVISIONS, revision
from brain_sync.format.errors import UnavailableError


def verify(settings: Settings) -> Iterator[str]:
    """Each fault. It writes nothing, beyond bringing older tables up to date."""
    require_brain(settings)
    with closing(Store(settings)) as store:
        try:
            with store.database.read() as connection:
                found = revision(connection)
            if found not in (None, REVISIONS[-1]):
                Store.open(settings).close()
            with store.database.snapshot() as connection:
                yield from faults(connection)
        except UnavailableError as error:
            yield str(error)
        try:
            with store.audit.database.read() as connection:
                yield from (f"{AUDIT_FILE}: {fault}" for fault in file_faults(connection))
        except UnavailableError as error:
            yield str(error)
