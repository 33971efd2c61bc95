"""Records as replies list them: for `history`, `search`, receipts and a record's page."""

import heapq
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import get_args

from brain_server.memory.evidence import question
from brain_server.memory.evidence.knowledge import Knowledge
from brain_server.memory.quoting import first_words
from brain_server.memory.records.index import Scope
from brain_server.memory.records.statements import Part, Statement, order, tag_key
from brain_server.memory.records.tasks import names_agent, names_person
from brain_server.paging import REPLY_CHARS, cost, make_cursor, read_cursor
from brain_server.search.query import Query
from brain_server.store.records import StoredRecord
from brain_server.store.sessions import Filters
from brain_sync.format import times
from brain_sync.format.errors import InvalidError
from brain_sync.format.paths import same_file
from brain_sync.format.replies import HistoryReply, Record, RecordKind, RecordStatus
from brain_sync.format.text import one_line, printable

_SHORT_TEXT, _MOST_TAGS, _MOST_LINKED = 300, 20, 20
_PAGE_CHARS = REPLY_CHARS - 2_000
_SHORTEST_PIECE = 500  # of a long text, on one page: so each page gets further, whatever its text swells to
_FIELDS = {
    Part.TASK: "Task",
    Part.STATE: "State",
    Part.NEXT: "Next",
    Part.DECISION: "Decision",
    Part.FAILED: "Failed",
    Part.QUESTION: "Open question",
}


@dataclass(frozen=True)
class Wanted:
    """What to list. An empty value leaves nothing out."""

    person: str = ""
    kind: str = ""
    tag: str = ""
    since: int = 0

    def accepts(self, record: StoredRecord) -> bool:
        return (
            self.kind in ("", record.kind)
            and (not self.person or names_person(self.person, record.author))
            and (not self.tag or tag_key(self.tag) in map(tag_key, record.content.tags))
        )


@dataclass(frozen=True)
class Chain:
    """A record among those that it replaced, that replaced it, and that dispute it."""

    record: Record
    replaced: list[Record]
    replaced_by: list[Record]
    disputed_with: list[Record]
    is_open_task: bool
    disputed_text: str  # the statement of its own that the others dispute


def listed(knowledge: Knowledge, record: StoredRecord, text: str | None = None) -> Record:
    status, by = _status(knowledge, record)
    content = record.content
    return Record(
        record_id=record.public_id,
        kind=record.kind,
        text=_full_text(knowledge, record) if text is None else text,
        author=record.author,
        recorded_at=times.iso(record.recorded_at),
        status=status,
        project=record.project or None,
        branch=_label(content.branch, 200) or None,
        agent=_label(content.agent, 100) or None,
        tags=[_label(tag, 60) for tag in content.tags[:_MOST_TAGS]],
        replaced_by=by.public_id if by else None,
        replaced_by_author=by.author if by else None,
    )


def listed_briefly(knowledge: Knowledge, statement: Statement) -> Record:
    """With only the statement's text, less anything that was replaced."""
    return listed(
        knowledge, statement.record, first_words(knowledge.currency.of(statement).text, _SHORT_TEXT)
    )


def history(knowledge: Knowledge, wanted: Wanted, limit: int, cursor: str) -> HistoryReply:
    """A text too long for one page continues on the next, under the same id."""
    if wanted.kind and wanted.kind not in get_args(RecordKind):
        raise InvalidError(f"kind must be one of {', '.join(get_args(RecordKind))}.")
    at, record_id, offset = read_cursor(cursor, 3) if cursor else (times.LATEST, 0, 0)
    page: list[Record] = []
    room = _PAGE_CHARS
    for record in _newest_first(knowledge, wanted, (at, record_id)):
        offset = offset if order(record) == (at, record_id) else 0
        text = _full_text(knowledge, record)[offset:]
        if len(page) < limit:
            one = listed(knowledge, record, text[:room])
            while not page and cost(one) > room and len(one.text) > _SHORTEST_PIECE:
                one.text = one.text[: len(one.text) * 3 // 4]
            if not page or (one.text == text and cost(one) <= room):
                page.append(one)
                room = max(room - cost(one), 0)
                if one.text == text:
                    continue
                offset += len(one.text)
        return HistoryReply(records=page, next_cursor=make_cursor(*order(record), offset))
    return HistoryReply(records=page)


def matching(knowledge: Knowledge, query: str, filters: Filters, limit: int) -> list[Record]:
    """Current records that have most of the query's words, and all of its quoted phrases."""
    if not any(records.projects for records in knowledge.records.sets):
        return []
    names, parsed = knowledge.view.names, Query.parse(query)
    projects = None
    if filters.repository:
        projects = set(map(names.repositories.current, names.repositories_matching(filters.repository)))
    scope = Scope(
        projects, Part.ANY, filters.since or 0, times.LATEST if filters.until is None else filters.until
    )
    person = names.people.current(filters.person.strip().lower())
    is_narrowed = parsed.phrases or person or filters.branch or filters.source or filters.file
    candidates = question.holding_words(knowledge, parsed, scope, 5000 if is_narrowed else 8 * limit)
    passing = (one for one in candidates if _passes(one.record, filters, person) and parsed.accepts(one.text))
    found: dict[int, Record] = {}
    for statement in islice(passing, 4 * limit):
        is_new = len(found) < limit and statement.record.id not in found
        if is_new and knowledge.stands(statement) and parsed.accepts(knowledge.currency.of(statement).text):
            found[statement.record.id] = listed_briefly(knowledge, statement)
    return list(found.values())


def chain(knowledge: Knowledge, record: StoredRecord) -> Chain:
    currency, statements = knowledge.currency, knowledge.records.statements(record)[:_MOST_LINKED]
    replaced = [verdict.old.record for one in statements for verdict in currency.replaced_by(one)]
    replaced_by = [verdict.new.record for one in statements for verdict in currency.of(one).endings]
    is_open = False
    if record.kind == "checkpoint" and (latest := knowledge.tasks.latest(record)) is not record:
        replaced_by.append(latest)
    elif record.kind == "checkpoint":
        replaced += knowledge.tasks.checkpoints(record)[1:]
        is_open = any(knowledge.tasks.open([record]))
    disputed = next(filter(currency.rivals, statements), None)
    rivals = [
        listed(knowledge, one.record, one.text) for one in (currency.rivals(disputed) if disputed else ())
    ]

    def each(records: list[StoredRecord]) -> list[Record]:
        distinct = sorted({one.id: one for one in records}.values(), key=order, reverse=True)
        return [listed(knowledge, one) for one in distinct[:_MOST_LINKED]]

    return Chain(
        listed(knowledge, record),
        each(replaced),
        each(replaced_by),
        rivals[:_MOST_LINKED],
        is_open,
        disputed.text if disputed else "",
    )


def _label(text: str, width: int) -> str:
    return printable(one_line(text, width))


def _full_text(knowledge: Knowledge, record: StoredRecord) -> str:
    content = record.content
    if record.kind != "checkpoint":
        return content.text
    rows = [f"{_FIELDS[one.part]}: {one.text}" for one in knowledge.records.statements(record) if one.text]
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


def _newest_first(knowledge: Knowledge, wanted: Wanted, start: tuple[int, int]) -> Iterator[StoredRecord]:
    def backwards(records: Sequence[StoredRecord]) -> Iterator[StoredRecord]:
        first = bisect_left(records, (wanted.since, 0), key=order)
        end = bisect_left(records, (start[0], start[1] + 1), key=order)
        return filter(wanted.accepts, (records[n] for n in reversed(range(first, end))))

    projects = [knowledge.project] if knowledge.project else None
    snapshots = (snapshot for records in knowledge.records.sets for snapshot in records.snapshots(projects))
    return heapq.merge(*(backwards(snapshot.records) for snapshot in snapshots), key=order, reverse=True)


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
