"""Keeping lessons only while the words that they quote are stored, and noting how far sessions have been distilled."""

from collections.abc import Mapping

from msgspec import structs
from sqlalchemy import select

from brain_server.store.database import chunks
from brain_server.store.log import Log, Write
from brain_server.store.quotations import found_again, is_founded
from brain_server.store.records import decode_content, erase_record, set_content
from brain_server.store.schema import records, sessions

_SESSIONS_PER_WRITE = 200


def recheck_lessons(write: Write, session: str) -> None:
    """Call it after the session with this public id is removed, is replaced, or has had text taken out.

    A lesson is erased if its words are gone, and follows them if they are now in another entry.
    """
    query = select(records.c.id, records.c.content).where(records.c.session == session, ~records.c.erased)
    for record_id, stored in write.connection.execute(query).all():
        content = decode_content(stored)
        if not content.quotation or is_founded(write.connection, content.quotation):
            continue
        moved = found_again(write.connection, content.quotation)
        if moved:
            set_content(write, record_id, structs.replace(content, quotation=moved))
        else:
            erase_record(write, record_id)


class Distilling:
    """The whole team shares one count for each session, which is `StoredSession.distilled`."""

    def __init__(self, log: Log) -> None:
        self._log = log

    def mark(self, read: Mapping[int, int]) -> None:
        """Note, by session id, how many of its entries have been read, counting by `seq`.

        A count never falls, so people who distil at once undo nothing of each other's. A session that has been
        replaced meanwhile has a new id, and stays unread.
        """
        for session_ids in chunks(sorted(read), _SESSIONS_PER_WRITE):
            with self._log.write() as write:
                for session_id in session_ids:
                    count = read[session_id]
                    behind = sessions.update().where(
                        sessions.c.id == session_id,
                        sessions.c.distilled < count,
                        sessions.c.entry_count >= count,
                    )
                    write.connection.execute(behind.values(distilled=count))
