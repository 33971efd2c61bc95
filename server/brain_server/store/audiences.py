"""Who may see a session: those who may see its own repository, and every other that it or its parent ran in.

An audience only ever narrows. The one way to widen it is to replace the session.
"""

from collections.abc import Collection, Iterable, Sequence

from sqlalchemy import Connection, bindparam, select

from brain_server.store.database import AnyRow
from brain_server.store.log import ChangeKind, Write
from brain_server.store.retractions import note_retraction
from brain_server.store.schema import records, sessions
from brain_sync.format.sessions import SessionHeader

_SEPARATOR = "\n"
_SAME_CLIENT = select(sessions).where(
    sessions.c.source == bindparam("source"), sessions.c.owner.in_(bindparam("owners", expanding=True))
)
_BY_UUID = _SAME_CLIENT.where(sessions.c.uuid == bindparam("uuid"))
_CHILDREN = _SAME_CLIENT.where(sessions.c.parent_uuid == bindparam("uuid"))


def others_column(repositories: Iterable[str], own: str) -> str:
    """The value of `other_repositories` for a row that is filed under `own`."""
    return _SEPARATOR.join(sorted(set(repositories) - {own}))


def others_in(column: str) -> tuple[str, ...]:
    """The names in a value of `other_repositories`."""
    return tuple(column.split(_SEPARATOR)) if column else ()


def audience_of(session: AnyRow) -> set[str]:
    """Every repository that a reader of this row of `sessions` must be allowed to see."""
    return {session.repository, *others_in(session.other_repositories)}


def inherited_audience(connection: Connection, owners: Sequence[str], header: SessionHeader) -> set[str]:
    """That of a subagent's parent and of a fork's original, whose words it holds, as far as they are stored."""
    audience: set[str] = set()
    for uuid in filter(None, (header.parent_uuid, header.forked_from)):
        for session in connection.execute(
            _BY_UUID, {"uuid": uuid, "source": header.source, "owners": owners}
        ):
            audience |= audience_of(session)
    return audience


def narrow(write: Write, session: AnyRow, repositories: Collection[str]) -> bool:
    """Close a session, and its lessons, to those who may not see these too. Returns whether that is news."""
    audience = audience_of(session)
    if audience.issuperset(repositories):
        return False
    narrowed = sessions.update().where(sessions.c.id == session.id)
    write.connection.execute(
        narrowed.values(
            other_repositories=others_column([*audience, *repositories], session.repository),
            revision=sessions.c.revision + 1,
            position=write.log_again(session.id, session.position),
        )
    )
    narrow_records(write, session.public_id, repositories)
    note_retraction(write.connection, session.public_id)
    return True


def narrow_subagents(
    write: Write, owners: Sequence[str], source: str, uuid: str, repositories: Collection[str]
) -> None:
    """Close a session's stored subagents, and theirs, to those who may not see these repositories."""
    parents = [uuid]
    while parents:
        children = write.connection.execute(
            _CHILDREN, {"uuid": parents.pop(), "source": source, "owners": owners}
        ).all()
        parents += [child.uuid for child in children if narrow(write, child, repositories)]


def narrow_records(write: Write, session: str, repositories: Collection[str]) -> None:
    """Do the same to the records that follow the rights of the session with this public id."""
    query = select(records.c.id, records.c.project, records.c.other_repositories)
    for record in write.connection.execute(query.where(records.c.session == session)).all():
        others = others_column([*others_in(record.other_repositories), *repositories], record.project)
        if others != record.other_repositories:
            position = write.log(ChangeKind.RECORD, record.id)
            narrowed = records.update().where(records.c.id == record.id)
            write.connection.execute(narrowed.values(other_repositories=others, position=position))
