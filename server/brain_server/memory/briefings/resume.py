"""Where work stopped: one task in full, the notes since, and the other open tasks in brief."""

from itertools import islice

from brain_server.memory.briefings import work
from brain_server.memory.briefings.citing import CHANGED, DISPUTED, NOTES, STALE_AFTER, Citer, name
from brain_server.memory.briefings.lead import Request
from brain_server.memory.briefings.page import Line
from brain_server.memory.items import Item, on_branch, order
from brain_server.memory.language.terms import LIGHT, VAGUE
from brain_server.memory.ledger import View
from brain_server.store.records import StoredRecord
from brain_sync.format.replies import Signal

_OTHER_TASKS = "Other open tasks"
_NOTES_READ, _MOST_NOTES, _MOST_ELSEWHERE, _MOST_TASKS, _MOST_MOVED = 100, 30, 5, 8, 3


def show_lead(citer: Citer, request: Request, lead: StoredRecord | None) -> None:
    citer.page.reserve(work.task_heading(citer, lead) if lead else "", CHANGED, DISPUTED, NOTES)
    if lead:
        work.show_task(citer, lead, rank=0, after=request.after)
        if citer.view.now - lead.recorded_at > STALE_AFTER:
            citer.page.signals.add(Signal.STALE)
    _show_notes(citer, request, lead)
    if not request.branch and lead and lead.content.branch:
        _show_notes_elsewhere(citer, request, lead)


def show_other_tasks(citer: Citer, request: Request, lead: StoredRecord | None) -> None:
    shelf = citer.view.team.shelf
    others = shelf.tasks[request.project].open(
        request.branch,
        lambda one: one.position > request.after and one is not lead and not shelf.superseders(one),
    )
    for n, other in enumerate(islice(others, _MOST_TASKS + 1)):
        if request.after and n < _MOST_MOVED:  # what it now says is itself the news
            work.show_task(citer, other, rank=2, after=request.after, most=5)
        elif n < _MOST_TASKS:
            citer.page.add(_OTHER_TASKS, _in_brief(citer, other))
        else:
            citer.page.add(_OTHER_TASKS, Line("`history` lists older ones", rank=7))


def _in_brief(citer: Citer, checkpoint: StoredRecord) -> Line:
    content, source = checkpoint.content, citer.who(checkpoint)
    source += f", on {name(content.branch)}" if content.branch else ""
    source += f", handed to {name(content.handoff_to)}" if content.handoff_to else ""
    title = name(content.task or content.state or content.next, 200)
    return Line("Task", title, source, f"{source}, {checkpoint.public_id}", rank=5)


def _show_notes(citer: Citer, request: Request, lead: StoredRecord | None) -> None:
    view = citer.view
    notes = work.notes_since(view, request.project, work.branch_of(request, lead), lead, _NOTES_READ)
    if any(work.is_uncommitted(view, note.record) for note in notes[:_MOST_NOTES]):
        citer.page.signals.add(Signal.UNCOMMITTED)
    topic = {term for item in view.items(lead) for term in item.terms} - LIGHT - VAGUE if lead else set()
    ranks = {}
    for n, note in enumerate(note for note in notes if note.record.position > request.after):
        bears = len(topic.intersection(note.terms)) >= 2
        if bears or not _is_summed_up(view, note):
            telling = bears or note.is_dead_end or bool(note.withdrawals)
            ranks[note] = (4 if telling else 5 if n < 5 else 7 if n < 15 else 9) - (0 if lead else 3)
    for note in work.within(citer, sorted(ranks, key=ranks.__getitem__), _MOST_NOTES):
        citer.show(NOTES, note, ranks[note])
    citer.page.sections[NOTES].sort(key=lambda line: line.order)


def _show_notes_elsewhere(citer: Citer, request: Request, lead: StoredRecord) -> None:
    """Work that died on another branch would otherwise go unseen."""
    notes = work.notes_since(citer.view, request.project, "", lead, _MOST_NOTES)
    notes = [note for note in notes if not on_branch(note.record, lead.content.branch)][:_MOST_ELSEWHERE]
    for note in notes:
        if note.record.position > request.after and work.is_uncommitted(citer.view, note.record):
            citer.page.signals.add(Signal.UNCOMMITTED)
            citer.show("Notes on other branches", note, 8)


def _is_summed_up(view: View, note: Item) -> bool:
    """Whether its author has since written a checkpoint, which is then of another task."""
    later = view.team.shelf.latest_by(note.record, "checkpoint")
    return later is not None and order(later) > order(note.record)
