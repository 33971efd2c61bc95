"""The words of a session on which a lesson rests."""

from msgspec import Struct
from sqlalchemy import Connection, select

from brain_server.store.bodies import unpack
from brain_server.store.schema import bodies, entries, sessions
from brain_sync.format.bodies import text_of
from brain_sync.format.sessions import Role


class Quotation(Struct, frozen=True, kw_only=True, gc=False):
    """Some words of one entry. The store keeps a lesson only for as long as the entry has them."""

    session: str  # its public id
    seq: int
    text: str  # as the entry has it, but for white space
    role: Role
    person: str  # whose session it is
    at: int


def is_founded(connection: Connection, quotation: Quotation) -> bool:
    """Whether the stored entry has these words."""
    query = (
        select(bodies.c.data)
        .join(entries, entries.c.body_id == bodies.c.id)
        .join(sessions, sessions.c.id == entries.c.session_id)
        .where(sessions.c.public_id == quotation.session, entries.c.seq == quotation.seq)
        .where(~entries.c.is_traffic)
    )
    data = connection.scalar(query)
    if data is None:
        return False
    return _without_space(quotation.text) in _without_space(text_of(unpack(data)))


def _without_space(text: str) -> str:
    return "".join(text.split())
