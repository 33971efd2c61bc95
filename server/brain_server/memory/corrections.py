"""A record as its page shows it, and what a person can do there. Each action changes only what its id names.

An action comes with the `version` that the page showed, and is refused if that has changed since.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from brain_server.memory import currency
from brain_server.memory.knowledge import Knowledge
from brain_server.memory.listing import listed, listed_briefly
from brain_server.memory.statements import Part, Statement, order
from brain_server.memory.writing import Proposal, StaleError
from brain_server.store.records import Content, StoredRecord
from brain_sync.format.errors import InvalidError, NotFoundError
from brain_sync.format.replies import Record, RecordKind

_AGENT = "browser"
_MOST_LINKED = 20
_STATEMENTS_COMPARED = 40
_STALE = (
    "This has changed since the page was loaded, so nothing was saved. Reload it to see how it stands now."
)


class Standing(NamedTuple):
    """What still holds of one statement."""

    id: str
    label: str
    text: str
    version: str


class Side(NamedTuple):
    """One sentence in a dispute."""

    id: str
    text: str
    record: Record


class Dispute(NamedTuple):
    """Sentences that contradict each other, the page's own first."""

    version: str
    sides: list[Side]


@dataclass(frozen=True)
class Chain:
    """A record among those that bear on whether it holds. Each list of records is newest first."""

    record: Record
    is_open_task: bool
    statements: list[Standing]  # that can be corrected or struck
    disputes: list[Dispute]
    replaced: list[Record]
    replaced_by: list[Record]
    earlier: list[Record]  # on its subject; it may have replaced them
    later: list[Record]  # on its subject; they may have replaced it


def chain_of(knowledge: Knowledge, record_id: str) -> Chain:
    """Raises if the caller has no such record."""
    record = _record(knowledge, record_id)
    judge = knowledge.currency
    statements = knowledge.records.statements(record)
    standing = [statement for statement in statements if _can_change(knowledge, statement)]
    compared = standing[:_STATEMENTS_COMPARED]

    replaced = []
    replaced_by = []
    for statement in statements[:_STATEMENTS_COMPARED]:
        replaced += [verdict.old.record for verdict in judge.replaced_by(statement)]
        replaced_by += [verdict.new.record for verdict in judge.of(statement).endings]
    if record.kind == "checkpoint":
        latest = knowledge.tasks.latest(record)
        if latest is record:
            replaced += knowledge.tasks.checkpoints(record)[1:]
        else:
            replaced_by.append(latest)

    disputed = dict.fromkeys(own for statement in compared for own, _ in judge.disputes(statement))
    earlier = [old for statement in compared for old in judge.earlier_on_subject(statement)]
    return Chain(
        record=listed(knowledge, record),
        is_open_task=any(knowledge.tasks.open([record])),
        statements=[_standing(knowledge, statement) for statement in standing],
        disputes=[_dispute(knowledge, side) for side in disputed],
        replaced=_each(knowledge, replaced),
        replaced_by=_each(knowledge, replaced_by),
        earlier=_each_briefly(knowledge, filter(knowledge.stands, earlier)),
        later=_each_briefly(knowledge, filter(None, map(judge.later_on_subject, compared))),
    )


def close_task(knowledge: Knowledge, record_id: str, state: str = "") -> Proposal:
    """Close the task whose latest checkpoint this is, and no other of its name or ticket."""
    record = _record(knowledge, record_id)
    if record.kind != "checkpoint":
        raise InvalidError(f"Only a task can be closed, and this record is a {record.kind}.")
    if not any(knowledge.tasks.open([record])):
        raise StaleError(_STALE)
    content = Content(
        task=record.content.task or "Untitled",
        state=state,
        branch=record.content.branch,
        done=True,
        ends=(record.public_id,),
        agent=_AGENT,
    )
    return Proposal("checkpoint", record.project, content)


def correct(knowledge: Knowledge, statement_id: str, version: str, text: str) -> Proposal:
    """Replace one statement with what is true."""
    statement = _as_shown(knowledge, statement_id, version)
    record = statement.record
    name = statement.id if record.kind == "checkpoint" else record.public_id
    content = Content(
        text=text, tags=record.content.tags, branch=record.content.branch, supersedes=name, agent=_AGENT
    )
    return Proposal(_kind_of(statement), record.project, content)


def strike(knowledge: Knowledge, statement_id: str, version: str) -> Proposal:
    """Take one statement back, with nothing in its place."""
    statement = _as_shown(knowledge, statement_id, version)
    record = statement.record
    if record.is_private:
        raise InvalidError("Only you see this record, so forget it instead.")
    content = Content(text=f"Struck {record.public_id}.", ends=(statement.id,), agent=_AGENT)
    return Proposal("note", record.project, content)


def settle(knowledge: Knowledge, side_id: str, version: str) -> Proposal:
    """Keep one side of a dispute, and end the sentences that contradict it."""
    statement = _statement(knowledge, side_id)
    disputes = knowledge.currency.disputes(statement)
    kept = next((own for own, _ in disputes if own.id == side_id), None)
    if not kept or _dispute(knowledge, kept).version != version:
        raise StaleError(_STALE)
    ended = [side.id for side in _sides_round(knowledge, kept) if currency.have_other_values(side, kept)]
    record = statement.record
    content = Content(
        text=kept.text,
        tags=record.content.tags,
        branch=record.content.branch,
        ends=tuple(ended),
        agent=_AGENT,
    )
    return Proposal(_kind_of(statement), record.project, content, restates=record)


def _record(knowledge: Knowledge, record_id: str) -> StoredRecord:
    record = knowledge.records.get(record_id.strip().lower())
    if not record:
        raise NotFoundError("There is no such record. It may have been forgotten.")
    return record


def _statement(knowledge: Knowledge, name: str) -> Statement:
    """The one that an id names, or names a sentence of."""
    record_id, *numbers = name.split(".")
    for statement in knowledge.records.statements(_record(knowledge, record_id)):
        if numbers[:1] == [str(statement.number)]:
            return statement
    raise NotFoundError("That record has no such statement.")


def _as_shown(knowledge: Knowledge, statement_id: str, version: str) -> Statement:
    statement = _statement(knowledge, statement_id)
    if not _can_change(knowledge, statement) or _standing(knowledge, statement).version != version:
        raise StaleError(_STALE)
    return statement


def _can_change(knowledge: Knowledge, statement: Statement) -> bool:
    return statement.part not in Part.TASK | Part.STRIKE and knowledge.stands(statement)


def _kind_of(statement: Statement) -> RecordKind:
    """Of a memory that takes its place."""
    if statement.record.kind not in ("checkpoint", "note"):
        return statement.record.kind
    return "decision" if statement.part in Part.DECISION | Part.NEXT else "fact"


def _standing(knowledge: Knowledge, statement: Statement) -> Standing:
    """Its version changes if some of it is replaced, or someone writes on its subject."""
    text = knowledge.currency.of(statement).text
    others = [knowledge.currency.later_on_subject(statement), *knowledge.currency.rivals(statement)]
    version = _version([text, *(other.id for other in others if other)])
    return Standing(statement.id, statement.label, text, version)


def _dispute(knowledge: Knowledge, own: currency.Side) -> Dispute:
    sides = _sides_round(knowledge, own)
    shown = [Side(side.id, side.text, listed(knowledge, side.statement.record, side.text)) for side in sides]
    return Dispute(_version(side.id for side in sides), shown)


def _sides_round(knowledge: Knowledge, own: currency.Side) -> list[currency.Side]:
    """It, the sentences that contradict it, and those that contradict them."""
    sides = [own]
    for side in sides:  # which grows
        for disputed, other in knowledge.currency.disputes(side.statement):
            if disputed == side and other not in sides and len(sides) < _MOST_LINKED:
                sides.append(other)
    return sides


def _version(parts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(sorted(parts)).encode()).hexdigest()[:12]


def _each(knowledge: Knowledge, records: list[StoredRecord]) -> list[Record]:
    newest = sorted(set(records), key=order, reverse=True)[:_MOST_LINKED]
    return [listed(knowledge, record) for record in newest]


def _each_briefly(knowledge: Knowledge, statements: Iterable[Statement]) -> list[Record]:
    newest = sorted(set(statements), key=lambda statement: order(statement.record), reverse=True)[
        :_MOST_LINKED
    ]
    return [listed_briefly(knowledge, statement) for statement in newest]
