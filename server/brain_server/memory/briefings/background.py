"""What `resume` adds from the rest of the project: all that a newcomer needs, or only what is new."""

from brain_server.memory import relevance, selection
from brain_server.memory.briefings import work
from brain_server.memory.briefings.citing import NOTES, Citer
from brain_server.memory.briefings.lead import Request
from brain_server.memory.index import Scope
from brain_server.memory.items import Item, Part, on_branch, order
from brain_server.memory.judging import DURABLE
from brain_server.memory.ledger import View
from brain_server.store.records import StoredRecord

_DEAD_ENDS, _KNOWN, _YOURS = "Other dead ends", "Decisions and facts", "Your preferences"
_MOST, _MOST_DEAD_ENDS, _NOTES_READ, _MOST_NEW = 8, 20, 100, 30


def show_known(citer: Citer, request: Request, lead: StoredRecord | None) -> None:
    citer.page.reserve(_DEAD_ENDS, _KNOWN, _YOURS)
    _show_dead_ends(citer, request.project, work.branch_of(request, lead))
    if lead and not lead.content.done:
        _show_what_bears_on(citer, lead)
    _show_latest(citer, request.project, lead.recorded_at if lead else 0)
    for item in citer.view.own.shelf.index.newest(Scope([request.project, ""]), _MOST):
        if not citer.view.standing(item).is_over:
            citer.show(_YOURS, item, 8)


def show_new(citer: Citer, request: Request, lead: StoredRecord | None) -> None:
    view, after = citer.view, request.after
    for item in view.items(lead, Part.NEXT | Part.STATE | Part.QUESTION) if lead else ():
        for ending in view.standing(item).endings:
            if ending.new.record.position > after:
                citer.tell_of(ending)
    timelines = (shelf.timeline(project) for shelf in view.shelves for project in (request.project, ""))
    records = sorted((one for timeline in timelines for one in timeline if one.position > after), key=order)
    found = [item for record in records[: -2 * _MOST_NEW : -1] for item in view.items(record)]
    found = [item for item in found if item not in citer.shown and _holds_on(view, item, request.branch)]
    for item in work.within(citer, [item for item in found if _heading(item)], _MOST_NEW):
        citer.show(_heading(item), item, 6)
    for item in citer.shown[:_MOST_NEW]:
        citer.tell_what_it_replaced(item)


def _heading(item: Item) -> str:
    """Empty for the parts of a checkpoint that mean nothing apart from it."""
    if item.record.kind == "preference":
        return _YOURS
    if item.part is Part.TASK and item.record.content.done:
        return "Finished"
    return _KNOWN if item.part in DURABLE else {Part.FAILED: _DEAD_ENDS, Part.NOTE: NOTES}.get(item.part, "")


def _show_dead_ends(citer: Citer, project: str, branch: str) -> None:
    view, index = citer.view, citer.view.team.shelf.index
    found = index.newest(Scope([project], Part.FAILED), 4 * _MOST_DEAD_ENDS)
    found += [note for note in index.newest(Scope([project], Part.NOTE), _NOTES_READ) if note.is_dead_end]
    found = [item for item in found if item not in citer.shown and _holds_on(view, item, branch)]
    found.sort(key=lambda item: order(item.record), reverse=True)
    for n, item in enumerate(found[:_MOST_DEAD_ENDS]):
        citer.show(_DEAD_ENDS, item, 6 if n < _MOST else 8)


def _show_what_bears_on(citer: Citer, lead: StoredRecord) -> None:
    scope = Scope([lead.project, ""], DURABLE)
    inquiry = relevance.inquire(citer.view, f"{lead.content.task}. {lead.content.next}", scope, lead.project)
    found = selection.bearing(inquiry, relevance.matches(citer.view, inquiry, scope))
    for item in [match.item for match in found if match.item.record.kind != "checkpoint"][:_MOST]:
        citer.show(_heading(item), item, 6)


def _show_latest(citer: Citer, project: str, since: int) -> None:
    """The project's decisions, and the facts recorded `since`. An open task's decisions are its own."""
    view, index = citer.view, citer.view.team.shelf.index
    decisions = index.newest(Scope([project], Part.DECISION), 8 * _MOST)
    decisions = [
        item for item in decisions if item.record.kind != "checkpoint" or _is_done(view, item.record)
    ]
    for item in (*decisions[:_MOST], *index.newest(Scope([project], Part.FACT, since), _MOST)):
        standing = view.standing(item)
        if not standing.is_over or standing.endings[-1].new.record.recorded_at >= since:
            citer.show(_KNOWN, item, 7)
        if item.record.recorded_at >= since and (item.record.content.supersedes or item.may_announce):
            citer.tell_what_it_replaced(item)


def _holds_on(view: View, item: Item, branch: str) -> bool:
    """What a finished task learned belongs to the whole project."""
    return on_branch(item.record, branch) or _is_done(view, item.record)


def _is_done(view: View, record: StoredRecord) -> bool:
    return record.kind == "checkpoint" and view.head(record).content.done
