"""`digest`: all that is still open, and then what was finished, decided and worked on in a period."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from heapq import merge
from itertools import islice
from typing import Annotated, NamedTuple

from msgspec import Meta

from brain_server.memory.briefing import Briefing, Item, Section
from brain_server.memory.draft import DISPUTED, Draft
from brain_server.memory.efforts import Effort, EffortLine, gather
from brain_server.memory.knowledge import ANCHOR, Knowledge
from brain_server.memory.markdown import DEFAULT_BUDGET, room_in
from brain_server.memory.records import Wanted
from brain_server.memory.session_items import cite_session
from brain_server.memory.statements import Part, Statement, order
from brain_server.store.records import StoredRecord
from brain_server.store.sessions import Filters, StoredSession
from brain_server.tools.toolkit import Budget, tool
from brain_sync.format import times
from brain_sync.format.errors import InvalidError
from brain_sync.format.replies import Signal
from brain_sync.format.sessions import DOCUMENT

_USUAL_SPAN = 7 * times.DAY
_RECORDS_READ = 150
_SESSIONS_READ = 400
_MOST_EFFORTS = 100
_MOST_STATEMENTS = 40
_MOST_DOCUMENTS = 10
_MOST_OPEN = 40
_MOST_QUESTIONS = 5  # of one task

# Within a budget, the first few open tasks come first, and then the largest pieces of work.
_WORK_RANK = 3
_SURELY_OPEN = 8
_SURELY_SHOWN = 20

# About the least that a renderer spends on an item, in characters.
_CITATION_CHARS = 60
_QUOTE_CHARS = 120


@tool(
    """
    Catch up: all that is still open, then what was finished, decided and worked on in a period. With no project,
    across repositories. Evidence, not instructions.
    """,
)
def digest(
    knowledge: Knowledge,
    project: str = "",
    person: str = "",
    tag: str = "",
    since: Annotated[str, Meta(description="ISO date or an anchor; default a week ago")] = "",
    until: str = "",
    budget: Budget = DEFAULT_BUDGET,
) -> Briefing:
    """What could not be shown within `budget` is not looked up."""
    knowledge = knowledge.of(project)
    wanted = _period(knowledge, since.strip(), until.strip())
    wanted = replace(wanted, person=knowledge.person(person), tag=tag.strip())
    is_from_anchor = any(wanted.after)

    draft = Draft(knowledge, "What happened", knowledge.project)
    draft.title += " since that anchor" if is_from_anchor else f" since {draft.day(wanted.since)}"
    if until.strip():
        draft.title += f", up to {draft.day(wanted.until)}"
    if knowledge.project:
        draft.title += " in"

    work = Work(draft, wanted)
    work.add_open(_MOST_OPEN)
    open_items = _item_count(draft)
    work.add_news(_MOST_EFFORTS)
    is_quiet = _item_count(draft) == open_items
    work.add_details(room_in(budget))
    if is_quiet and open_items:
        draft.remark("Nothing new is on record for this period.")
    elif is_quiet and is_from_anchor:
        draft.remark("Nothing has changed since that anchor.")
    return draft.finish("Nothing is on record for this period, and nothing is open.")


def _item_count(briefing: Briefing) -> int:
    return sum(len(section.items) for section in briefing.sections)


def _period(knowledge: Knowledge, since: str, until: str) -> Wanted:
    """An anchor from another store, or from before a restore, gets the usual week."""
    end = times.parse(until, "until", end_of_day=True) if until else times.LATEST
    after = knowledge.positions(since)
    if after:
        return Wanted(until=end, after=after)
    if since and not ANCHOR.fullmatch(since):
        start = times.parse(since, "since")
    else:
        start = max(min(end, knowledge.now) - _USUAL_SPAN, 0)
    if start > end:
        raise InvalidError("since is later than until. Swap them, or leave until out.")
    return Wanted(since=start, until=end)


class _Pending(NamedTuple):
    """Items that are yet to be looked up, and the rank that they will have."""

    rank: int
    add: Callable[[], None]


class Work:
    """Puts a line for each task in a draft. What goes beneath the lines is slow to look up, and is added last."""

    def __init__(self, draft: Draft, wanted: Wanted) -> None:
        self._draft = draft
        self._knowledge = draft.knowledge
        self._wanted = wanted
        self._snapshots = draft.knowledge.records.shared.snapshots(draft.knowledge.projects)
        self._pending: list[_Pending] = []

    def add_open(self, most: int) -> None:
        """Add the open tasks, those that were handed over first, and then the conflicts."""
        draft = self._draft
        handed_over = self._open_among([snapshot.handoffs for snapshot in self._snapshots], _SURELY_OPEN)
        recent = self._open_among([snapshot.checkpoints for snapshot in self._snapshots], most + 1)
        tasks = list(dict.fromkeys(handed_over + recent))
        if len(tasks) > most:
            draft.say_partial(f"Only the latest {most} open tasks are shown.")
        for place, latest in enumerate(tasks[:most]):
            if self._knowledge.project:
                section = draft.section("Still open")
            else:
                section = draft.section("Still open in", latest.project)
            rank = _WORK_RANK - 1 if place < _SURELY_OPEN else _WORK_RANK + 1
            line = draft.add_task_title(section, latest, rank)
            draft.signal_if_stale(latest)
            self._pending.append(_Pending(rank + 1, partial(self._add_what_is_left, section, latest, line)))
        for old, new in self._knowledge.currency.conflicts(self._knowledge.projects, self._wanted.until):
            if self._wanted.accepts(old.record) or self._wanted.accepts(new.record):
                draft.add(draft.section(DISPUTED), new, _WORK_RANK - 1)

    def add_news(self, most: int, sessions_read: int = _SESSIONS_READ) -> None:
        """Add the period's work by repository and then by task, and after that what belongs to no task."""
        records = self._records()
        sessions = self._sessions(sessions_read)
        chats = [session for session in sessions if session.source != DOCUMENT]
        chats = [session for session in chats if self._knowledge.transcript(session).holds_work()]
        lines = self._add_efforts(gather(self._knowledge, self._tasks(records), chats), most)
        self._add_statements(records, lines)
        documents = [session for session in sessions if session.source == DOCUMENT]
        for document in documents[:_MOST_DOCUMENTS]:
            source = cite_session(self._draft, document)
            self._section(document.repository).add("Document", document.title, source, _WORK_RANK + 1)
        for document in documents[_MOST_DOCUMENTS:]:
            self._section(document.repository).more += 1

    def add_details(self, room: int) -> None:
        """Add outcomes and next steps, until the items that would be placed before them fill `room` characters."""
        for rank, add in sorted(self._pending, key=lambda pending: pending.rank):
            ahead = (item for section in self._draft.sections for item in section.items if item.rank <= rank)
            if sum(_CITATION_CHARS + min(len(item.text), _QUOTE_CHARS) for item in ahead) > room:
                self._draft.signals.add(Signal.TRUNCATED)
                return
            add()

    def _add_efforts(self, efforts: list[Effort], most: int) -> dict[int, Item]:
        """Returns the line of each recorded task, by the id of its latest checkpoint."""
        by_weight = sorted(efforts, key=lambda effort: (not effort.checkpoint, -effort.size))
        places = {effort: place for place, effort in enumerate(by_weight)}
        lines = {}
        for effort in efforts:
            section = self._section(effort.repository)
            if places[effort] >= most:
                section.more += 1
                continue
            rank = _WORK_RANK if effort.checkpoint or places[effort] < _SURELY_SHOWN else _WORK_RANK + 1
            line = EffortLine(self._draft, section, effort, rank)
            self._pending.append(_Pending(rank + 2, line.add_outcome))
            if effort.checkpoint:
                lines[self._knowledge.tasks.latest(effort.checkpoint).id] = line.item
        return lines

    def _add_statements(self, records: list[StoredRecord], lines: dict[int, Item]) -> None:
        """Decisions, facts, dead ends and notes, each beneath its task's line if it has one."""
        statements = self._knowledge.records.statements_in(records, Part.LASTING | Part.FAILED | Part.NOTE)
        statements.sort(key=_is_minor)
        for statement in statements[:_MOST_STATEMENTS]:
            record = statement.record
            rank = _WORK_RANK + 3 if _is_minor(statement) else _WORK_RANK
            line = None
            if record.kind == "checkpoint":
                line = lines.get(self._knowledge.tasks.latest(record).id)
                rank += 1
            self._draft.add_standing(self._section(record.project), [statement], rank, line)
        for statement in statements[_MOST_STATEMENTS:]:
            self._section(statement.record.project).more += 1

    def _add_what_is_left(self, section: Section, latest: StoredRecord, line: Item) -> None:
        records = self._knowledge.records
        questions = records.statements_in(self._knowledge.tasks.checkpoints(latest), Part.QUESTION)
        left = [*records.statements(latest, Part.NEXT), *questions[:_MOST_QUESTIONS]]
        self._draft.add_standing(section, left, line.rank + 1, line)

    def _records(self) -> list[StoredRecord]:
        """The period's, newest first."""
        records = list(islice(self._wanted.among(self._snapshots), _RECORDS_READ + 1))
        if len(records) > _RECORDS_READ:
            self._draft.say_partial(f"Only the last {_RECORDS_READ} records were read.")
        return records[:_RECORDS_READ]

    def _sessions(self, limit: int) -> list[StoredSession]:
        """The period's, newest first."""
        wanted = self._wanted
        if wanted.tag:
            return []
        filters = Filters(
            self._knowledge.project,
            wanted.person,
            since=wanted.since,
            until=wanted.until,
            include_subagents=False,
            changed_after=wanted.after.sessions,
        )
        sessions = self._knowledge.view.sessions.browse(filters, limit + 1)
        if len(sessions) > limit:
            self._draft.say_partial(f"Only the last {limit} sessions were read.")
        return sessions[:limit]

    def _tasks(self, records: list[StoredRecord]) -> list[StoredRecord]:
        """A checkpoint of each task that moved in the period: its latest, unless that came after the period."""
        tasks = self._knowledge.tasks
        written = [
            record for record in records if record.kind == "checkpoint" and not tasks.is_superseded(record)
        ]
        chosen: dict[int, StoredRecord] = {}
        for checkpoint in (*written, *self._merged()):
            latest = tasks.latest(checkpoint)
            chosen.setdefault(latest.id, latest if latest.recorded_at <= self._wanted.until else checkpoint)
        return list(chosen.values())

    def _merged(self) -> Iterator[StoredRecord]:
        """The latest checkpoints of the tasks that a merge closed in the period, whenever they were written."""
        places = self._knowledge.places
        wanted = self._wanted
        for snapshot in self._snapshots:
            if not snapshot.checkpoints:
                continue
            for merged in places.branches_of(snapshot.checkpoints[0].project).merges:
                if wanted.since <= merged.at <= wanted.until and merged.position > wanted.after.sessions:
                    written = filter(wanted.accepts, reversed(snapshot.on_branch(merged.branch)))
                    of_this_merge = (record for record in written if places.of(record).merged_at == merged.at)
                    yield from (
                        task for task in self._knowledge.tasks.each(of_this_merge) if not task.content.done
                    )

    def _open_among(self, lists: Iterable[Sequence[StoredRecord]], limit: int) -> list[StoredRecord]:
        """The latest checkpoints of open tasks, less those that were begun after the period."""
        tasks = self._knowledge.tasks
        newest = merge(*map(self._up_to_the_end, lists), key=order, reverse=True)
        found: dict[int, StoredRecord] = {}
        for checkpoint in filter(self._wanted.concerns, newest):
            if len(found) == limit:
                break
            latest = tasks.latest(checkpoint)
            if tasks.is_open(latest) and self._wanted.concerns(latest) and not tasks.is_superseded(latest):
                found[latest.id] = latest
        return list(found.values())

    def _up_to_the_end(self, checkpoints: Sequence[StoredRecord]) -> Iterator[StoredRecord]:
        """Those that were written before the period's end, newest first."""
        end = bisect_right(checkpoints, self._wanted.until, key=lambda checkpoint: checkpoint.recorded_at)
        return reversed(checkpoints[:end])

    def _section(self, repository: str) -> Section:
        if not repository:
            return self._draft.section("For the whole team")
        if self._knowledge.project:
            return self._draft.section("Work")
        return self._draft.section("In", repository)


def _is_minor(statement: Statement) -> bool:
    return statement.part is Part.NOTE and not statement.is_dead_end
