"""Records as replies list them: for `history`, `search`, receipts and a record's page."""

from itertools import islice

from brain_server.memory.knowledge import Knowledge
from brain_server.memory.quoting import first_words
from brain_server.memory.statements import Part, Scope, Statement, names_person
from brain_server.memory.tasks import Progress, names_agent
from brain_server.memory.terms import terms
from brain_server.search.query import Query
from brain_server.store.records import StoredRecord
from brain_server.store.sessions import Filters
from brain_sync.format import times
from brain_sync.format.paths import same_file
from brain_sync.format.replies import Record, RecordStatus, TaskProgress
from brain_sync.format.sessions import Role
from brain_sync.format.text import one_line, printable

_BRIEF_CHARS = 300
_BRANCH_CHARS = 200
_AGENT_CHARS = 100
_TAG_CHARS = 60
_MOST_TAGS = 20

_LEAST_COVERAGE = 0.5  # of a search's words
_QUOTED_WEIGHT = 4.0
_READ_FOR_EACH = 8  # records, for each that a search may show
_READ_WHEN_FILTERED = 5_000

_PROGRESS: dict[Progress, TaskProgress] = {
    Progress.OPEN: "open",
    Progress.DONE: "done",
    Progress.MERGED: "merged",
}
_LABELS = {Part.NEXT: "Next", Part.FAILED: "Failed", Part.DECISION: "Decision"}


def listed(knowledge: Knowledge, record: StoredRecord, text: str | None = None) -> Record:
    """A record with how it stands, and with all its text unless some is given."""
    content = record.content
    shown = Record(
        record_id=record.public_id,
        kind=record.kind,
        text=full_text(knowledge, record) if text is None else text,
        author=record.author,
        recorded_at=times.iso(record.recorded_at),
        status="current",
        project=record.project or None,
        branch=_label(content.branch, _BRANCH_CHARS) or None,
        agent=_label(content.agent, _AGENT_CHARS) or None,
        tags=[_label(tag, _TAG_CHARS) for tag in content.tags[:_MOST_TAGS]],
    )
    shown.status, replacement = _status(knowledge, record)
    if replacement:
        shown.replaced_by = replacement.public_id
        shown.replaced_by_author = replacement.author
    if record.kind == "checkpoint":
        shown.progress = _PROGRESS[knowledge.tasks.progress(knowledge.tasks.latest(record))]
    elif shown.status == "current":
        later = knowledge.currency.later_on_subject(knowledge.records.statements(record)[0])
        shown.earlier_than = later.record.public_id if later else None
    if content.quotation:
        shown.session_id = content.quotation.session
        shown.seq = content.quotation.seq
        shown.quote = content.quotation.text
        shown.said_by = content.quotation.person + ("" if content.quotation.role is Role.USER else "'s agent")
    return shown


def listed_briefly(knowledge: Knowledge, statement: Statement) -> Record:
    """With only the start of one statement, less anything that was replaced."""
    text = first_words(knowledge.currency.of(statement).text, _BRIEF_CHARS)
    shown = listed(knowledge, statement.record, text)
    if statement.record.kind == "checkpoint":
        shown.statement_id = statement.id
    return shown


def full_text(knowledge: Knowledge, record: StoredRecord) -> str:
    """All that it says, as it was written."""
    content = record.content
    if record.kind != "checkpoint":
        return content.text
    statements = (statement for statement in knowledge.records.statements(record) if statement.text)
    rows = [f"{_LABELS.get(statement.part) or statement.label}: {statement.text}" for statement in statements]
    if content.files:
        rows.append(f"Files: {', '.join(content.files)}")
    if content.handoff_to:
        rows.append(f"Handed to: {content.handoff_to}")
    if content.done:
        rows.append("Done")
    return "\n".join(rows)


def matching(knowledge: Knowledge, query: str, filters: Filters, limit: int) -> list[Record]:
    """Current records that have most of the query's words, and all of its quoted phrases."""
    if not any(records.projects for records in knowledge.records.sets):
        return []
    parsed = Query.parse(query)
    sought = knowledge.sought(parsed.text)
    quoted = terms(" ".join(phrase.text for phrase in parsed.phrases))
    weights = sought.weights | dict.fromkeys(quoted, _QUOTED_WEIGHT)
    least = _QUOTED_WEIGHT * len(quoted) / 2 if quoted else _LEAST_COVERAGE * sought.weight
    is_filtered = parsed.phrases or filters.person or filters.branch or filters.source or filters.file
    most_read = _READ_WHEN_FILTERED if is_filtered else _READ_FOR_EACH * limit

    candidates = knowledge.records.best(weights, _scope(knowledge, filters), most_read, least)
    person = knowledge.person(filters.person)
    passing = (statement for statement in candidates if _passes(statement.record, filters, person))
    accepted = islice(
        (statement for statement in passing if parsed.accepts(statement.text)), _READ_FOR_EACH * limit
    )
    found: dict[int, Record] = {}
    for match in sought.matches(accepted):
        statement = match.statement
        is_wanted = len(found) < limit and statement.record.id not in found
        if not is_wanted or not (quoted or match.coverage >= _LEAST_COVERAGE):
            continue
        if knowledge.stands(statement) and parsed.accepts(knowledge.currency.of(statement).text):
            found[statement.record.id] = listed_briefly(knowledge, statement)
    return list(found.values())


def _scope(knowledge: Knowledge, filters: Filters) -> Scope:
    names = knowledge.view.names
    projects = None
    if filters.repository:
        projects = set(map(names.repositories.current, names.repositories_matching(filters.repository)))
    until = times.LATEST if filters.until is None else filters.until
    return Scope(projects, Part.ANY, filters.since or 0, until)


def _label(text: str, width: int) -> str:
    return printable(one_line(text, width))


def _passes(record: StoredRecord, filters: Filters, person: str) -> bool:
    content = record.content
    return (
        (not person or names_person(person, record.author))
        and filters.branch in ("", content.branch)
        and (not filters.source or names_agent(filters.source, content.agent))
        and (not filters.file or any(same_file(filters.file, path) for path in content.files))
    )


def _status(knowledge: Knowledge, record: StoredRecord) -> tuple[RecordStatus, StoredRecord | None]:
    """And the record that replaced it."""
    currency = knowledge.currency
    first = knowledge.records.statements(record)[0]
    if currency.of(first).is_over:
        ending = currency.of(first).endings[-1 if currency.is_superseded(record) else 0]
        return "replaced", ending.new.record
    if record.kind == "checkpoint":
        latest = knowledge.tasks.latest(record)
        return ("current", None) if latest is record else ("replaced", latest)
    return "conflict" if currency.rivals(first) else "current", None
