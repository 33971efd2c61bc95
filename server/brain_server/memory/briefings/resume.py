"""Where work stopped."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

from brain_server.memory import relevance, selection
from brain_server.memory.briefings import work
from brain_server.memory.briefings.citing import CHANGED, DISPUTED, Citer, name
from brain_server.memory.briefings.page import Line
from brain_server.memory.index import Scope
from brain_server.memory.items import Item, Part, on_branch, order
from brain_server.memory.judging import Effect
from brain_server.memory.ledger import View
from brain_server.store.records import StoredRecord
from brain_sync.format.replies import Signal

NOTES = "Notes"
_OTHER_TASKS, _DEAD_ENDS, _KNOWN, _YOURS = (
    "Other open tasks",
    "Other dead ends",
    "Decisions and facts",
    "Your preferences",
)
_MOST_NOTES, _MOST_TASKS, _MOST_OTHERS, _MOST_NEW = 30, 8, 8, 40


@dataclass(frozen=True)
class Request:
    project: str
    branch: str
    names: frozenset[str]  # in lower case, of the person or agent whose work is wanted
    after: int  # a log position, or 0 for everything


def fill(citer: Citer, request: Request) -> StoredRecord | None:
    """Returns the checkpoint that the page leads with."""
    view = citer.view
    lead = _lead(view, request)
    citer.page.reserve(work.task_heading(citer, lead) if lead else "", CHANGED, DISPUTED, NOTES)
    if lead:
        work.show_task(citer, lead, rank=0, after=request.after)
    _show_notes(citer, request, lead)
    return lead


def fill_background(citer: Citer, request: Request, lead: StoredRecord | None) -> None:
    _show_other_tasks(citer, request, lead)
    if request.after:
        _show_what_is_new(citer, request, lead)
    else:
        _show_what_is_known(citer, request, lead)


def _lead(view: View, request: Request) -> StoredRecord | None:
    tasks = view.team.shelf.tasks[request.project]

    def is_wanted(person: str) -> bool:
        spelled = person.casefold().removeprefix("@")
        return spelled in request.names or spelled.partition("@")[0] in request.names - _full_logins(
            request, spelled
        )

    def first(wanted: Callable[[StoredRecord], object]) -> StoredRecord | None:
        found = (one for one in tasks.open(request.branch, wanted) if not _is_superseded(view, one))
        return next(found, None)

    own = first(lambda one: is_wanted(one.author))
    agent = _usual_agent(view, request)
    choices = [
        first(lambda one: one.content.handoff_to and is_wanted(one.content.handoff_to)),
        first(lambda one: one.content.handoff_to.casefold() == agent and (not own or order(one) > order(own)))
        if agent
        else None,
        own,
        first(lambda one: one.content.branch == request.branch) if request.branch else None,
        first(lambda _: True),
    ]
    open_ = [one for one in choices if one]
    exact = [one for one in open_ if one.content.branch == request.branch] if request.branch else []
    closed = (
        one for one in reversed(tasks.checkpoints) if on_branch(one, request.branch) and one.content.done
    )
    return next(iter(exact or open_), None) or next(closed, None)


def _full_logins(request: Request, spelled: str) -> frozenset[str]:
    """Two logins at different domains are two people, whatever comes before the `@`."""
    differs = "@" in spelled and any("@" in known for known in request.names)
    return request.names if differs else frozenset()


def _usual_agent(view: View, request: Request) -> str:
    """`resume` is not told which agent calls it, but the person's latest record says which they use."""
    latest = islice(reversed(view.team.shelf.timeline(None)), 500)
    return next(
        (r.content.agent.casefold() for r in latest if r.author in request.names and r.content.agent), ""
    )


def _is_superseded(view: View, checkpoint: StoredRecord) -> bool:
    return bool(view.team.shelf.superseders(checkpoint))


def _show_notes(citer: Citer, request: Request, lead: StoredRecord | None) -> None:
    view = citer.view
    branch = request.branch or (lead.content.branch if lead else "")
    notes = work.notes_since(view, request.project, branch, lead, _MOST_NOTES + 1)
    if branch != request.branch:  # work that died on another branch would otherwise go unseen
        elsewhere = work.notes_since(view, request.project, "", lead, _MOST_OTHERS)
        for note in elsewhere:
            if (
                note not in notes
                and note.record.position > request.after
                and work.is_uncommitted(view, note.record)
            ):
                citer.page.signals.add(Signal.UNCOMMITTED)
                citer.show("Notes on other branches", note, 8)
    if any(work.is_uncommitted(view, note.record) for note in notes[:_MOST_OTHERS]):
        citer.page.signals.add(Signal.UNCOMMITTED)
    notes = [
        note for note in notes if note.record.position > request.after and not _is_taken_up(view, note, lead)
    ]
    topic = {term for item in view.items(lead) for term in item.terms} if lead else set()
    ranks = {}
    for n, note in enumerate(work.within(citer, notes, _MOST_NOTES)):
        telling = note.is_dead_end or bool(note.withdrawals) or len(topic.intersection(note.terms)) >= 2
        ranks[note] = (4 if telling else 5 if n < 5 else 7 if n < 15 else 9) - (0 if lead else 3)
    for note in ranks:
        citer.show(NOTES, note, ranks[note])


def _is_taken_up(view: View, note: Item, lead: StoredRecord | None) -> bool:
    """Whether its author has since written a checkpoint of their own, which sums it up."""
    tasks = view.team.shelf.tasks[note.record.project]
    for checkpoint in islice(reversed(tasks.checkpoints), 200):
        if order(checkpoint) < order(note.record):
            break
        if checkpoint.author == note.record.author and on_branch(checkpoint, note.record.content.branch):
            return (
                not lead
                or checkpoint.author != lead.author
                or len(set(note.terms) & set(view.items(lead)[0].terms)) < 2
            )
    return False


def _show_other_tasks(citer: Citer, request: Request, lead: StoredRecord | None) -> None:
    tasks = citer.view.team.shelf.tasks[request.project]
    others = tasks.open(request.branch, lambda one: one is not lead and one.position > request.after)
    for n, other in enumerate(islice(others, _MOST_TASKS + 1)):
        if n == _MOST_TASKS:
            citer.page.add(_OTHER_TASKS, Line("`history` lists older ones", rank=7))
        elif not _is_superseded(citer.view, other):
            content = other.content
            where = f", on {name(content.branch)}" if content.branch else ""
            where += f", handed to {name(content.handoff_to)}" if content.handoff_to else ""
            source = f"{citer.who(other)}{where}"
            title = name(content.task or content.state or content.next, 200)
            citer.page.add(_OTHER_TASKS, Line("Task", title, source, f"{source}, {other.public_id}", 5))


def _holds_here(view: View, item: Item, branch: str) -> bool:
    """What a finished task learned belongs to the whole project."""
    record = item.record
    return on_branch(record, branch) or (record.kind == "checkpoint" and view.head(record).content.done)


def _show_what_is_known(citer: Citer, request: Request, lead: StoredRecord | None) -> None:
    view, here = citer.view, [request.project]
    branch = request.branch or (lead.content.branch if lead else "")
    failures = view.newest(Scope(here, Part.FAILED), 4 * _MOST_OTHERS) + view.newest(
        Scope(here, Part.NOTE), 100
    )
    failures = [
        item
        for item in failures
        if item.is_dead_end and item not in citer.shown and _holds_here(view, item, branch)
    ]
    for item in sorted(failures, key=lambda item: order(item.record), reverse=True)[:_MOST_OTHERS]:
        citer.show(_DEAD_ENDS, item, 6)
    if lead and not lead.content.done:
        scope = Scope([request.project, ""], Part.FACT | Part.DECISION)
        inquiry = relevance.inquire(view, f"{lead.content.task}. {lead.content.next}", scope, request.project)
        found = selection.bearing(inquiry, relevance.matches(view, inquiry, scope))
        for match in [match for match in found if match.item.record.kind != "checkpoint"][:_MOST_OTHERS]:
            citer.show(_YOURS if match.item.record.kind == "preference" else _KNOWN, match.item, 6)
    decisions = [
        item for item in view.newest(Scope(here, Part.DECISION), 4 * _MOST_OTHERS) if _is_settled(view, item)
    ]
    facts = view.team.shelf.index.newest(
        Scope(here, Part.FACT, lead.recorded_at if lead else 0), _MOST_OTHERS
    )
    for item in [*decisions[:_MOST_OTHERS], *facts]:
        if not view.standing(item).is_over and citer.show(_KNOWN, item, 7) and item.may_announce:
            citer.tell_what_it_replaced(item)
    for item in view.own.shelf.index.newest(Scope([request.project, ""]), _MOST_OTHERS):
        if not view.standing(item).is_over:
            citer.show(_YOURS, item, 8)


def _is_settled(view: View, decision: Item) -> bool:
    """An open task's decisions belong to that task alone."""
    return decision.record.kind != "checkpoint" or view.head(decision.record).content.done


def _show_what_is_new(citer: Citer, request: Request, lead: StoredRecord | None) -> None:
    view = citer.view
    records = [
        r
        for shelf in view.shelves
        for project in (request.project, "")
        for r in shelf.timeline(project)
        if r.position > request.after
    ]
    found = [
        item
        for record in sorted(records, key=order, reverse=True)[: 2 * _MOST_NEW]
        for item in view.items(record)
    ]
    found = [item for item in found if item not in citer.shown and _holds_here(view, item, request.branch)]
    if lead and lead.position <= request.after:
        for item in view.items(lead, Part.NEXT | Part.STATE | Part.QUESTION):
            endings = view.standing(item).endings
            if any(
                f.new.record.position > request.after and f.effect is not Effect.CONFIRMS for f in endings
            ):
                citer.show(NOTES, item, 2)
    for item in work.within(citer, found, _MOST_NEW):
        record = item.record
        if item.part is Part.TASK and record.content.done:
            citer.show("Finished", item, 5)
        elif item.part in Part.FACT | Part.DECISION | Part.FAILED | Part.NOTE:
            heading = (
                _YOURS
                if record.kind == "preference"
                else {Part.FAILED: _DEAD_ENDS, Part.NOTE: NOTES}.get(item.part, _KNOWN)
            )
            citer.show(heading, item, 6)
    for item in citer.shown[:_MOST_NEW]:
        citer.tell_what_it_replaced(item)
