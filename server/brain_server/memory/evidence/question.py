"""A question or a task, and the statements on record that bear on it."""

from dataclasses import dataclass, replace

from brain_server.memory.currency.judging import is_dead_end
from brain_server.memory.currency.questions import ASKS_FOR_KIND, ASKS_FOR_ORDER, SLIGHT, asked_words
from brain_server.memory.evidence.knowledge import Knowledge
from brain_server.memory.evidence.matching import Sought, answering, bearing, matches
from brain_server.memory.records.index import Scope
from brain_server.memory.records.statements import Part, Statement, author_key, order
from brain_server.memory.terms import GENERAL, terms
from brain_server.search.query import Query
from brain_server.search.timewords import Period, period
from brain_server.store.records import StoredRecord

_MOST_TASKS, _MOST_LISTED = 3, 50


@dataclass(frozen=True)
class Question:
    sought: Sought
    scope: Scope
    period: Period | None
    in_order: bool
    authors: frozenset[str]  # the keys of the people that it names

    @property
    def subject(self) -> str:
        """Its text without the words of time and order. Empty if it asks only for a time or a kind of record."""
        words = [word for word in self.sought.words if author_key(word.text) not in self.authors]
        return self.sought.text if any(word.weight > SLIGHT for word in words) else ""


def read(knowledge: Knowledge, text: str, *, is_task: bool = False) -> Question:
    spoken, scope = period(text, knowledge.now), Scope(knowledge.projects)
    during = scope._replace(since=spoken.since, until=spoken.until) if spoken else scope
    rest = ASKS_FOR_ORDER.sub(" ", spoken.rest if spoken else text)
    sought = Sought.of(knowledge, rest, scope.projects)
    authors = filter(knowledge.records.shared.frequency, (author_key(word.text) for word in sought.words))
    question = Question(sought, during, spoken, bool(ASKS_FOR_ORDER.search(text)), frozenset(authors))
    for parts, pattern in ASKS_FOR_KIND.items():
        if pattern.search(rest):
            sought = Sought.of(knowledge, pattern.sub(" ", rest), scope.projects)
            if not (listing := replace(question, sought=sought, scope=during._replace(parts=parts))).subject:
                return listing
    if is_task and spoken and question.subject:  # "fix this morning's crash"
        during_period = matches(knowledge, question.sought, during, by_meaning=False)
        if not bearing(question.sought, during_period):
            return replace(question, period=None, scope=scope)
    return question


def statements(
    knowledge: Knowledge, question: Question, *, is_task: bool = False, parts: Part = Part.ANY
) -> list[Statement]:
    """Best first. Replaced ones are among them, and lead to what took their place."""
    sought, scope = question.sought, question.scope._replace(parts=question.scope.parts & parts)
    is_listing = question.period or question.in_order or question.scope.parts is not Part.ANY
    if is_listing and not question.subject:
        return _listed(knowledge, question)
    choose = bearing if is_task or question.in_order else answering
    # Some parts alone are the background of another briefing, which is not worth the encoder's time.
    found = choose(sought, matches(knowledge, sought, scope, by_meaning=parts is Part.ANY))
    if question.period and (not found or is_task):
        # The time words may be incidental ("the limit today") or part of the subject ("the freeze in March").
        found += choose(sought, matches(knowledge, sought, Scope(scope.projects, Part.LASTING)))
    return [match.statement for match in found]


def tasks(knowledge: Knowledge, question: Question, found: list[Statement]) -> list[StoredRecord]:
    """The latest checkpoint of each task that is the one described, or close to it."""
    shares: dict[StoredRecord, float] = {}
    for record in (statement.record for statement in found if statement.record.kind == "checkpoint"):
        parts = knowledge.records.statements(record, Part.TASK | Part.STATE | Part.NEXT)
        share = question.sought.coverage(question.sought.found_in({t for one in parts for t in one.terms}))
        latest = knowledge.tasks.latest(record)
        shares[latest] = max(shares.get(latest, 0), share)
    best = sorted(shares, key=lambda latest: (shares[latest], order(latest)), reverse=True)
    return [latest for latest in best if shares[latest] >= max(0.35, 0.75 * shares[best[0]])][:_MOST_TASKS]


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
    weights = {term: 1.0 for term in sorted(statement.terms)[:40] if term not in GENERAL}
    scope, least = Scope({record.project, ""}, Part.LASTING), max(1.5, 0.4 * len(weights))
    found = knowledge.records.beside(record).best(weights, scope, limit, least)
    return [other for other in found if other.record.kind != "checkpoint"]
