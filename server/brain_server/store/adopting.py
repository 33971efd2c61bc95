"""Taking in tombstones, retractions and records from another copy of a store. What either copy erased stays erased."""

from collections import Counter
from collections.abc import Container, Mapping, Sequence
from enum import Enum, auto

import msgspec
from sqlalchemy import select

from brain_server.store import Store
from brain_server.store.contents import Tombstone
from brain_server.store.database import chunks, insert_rows
from brain_server.store.forgetting import Identity
from brain_server.store.forks import add_marks
from brain_server.store.quotations import is_founded
from brain_server.store.records import StoredRecord
from brain_server.store.retractions import adopt_retraction, all_retractions
from brain_server.store.schema import records, sessions, tombstones, write_ids
from brain_server.store.titles import title_after

_PER_WRITE = 100


class Adopted(Enum):
    """What became of a record from another copy."""

    ADDED = auto()
    KNOWN = auto()
    ERASED_NOW = auto()  # the other copy had erased it
    STAYS_ERASED = auto()  # this one had
    UNFOUNDED = auto()  # a lesson whose quoted words this store does not have


def adopt_tombstones(store: Store, stones: Sequence[Tombstone]) -> int:
    """Returns how many stored sessions they removed."""
    removed = 0
    for some in chunks(stones, _PER_WRITE):
        with store.log.write() as write:
            for stone in some:
                same = select(tombstones).filter_by(uuid=stone.uuid, source=stone.source, owner=stone.owner)
                if not write.connection.execute(same).first():
                    write.connection.execute(tombstones.insert(), stone._asdict())
    # Only now, or burying a parent would give its subagents' tombstones today's date.
    for some in chunks(stones, _PER_WRITE):
        identities = [Identity(stone.owner, stone.source, stone.uuid) for stone in some]
        removed += len(store.forgetting.forget(identities))
    return removed


def adopt_marks(store: Store, marks: Sequence[int]) -> None:
    """Take in the marks of forgotten entries; see forks.py."""
    for some in chunks(marks):
        with store.log.write() as write:
            add_marks(write.connection, some)


def adopt_write_ids(store: Store, writes: Sequence[tuple[str, str]]) -> None:
    """Take those whose records are stored. A write whose record was lost may be made again."""
    for some in chunks(writes):
        with store.log.write() as write:
            asked = records.c.public_id.in_([record for _, record in some])
            stored = set(write.connection.scalars(select(records.c.public_id).where(asked)))
            rows = [(digest, record) for digest, record in some if record in stored]
            insert_rows(write.connection, write_ids, rows, skip_existing=True)


def outdated_by_retractions(store: Store, theirs: Mapping[str, int]) -> set[str]:
    """The public ids of the sessions from which this store has taken back more than another copy knows of."""
    with store.database.read() as connection:
        return {session for session, at in all_retractions(connection) if at > theirs.get(session, 0)}


def adopt_retractions(store: Store, theirs: Mapping[str, int]) -> None:
    """Take in when each of these sessions last had something taken back."""
    for some in chunks(sorted(theirs), _PER_WRITE):
        with store.log.write() as write:
            for session in some:
                adopt_retraction(write.connection, session, theirs[session])


def adopt_scrubbed_titles(store: Store, titles: Mapping[str, str]) -> int:
    """Take, by public id, the titles from whose end half a secret was removed. Returns how many."""
    adopted = 0
    for some in chunks(sorted(titles), _PER_WRITE):
        with store.log.write() as write:
            stored = select(sessions.c.public_id, sessions.c.title).where(sessions.c.public_id.in_(some))
            for public_id, title in write.connection.execute(stored).all():
                kept = title_after(titles[public_id], title)
                if title and kept != title:
                    write.connection.execute(
                        sessions.update().filter_by(public_id=public_id).values(title=kept)
                    )
                    adopted += 1
    return adopted


def without_links_to(missing: Container[str], record: StoredRecord) -> StoredRecord:
    """The record, no longer superseding one whose public id is among the `missing`."""
    if record.content.supersedes not in missing:
        return record
    return msgspec.structs.replace(record, content=msgspec.structs.replace(record.content, supersedes=""))


def adopt_records(store: Store, incoming: Sequence[StoredRecord]) -> Counter[Adopted]:
    """A record that is stored already keeps its own status, so an old copy undoes no `forget`."""
    outcomes: Counter[Adopted] = Counter()
    to_erase = []
    left_out: set[str] = set()
    for some in chunks(incoming, _PER_WRITE):
        asked = records.c.public_id.in_([record.public_id for record in some])
        with store.log.write() as write:
            found = write.connection.execute(
                select(records.c.public_id, records.c.id, records.c.erased).where(asked)
            )
            stored = {row.public_id: row for row in found}
            for record in some:
                row = stored.get(record.public_id)
                quotation = record.content.quotation
                if not row and quotation and not is_founded(write.connection, quotation):
                    left_out.add(record.public_id)
                    outcomes[Adopted.UNFOUNDED] += 1
                elif not row:
                    store.records.add(write, without_links_to(left_out, record))
                    outcomes[Adopted.ADDED] += 1
                elif record.erased and not row.erased:
                    to_erase.append(row.id)
                elif row.erased and not record.erased:
                    outcomes[Adopted.STAYS_ERASED] += 1
                else:
                    outcomes[Adopted.KNOWN] += 1
    for record in store.records.by_ids(to_erase):
        store.records.erase(record)
        outcomes[Adopted.ERASED_NOW] += 1
    return outcomes
