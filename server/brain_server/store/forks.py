"""Forks copy a session's entries. Those stored already are named when it is forgotten; later ones lose the copies.

A forgotten entry leaves two marks: hashes of its place (its key and time) and of its text.
"""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import msgspec
from sqlalchemy import Connection, inspect, select

from brain_server.store import bodies as body_store
from brain_server.store.bodies import Packed
from brain_server.store.database import AnyRow, chunks, insert_rows
from brain_server.store.incoming import EntryRow, Incoming
from brain_server.store.schema import bodies, entries, forgotten_marks, sessions
from brain_sync.format.bodies import text_of
from brain_sync.format.sessions import DOCUMENT, EntryRef, Role
from brain_sync.format.titles import shortened, subject

_SPOKEN = (Role.USER, Role.ASSISTANT)


def holding_copies(connection: Connection, session_ids: Collection[int]) -> set[int]:
    """The other sessions that hold copies of these sessions' entries."""
    own = select(entries.c.body_id, entries.c.key, sessions.c.uuid).where(
        sessions.c.id == entries.c.session_id, entries.c.role.in_([role.value for role in _SPOKEN])
    )
    said = [
        row
        for some in chunks(sorted(session_ids))
        for row in connection.execute(own.where(entries.c.session_id.in_(some)))
    ]
    # A copy has the same text, and either the same key or a session that names the original.
    originals = {(body_id, link) for body_id, key, uuid in said for link in (key, uuid)}
    holders = select(entries.c.body_id, entries.c.key, sessions.c.forked_from, sessions.c.id).where(
        sessions.c.id == entries.c.session_id
    )
    found = set()
    for some in chunks(sorted({row.body_id for row in said})):
        for body_id, key, forked_from, holder in connection.execute(
            holders.where(entries.c.body_id.in_(some))
        ):
            if (body_id, key) in originals or (body_id, forked_from) in originals:
                found.add(holder)
    return found - set(session_ids)


def mark_forgotten(connection: Connection, session: AnyRow) -> None:
    """Leave the marks of a stored session's entries."""
    if session.source != DOCUMENT:
        query = select(entries.c.key, entries.c.at, bodies.c.digest).where(
            entries.c.session_id == session.id, bodies.c.id == entries.c.body_id
        )
        held = [(key, at, digest.hex()) for key, at, digest in connection.execute(query)]
        mark_entries(connection, session.owner, session.source, held)


def mark_entries(
    connection: Connection, owner: str, source: str, held: Iterable[tuple[int, int, str]]
) -> None:
    """Each is given by its key, its time and its text's digest."""
    facts = {fact for key, at, digest in held for fact in (_place(key, at), digest)}
    add_marks(connection, (_mark(owner, source, fact) for fact in facts))


def add_marks(connection: Connection, marks: Iterable[int]) -> None:
    insert_rows(connection, forgotten_marks, [(mark,) for mark in sorted(marks)], skip_existing=True)


def all_marks(connection: Connection) -> Iterator[int]:
    """From a database of any version, since a restore does not migrate the one that it replaces."""
    if inspect(connection).has_table(forgotten_marks.name):
        query = select(forgotten_marks.c.mark).order_by(forgotten_marks.c.mark)
        yield from connection.scalars(query, execution_options={"yield_per": 2_000})


class ForgottenMarks:
    """Those of one person, under each name that they have had."""

    def __init__(self, connection: Connection, owners: Sequence[str]) -> None:
        self._connection = connection
        self._owners = owners

    def removed_from(self, incoming: Incoming, stored: Mapping[int, EntryRow], packed: Packed) -> Incoming:
        """Entries that the session holds already stay: its owner was told of those, and chose to keep it."""
        header = incoming.header
        lost_some = f"fork {incoming.header.uuid}"
        copies = self._copies(incoming, stored)
        if copies:
            # A later upload may be only a slice, with no copy in it, but with a title that quotes one.
            add_marks(self._connection, [_mark(self._owners[0], header.source, lost_some)])
        elif not self._known(header.source, [lost_some]):
            return incoming
        kept = [ref for ref in incoming.entries if ref.key not in copies]
        opening = next((ref for ref in kept if ref.role is Role.USER), None)
        is_new = not stored or incoming.line.replace
        prompt = ""
        if opening and is_new:
            prompt = text_of(body_store.read_body(self._connection, opening.body, packed))
        first_at = min([header.ended_at, *(entry.at for entry in kept), *(row.at for row in stored.values())])
        line = msgspec.structs.replace(
            incoming.line,
            session=msgspec.structs.replace(
                header,
                title=shortened(subject(prompt) or prompt),  # an empty one leaves the stored title as it is
                started_at=max(header.started_at, first_at),
            ),
            entries=len(kept),
            files=[file for file in incoming.line.files if file.key not in copies],
        )
        return replace(incoming, line=line, entries=kept, follows={} if copies else incoming.follows)

    def _copies(self, incoming: Incoming, stored: Mapping[int, EntryRow]) -> set[int]:
        header = incoming.header
        new = [ref for ref in incoming.entries if ref.key not in stored]
        places = self._known(header.source, [_place(ref.key, ref.at) for ref in new])
        in_place = [ref for ref in new if _place(ref.key, ref.at) in places]
        texts = self._known(header.source, {ref.body for ref in (new if header.forked_from else in_place)})
        exact = [ref for ref in in_place if ref.body in texts]
        # Newer readers and rules change some texts. Two sessions that merely ran side by side share few.
        copies = in_place if header.forked_from or 2 * len(exact) > len(in_place) else exact
        # Some clients give the copies new times and ids, and then only their place at the start tells.
        if header.forked_from and any(ref.at <= header.started_at for ref in incoming.entries):
            copies += _opening_run(incoming.entries, texts)
        return {ref.key for ref in copies} - stored.keys()

    def _known(self, source: str, facts: Collection[str]) -> set[str]:
        marks = {_mark(owner, source, fact): fact for owner in self._owners for fact in facts}
        known: set[str] = set()
        for some in chunks(sorted(marks)):
            query = select(forgotten_marks).where(forgotten_marks.c.mark.in_(some))
            known.update(marks[mark] for mark in self._connection.scalars(query))
        return known


def _opening_run(refs: Sequence[EntryRef], texts: Collection[str]) -> Iterator[EntryRef]:
    """The entries with these texts, until two messages in a row show that the fork's own work has begun."""
    others = 0
    for ref in refs:
        if ref.role in _SPOKEN:
            others = 0 if ref.body in texts else others + 1
        if others == 2:
            return
        if ref.body in texts:
            yield ref


def _place(key: int, at: int) -> str:
    return f"{key} {at}"


def _mark(owner: str, source: str, fact: str) -> int:
    """63 bits, which either database holds in one number."""
    return int.from_bytes(hashlib.blake2b(f"{owner}\0{source}\0{fact}".encode(), digest_size=8).digest()) >> 1
