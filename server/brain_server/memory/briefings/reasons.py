"""The records behind `before_you_try` and `why`."""

import re
from collections.abc import Iterable, Iterator

from brain_server.memory import dead_ends
from brain_server.memory.briefings import work
from brain_server.memory.briefings.citing import CHANGED, DISPUTED, Citer
from brain_server.memory.index import Scope
from brain_server.memory.items import Item, Part, file_key
from brain_server.memory.language.terms import terms
from brain_server.memory.ledger import View
from brain_server.memory.relevance import Inquiry
from brain_server.search import words
from brain_sync.format.paths import file_name, same_file, segments
from brain_sync.format.replies import Signal

_DECISIONS, _DEAD_ENDS, _OTHER, _TASKS = "Decisions", "Dead ends", "Notes and facts", "Tasks that touched it"
_MOST_DEAD_ENDS, _MOST_REASONS, _CHECKPOINTS_READ, _TEXTS_READ = 8, 30, 2000, 300
_LINE_NUMBER = re.compile(r"(?::\d+)+$")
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
    view = citer.view
    citer.page.reserve(_DECISIONS, _DEAD_ENDS, DISPUTED, _OTHER, _TASKS, CHANGED)
    scope = Scope([citer.project, ""] if citer.project else None)
    found = list(dict.fromkeys([*_listing(view, file, scope), *_naming(view, file, scope)]))
    found.sort(
        key=lambda item: (item.part is not Part.DECISION and not item.is_dead_end, -item.record.recorded_at)
    )
    for item in work.within(citer, found, _MOST_REASONS):
        if item.is_dead_end:
            if citer.show(_DEAD_ENDS, item, 2):
                citer.page.signals.add(Signal.TRIED)
        elif item.part is Part.DECISION:
            citer.show(_DECISIONS, item, 1)
        elif item.part is Part.TASK:
            citer.show(_TASKS, item, 5)
        elif not view.is_outdated(item):
            citer.show(_OTHER, item, 4)


def _listing(view: View, file: str, scope: Scope) -> Iterator[Item]:
    """A checkpoint's decisions and dead ends are about all of its files."""
    for task in view.team.shelf.index.best(
        {file_key(file): 1}, scope._replace(parts=Part.TASK), _CHECKPOINTS_READ
    ):
        if any(same_file(file, path) for path in _called(file, task.record.content.files)):
            yield from view.items(task.record, Part.TASK | Part.DECISION | Part.FAILED)


def _naming(view: View, file: str, scope: Scope) -> Iterator[Item]:
    """Texts that spell the file out, unless their record lists another file of that name."""
    own = dict.fromkeys(terms(" ".join(words.WORD.findall(file_name(file)))), 1.0)
    weights = dict.fromkeys(terms(" ".join(segments(file)[-3:-1])), 0.2) | own
    for shelf in view.shelves:
        for item in shelf.index.best(weights, scope, _TEXTS_READ, len(own)):
            paths = (
                _LINE_NUMBER.sub("", path.rstrip(".:-")) for path in _called(file, _PATH.findall(item.text))
            )
            listed = _called(file, item.record.content.files)
            if any(same_file(file, path) for path in paths) and all(same_file(file, path) for path in listed):
                yield item


def _called(file: str, paths: Iterable[str]) -> list[str]:
    """A quick first cut: those that have the file's name in them."""
    name = file_name(file)
    return [path for path in paths if name in path.lower()]
