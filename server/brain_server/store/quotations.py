"""The words of a session on which a lesson rests."""

from msgspec import Struct, structs
from sqlalchemy import ColumnElement, Connection, select

from brain_server.store.bodies import unpack
from brain_server.store.schema import bodies, entries, sessions
from brain_sync.format.bodies import text_of
from brain_sync.format.sessions import Role


class Quotation(Struct, frozen=True, kw_only=True, gc=False):
    """Some words of one entry. The store keeps a lesson only for as long as the session has them."""

    session: str  # its public id
    seq: int
    text: str  # as the entry has it, but for white space
    role: Role
    person: str  # whose session it is
    at: int


_QUOTABLE = (
    select(entries.c.seq, bodies.c.data)
    .join(bodies, bodies.c.id == entries.c.body_id)
    .join(sessions, sessions.c.id == entries.c.session_id)
    .where(~entries.c.is_traffic)
)


def is_founded(connection: Connection, quotation: Quotation) -> bool:
    """Whether the stored entry has these words."""
    return _seq_with_words(connection, quotation, entries.c.seq == quotation.seq) is not None


def found_again(connection: Connection, quotation: Quotation) -> Quotation | None:
    """The same words in the same voice, wherever the session has them now. Replacing it renumbers its entries."""
    seq = _seq_with_words(connection, quotation, entries.c.role == quotation.role.value)
    if seq is None:
        return None
    return structs.replace(quotation, seq=seq)


def _seq_with_words(connection: Connection, quotation: Quotation, among: ColumnElement[bool]) -> int | None:
    words = _without_space(quotation.text)
    query = _QUOTABLE.where(sessions.c.public_id == quotation.session, among).order_by(entries.c.seq)
    for seq, data in connection.execute(query).all():
        if words in _without_space(text_of(unpack(data))):
            return int(seq)
    return None


def _without_space(text: str) -> str:
    return "".join(text.split())
