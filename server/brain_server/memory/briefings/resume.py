"""`resume`: where work stopped. One task in full, the latest session, and the rest in brief."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice, takewhile

from brain_server.memory.briefing import Briefing, Item, Kind
from brain_server.memory.briefings import anchors, background, session_items
from brain_server.memory.briefings.record_items import CHANGED, DISPUTED, STALE_AFTER, RecordItems
from brain_server.memory.currency import calls_something_off, is_dead_end
from brain_server.memory.evidence import notes, outlines
from brain_server.memory.evidence.knowledge import Knowledge
from brain_server.memory.records.statements import Part, Statement, order
from brain_server.memory.records.tasks import Progress, names_agent, names_person
from brain_server.memory.terms import GENERAL
from brain_server.store.records import StoredRecord
from brain_server.store.sessions import Filters, StoredSession
from brain_sync.format.replies import Signal

_FINISHED, _OTHER_TASKS = "Finished lately", "Other open tasks"
_NOTES_READ, _MOST_NOTES, _MOST_ELSEWHERE = 100, 30, 5
_MOST_TASKS, _MOST_MOVED, _MOST_FINISHED, _CHECKPOINTS_READ = 8, 3, 3, 300
_SESSIONS_READ, _EARLIER_SESSIONS = 8, 4


@dataclass(frozen=True)
class Worker:
    """The person or agent whose work is wanted."""

    logins: frozenset[str]
    name: str  # as a handoff may spell it
    agent: str

    def wrote(self, record: StoredRecord) -> bool:
        return record.author in self.logins

    def was_handed(self, checkpoint: StoredRecord) -> bool:
        named = checkpoint.content.handoff_to
        return names_agent(named, self.name) or any(names_person(named, login) for login in self.logins)


def resume(knowledge: Knowledge, *, branch: str, person: str, since: str, exclude_session: str) -> Briefing:
    briefing = Briefing("Where work stopped in", knowledge.project, knowledge.now, anchors.anchor(knowledge))
    after = anchors.positions(knowledge, since) or anchors.Positions()
    sessions = _sessions(knowledge, branch, person, exclude_session)
    if branch and not sessions and not _has_records(knowledge, branch):
        branch, sessions = "", _sessions(knowledge, "", person, exclude_session)
    lead = _lead(knowledge, branch, _worker(knowledge, person))
    worked_on = branch or (lead.content.branch if lead else "")
    items = RecordItems(knowledge.on(worked_on), briefing)
    if lead:
        items.add_task(lead, rank=0, after=after.records)
    for heading in (CHANGED, DISPUTED, background.NOTES):
        briefing.section(heading)
    _add_notes(items, lead, after.records)
    if not branch and worked_on:
        _add_notes_elsewhere(items, lead, after.records)
    _add_finished(items, lead, branch, after.records)
    newer = [
        s for s in sessions if s.ended_at > (lead.recorded_at if lead else 0) and s.position > after.sessions
    ]
    is_open = lead and knowledge.tasks.progress(lead) is Progress.OPEN and not items.is_stale(lead)
    _add_sessions(knowledge, briefing, newer, rank=4 if is_open else 0)
    _add_other_tasks(items, lead, branch, after.records)
    if after.records:
        background.add_news(items, lead, after.records)
    else:
        background.add_known(items, lead)
    if briefing.is_empty and any(after):
        briefing.remark("Nothing has changed since that anchor.")
    briefing.if_empty("Nothing is on record here yet. Leave a `checkpoint` when you stop.")
    return briefing


def _worker(knowledge: Knowledge, person: str) -> Worker:
    """`resume` is not told which agent calls it, but the person's latest record says which they use."""
    caller, people = knowledge.view.caller, knowledge.view.names.people
    logins = {*people.spellings(people.current(person.casefold() or caller.actor))}
    if person:
        checkpoints = knowledge.records.shared.of(knowledge.project).checkpoints
        logins |= {login for login in {one.author for one in checkpoints} if names_person(person, login)}
    snapshots = knowledge.records.shared.snapshots()
    theirs = [one for snapshot in snapshots for login in logins for one in snapshot.by_author(login)[-5:]]
    latest = max((one for one in theirs if one.content.agent), key=order, default=None)
    return Worker(frozenset(logins), person or caller.name, latest.content.agent if latest else "")


def _lead(knowledge: Knowledge, branch: str, worker: Worker) -> StoredRecord | None:
    """The open task handed to them, else their own, else the latest."""
    snapshot, tasks = knowledge.records.shared.of(knowledge.project), knowledge.tasks

    def here(records: Iterable[StoredRecord]) -> Iterable[StoredRecord]:
        return (
            one for one in records if one.kind == "checkpoint" and knowledge.places.is_work_on(one, branch)
        )

    if handed := next(tasks.open(filter(worker.was_handed, reversed(snapshot.handoffs))), None):
        return handed
    theirs = [one for login in worker.logins for one in snapshot.by_author(login)]
    theirs += [one for one in snapshot.handoffs if names_agent(one.content.handoff_to, worker.agent)]
    theirs.sort(key=order)
    exact = snapshot.on_branch(branch) if branch else ()
    choices = (
        (latest, records)
        for records in (
            [one for one in theirs if one.content.branch == branch] if branch else (),
            exact,
            theirs,
            snapshot.checkpoints,
        )
        if (latest := next(tasks.open(here(reversed(records))), None))
    )
    latest, among = next(choices, (None, snapshot.checkpoints))
    if latest and knowledge.now - latest.recorded_at <= STALE_AFTER:
        return latest
    # A task that was left long ago gives way to one that was finished since.
    recent = islice(tasks.each(here(reversed(among))), _MOST_TASKS)
    return max(recent, key=tasks.last_moved_at, default=latest)


def _has_records(knowledge: Knowledge, branch: str) -> bool:
    written = knowledge.records.shared.of(knowledge.project).on_branch(branch)
    return bool(written) and knowledge.places.is_work_on(written[-1], branch)


def _sessions(knowledge: Knowledge, branch: str, person: str, exclude: str) -> list[StoredSession]:
    """Newest first. Anyone's, unless a person was asked for who has some."""
    anyone = Filters(knowledge.project, branch=branch, include_subagents=False, include_documents=False)
    place = knowledge.places.at(knowledge.project, branch)
    for filters in dict.fromkeys([replace(anyone, person=person), anyone]):
        found = [
            session
            for session in knowledge.view.sessions.browse(filters, _SESSIONS_READ + 1)
            if not exclude or exclude not in (session.uuid, session.public_id)
            if knowledge.places.at(knowledge.project, branch, session.ended_at) == place
        ]
        if found:
            return found
    return []


def _add_sessions(knowledge: Knowledge, briefing: Briefing, sessions: list[StoredSession], rank: int) -> None:
    if not (outline := outlines.latest_work(knowledge.view.sessions, sessions)):
        return
    session_items.add_outline(knowledge, briefing, outline, rank)
    titles = {outline.session.title}
    for session in sessions[sessions.index(outline.session) + 1 :]:
        if (
            session.title not in titles
            and len(titles) <= _EARLIER_SESSIONS
            and outlines.holds_work(knowledge.view.sessions, session)
        ):
            titles.add(session.title)
            source = session_items.source_of(knowledge, session)
            briefing.section("Earlier sessions, inferred").items.append(
                Item("Session", session.title, source, 8)
            )


def _add_finished(items: RecordItems, lead: StoredRecord | None, branch: str, after: int) -> None:
    knowledge, tasks = items.knowledge, items.knowledge.tasks
    recent = knowledge.records.shared.of(knowledge.project).checkpoints[: -_CHECKPOINTS_READ - 1 : -1]
    since = min(knowledge.now - STALE_AFTER, lead.recorded_at if lead else 0)
    finished = (
        one
        for one in recent
        if one is not lead and tasks.progress(one) is not Progress.OPEN and tasks.last_moved_at(one) > since
        if one.position > after and knowledge.places.is_work_on(one, branch)
    )
    section = items.briefing.section(_FINISHED)
    for latest in islice(tasks.each(finished), _MOST_FINISHED):
        title = items.add_task_title(section, latest, rank=5)
        for follow_up in filter(knowledge.stands, knowledge.records.statements(latest, Part.NEXT)):
            items.add(section, follow_up, 5, under=title)


def _add_other_tasks(items: RecordItems, lead: StoredRecord | None, branch: str, after: int) -> None:
    knowledge = items.knowledge
    others = (
        one
        for one in reversed(knowledge.records.shared.of(knowledge.project).checkpoints)
        if one.position > after and one is not lead and knowledge.places.is_work_on(one, branch)
    )
    for n, latest in enumerate(islice(knowledge.tasks.open(others), _MOST_TASKS + 1)):
        if after and n < _MOST_MOVED:  # what it now says is itself the news
            items.add_task(latest, rank=2, after=after, most=5)
        elif n < _MOST_TASKS:
            items.add_task_title(items.briefing.section(_OTHER_TASKS), latest, rank=5)
        else:
            items.briefing.section(_OTHER_TASKS).items.append(
                Item("`digest` lists older ones", rank=7, kind=Kind.HINT)
            )


def _add_notes(items: RecordItems, lead: StoredRecord | None, after: int) -> None:
    knowledge, section = items.knowledge, items.briefing.section(background.NOTES)
    found = notes.since(knowledge, knowledge.project, knowledge.branch, lead, _NOTES_READ)
    if any(notes.is_uncommitted(knowledge, note.record) for note in found[:_MOST_NOTES]):
        items.briefing.signals.add(Signal.UNCOMMITTED)
    topic = (
        {term for one in knowledge.records.statements(lead) for term in one.terms} - GENERAL
        if lead
        else set()
    )
    ranks = {}
    for n, note in enumerate(note for note in found if note.record.position > after):
        bears = len(topic.intersection(note.terms)) >= 2
        if bears or not _is_summed_up(knowledge, note):
            telling = bears or is_dead_end(note) or calls_something_off(note)
            ranks[note] = (4 if telling else 5 if n < 5 else 7 if n < 15 else 9) - (0 if lead else 3)
    chosen = items.at_most(sorted(ranks, key=ranks.__getitem__), _MOST_NOTES)
    for note in sorted(chosen, key=lambda note: order(note.record)):
        items.add(section, note, ranks[note])


def _add_notes_elsewhere(items: RecordItems, lead: StoredRecord | None, after: int) -> None:
    """Work that died on another branch would otherwise go unseen."""
    knowledge = items.knowledge
    found = notes.since(knowledge, knowledge.project, "", lead, _MOST_NOTES)
    for note in [one for one in found if not knowledge.places.is_work_on(one.record, knowledge.branch)][
        :_MOST_ELSEWHERE
    ]:
        if note.record.position > after and notes.is_uncommitted(knowledge, note.record):
            items.briefing.signals.add(Signal.UNCOMMITTED)
            items.add(items.briefing.section("Notes on other branches"), note, 8)


def _is_summed_up(knowledge: Knowledge, note: Statement) -> bool:
    """Whether its author has since written a checkpoint on its branch, which is then of another task."""
    record = note.record
    theirs = reversed(knowledge.records.snapshot(record).by_author(record.author))
    later = takewhile(lambda one: one is not record, theirs)
    return any(one.kind == "checkpoint" and one.content.branch == record.content.branch for one in later)
