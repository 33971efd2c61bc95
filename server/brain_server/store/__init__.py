"""The truth: sessions, records and their change log. All SQL for it is in this package."""

import secrets
import tempfile
from contextlib import closing
from typing import Self

from sqlalchemy import select

from brain_server.settings import Settings
from brain_server.store.audit import AuditStore
from brain_server.store.branches import BranchStore
from brain_server.store.database import Database
from brain_server.store.forgetting import Forgetting
from brain_server.store.lessons import Distilling
from brain_server.store.log import Log, new_epoch
from brain_server.store.merging import Merging
from brain_server.store.migrations import holds_brain, migrate
from brain_server.store.names import Names
from brain_server.store.records import Records
from brain_server.store.schema import state
from brain_server.store.scrubbed import ScrubbedSecrets
from brain_server.store.searches import RememberedSearches
from brain_server.store.sessions import Sessions
from brain_server.store.uploads import Uploads
from brain_sync.format.errors import InvalidError

DATABASE_FILE = "brain.sqlite"
AUDIT_FILE = "audit.sqlite"


def prepare_folder(settings: Settings) -> None:
    """Make the data folder, for its owner alone, and check that it can be written to."""
    try:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=settings.data_dir).close()
    except OSError as error:
        raise InvalidError(
            f"BRAIN_DATA_DIR ({settings.data_dir}) cannot be used: {error.strerror}. "
            "Choose a folder that you can write to."
        ) from None


class Store:
    """Safe to share between threads. Each process opens its own."""

    def __init__(self, settings: Settings) -> None:
        """Connect to a store that `open` has prepared."""
        if settings.database_url:
            self.database = audit = Database.postgres(settings.database_url.get_secret_value())
        else:
            self.database = Database.sqlite(settings.data_dir / DATABASE_FILE)
            audit = Database.sqlite(settings.data_dir / AUDIT_FILE, durable=False)
        self.log = Log(self.database)
        self.names = Names(self.database, settings)
        self.sessions = Sessions(self.database, self.names)
        self.forgetting = Forgetting(self.database, self.log, self.names)
        self.merging = Merging(self.database, self.log, self.names, self.forgetting)
        self.records = Records(self.database, self.log, self.names)
        self.distilling = Distilling(self.log)
        self.uploads = Uploads(self.database, self.log, self.names)
        self.scrubbed = ScrubbedSecrets(self.database, self.log)
        self.branches = BranchStore(self.database, self.log, self.names)
        self.remembered_searches = RememberedSearches(self.database)
        self.audit = AuditStore(audit, self.names, settings.audit_max_records)

    @staticmethod
    def exists(settings: Settings) -> bool:
        """Whether there is a Brain where the settings point. It creates nothing."""
        if not settings.database_url:
            path = settings.data_dir / DATABASE_FILE
            return path.exists() and path.stat().st_size > 0
        database = Database.postgres(settings.database_url.get_secret_value())
        with closing(database), database.read() as connection:
            return holds_brain(connection)

    @classmethod
    def open(cls, settings: Settings) -> Self:
        """Connect, creating or migrating the tables as needed. A new store takes the settings' mode."""
        prepare_folder(settings)
        store = cls(settings)
        try:
            store._prepare(settings)
        except BaseException:
            store.close()
            raise
        return store

    def _prepare(self, settings: Settings) -> None:
        shared = self.audit.database is self.database
        with self.database.write() as connection:
            migrate(connection, ("truth", "trail") if shared else ("truth",))
            if not connection.execute(select(state)).first():
                first = {
                    "id": 1,
                    "epoch": new_epoch(),
                    "mode": settings.mode,
                    "position": 0,
                    "purged_through": 0,
                    "brain_id": secrets.token_hex(8),
                }
                connection.execute(state.insert(), first)
        if not shared:
            with self.audit.database.write() as connection:
                migrate(connection, ("trail",))

    def close(self) -> None:
        self.database.close()
        self.audit.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
