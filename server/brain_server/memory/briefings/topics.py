"""What is known about a question (`recall`), and all that bears on a task (`context`)."""

from dataclasses import dataclass, replace

from brain_server.memory import dead_ends, hops, relevance, selection
from brain_server.memory.briefings import work
from brain_server.memory.briefings.citing import CHANGED, DISPUTED, Citer
from brain_server.memory.index import Scope
from brain_server.memory.items import Item, Part, author_key, order
from brain_server.memory.judging import DURABLE
from brain_server.memory.language.cues import any_of
from brain_server.memory.language.question import is_about_something
from brain_server.memory.ledger import View
from brain_server.memory.relevance import Inquiry
from brain_server.search.timewords import Period, period
from brain_server.store.records import StoredRecord
from brain_sync.format.replies import Signal

_KNOWN, _IN_ORDER, _DEAD_ENDS, _LINKED = (
    "On record",
    "Oldest first",
    "Dead ends",
    "Linked by a name, file or tag",
)
_MOST_TASKS, _MOST_LISTED, _EXPLAINED = 3, 50, 3
_EVENTS = Part.NOTE | Part.TASK | Part.STATE  # a later record does not undo their having happened
_ORDER = any_of(r"""
    in (?:what|which) (?:order|sequence) | (?:what|which) order | in (?:order|sequence)(?! to)
    in the (?:order|sequence) | (?:sorted|ordered) by (?:date|time) | one after (?:the other|another)
    (?:order|sequence) (?:of|in which) | chronolog\w+ | timeline | (?:earliest|oldest) first | step by step
    (?:first|start) to (?:last|finish) | over time | history of | before or after | walk me through
    (?:came|happened|was done|did we do) (?:first|before|after|next|last)
""")
_KINDS = [
    (any_of("deci(?:de|ded|sions?)"), Part.DECISION),
    (any_of("dead ends? | what (?:has )?failed | did(?: not|n't) work | ruled out"), Part.FAILED | Part.NOTE),
    (any_of("(?:open|unanswered) questions?"), Part.QUESTION),
    (any_of("preferences?"), Part.FACT),
]


@dataclass(frozen=True)
class Topic:
    inquiry: Inquiry
    scope: Scope
    period: Period | None
    in_order: bool
    authors: frozenset[str]  # the keys of the people that it names

    @property
    def has_subject(self) -> bool:
        return is_about_something(
            [word for word in self.inquiry.words if author_key(word.text) not in self.authors]
        )


def read(citer: Citer, text: str) -> Topic:
    view, project = citer.view, citer.project
    spoken = period(text, view.now)
    scope = Scope([project, ""] if project else None)
    during = scope._replace(since=spoken.since, until=spoken.until) if spoken else scope
    rest = _ORDER.sub(" ", spoken.rest if spoken else text)
    inquiry = relevance.inquire(view, rest, scope, project)
    authors = frozenset(
        filter(view.team.shelf.index.frequency, (author_key(word.text) for word in inquiry.words))
    )
    topic = Topic(inquiry, during, spoken, bool(_ORDER.search(text)), authors)
    for pattern, parts in _KINDS:
        if pattern.search(rest):
            inquiry = relevance.inquire(view, pattern.sub(" ", rest), scope, project)
            if not (
                listing := replace(topic, inquiry=inquiry, scope=during._replace(parts=parts))
            ).has_subject:
                return listing
    return topic


def recall(citer: Citer, topic: Topic) -> None:
    citer.page.reserve(DISPUTED, _IN_ORDER, _KNOWN, CHANGED)
    found = _found(citer, topic, for_task=False)
    _show(citer, topic, found)
    _show_linked(citer, topic, found)


def context(citer: Citer, topic: Topic) -> None:
    view = citer.view
    if topic.period and topic.has_subject and not _bears_in_period(view, topic):  # "fix this morning's crash"
        topic = replace(topic, period=None, scope=Scope(topic.scope.projects))
    found = _found(citer, topic, for_task=True)
    heads = [] if topic.in_order or topic.period else _tasks(citer, topic, found)
    citer.page.reserve(
        *(work.task_heading(citer, head) for head in heads), DISPUTED, _IN_ORDER, _KNOWN, CHANGED
    )
    for n, head in enumerate(heads):
        work.show_task(citer, head, rank=2 * n, most=3 if n else 10)
    _show(citer, topic, found)
    for item in dead_ends.matching(view, topic.inquiry, citer.project)[:5]:
        if item.record.project in (citer.project or item.record.project, ""):
            citer.show(_DEAD_ENDS, item, 3)
            citer.page.signals.add(Signal.TRIED)
    for head in heads[:1]:
        notes = work.notes_since(view, head.project, head.content.branch, head, 20)
        about = {term for item in view.items(head) for term in item.terms}
        for note in notes:
            if note.record.author == head.author or len(about.intersection(note.terms)) >= 2:
                citer.show(_KNOWN, note, 5)
    _show_linked(citer, topic, found)
    if any(item.is_dead_end for item in citer.shown):
        citer.page.signals.add(Signal.TRIED)
    if heads and any(
        item.part is Part.NOTE and work.is_uncommitted(view, item.record) for item in citer.shown
    ):
        citer.page.signals.add(Signal.UNCOMMITTED)


def _bears_in_period(view: View, topic: Topic) -> bool:
    return bool(selection.bearing(topic.inquiry, relevance.matches(view, topic.inquiry, topic.scope)))


def _found(citer: Citer, topic: Topic, *, for_task: bool) -> list[Item]:
    view, inquiry, scope = citer.view, topic.inquiry, topic.scope
    if not topic.has_subject and (topic.period or topic.in_order or scope.parts is not Part.ANY):
        return _listed(citer, topic)
    choose = selection.bearing if for_task or topic.in_order else selection.answering
    found = choose(inquiry, relevance.matches(view, inquiry, scope))
    if topic.period and (not found or for_task):
        # The time words may be incidental ("the limit today") or part of the subject ("the freeze in March").
        timeless = Scope(scope.projects, DURABLE)
        found += choose(inquiry, relevance.matches(view, inquiry, timeless))
    return [match.item for match in found]


def _listed(citer: Citer, topic: Topic) -> list[Item]:
    """With no subject, the question is about a time or a kind of record."""
    parts = topic.scope.parts
    index = (citer.view.own if parts is Part.FACT else citer.view.team).shelf.index
    found = index.newest(topic.scope, 4 * _MOST_LISTED)
    found = [item for item in found if item.is_dead_end or parts != Part.FAILED | Part.NOTE]
    found = [item for item in found if not topic.authors or author_key(item.record.author) in topic.authors]
    return work.within(citer, found, _MOST_LISTED)


def _tasks(citer: Citer, topic: Topic, found: list[Item]) -> list[StoredRecord]:
    """The latest checkpoint of each task that is the one described, or close to it."""
    shares: dict[StoredRecord, float] = {}
    for item in found:
        if item.record.kind == "checkpoint":
            said = {
                term
                for part in citer.view.items(item.record, Part.TASK | Part.STATE | Part.NEXT)
                for term in part.terms
            }
            head = citer.view.head(item.record)
            shares[head] = max(shares.get(head, 0), topic.inquiry.coverage(topic.inquiry.found_in(said)))
    best = sorted(shares, key=lambda head: (shares[head], order(head)), reverse=True)
    return [head for head in best if shares[head] >= max(0.35, 0.75 * shares[best[0]])][:_MOST_TASKS]


def _show(citer: Citer, topic: Topic, found: list[Item]) -> None:
    view, by_time = citer.view, topic.in_order or bool(topic.period)
    for n, item in enumerate(found):
        rank = 1 + min(n // 3, 5)
        if by_time and item.part in _EVENTS and not view.team.shelf.superseders(item.record):
            citer.show(_IN_ORDER, item, rank, as_written=True)
        elif not view.is_outdated(item):
            if citer.show(_IN_ORDER if by_time else _KNOWN, item, rank) and n < _EXPLAINED:
                citer.tell_what_it_replaced(item)
            if item.part in Part.STATE | Part.NEXT and work.is_stale(view, item.record):
                citer.page.signals.add(Signal.STALE)
        elif item.part is Part.STATE:  # the task has moved on, so say where to
            for newer in view.items(view.head(item.record), Part.TASK | Part.STATE):
                citer.show(_KNOWN, newer, rank)
    citer.page.sections[_IN_ORDER].sort(key=lambda line: line.order)


def _show_linked(citer: Citer, topic: Topic, found: list[Item]) -> None:
    if topic.in_order or topic.period:
        return
    start = [item for item in found if item in citer.shown] + [
        item for item in citer.shown if item not in found
    ]
    for item in hops.linked(citer.view, start, topic.scope):
        if not citer.view.is_outdated(item) and not citer.view.standing(item).is_over:
            citer.show(_LINKED, item, 7)
