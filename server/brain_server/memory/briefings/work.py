"""One task on a page: its latest checkpoint, all that its checkpoints learned, and the notes since."""

from brain_server.memory.briefings.citing import STALE_AFTER, Citer, name
from brain_server.memory.briefings.lead import Request
from brain_server.memory.briefings.page import Line
from brain_server.memory.index import Scope
from brain_server.memory.items import Item, Part, on_branch, order
from brain_server.memory.ledger import View
from brain_server.store.records import StoredRecord
from brain_sync.format.replies import Signal

_MOST_FILES = 20


def show_task(citer: Citer, head: StoredRecord, rank: int, after: int = 0, most: int = 15) -> None:
    """It shows at `most` so many decisions or questions, and nothing from log position `after` or before."""
    view, heading = citer.view, task_heading(citer, head)
    if is_stale(view, head):
        citer.page.signals.add(Signal.STALE)
    citer.checkpoint = head
    if head.position > after:
        for item in view.items(head, Part.TASK | Part.STATE | Part.NEXT):
            if not view.is_outdated(item):
                citer.show(heading, item, rank + (item.part is Part.STATE))
    thread = [one for one in view.team.shelf.tasks[head.project].thread(head) if one.position > after]
    for part, part_rank in ((Part.FAILED, 2), (Part.DECISION, 2), (Part.QUESTION, 3)):
        found = [item for checkpoint in thread for item in view.items(checkpoint, part)]
        found = list({item.text: item for item in reversed(found)}.values())[::-1]
        if part is Part.QUESTION and head.content.done:
            continue
        for n, item in enumerate(within(citer, found, 3 * most if part is Part.FAILED else most)):
            citer.show(heading, item, rank + part_rank + (n >= 3))
    if (files := head.content.files) and head.position > after:
        citer.page.add(heading, Line("Files", list_of(files), rank=rank + 4))
    citer.checkpoint = None


def task_heading(citer: Citer, head: StoredRecord) -> str:
    content = head.content
    details = [
        f"{'Done' if content.done else 'Checkpoint'} by {citer.who(head)}",
        f"on {name(content.branch)}" if content.branch else "",
        f"handed to {name(content.handoff_to)}" if content.handoff_to else "",
        "stale" if is_stale(citer.view, head) else "",
    ]
    return f"{', '.join(filter(None, details))} ({head.public_id})"


def notes_since(
    view: View, project: str, branch: str, checkpoint: StoredRecord | None, limit: int
) -> list[Item]:
    """Newest first."""
    notes = view.team.shelf.index.newest(
        Scope([project], Part.NOTE, checkpoint.recorded_at if checkpoint else 0), 5 * limit
    )
    later = [note for note in notes if not checkpoint or order(note.record) > order(checkpoint)]
    return [note for note in later if on_branch(note.record, branch)][:limit]


def is_stale(view: View, checkpoint: StoredRecord) -> bool:
    return not checkpoint.content.done and view.now - checkpoint.recorded_at > STALE_AFTER


def branch_of(request: Request, lead: StoredRecord | None) -> str:
    return request.branch or (lead.content.branch if lead else "")


def is_uncommitted(view: View, note: StoredRecord) -> bool:
    """Whether no checkpoint on its branch has followed it."""
    for checkpoint in reversed(view.team.shelf.tasks[note.project].checkpoints):
        if order(checkpoint) < order(note):
            break
        if on_branch(checkpoint, note.content.branch):
            return False
    return True


def within(citer: Citer, items: list[Item], limit: int) -> list[Item]:
    if len(items) > limit:
        citer.page.signals.add(Signal.TRUNCATED)
    return items[:limit]


def list_of(paths: tuple[str, ...] | list[str]) -> str:
    more = f" and {len(paths) - _MOST_FILES} more" if len(paths) > _MOST_FILES else ""
    return ", ".join(name(path, 200) for path in paths[:_MOST_FILES]) + more
