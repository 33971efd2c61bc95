"""Searches that led to a session being read. Only a personal Brain writes these."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import select

from brain_server.store.database import Database
from brain_server.store.schema import remembered_searches


class RememberedSearch(NamedTuple):
    """One search, and the session that was read after it."""

    session: str  # its public id
    query: str
    filters: str  # JSON
    at: int


class RememberedSearches:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, search: RememberedSearch) -> None:
        with self._database.write() as connection:
            connection.execute(remembered_searches.insert(), search._asdict())

    def of(self, sessions: Collection[str] | None = None) -> list[RememberedSearch]:
        """Those that led to these sessions, or all of them; oldest first."""
        query = select(remembered_searches).order_by(remembered_searches.c.at)
        if sessions is not None:
            query = query.where(remembered_searches.c.session.in_(list(sessions)))
        with self._database.read() as connection:
            return [RememberedSearch(*row) for row in connection.execute(query)]
