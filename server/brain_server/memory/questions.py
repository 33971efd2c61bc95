"""A question or a task: the time and the kind of record that it asks for, and the statements that bear on it."""

from brain_server.memory.currency.failures import is_dead_end
from brain_server.memory.evidence.matching import answering, bearing, matches
from brain_server.memory.evidence.sought import SLIGHT, Sought
from brain_server.memory.knowledge import Knowledge
from brain_server.memory.statements import Part, Scope, Statement, author_key, order
from brain_server.memory.terms.vocabulary import any_of
from brain_server.search.timewords import period
from brain_server.store.records import StoredRecord

_MOST_TASKS, _MOST_LISTED = 3, 200
_ORDER = any_of(r"""
    (?:in )?(?:what|which) (?:order|sequence) | in (?:the )?(?:order|sequence)(?! to) | chronolog\w+ | timeline
    (?:order|sequence) (?:of|in which) | (?:earliest|oldest) first | (?:sorted|ordered) by (?:date|time) | over time
    (?:first|start) to (?:last|finish) | history of | before or after | one after (?:the other|another) | step by step
    (?:came|happened|was done|did we do) (?:first|before|after|next|last) | walk me through
""")
_KINDS = {
    Part.DECISION: any_of("deci(?:de|ded|sions?)"),
    Part.FAILED | Part.NOTE: any_of("dead ends? | what (?:has )?failed | did(?: not|n't) work | ruled out"),
    Part.QUESTION: any_of("(?:open|unanswered) questions?"),
    Part.FACT: any_of("preferences?"),
}


class Question:
    def __init__(self, knowledge: Knowledge, text: str, *, is_task: bool = False) -> None:
        self._knowledge, self.is_task = knowledge, is_task
        self.period, self.in_order = period(text, knowledge.now), bool(_ORDER.search(text))
        rest = _ORDER.sub(" ", self.period.rest if self.period else text)
        self._sought = Sought.among(knowledge, rest, knowledge.projects)
        keys = (author_key(word.text) for word in self._sought.words)
        self._authors = set(filter(knowledge.records.shared.frequency, keys))
        kinds = (parts for parts, cue in _KINDS.items() if cue.search(rest))
        # If it asks for nothing else, as "what did Ana decide?" does.
        self._kind = next((one for one in kinds if not self._has_subject(_KINDS[one].sub(" ", rest))), None)
        self.subject = rest if not self._kind and self._has_subject(rest) else ""
        if is_task and self.period and self.subject and not self._matching(self._scope(Part.ANY), False):
            self.period = None  # "fix this morning's crash"
        self.is_by_time = self.in_order or bool(self.period)

    def statements(self, parts: Part = Part.ANY, *, by_meaning: bool = True) -> list[Statement]:
        """Best first. Replaced ones are among them, and lead to what took their place."""
        if (self.is_by_time or self._kind) and not self.subject:
            return self._listed(self._scope(self._kind or parts))
        found = self._matching(self._scope(parts), by_meaning)
        if self.period and (not found or self.is_task):
            # The time words may be incidental ("the limit today") or part of the subject ("the freeze in March").
            found += self._matching(Scope(self._knowledge.projects, Part.LASTING), by_meaning)
        return found

    def tasks(self, found: list[Statement]) -> list[StoredRecord]:
        """The latest checkpoint of each task that is the one described, or close to it."""
        shares: dict[StoredRecord, float] = {}
        for record in (statement.record for statement in found if statement.record.kind == "checkpoint"):
            parts = self._knowledge.records.statements(record, Part.TASK | Part.STATE | Part.NEXT)
            said, latest = {term for one in parts for term in one.terms}, self._knowledge.tasks.latest(record)
            shares[latest] = max(shares.get(latest, 0), self._sought.coverage(self._sought.found_in(said)))
        best = sorted(shares, key=lambda latest: (shares[latest], order(latest)), reverse=True)[:_MOST_TASKS]
        return [latest for latest in best if shares[latest] >= max(0.35, 0.75 * shares[best[0]])]

    def _scope(self, parts: Part) -> Scope:
        return Scope(self._knowledge.projects, parts, *(self.period[:2] if self.period else ()))

    def _matching(self, scope: Scope, by_meaning: bool) -> list[Statement]:
        choose = bearing if self.is_task or self.in_order else answering
        found = matches(self._knowledge, self._sought, scope, by_meaning=by_meaning)
        return [match.statement for match in choose(self._sought, found)]

    def _has_subject(self, text: str) -> bool:
        words = Sought(text).words
        return any(word.weight > SLIGHT and author_key(word.text) not in self._authors for word in words)

    def _listed(self, scope: Scope) -> list[Statement]:
        records = self._knowledge.records
        found = (records.own if self._kind is Part.FACT else records.shared).newest(scope, _MOST_LISTED)
        found = [one for one in found if is_dead_end(one) or self._kind != Part.FAILED | Part.NOTE]
        return [one for one in found if not self._authors or author_key(one.record.author) in self._authors]
