"""A question or a task, and the statements on record that bear on it."""

from dataclasses import dataclass, replace

from brain_server.memory.currency.readings import is_dead_end
from brain_server.memory.evidence import dead_ends, relevance, selection
from brain_server.memory.evidence.knowledge import Knowledge
from brain_server.memory.evidence.relevance import Inquiry
from brain_server.memory.language.cues import any_of
from brain_server.memory.language.question import asked_words, is_about_something
from brain_server.memory.language.terms import LIGHT, VAGUE, terms
from brain_server.memory.records.index import Scope
from brain_server.memory.records.statements import Part, Statement, author_key, order
from brain_server.search.query import Query
from brain_server.search.timewords import Period, period
from brain_server.store.records import StoredRecord

_MOST_TASKS, _MOST_LISTED = 3, 50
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
class Question:
    inquiry: Inquiry
    scope: Scope
    period: Period | None
    in_order: bool
    authors: frozenset[str]  # the keys of the people that it names

    @property
    def subject(self) -> str:
        """Its text without the words of time and order. Empty if it asks only for a time or a kind of record."""
        words = [word for word in self.inquiry.words if author_key(word.text) not in self.authors]
        return self.inquiry.text if is_about_something(words) else ""


def read(knowledge: Knowledge, text: str, *, is_task: bool = False) -> Question:
    spoken, scope = period(text, knowledge.now), Scope(knowledge.projects)
    during = scope._replace(since=spoken.since, until=spoken.until) if spoken else scope
    rest = _ORDER.sub(" ", spoken.rest if spoken else text)
    inquiry = relevance.inquire(knowledge, rest, scope, knowledge.project)
    authors = filter(knowledge.records.shared.frequency, (author_key(word.text) for word in inquiry.words))
    question = Question(inquiry, during, spoken, bool(_ORDER.search(text)), frozenset(authors))
    for pattern, parts in _KINDS:
        if pattern.search(rest):
            inquiry = relevance.inquire(knowledge, pattern.sub(" ", rest), scope, knowledge.project)
            if not (
                listing := replace(question, inquiry=inquiry, scope=during._replace(parts=parts))
            ).subject:
                return listing
    if is_task and spoken and question.subject:  # "fix this morning's crash"
        during_period = relevance.matches(knowledge, question.inquiry, during)
        if not selection.bearing(question.inquiry, during_period):
            return replace(question, period=None, scope=scope)
    return question


def statements(
    knowledge: Knowledge, question: Question, *, is_task: bool = False, parts: Part = Part.ANY
) -> list[Statement]:
    """Best first. Replaced ones are among them, and lead to what took their place."""
    inquiry, scope = question.inquiry, question.scope._replace(parts=question.scope.parts & parts)
    if not question.subject and (
        question.period or question.in_order or question.scope.parts is not Part.ANY
    ):
        return _listed(knowledge, question)
    choose = selection.bearing if is_task or question.in_order else selection.answering
    found = choose(inquiry, relevance.matches(knowledge, inquiry, scope))
    if question.period and (not found or is_task):
        # The time words may be incidental ("the limit today") or part of the subject ("the freeze in March").
        found += choose(inquiry, relevance.matches(knowledge, inquiry, Scope(scope.projects, Part.LASTING)))
    return [match.item for match in found]


def tasks(knowledge: Knowledge, question: Question, found: list[Statement]) -> list[StoredRecord]:
    """The latest checkpoint of each task that is the one described, or close to it."""
    shares: dict[StoredRecord, float] = {}
    for record in (statement.record for statement in found if statement.record.kind == "checkpoint"):
        parts = knowledge.records.statements(record, Part.TASK | Part.STATE | Part.NEXT)
        share = question.inquiry.coverage(question.inquiry.found_in({t for one in parts for t in one.terms}))
        latest = knowledge.tasks.latest(record)
        shares[latest] = max(shares.get(latest, 0), share)
    best = sorted(shares, key=lambda latest: (shares[latest], order(latest)), reverse=True)
    return [latest for latest in best if shares[latest] >= max(0.35, 0.75 * shares[best[0]])][:_MOST_TASKS]


@dataclass(frozen=True)
class DeadEnds:
    """Each best first, from any repository."""

    tried: list[Statement]  # surely this approach
    related: list[Statement]


def recorded_dead_ends(knowledge: Knowledge, approach: str) -> DeadEnds:
    inquiry = relevance.inquire(knowledge, approach, Scope(parts=Part.FAILED))
    return DeadEnds(dead_ends.matching(knowledge, inquiry, knowledge.project), [])


def _listed(knowledge: Knowledge, question: Question) -> list[Statement]:
    """With no subject, the question is about a time or a kind of record."""
    parts, records = question.scope.parts, knowledge.records
    found = (records.own if parts is Part.FACT else records.shared).newest(question.scope, 4 * _MOST_LISTED)
    found = [one for one in found if is_dead_end(one) or parts != Part.FAILED | Part.NOTE]
    return [one for one in found if not question.authors or author_key(one.record.author) in question.authors]


def holding_words(knowledge: Knowledge, query: Query, scope: Scope, limit: int) -> list[Statement]:
    """For `search`: those that have most of the query's words, best first."""
    words = asked_words(query.text)
    weights = {word.term: word.weight for word in words}
    least = sum(weights.values()) * 0.5
    if quoted := terms(" ".join(phrase.text for phrase in query.phrases)):
        weights, least = weights | dict.fromkeys(quoted, 4.0), 2 * len(quoted)
    weights |= {part: w.weight / len(w.parts) for w in words for part in w.parts if part not in weights}
    return [one for records in knowledge.records.sets for one in records.best(weights, scope, limit, least)]


def close_to(knowledge: Knowledge, statement: Statement, limit: int) -> list[Statement]:
    """The memories that share much of its wording, itself included."""
    record = statement.record
    weights = {term: 1.0 for term in sorted(statement.terms)[:40] if term not in LIGHT and term not in VAGUE}
    scope, least = Scope({record.project, ""}, Part.LASTING), max(1.5, 0.4 * len(weights))
    found = knowledge.records.beside(record).best(weights, scope, limit, least)
    return [other for other in found if other.record.kind != "checkpoint"]
