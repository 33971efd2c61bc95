"""Which statements still stand. It is worked out from the records alone, so a restart gives the same answer."""

from dataclasses import dataclass
from functools import cached_property

from brain_server.memory.currency import neighbours
from brain_server.memory.currency.compare import could_precede
from brain_server.memory.currency.judging import CONFLICT_WINDOW, Effect, Judge, Verdict
from brain_server.memory.records.branches import Places
from brain_server.memory.records.statements import Part, Statement, order
from brain_server.memory.records.visible import VisibleRecords
from brain_server.search.sentences import sentences
from brain_server.store.records import StoredRecord

_MOST_COPIES, _MOST_DISPUTED = 8, 20
_ENDING = (Effect.REPLACES, Effect.CALLS_OFF, Effect.ANSWERS)
_GAP = "[…] "


@dataclass(frozen=True)
class Status:
    statement: Statement
    verdicts: list[Verdict]  # what later statements did to it

    @cached_property
    def endings(self) -> list[Verdict]:
        """The verdicts that take away some or all of its text, earliest first."""
        return sorted((v for v in self.verdicts if v.effect in _ENDING), key=lambda v: order(v.new.record))

    @cached_property
    def text(self) -> str:
        """What still holds. One replaced sentence does not take the others with it."""
        if not self.endings:
            return self.statement.text
        return "".join(self._rest_of(*span) for span in sentences(self.statement.text)).strip()

    @property
    def is_over(self) -> bool:
        return bool(self.endings) and not self.text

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

    def __init__(self, records: VisibleRecords, places: Places, judge: Judge, branch: str = "") -> None:
        self._records, self._places, self._judge, self._branch = records, places, judge, branch
        self._later: dict[Statement, Status] = {}
        self._earlier: dict[tuple[Statement, int], list[Verdict]] = {}

    def of(self, statement: Statement) -> Status:
        if statement not in self._later:
            verdicts = (
                self._superseded(statement) or self._judged_by_later(statement) or self._overtaken(statement)
            )
            self._later[statement] = Status(statement, verdicts)
        return self._later[statement]

    def is_superseded(self, record: StoredRecord) -> bool:
        """Whether a later record names it under `supersedes`, and so ends all of it."""
        return bool(self._superseded(self._records.statements(record)[0]))

    def announces_change(self, statement: Statement) -> bool:
        return self._judge.may_announce(statement) and any(
            c.announced for c in self._judge.claims(statement.text)
        )

    def choices(self, statement: Statement) -> list[frozenset[str]]:
        """The terms of each value that it gives in words, and that still holds."""
        claims = self._judge.claims(statement.text)
        return [
            claim.choice for claim in claims if claim.choice and not self._is_ended(statement, claim.span)
        ]

    def replaced_by(self, statement: Statement) -> list[Verdict]:
        """The earlier statements that it replaced."""
        found = [verdict for verdict in self._effects(statement, 0) if verdict.effect is Effect.REPLACES]
        if target := self._records.get(statement.record.content.supersedes):
            found = [verdict for verdict in found if verdict.old.record is not target]
            found.insert(0, _replacement(self._named_by(statement, target)[0], statement))
        return found

    def rivals(self, statement: Statement) -> list[Statement]:
        """The current statements that dispute it, earlier or later."""
        since = statement.record.recorded_at - CONFLICT_WINDOW
        could = statement.part in Part.LASTING | Part.NOTE and not self.announces_change(statement)
        earlier = self._effects(statement, since) if could else []
        return self._still_standing(statement, [*earlier, *self.of(statement).verdicts], Effect.DISPUTES)

    def conflicts(self, among: list[Statement]) -> list[tuple[Statement, Statement]]:
        """The open conflicts among these, which are newest first. Only statements close in time can conflict."""
        found = []
        for n, new in enumerate(among):
            said = frozenset(new.terms)
            for old in among[n + 1 : n + 21]:
                if (
                    new.record.recorded_at - old.record.recorded_at <= CONFLICT_WINDOW
                    and old.record.author != new.record.author
                    and 2 * len(said.intersection(old.terms)) >= min(len(said), len(old.terms), 4)
                    and any(could_precede(claim, old.terms) for claim in self._judge.claims(new.text))
                    and any(verdict.effect is Effect.DISPUTES for verdict in self._between(old, new))
                    and old in self.rivals(new)
                ):
                    found.append((old, new))
        return found

    def confirmed_by(self, statement: Statement) -> list[Statement]:
        """The current statements that said the same before it, in other words."""
        if len(self._judge.claims(statement.text)) != 1:
            return []
        return self._still_standing(statement, self._effects(statement, 0), Effect.CONFIRMS)

    def latest_word(self, statement: Statement) -> Statement:
        """Follow replacements to the one that stands."""
        seen = {statement}
        while (status := self.of(statement)).is_over and status.endings[-1].new not in seen:
            statement = status.endings[-1].new
            seen.add(statement)
        return statement

    def _judged_by_later(self, old: Statement) -> list[Verdict]:
        claims = self._judge.claims(old.text) if old.part in Part.ASSERTING else []
        if old.part not in Part.LASTING | Part.NEXT | Part.QUESTION and not any(
            one.is_firm for one in claims
        ):
            return []
        later = neighbours.later(self._records.beside(old.record), old, claims)
        return [verdict for new in later for verdict in self._between(old, new)]

    def _overtaken(self, statement: Statement) -> list[Verdict]:
        """Two changes to one statement are of the same thing however they are worded, so the later one stands."""
        could = statement.part in Part.LASTING and self._judge.may_announce(statement)
        claims = self._judge.claims(statement.text) if could else []
        changes = [claim for claim in claims if claim.announced and claim.is_firm]
        replaced = self._effects(statement, 0) if len(changes) == 1 else []
        return [
            Verdict(Effect.REPLACES, statement, other.new, changes[0].span)
            for own in [verdict for verdict in replaced if verdict.effect is Effect.REPLACES][:1]
            for other in self._judged_by_later(own.old)
            if (other.effect, other.span) == (own.effect, own.span)
            and order(other.new.record) > order(statement.record)
            and self._reaches(statement, other.new.record)
            and self._judge.give_other_values(statement, other.new)
        ]

    def _between(self, old: Statement, new: Statement) -> list[Verdict]:
        return self._judge.verdicts(old, new) if self._reaches(old, new.record) else []

    def _reaches(self, old: Statement, new: StoredRecord) -> bool:
        """Parallel branches stay apart, and an unmerged one changes nothing elsewhere."""
        before, after = self._places.of(old.record), self._places.of(new)
        if before == after or not new.content.branch:
            return True
        if old.part in Part.NEXT | Part.QUESTION:  # these are of a task, not of the code
            return not old.record.content.branch or not before.is_unmerged
        return not before.is_unmerged and self._places.holds_on(new, self._branch)

    def _is_ended(self, statement: Statement, span: tuple[int, int]) -> bool:
        return any(v.span[0] < span[1] and span[0] < v.span[1] for v in self.of(statement).endings)

    def _superseded(self, statement: Statement) -> list[Verdict]:
        """Superseding a record supersedes the copies of it that others held at the time."""
        record, records = statement.record, self._records
        by = records.superseders(record)
        for copy in records.snapshot(record).same_wording(record)[-_MOST_COPIES:]:
            later = (new for new in records.superseders(copy) if order(new) > order(record))
            by += [new for new in later if new not in by and new.content.text != record.content.text]
        newer = (records.statements(new)[0] for new in by)
        return [_replacement(statement, new) for new in newer if statement in self._named_by(new, record)]

    def _named_by(self, new: Statement, target: StoredRecord) -> list[Statement]:
        """A memory that settles a dispute with part of a checkpoint supersedes that part, and not the task."""
        whole = self._records.statements(target)
        if target.kind != "checkpoint" or new.record.kind == "checkpoint":
            return whole
        asserting = self._records.statements(target, Part.ASSERTING)[:_MOST_DISPUTED]
        return [old for old in asserting if self._judge.disagree(old, new)] or whole

    def _still_standing(
        self, statement: Statement, verdicts: list[Verdict], effect: Effect
    ) -> list[Statement]:
        found = [v for v in verdicts if v.effect is effect and not self._is_ended(v.old, v.span)]
        return list(
            dict.fromkeys(v.new if v.old is statement else v.old for v in found if not self.of(v.new).is_over)
        )

    def _effects(self, statement: Statement, since: int) -> list[Verdict]:
        if (statement, since) not in self._earlier:
            claims = self._judge.claims(statement.text) if statement.part in Part.ASSERTING else []
            records = self._records.beside(statement.record)
            older = neighbours.earlier(records, statement, claims, since) if claims else []
            self._earlier[statement, since] = [v for old in older for v in self._between(old, statement)]
        return self._earlier[statement, since]


def _replacement(old: Statement, new: Statement) -> Verdict:
    return Verdict(Effect.REPLACES, old, new, (0, len(old.text)))
