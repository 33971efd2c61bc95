"""`digest`: what was finished, decided and worked on in a period, and then all that is still open."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from heapq import merge
from itertools import islice

from brain_server.memory.briefing import Briefing, Item, Section
from brain_server.memory.briefings import anchors, effort_items, session_items
from brain_server.memory.briefings.history import Wanted
from brain_server.memory.briefings.record_items import RecordItems
from brain_server.memory.currency import is_dead_end
from brain_server.memory.evidence import efforts, outlines
from brain_server.memory.evidence.knowledge import Knowledge
from brain_server.memory.records.index import Scope
from brain_server.memory.records.snapshot import Snapshot
from brain_server.memory.records.statements import Part, order
from brain_server.memory.records.tasks import names_person
from brain_server.store.records import StoredRecord
from brain_server.store.sessions import Filters
from brain_sync.format import times
from brain_sync.format.errors import InvalidError
from brain_sync.format.replies import Signal
from brain_sync.format.sessions import DOCUMENT

_USUAL_SPAN = 7 * times.DAY
_RECORDS_READ, _SESSIONS_READ, _DISPUTABLE = 150, 400, 200
_MOST_EFFORTS, _MOST_OUTCOMES, _MOST_STATEMENTS, _MOST_DOCUMENTS = 100, 60, 40, 10
_MOST_OPEN, _SURELY_OPEN = 40, 8
_WORK_RANK = 3
_NEWS = Part.LASTING | Part.FAILED | Part.NOTE


@dataclass(frozen=True)
class Period:
    """A range of time, or what came after an anchor."""

    since: int = 0
    until: int = times.LATEST
    after: anchors.Positions = anchors.Positions()  # noqa: RUF009 (a tuple)

    def records_of(self, snapshot: Snapshot) -> Iterator[StoredRecord]:
        """Newest first."""
        records = snapshot.records if snapshot.position > self.after.records else ()
        first, end = (bisect_left(records, (at, 0), key=order) for at in (self.since, self.until + 1))
        return (records[n] for n in reversed(range(first, end)) if records[n].position > self.after.records)


def digest(knowledge: Knowledge, wanted: Wanted, since: str, until: str, room: int | None) -> Briefing:
    period = _period(knowledge, since, until)
    span = "since that anchor" if any(period.after) else f"since {times.day(period.since)}"
    span += f", up to {times.day(period.until)}" if until else ""
    title = f"What happened {span}{' in' if knowledge.project else ''}"
    briefing = Briefing(title, knowledge.project, knowledge.now, anchors.anchor(knowledge))
    items = RecordItems(knowledge, briefing)
    add_news(items, wanted, period)
    is_quiet = briefing.is_empty
    add_open(items, wanted)
    items.add_deferred(room)
    if briefing.is_empty and any(period.after):
        briefing.remark("Nothing has changed since that anchor.")
    elif is_quiet and not briefing.is_empty:
        briefing.sections.insert(
            0, Section("", items=[Item("Nothing new is on record for this period.", rank=0)])
        )
    briefing.if_empty("Nothing is on record for this period, and nothing is open. Try an earlier `since`.")
    return briefing


def add_news(items: RecordItems, wanted: Wanted, period: Period, most: int = _MOST_EFFORTS) -> None:
    """By repository and then by task, with what belongs to no task after that."""
    knowledge, tasks = items.knowledge, items.knowledge.tasks
    streams = map(period.records_of, knowledge.records.shared.snapshots(knowledge.projects))
    records = items.at_most(
        list(islice(filter(wanted.accepts, merge(*streams, key=order, reverse=True)), _RECORDS_READ + 1)),
        _RECORDS_READ,
    )
    checkpoints = [
        one for one in records if one.kind == "checkpoint" and not knowledge.currency.is_superseded(one)
    ]
    latest = {
        tasks.latest(one).id: tasks.latest(one) for one in (*checkpoints, *_merged(knowledge, wanted, period))
    }
    filters = Filters(
        knowledge.project, wanted.person, since=period.since, until=period.until, include_subagents=False
    )
    sessions = (
        []
        if wanted.tag
        else knowledge.view.sessions.browse(
            replace(filters, changed_after=period.after.sessions), _SESSIONS_READ
        )
    )
    chats = [
        one
        for one in sessions
        if one.source != DOCUMENT and outlines.holds_work(knowledge.view.sessions, one)
    ]
    lines: dict[int, Item] = {}
    for n, effort in enumerate(items.at_most(efforts.gather(knowledge, latest.values(), chats), most)):
        section = _section(items, effort.repository)
        line = effort_items.add_effort(items, section, effort, _WORK_RANK)
        if n < _MOST_OUTCOMES:
            items.defer(line.rank + 2, partial(effort_items.add_outcome, items, section, effort, line))
        lines |= {effort.checkpoint.id: line} if effort.checkpoint else {}
    found = [one for record in records for one in knowledge.records.statements(record, _NEWS)]
    found.sort(key=lambda one: one.part is Part.NOTE and not is_dead_end(one))
    for statement in items.at_most(found, _MOST_STATEMENTS):
        record, is_minor = statement.record, statement.part is Part.NOTE and not is_dead_end(statement)
        if knowledge.stands(statement):
            under = lines.get(tasks.latest(record).id) if record.kind == "checkpoint" else None
            items.add(
                _section(items, record.project),
                statement,
                _WORK_RANK + 3 * is_minor + bool(under),
                under=under,
            )
    for document in [one for one in sessions if one.source == DOCUMENT][:_MOST_DOCUMENTS]:
        source = session_items.source_of(knowledge, document)
        _section(items, document.repository).items.append(
            Item("Document", document.title, source, _WORK_RANK + 1)
        )


def add_open(items: RecordItems, wanted: Wanted, most: int = _MOST_OPEN) -> None:
    """Tasks with their next steps and questions, handoffs that nobody took up, and conflicts."""
    knowledge, shared = items.knowledge, items.knowledge.records.shared

    def is_theirs(one: StoredRecord) -> bool:
        return wanted.accepts(one) or (not wanted.tag and names_person(one.content.handoff_to, wanted.person))

    def newest_open(lists: Iterable[Sequence[StoredRecord]], limit: int) -> list[StoredRecord]:
        checkpoints = filter(is_theirs, merge(*map(reversed, lists), key=order, reverse=True))
        return list(islice(knowledge.tasks.open(checkpoints), limit))

    snapshots = shared.snapshots(knowledge.projects)
    waiting = newest_open((one.handoffs for one in snapshots), _SURELY_OPEN)
    others = [
        one for one in newest_open((one.checkpoints for one in snapshots), most + 1) if one not in waiting
    ]
    for n, latest in enumerate(items.at_most([*waiting, *others], most)):
        section = items.briefing.section(
            "Still open" if knowledge.project else "Still open in",
            "" if knowledge.project else latest.project,
        )
        line = items.add_task_title(section, latest, _WORK_RANK - 1 if n < _SURELY_OPEN else _WORK_RANK + 1)
        items.defer(line.rank + 1, partial(_add_what_is_left, items, section, latest, line))
        if items.is_stale(latest):
            items.briefing.signals.add(Signal.STALE)
    for old, new in knowledge.currency.conflicts(
        shared.newest(Scope(knowledge.projects, Part.LASTING), _DISPUTABLE)
    ):
        if wanted.accepts(old.record) or wanted.accepts(new.record):
            items.add(_section(items, new.record.project), new, _WORK_RANK - 1)


def _add_what_is_left(items: RecordItems, section: Section, latest: StoredRecord, line: Item) -> None:
    knowledge, statements = items.knowledge, items.knowledge.records.statements
    asked = (
        one for record in knowledge.tasks.checkpoints(latest) for one in statements(record, Part.QUESTION)
    )
    for statement in filter(knowledge.stands, (*statements(latest, Part.NEXT), *islice(asked, 5))):
        items.add(section, statement, line.rank + 1, under=line)


def _period(knowledge: Knowledge, since: str, until: str) -> Period:
    """An anchor from another store, or from before a restore, gets the usual week."""
    end = times.parse(until, "until", end_of_day=True) if until else times.LATEST
    if after := anchors.positions(knowledge, since):
        return Period(0, end, after)
    is_date = since and not anchors.is_anchor(since)
    start = times.parse(since, "since") if is_date else max(min(end, knowledge.now) - _USUAL_SPAN, 0)
    if start > end:
        raise InvalidError("since is later than until. Swap them, or leave until out.")
    return Period(start, end)


def _merged(knowledge: Knowledge, wanted: Wanted, period: Period) -> Iterator[StoredRecord]:
    """The latest checkpoints of the tasks whose branches merged in the period, whenever they were written."""
    shared = knowledge.records.shared
    for project in [knowledge.project] if knowledge.project else shared.projects:
        for merged in knowledge.places.merges(project) if shared.of(project).checkpoints else ():
            if period.since <= merged.at <= period.until and merged.position > period.after.sessions:
                written = filter(wanted.accepts, reversed(shared.of(project).on_branch(merged.branch)))
                yield from knowledge.tasks.each(
                    one for one in written if knowledge.places.of(one).merged_at == merged.at
                )


def _section(items: RecordItems, repository: str) -> Section:
    if not repository:
        return items.briefing.section("For the whole team")
    return (
        items.briefing.section("Work")
        if items.knowledge.project
        else items.briefing.section("In", repository)
    )
