"""Records as replies list them: for `history`, `search`, receipts and a record's page."""

from itertools import islice

from brain_server.memory.evidence.sought import Sought
from brain_server.memory.knowledge import Knowledge
from brain_server.memory.quoting import first_words
from brain_server.memory.statements import Part, Scope, Statement, order
from brain_server.memory.tasks import names_agent, names_person
from brain_server.memory.terms import terms
from brain_server.search.query import Query
from brain_server.store.records import StoredRecord
from brain_server.store.sessions import Filters
from brain_sync.format import times
from brain_sync.format.errors import NotFoundError
from brain_sync.format.paths import same_file
from brain_sync.format.replies import Record, RecordStatus
from brain_sync.format.text import one_line, printable

_SHORT_TEXT, _MOST_TAGS, _MOST_LINKED = 300, 20, 20


class Chain:
    """A record among those that it replaced, that replaced it, and that dispute it."""

    def __init__(self, knowledge: Knowledge, record_id: str) -> None:
        if not (record := knowledge.records.get(record_id.strip().lower())):
            raise NotFoundError("There is no such record. It may have been forgotten.")
        currency, statements = knowledge.currency, knowledge.records.statements(record)[:_MOST_LINKED]
        replaced = [verdict.old.record for one in statements for verdict in currency.replaced_by(one)]
        replaced_by = [verdict.new.record for one in statements for verdict in currency.of(one).endings]
        if record.kind == "checkpoint" and (latest := knowledge.tasks.latest(record)) is not record:
            replaced_by.append(latest)
        elif record.kind == "checkpoint":
            replaced += knowledge.tasks.checkpoints(record)[1:]
        disputed = next(filter(currency.rivals, statements), None)
        rivals = currency.rivals(disputed)[:_MOST_LINKED] if disputed else []
        self.record, self.is_open_task = listed(knowledge, record), any(knowledge.tasks.open([record]))
        self.replaced, self.replaced_by = _each(knowledge, replaced), _each(knowledge, replaced_by)
        self.disputed_with = [listed(knowledge, one.record, one.text) for one in rivals]
        self.disputed_text = disputed.text if disputed else ""  # its own statement that they dispute


def listed(knowledge: Knowledge, record: StoredRecord, text: str | None = None) -> Record:
    status, by = _status(knowledge, record)
    content = record.content
    return Record(
        record_id=record.public_id,
        kind=record.kind,
        text=full_text(knowledge, record) if text is None else text,
        author=record.author,
        recorded_at=times.iso(record.recorded_at),
        status=status,
        project=record.project or None,
        branch=_label(content.branch, 200) or None,
        agent=_label(content.agent, 100) or None,
        tags=[_label(tag, 60) for tag in content.tags[:_MOST_TAGS]],
        replaced_by=by.public_id if by else None,
        replaced_by_author=by.author if by else None,
        session_id=content.quotation.session if content.quotation else None,
        quote=content.quotation.text if content.quotation else None,
        said_by=content.quotation.person if content.quotation else None,
    )


def listed_briefly(knowledge: Knowledge, statement: Statement) -> Record:
    """With only the statement's text, less anything that was replaced."""
    text = knowledge.currency.of(statement).text
    return listed(knowledge, statement.record, first_words(text, _SHORT_TEXT))


def matching(knowledge: Knowledge, query: str, filters: Filters, limit: int) -> list[Record]:
    """Current records that have most of the query's words, and all of its quoted phrases."""
    if not any(records.projects for records in knowledge.records.sets):
        return []
    names, parsed, person = knowledge.view.names, Query.parse(query), knowledge.person(filters.person)
    named = names.repositories_matching(filters.repository) if filters.repository else None
    until = times.LATEST if filters.until is None else filters.until
    scope = Scope(named and set(map(names.repositories.current, named)), Part.ANY, filters.since or 0, until)
    sought, quoted = Sought(parsed.text), terms(" ".join(phrase.text for phrase in parsed.phrases))
    weights = sought.weights(near_worth=0) | dict.fromkeys(quoted, 4.0)
    is_narrowed = parsed.phrases or person or filters.branch or filters.source or filters.file
    least = 2 * len(quoted) or sought.weight / 2
    candidates = knowledge.records.best(weights, scope, 5000 if is_narrowed else 8 * limit, least)
    passing = (one for one in candidates if _passes(one.record, filters, person) and parsed.accepts(one.text))
    found: dict[int, Record] = {}
    for statement in islice(passing, 4 * limit):
        is_new = len(found) < limit and statement.record.id not in found
        if is_new and knowledge.stands(statement) and parsed.accepts(knowledge.currency.of(statement).text):
            found[statement.record.id] = listed_briefly(knowledge, statement)
    return list(found.values())


def _each(knowledge: Knowledge, records: list[StoredRecord]) -> list[Record]:
    return [listed(knowledge, one) for one in sorted(set(records), key=order, reverse=True)[:_MOST_LINKED]]


def _label(text: str, width: int) -> str:
    return printable(one_line(text, width))


def full_text(knowledge: Knowledge, record: StoredRecord) -> str:
    content = record.content
    if record.kind != "checkpoint":
        return content.text
    rows = [f"{one.part.label}: {one.text}" for one in knowledge.records.statements(record) if one.text]
    rows += [f"Files: {', '.join(content.files)}"] if content.files else []
    rows += [f"Handed to: {content.handoff_to}"] if content.handoff_to else []
    return "\n".join([*rows, "Done"] if content.done else rows)


def _passes(record: StoredRecord, filters: Filters, person: str) -> bool:
    content = record.content
    return (
        (not person or names_person(person, record.author))
        and filters.branch in ("", content.branch)
        and (not filters.source or names_agent(filters.source, content.agent))
        and (not filters.file or any(same_file(filters.file, path) for path in content.files))
    )


def _status(knowledge: Knowledge, record: StoredRecord) -> tuple[RecordStatus, StoredRecord | None]:
    statement = knowledge.records.statements(record)[0]
    if knowledge.currency.is_superseded(record):
        return "replaced", knowledge.currency.of(statement).endings[-1].new.record
    if record.kind == "checkpoint":
        latest = knowledge.tasks.latest(record)
        return ("current", None) if latest is record else ("replaced", latest)
    if (status := knowledge.currency.of(statement)).is_over:
        return "replaced", status.endings[0].new.record
    return "conflict" if knowledge.currency.rivals(statement) else "current", None
