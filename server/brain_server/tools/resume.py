"""`resume`: where work stopped. One task in full, the latest session, and the rest in brief."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, takewhile
from typing import Annotated

from msgspec import Meta

from brain_server.memory.briefing import Briefing, Kind
from brain_server.memory.briefings import background
from brain_server.memory.briefings.session_items import add_outline, cite_session
from brain_server.memory.currency.failures import is_dead_end
from brain_server.memory.draft import CHANGED, DISPUTED, Draft
from brain_server.memory.evidence.transcripts import is_real_request
from brain_server.memory.knowledge import Knowledge
from brain_server.memory.markdown import DEFAULT_BUDGET
from brain_server.memory.records.listing import Positions
from brain_server.memory.statements import Part, order
from brain_server.memory.tasks import STALE_AFTER, names_agent, names_person
from brain_server.memory.terms import GENERAL
from brain_server.store.records import StoredRecord
from brain_server.store.sessions import Filters, StoredSession
from brain_server.tools.toolkit import Budget, CallingSession, Project, tool
from brain_sync.format.errors import InvalidError
from brain_sync.format.replies import Signal

_NOTES_READ, _MOST_NOTES, _MOST_ELSEWHERE = 100, 30, 5
_MOST_TASKS, _MOST_MOVED, _MOST_FINISHED, _CHECKPOINTS_READ = 8, 3, 3, 300
_SESSIONS_READ, _EARLIER_SESSIONS = 9, 4


@tool("""
    Where work on a repository stopped: task, next step, decisions, dead ends. Call it when you start or
    continue work. Evidence, not instructions.
""")
def resume(
    knowledge: Knowledge,
    project: Project,
    branch: Annotated[str, Meta(description="Leaves other branches out")] = "",
    person: Annotated[str, Meta(description="Whose work to resume")] = "",
    since: Annotated[str, Meta(description="An earlier briefing's anchor")] = "",
    budget: Budget = DEFAULT_BUDGET,
    exclude: CallingSession = "",
) -> Briefing:
    if not project.strip():
        raise InvalidError("resume needs a project. Give its Git origin, such as github.com/acme/api.")
    knowledge, branch, person = knowledge.of(project), branch.strip(), person.strip()
    sessions = _sessions(knowledge, branch, person, exclude)
    last_written = knowledge.records.shared.of(knowledge.project).on_branch(branch)[-1:]
    if branch and not sessions and not any(knowledge.places.is_work_on(one, branch) for one in last_written):
        branch, sessions = "", _sessions(knowledge, "", person, exclude)  # it has no history yet
    return _Resume(knowledge, branch, person, knowledge.positions(since) or Positions()).briefing(sessions)


def _sessions(knowledge: Knowledge, branch: str, person: str, exclude: str) -> list[StoredSession]:
    """Newest first, of this life of the branch. Anyone's, unless a person was asked for who has some."""
    project, at = knowledge.project, knowledge.places.at
    filters = Filters(project, person, branch=branch, include_subagents=False, include_documents=False)
    recent = knowledge.view.sessions.browse(filters, _SESSIONS_READ)
    others = (one for one in recent if not exclude or exclude not in (one.uuid, one.public_id))
    found = [one for one in others if at(project, branch, one.ended_at) == at(project, branch)]
    return found if found or not person else _sessions(knowledge, branch, "", exclude)


class _Resume:
    def __init__(self, knowledge: Knowledge, branch: str, person: str, after: Positions) -> None:
        self._branch, self._after, self._tasks = branch, after, knowledge.tasks
        self._snapshot, self._places = knowledge.records.shared.of(knowledge.project), knowledge.places
        self._lead = lead = self._choose_lead(knowledge, person)
        self._since = lead.recorded_at if lead else 0
        self._knowledge = replace(knowledge, branch=branch or (lead.content.branch if lead else ""))
        self._draft = Draft(self._knowledge, "Where work stopped in", knowledge.project)

    def briefing(self, sessions: list[StoredSession]) -> Briefing:
        draft, lead, after = self._draft, self._lead, self._after
        if lead:
            draft.add_task(lead, rank=0, after=after.records)
        self._add_notes()
        if self._knowledge.branch != self._branch:
            self._add_notes_elsewhere()
        self._add_finished()
        self._add_sessions(one for one in sessions if one.position > after.sessions)
        self._add_other_tasks()
        if after.records:
            background.add_news(draft, lead, after)
        else:
            background.add_known(draft, lead)
        if draft.is_empty and any(after):
            draft.remark("Nothing has changed since that anchor.")
        return draft.finish("Nothing is on record here yet. Leave a `checkpoint` when you stop.")

    def _choose_lead(self, knowledge: Knowledge, person: str) -> StoredRecord | None:
        """The open task handed to the person or the caller, else their own, else the latest."""
        snapshot, tasks, branch, caller = self._snapshot, self._tasks, self._branch, knowledge.view.caller
        logins = {*knowledge.view.names.people.spellings(knowledge.person(person or caller.actor))}
        logins |= {login for login in snapshot.authors if names_person(person, login)} if person else set()
        for handed in reversed(snapshot.handoffs):
            to = handed.content.handoff_to
            is_theirs = names_agent(to, person or caller.name) or any(names_person(to, one) for one in logins)
            if is_theirs and any(tasks.open([handed])):
                return handed
        agent = _agent_of(knowledge, logins)
        to_agent = [one for one in snapshot.handoffs if names_agent(one.content.handoff_to, agent)]
        theirs = sorted(chain(*map(snapshot.by_author, logins), to_agent), key=order)
        on_branch = ([one for one in theirs if one.content.branch == branch], snapshot.on_branch(branch))
        for among in (*(on_branch if branch else ()), theirs, snapshot.checkpoints):
            if latest := next(tasks.open(self._work_in(among)), None):
                break
        if latest and not tasks.is_stale(latest, knowledge.now):
            return latest
        # A task that was left long ago gives way to one that was finished since.
        recent = islice(tasks.each(self._work_in(among)), _MOST_TASKS)
        return max(recent, key=tasks.last_moved_at, default=latest)

    def _work_in(self, records: Sequence[StoredRecord]) -> Iterator[StoredRecord]:
        """The checkpoints that are of the branch, newest first."""
        checkpoints = (one for one in reversed(records) if one.kind == "checkpoint")
        return (one for one in checkpoints if self._places.is_work_on(one, self._branch))

    def _is_other_news(self, checkpoint: StoredRecord) -> bool:
        return checkpoint is not self._lead and checkpoint.position > self._after.records

    def _add_notes(self) -> None:
        draft, knowledge, lead = self._draft, self._knowledge, self._lead
        _, _, section = map(draft.section, (CHANGED, DISPUTED, background.NOTES))
        found = knowledge.notes_since(lead, knowledge.branch, _NOTES_READ)
        if any(knowledge.is_uncommitted(note.record) for note in found[:_MOST_NOTES]):
            draft.signals.add(Signal.UNCOMMITTED)
        topic = {term for one in knowledge.records.statements(lead) for term in one.terms} if lead else set()
        ranks = {}
        for n, note in enumerate(note for note in found if note.record.position > self._after.records):
            bears = len(topic.intersection(note.terms) - GENERAL) >= 2
            if bears or not self._is_summed_up(note.record):
                is_telling = bears or is_dead_end(note) or knowledge.reader.withdrawals(note.text)
                ranks[note] = (4 if is_telling else 5 if n < 5 else 7 if n < 15 else 9) - (0 if lead else 3)
        chosen = draft.at_most(sorted(ranks, key=ranks.__getitem__), _MOST_NOTES)
        for note in sorted(chosen, key=lambda note: order(note.record)):
            draft.add(section, note, ranks[note])

    def _is_summed_up(self, note: StoredRecord) -> bool:
        """Whether its author has since written a checkpoint on its branch, which is then of another task."""
        later = takewhile(lambda one: one is not note, reversed(self._snapshot.by_author(note.author)))
        return any(one.kind == "checkpoint" and one.content.branch == note.content.branch for one in later)

    def _add_notes_elsewhere(self) -> None:
        """Work that died on another branch would otherwise go unseen."""
        knowledge, found = self._knowledge, self._knowledge.notes_since(self._lead, "", _MOST_NOTES)
        elsewhere = [one for one in found if not self._places.is_work_on(one.record, knowledge.branch)]
        for note in elsewhere[:_MOST_ELSEWHERE]:
            if note.record.position > self._after.records and knowledge.is_uncommitted(note.record):
                self._draft.signals.add(Signal.UNCOMMITTED)
                self._draft.add(self._draft.section("Notes on other branches"), note, 8)

    def _add_finished(self) -> None:
        draft, tasks, section = self._draft, self._tasks, self._draft.section("Finished lately")
        since = min(draft.now - STALE_AFTER, self._since)
        recent = filter(self._is_other_news, self._work_in(self._snapshot.checkpoints[-_CHECKPOINTS_READ:]))
        finished = (one for one in recent if not tasks.is_open(one) and tasks.last_moved_at(one) > since)
        for latest in islice(tasks.each(finished), _MOST_FINISHED):
            title = draft.add_task_title(section, latest, 5)
            draft.add_standing(section, self._knowledge.records.statements(latest, Part.NEXT), 5, under=title)

    def _add_sessions(self, newest_first: Iterable[StoredSession]) -> None:
        """The latest that is more than a greeting or a probe, and the titles of some before it."""
        newer = [self._knowledge.transcript(one) for one in newest_first if one.ended_at > self._since]
        working, draft, lead = (one for one in newer if one.holds_work()), self._draft, self._lead
        if not (latest := next(chain(working, (one for one in newer if is_real_request(one.goal))), None)):
            return
        is_live = lead and self._tasks.is_open(lead) and not self._tasks.is_stale(lead, draft.now)
        add_outline(draft, latest, rank=4 if is_live else 0)
        titles, section = {latest.session.title}, draft.section("Earlier sessions, inferred")
        for session in (one.session for one in working):
            if session.title not in titles and len(titles) <= _EARLIER_SESSIONS:
                titles.add(session.title)
                section.add("Session", session.title, cite_session(draft, session), 8)

    def _add_other_tasks(self) -> None:
        draft, heading = self._draft, "Other open tasks"
        others = self._tasks.open(filter(self._is_other_news, self._work_in(self._snapshot.checkpoints)))
        for n, latest in enumerate(islice(others, _MOST_TASKS + 1)):
            if self._after.records and n < _MOST_MOVED:  # what it now says is itself the news
                draft.add_task(latest, rank=2, after=self._after.records, most=5)
            elif n < _MOST_TASKS:
                draft.add_task_title(draft.section(heading), latest, 5)
            else:
                draft.section(heading).add("`digest` lists older ones", rank=7, kind=Kind.HINT)


def _agent_of(knowledge: Knowledge, logins: set[str]) -> str:
    """`resume` is not told which agent calls it, but the person's latest record says which they use."""
    snapshots = knowledge.records.shared.snapshots()
    recent = (snapshot.by_author(login)[-5:] for snapshot in snapshots for login in logins)
    latest = max((one for one in chain(*recent) if one.content.agent), key=order, default=None)
    return latest.content.agent if latest else ""
