"""Moving a Brain from SQLite to PostgreSQL, in one transaction that also checks the copy."""

from contextlib import closing

from brain_server.admin.opening import require_brain, require_no_servers, server_stopped
from brain_server.settings import Settings
from brain_server.store import Store
from brain_server.store.checks import faults
from brain_server.store.copying import (
    Totals,
    copy_store,
    differing_tables,
    drop_tables,
    is_unused,
    renew_epoch,
    totals,
)
from brain_server.store.database import Database
from brain_sync.format.errors import InvalidError, UnavailableError


def move_to_postgres(settings: Settings) -> Totals:
    """Copy the data folder's Brain to the empty database that the settings name."""
    if not settings.database_url:
        raise InvalidError("Set BRAIN_DATABASE_URL to the empty PostgreSQL database to move to.")
    on_sqlite = settings.model_copy(update={"database_url": None})
    require_brain(on_sqlite)
    with (
        server_stopped(settings),
        Store.open(on_sqlite) as source,
        closing(Database.postgres(settings.database_url.get_secret_value())) as target,
    ):
        if not is_unused(target):
            raise InvalidError(
                "The database that BRAIN_DATABASE_URL names is not empty. Nothing was changed. Make a new one."
            )
        require_no_servers(target)
        with target.write() as copy:
            drop_tables(copy)
            copy_store(source, copy)
            differing = differing_tables(source, copy)
            if differing:
                raise UnavailableError(
                    f"The copy differs in {', '.join(differing)}, so nothing was moved. "
                    "Let other `brain` commands finish, then try again."
                )
            fault = next(faults(copy), None)
            if fault:
                raise UnavailableError(f"This Brain is damaged, so nothing was moved. {fault}")
            renew_epoch(copy)  # the two stores part ways here, and no index may take one for the other
            return totals(copy)
