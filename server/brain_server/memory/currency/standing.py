"""Which statements still stand. It is worked out from the records alone, so a restart gives the same answer."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from brain_server.memory.currency.claims import Claim, Form, Value
from brain_server.memory.currency.clauses import Change
from brain_server.memory.currency.compare import Effect, relate
from brain_server.memory.currency.judging import CONFLICT_WINDOW, Reader, Verdict, could_conflict, verdicts
from brain_server.memory.records.branches import Places
from brain_server.memory.records.visible import VisibleRecords
from brain_server.memory.statements import Part, Scope, Statement, order
from brain_server.memory.terms import GENERAL, terms
from brain_server.search.sentences import Span, sentences
from brain_server.store.records import StoredRecord

_MOST_COPIES, _MOST_DISPUTED, _DISPUTABLE = 8, 20, 200
_CLOSEST, _MOST_TERMS = 7, 16
_VALUE_WORTH = 0.4  # what replaces a statement shares its subject, while its look-alikes share its value
_ENOUGH = 0.3  # of the weight of its words, or of the rarest few if it is long
_NAMING = (Form.NAME, Form.WORD)
_GAP = "[…] "


@dataclass(frozen=True)
class Status:
    statement: Statement
    endings: list[Verdict]  # the later statements that take away some or all of its text, earliest first
    disputes: list[Verdict]

    @cached_property
    def text(self) -> str:
        """What still holds. One replaced sentence does not take the others with it."""
        if not self.endings:
            return self.statement.text
        return "".join(self._rest_of(*span) for span in sentences(self.statement.text)).strip()

    @property
    def is_over(self) -> bool:
        return bool(self.endings) and not self.text

    def has_lost(self, span: Span) -> bool:
        return any(ending.span[0] < span[1] and span[0] < ending.span[1] for ending in self.endings)

    def _rest_of(self, start: int, end: int) -> str:
        text, kept = self.statement.text, []
        for first, last in sorted(verdict.span for verdict in self.endings):
            if first < end and start < last:
                kept.append(text[start:first])
                start = last
        kept.append(text[start:end])
        return _GAP.join(kept) if "".join(kept).strip() else ""


class Currency:
    """Of the records that one caller sees, as they hold on one branch. Made for one call."""

    def __init__(self, records: VisibleRecords, places: Places, reader: Reader, branch: str = "") -> None:
        self._records, self._places, self._reader, self._branch = records, places, reader, branch
        self._statuses: dict[Statement, Status] = {}

    def of(self, statement: Statement) -> Status:
        if statement not in self._statuses:
            found = self._superseded(statement) or self._by_later(statement)
            disputes = [one for one in found if one.effect is Effect.DISPUTES]
            endings = sorted((one for one in found if one not in disputes), key=lambda v: order(v.new.record))
            self._statuses[statement] = Status(statement, endings, disputes)
        return self._statuses[statement]

    def is_superseded(self, record: StoredRecord) -> bool:
        """Whether a later record names it under `supersedes`, and so ends all of it."""
        return bool(self._superseded(self._records.statements(record)[0]))

    def announces_change(self, statement: Statement) -> bool:
        return any(claim.change > Change.NONE for claim in self._claims(statement))

    def replaced_by(self, statement: Statement) -> list[Verdict]:
        """The earlier statements that it replaced."""
        found = [verdict for verdict in self._on_earlier(statement) if verdict.effect is Effect.REPLACES]
        if target := self._records.get(statement.record.content.supersedes):
            found = [verdict for verdict in found if verdict.old.record is not target]
            found.insert(0, Verdict(Effect.REPLACES, self._named_by(statement, target)[0], statement))
        return found

    def rivals(self, statement: Statement) -> list[Statement]:
        """The current statements that dispute it, earlier or later."""
        could = statement.part in Part.LASTING | Part.NOTE and not self.announces_change(statement)
        earlier = self._on_earlier(statement, statement.record.recorded_at - CONFLICT_WINDOW) if could else []
        disputes = [one for one in earlier if one.effect is Effect.DISPUTES] + self.of(statement).disputes
        still = (v for v in disputes if not (self.of(v.old).has_lost(v.span) or self.of(v.new).is_over))
        return list(dict.fromkeys(one.new if one.old is statement else one.old for one in still))

    def conflicts(self, projects: Collection[str] | None) -> list[tuple[Statement, Statement]]:
        """The open conflicts among the team's recent facts and decisions. The cheapest tests come first."""
        among = self._records.shared.newest(Scope(projects, Part.LASTING), _DISPUTABLE)
        return [
            (old, new)
            for n, (new, said) in enumerate((one, frozenset(one.terms)) for one in among)
            for old in among[n + 1 : n + 1 + _MOST_DISPUTED]
            if could_conflict(old, new) and 2 * len(said.intersection(old.terms)) >= min(len(said), 4)
            if any(claim.things.issubset(old.terms) for claim in self._claims(new))
            if self._between(old, new) and old in self.rivals(new)
        ]

    def latest_word(self, statement: Statement) -> Statement:
        """Follow replacements to the one that stands."""
        seen = {statement}
        while (status := self.of(statement)).is_over and status.endings[-1].new not in seen:
            statement = status.endings[-1].new
            seen.add(statement)
        return statement

    def _claims(self, statement: Statement) -> list[Claim]:
        return self._reader.claims(statement.text) if statement.part in Part.ASSERTING else []

    def _by_later(self, old: Statement) -> list[Verdict]:
        can_end = old.part in Part.LASTING | Part.NEXT | Part.QUESTION
        if not can_end and all(claim.form in (Form.WORD, Form.NONE) for claim in self._claims(old)):
            return []
        parts = Part.ASSERTING | Part.FAILED if old.part is Part.NEXT else Part.ASSERTING
        scope = Scope({old.record.project, ""}, parts, old.record.recorded_at)
        closest = self._closest(old, scope, [one.value for one in self._claims(old) if one.form in _NAMING])
        return [verdict for new in closest for verdict in self._between(old, new)]

    def _on_earlier(self, new: Statement, since: int = 0) -> list[Verdict]:
        parts = Part.ASSERTING if self.announces_change(new) else Part.LASTING
        scope = Scope([new.record.project], parts, since, new.record.recorded_at)
        claims = self._claims(new)
        closest = self._closest(new, scope, [claim.former for claim in claims]) if claims else []
        named = (old for old in closest if any(claim.things.issubset(old.terms) for claim in claims))
        return [verdict for old in named for verdict in self._between(old, new)]

    def _closest(self, statement: Statement, scope: Scope, values: list[Value]) -> list[Statement]:
        """The few that are worth reading closely: those with its rarest words, or with one of these values."""
        records, is_plan = self._records.beside(statement.record), statement.part is Part.NEXT
        names = {one for value in values for one in value if isinstance(one, str)}
        said = {*statement.terms, *(terms(statement.record.content.task[:200]) if is_plan else ())} - GENERAL
        counts = sorted((records.frequency(term, scope.projects), term) for term in said)
        weights = {
            term: 4 / math.log(2 + count) * (_VALUE_WORTH if term in names or term.isdigit() else 1)
            for count, term in [pair for pair in counts if pair[0] > 1][:_MOST_TERMS]
        }
        if is_plan:  # a few words can call it off, and much else is said about it
            return records.best(weights, scope, 3 * _CLOSEST)
        found = records.best(weights, scope, _CLOSEST, _ENOUGH * sum(sorted(weights.values())[-6:]))
        if names:  # "we switched from X to Y" may share only X
            found += records.best(dict.fromkeys(names, 1), scope, _CLOSEST)
        return list(dict.fromkeys(found))

    def _between(self, old: Statement, new: Statement) -> list[Verdict]:
        return verdicts(old, new, self._reader) if self._follows(old, new.record) else []

    def _follows(self, old: Statement, new: StoredRecord) -> bool:
        """Parallel branches stay apart, and an unmerged one changes nothing elsewhere."""
        if order(new) <= order(old.record):
            return False
        before, after = self._places.of(old.record), self._places.of(new)
        if before == after or not new.content.branch:
            return True
        if old.part in Part.NEXT | Part.QUESTION:  # these are of a task, not of the code
            return not old.record.content.branch or not before.is_unmerged
        return not before.is_unmerged and self._places.holds_on(new, self._branch)

    def _superseded(self, statement: Statement) -> list[Verdict]:
        """Superseding a record supersedes the copies of it that others held at the time."""
        record, records = statement.record, self._records
        by = records.superseders(record)
        for copy in records.snapshot(record).same_wording(record)[-_MOST_COPIES:]:
            later = (new for new in records.superseders(copy) if order(new) > order(record))
            by += [new for new in later if new not in by and new.content.text != record.content.text]
        found = (Verdict(Effect.REPLACES, statement, records.statements(new)[0]) for new in by)
        return [verdict for verdict in found if statement in self._named_by(verdict.new, record)]

    def _named_by(self, new: Statement, target: StoredRecord) -> list[Statement]:
        """A memory that settles a dispute with part of a checkpoint supersedes that part, and not the task."""
        whole = self._records.statements(target)
        if target.kind != "checkpoint" or new.record.kind == "checkpoint":
            return whole
        claims = [(old, claim) for old in whole[:_MOST_DISPUTED] for claim in self._claims(old)]
        disputed = [old for old, claim in claims if any(relate(claim, other) for other in self._claims(new))]
        return disputed or whole
