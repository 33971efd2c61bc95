"""The records behind `before_you_try` and `why`."""

import re

from brain_server.memory import dead_ends
from brain_server.memory.briefings import work
from brain_server.memory.briefings.citing import CHANGED, DISPUTED, Citer
from brain_server.memory.index import Scope
from brain_server.memory.items import Item, Part, file_key
from brain_server.memory.language.terms import chunk_terms
from brain_server.memory.relevance import Inquiry
from brain_sync.format.paths import file_name, same_file, segments
from brain_sync.format.replies import Signal

_MOST_DEAD_ENDS, _MOST_REASONS = 8, 40
_PATH = re.compile(r"[\w.~@:/\\-]+")


def before_you_try(citer: Citer, inquiry: Inquiry) -> None:
    view, project = citer.view, citer.project
    found = [
        item
        for item in dead_ends.matching(view, inquiry, project)[: 3 * _MOST_DEAD_ENDS]
        if not view.standing(item).is_over
    ]
    found.sort(key=lambda item: item.record.project not in (project, ""))
    for n, item in enumerate(work.within(citer, found, _MOST_DEAD_ENDS)):
        if citer.show("Tried before: evidence, not a veto", item, n):
            citer.page.signals.add(Signal.TRIED)
            if project and item.record.project not in (project, ""):
                citer.page.signals.add(Signal.OTHER_PROJECT)


def why(citer: Citer, file: str) -> None:
    view, name = citer.view, file_name(file)
    citer.page.reserve(
        "Decisions", "Dead ends", DISPUTED, "Notes and facts", "Tasks that touched it", CHANGED
    )
    scope = Scope([citer.project, ""] if citer.project else None)
    weights = {file_key(file): 4.0} | dict.fromkeys(chunk_terms(name), 1.0)
    weights |= {
        term: 0.5 for folder in segments(file)[-3:-1] for term in chunk_terms(folder) if term not in weights
    }
    candidates = [
        item for shelf in view.shelves for item in shelf.index.best(weights, scope, 15 * _MOST_REASONS, 1)
    ]
    found = [item for item in candidates if _is_about(item, file, name)]
    found.sort(key=lambda item: (item.part not in Part.DECISION | Part.FAILED, -item.record.recorded_at))
    for item in work.within(citer, found, _MOST_REASONS):
        if item.is_dead_end:
            if citer.show("Dead ends", item, 2):
                citer.page.signals.add(Signal.TRIED)
        elif item.part is Part.TASK:
            citer.show("Tasks that touched it", item, 5)
        elif not view.is_outdated(item):
            citer.show(
                *(("Decisions", item, 1) if item.part is Part.DECISION else ("Notes and facts", item, 4))
            )


def _is_about(item: Item, file: str, name: str) -> bool:
    """A checkpoint's decisions and dead ends are about all its files. Any other text must name the file."""
    listed = item.record.content.files
    if item.part in Part.DECISION | Part.FAILED | Part.TASK and any(
        name in path.lower() and same_file(file, path) for path in listed
    ):
        return True
    if name not in item.text.lower() or any(
        file_name(path) == name and not same_file(file, path) for path in listed
    ):
        return False
    paths = (
        re.sub(r":\d+$", "", path.rstrip(".:-")) for path in _PATH.findall(item.text) if name in path.lower()
    )
    return any(same_file(file, path) for path in paths)
