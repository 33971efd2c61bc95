"""Searches that led to a session being read. Only a personal Brain writes these."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import select

from brain_server.store.database import Database
from brain_server.store.schema import useful_searches


class UsefulSearch(NamedTuple):
    session: str  # its public id
    query: str
    filters: str  # JSON
    at: int


class UsefulSearches:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, search: UsefulSearch) -> None:
        with self._database.write() as connection:
            connection.execute(useful_searches.insert(), search._asdict())

    def of(self, sessions: Collection[str] | None = None) -> list[UsefulSearch]:
        """Those that led to these sessions, or all of them; oldest first."""
        query = select(useful_searches).order_by(useful_searches.c.at)
        if sessions is not None:
            query = query.where(useful_searches.c.session.in_(list(sessions)))
        with self._database.read() as connection:
            return [UsefulSearch(*row) for row in connection.execute(query)]
