"""`digest`: what was finished, decided and worked on in a period, and then all that is still open."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from heapq import merge
from itertools import islice

from brain_server.memory.briefing import Briefing, Item, Section
from brain_server.memory.briefings.draft import Draft
from brain_server.memory.briefings.effort_items import EffortLine
from brain_server.memory.briefings.session_items import cite_session
from brain_server.memory.currency.failures import is_dead_end
from brain_server.memory.evidence import efforts
from brain_server.memory.evidence.knowledge import ANCHOR, Knowledge
from brain_server.memory.records.listing import Wanted
from brain_server.memory.records.statements import Part, order
from brain_server.store.records import StoredRecord
from brain_server.store.sessions import Filters, StoredSession
from brain_sync.format import times
from brain_sync.format.errors import InvalidError
from brain_sync.format.replies import Signal
from brain_sync.format.sessions import DOCUMENT

_USUAL_SPAN = 7 * times.DAY
_RECORDS_READ, _SESSIONS_READ = 150, 400
_MOST_EFFORTS, _MOST_OUTCOMES, _MOST_STATEMENTS, _MOST_DOCUMENTS = 100, 60, 40, 10
_MOST_OPEN, _SURELY_OPEN = 40, 8
_WORK_RANK, _NEWS = 3, Part.LASTING | Part.FAILED | Part.NOTE
_QUIET = "Nothing new is on record for this period."
_CITATION_CHARS, _QUOTE_CHARS = 60, 120  # about the least that a renderer spends on an item


def digest(
    knowledge: Knowledge,
    project: str = "",
    *,
    person: str = "",
    tag: str = "",
    since: str = "",
    until: str = "",
    room: int | None = None,
) -> Briefing:
    """`since` is a date or an anchor. What could not be shown in `room` characters is not looked up."""
    knowledge, since, until = knowledge.of(project), since.strip(), until.strip()
    wanted = replace(_period(knowledge, since, until), person=knowledge.person(person), tag=tag.strip())
    span = "since that anchor" if any(wanted.after) else f"since {times.day(wanted.since)}"
    span += f", up to {times.day(wanted.until)}" if until else ""
    draft = Draft(knowledge, f"What happened {span}{' in' if knowledge.project else ''}", knowledge.project)
    work = Work(draft, wanted)
    work.add_news(_MOST_EFFORTS)
    is_quiet = draft.is_empty
    work.add_open(_MOST_OPEN)
    work.add_details(room)
    if draft.is_empty and any(wanted.after):
        draft.remark("Nothing has changed since that anchor.")
    elif is_quiet and not draft.is_empty:
        draft.sections.insert(0, Section("", items=[Item(_QUIET, rank=0)]))
    return draft.finish("Nothing is on record for this period, and nothing is open. Try an earlier `since`.")


def _period(knowledge: Knowledge, since: str, until: str) -> Wanted:
    """An anchor from another store, or from before a restore, gets the usual week."""
    end = times.parse(until, "until", end_of_day=True) if until else times.LATEST
    if after := knowledge.positions(since):
        return Wanted(until=end, after=after)
    is_date = since and not ANCHOR.fullmatch(since)
    start = times.parse(since, "since") if is_date else max(min(end, knowledge.now) - _USUAL_SPAN, 0)
    if start > end:
        raise InvalidError("since is later than until. Swap them, or leave until out.")
    return Wanted(since=start, until=end)


class Work:
    """Puts a line for each task in a draft. What goes beneath the lines is slow to look up, and is added last."""

    def __init__(self, draft: Draft, wanted: Wanted) -> None:
        self._draft, self._knowledge, self._wanted = draft, draft.knowledge, wanted
        self._snapshots = draft.knowledge.records.shared.snapshots(draft.knowledge.projects)
        self._details: list[tuple[int, Callable[[], None]]] = []  # each with its rank

    def add_news(self, most: int) -> None:
        """By repository and then by task, with what belongs to no task after that."""
        draft, knowledge, tasks = self._draft, self._knowledge, self._knowledge.tasks
        records = list(islice(self._wanted.among(self._snapshots), _RECORDS_READ + 1))
        records = draft.at_most(records, _RECORDS_READ)
        saved = [one for one in records if one.kind == "checkpoint" and not tasks.is_superseded(one)]
        latest = {one.id: one for one in map(tasks.latest, (*saved, *self._merged()))}
        sessions, lines = self._sessions(), dict[int, Item]()
        chats = [one for one in sessions if one.source != DOCUMENT and knowledge.transcript(one).holds_work()]
        for n, effort in enumerate(draft.at_most(efforts.gather(knowledge, latest.values(), chats), most)):
            line = EffortLine(draft, self._section(effort.repository), effort, _WORK_RANK)
            self._details += [(_WORK_RANK + 2, line.add_outcome)] if n < _MOST_OUTCOMES else []
            lines |= {effort.checkpoint.id: line.item} if effort.checkpoint else {}
        found = knowledge.records.statements_in(records, _NEWS)
        is_minor = {one: one.part is Part.NOTE and not is_dead_end(one) for one in found}
        for statement in draft.at_most(sorted(is_minor, key=is_minor.__getitem__), _MOST_STATEMENTS):
            record = statement.record
            under = lines.get(tasks.latest(record).id) if record.kind == "checkpoint" else None
            rank = _WORK_RANK + 3 * is_minor[statement] + bool(under)
            draft.add_standing(self._section(record.project), [statement], rank, under)
        for one in [one for one in sessions if one.source == DOCUMENT][:_MOST_DOCUMENTS]:
            self._section(one.repository).add("Document", one.title, cite_session(draft, one), _WORK_RANK + 1)

    def add_open(self, most: int) -> None:
        """Tasks with their next steps and questions, handoffs that nobody took up, and conflicts."""
        draft, heading = self._draft, "Still open" if self._knowledge.project else "Still open in"
        waiting = self._open((one.handoffs for one in self._snapshots), _SURELY_OPEN)
        recent = self._open((one.checkpoints for one in self._snapshots), most + 1)
        for n, latest in enumerate(draft.at_most(list(dict.fromkeys(waiting + recent)), most)):
            section = draft.section(heading, "" if self._knowledge.project else latest.project)
            line = draft.add_task_title(section, latest, _WORK_RANK + (-1 if n < _SURELY_OPEN else 1))
            self._details.append((line.rank + 1, partial(self._add_what_is_left, section, latest, line)))
            draft.signal_if_stale(latest)
        for old, new in self._knowledge.currency.conflicts(self._knowledge.projects):
            if self._wanted.accepts(old.record) or self._wanted.accepts(new.record):
                draft.add(self._section(new.record.project), new, _WORK_RANK - 1)

    def add_details(self, room: int | None = None) -> None:
        """Until the items that would be placed before them fill `room` characters."""
        for rank, add in sorted(self._details, key=lambda one: one[0]):
            ahead = (item for one in self._draft.sections for item in one.items if item.rank <= rank)
            if room and sum(_CITATION_CHARS + min(len(item.text), _QUOTE_CHARS) for item in ahead) > room:
                self._draft.signals.add(Signal.TRUNCATED)
                return
            add()

    def _add_what_is_left(self, section: Section, latest: StoredRecord, line: Item) -> None:
        records, checkpoints = self._knowledge.records, self._knowledge.tasks.checkpoints(latest)
        left = records.statements(latest, Part.NEXT) + records.statements_in(checkpoints, Part.QUESTION)[:5]
        self._draft.add_standing(section, left, line.rank + 1, line)

    def _sessions(self) -> list[StoredSession]:
        wanted = self._wanted
        filters = Filters(self._knowledge.project, wanted.person, since=wanted.since, until=wanted.until)
        filters = replace(filters, include_subagents=False, changed_after=wanted.after.sessions)
        return [] if wanted.tag else self._knowledge.view.sessions.browse(filters, _SESSIONS_READ)

    def _open(self, lists: Iterable[Sequence[StoredRecord]], limit: int) -> list[StoredRecord]:
        newest = merge(*map(reversed, lists), key=order, reverse=True)
        return list(islice(self._knowledge.tasks.open(filter(self._wanted.concerns, newest)), limit))

    def _merged(self) -> Iterator[StoredRecord]:
        """The latest checkpoints of the tasks whose branches merged in the period, whenever they were written."""
        places, tasks, wanted = self._knowledge.places, self._knowledge.tasks, self._wanted
        for snapshot in (one for one in self._snapshots if one.checkpoints):
            for merged in places.branches_of(snapshot.checkpoints[0].project).merges:
                if wanted.since <= merged.at <= wanted.until and merged.position > wanted.after.sessions:
                    written = filter(wanted.accepts, reversed(snapshot.on_branch(merged.branch)))
                    yield from tasks.each(one for one in written if places.of(one).merged_at == merged.at)

    def _section(self, repository: str) -> Section:
        if repository and not self._knowledge.project:
            return self._draft.section("In", repository)
        return self._draft.section("Work" if repository else "For the whole team")
