"""Which statements still stand. It is worked out from the records alone, so a restart gives the same answer."""

from dataclasses import dataclass
from functools import cached_property, lru_cache, partial

from brain_server.memory.currency import neighbours
from brain_server.memory.currency.judging import CONFLICT_WINDOW, Effect, Verdict, judge
from brain_server.memory.currency.readings import claims, drop_readings, is_dead_end
from brain_server.memory.language.terms import terms
from brain_server.memory.records.branches import Places
from brain_server.memory.records.statements import Part, Statement, order
from brain_server.memory.records.visible import VisibleRecords
from brain_server.search.sentences import sentences
from brain_server.store.records import StoredRecord

_MOST_COPIES = 8
_ENDING = (Effect.REPLACES, Effect.CALLS_OFF, Effect.ANSWERS)
_GAP = "[…] "

# A verdict on two statements holds whatever else is written.
_judge = lru_cache(1 << 15)(partial(judge, alike=lambda *_: False))


def drop_verdicts() -> None:
    """After an erasure, so that nothing of the erased text stays in memory."""
    _judge.cache_clear()
    drop_readings()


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

    def __init__(self, records: VisibleRecords, places: Places, branch: str = "") -> None:
        self._records, self._places, self._branch = records, places, branch
        self._later: dict[Statement, Status] = {}
        self._earlier: dict[tuple[Statement, int], list[Verdict]] = {}

    def of(self, statement: Statement) -> Status:
        if statement not in self._later:
            verdicts = self._superseded(statement) or [
                verdict
                for new in neighbours.later(self._records.beside(statement.record), statement)
                for verdict in self._between(statement, new)
            ]
            self._later[statement] = Status(statement, verdicts)
        return self._later[statement]

    def replaced_by(self, statement: Statement) -> list[Verdict]:
        """The earlier statements that it replaced."""
        found = [verdict for verdict in self._effects(statement, 0) if verdict.effect is Effect.REPLACES]
        if target := self._records.get(statement.record.content.supersedes):
            found = [verdict for verdict in found if verdict.old.record is not target]
            found.insert(0, _replacement(self._records.statements(target)[0], statement))
        return found

    def rivals(self, statement: Statement) -> list[Statement]:
        """The current statements that dispute it, earlier or later."""
        since = statement.record.recorded_at - CONFLICT_WINDOW
        could = statement.part in Part.LASTING | Part.NOTE and not is_dead_end(statement)
        earlier = self._effects(statement, since) if could and _asserts_quietly(statement) else []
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
                    and len(said.intersection(old.terms)) >= max(1, min(len(said), len(old.terms)) // 3)
                    and any(verdict.effect is Effect.DISPUTES for verdict in self._between(old, new))
                    and old in self.rivals(new)
                ):
                    found.append((old, new))
        return found

    def confirmed_by(self, statement: Statement) -> list[Statement]:
        """The current statements that said the same before it, in other words."""
        if len(claims(statement.text)) != 1:
            return []
        return self._still_standing(statement, self._effects(statement, 0), Effect.CONFIRMS)

    def latest_word(self, statement: Statement) -> Statement:
        """Follow replacements to the one that stands."""
        seen = {statement}
        while (status := self.of(statement)).is_over and status.endings[-1].new not in seen:
            statement = status.endings[-1].new
            seen.add(statement)
        return statement

    def _between(self, old: Statement, new: Statement) -> list[Verdict]:
        return _judge(old, new) if self._reaches(old, new.record) else []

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
        return [_replacement(statement, records.statements(new)[0]) for new in by]

    def _still_standing(
        self, statement: Statement, verdicts: list[Verdict], effect: Effect
    ) -> list[Statement]:
        found = [v for v in verdicts if v.effect is effect and not self._is_ended(v.old, v.span)]
        return list(
            dict.fromkeys(v.new if v.old is statement else v.old for v in found if not self.of(v.new).is_over)
        )

    def _effects(self, statement: Statement, since: int) -> list[Verdict]:
        if (statement, since) not in self._earlier:
            older = neighbours.earlier(self._records.beside(statement.record), statement, since)
            self._earlier[statement, since] = [v for old in older for v in self._between(old, statement)]
        return self._earlier[statement, since]


def _asserts_quietly(statement: Statement) -> bool:
    """Only a statement with no word of change can dispute another, and a note only with a firm value."""
    quiet = (claim for claim in claims(statement.text) if not claim.announced and not claim.event)
    return any(statement.part in Part.LASTING or claim.quantities or claim.named for claim in quiet)


def _replacement(old: Statement, new: Statement) -> Verdict:
    return Verdict(Effect.REPLACES, old, new, (0, len(old.text)))


def repeats_old_value(verdict: Verdict, text: str) -> bool:
    """Whether the text has the terms of what was replaced that its replacement lacks."""
    start, end = verdict.span
    spelled = verdict.old.text[start:end]
    ended = [claim for claim in claims(verdict.old.text) if start <= claim.start < end]
    values = {term for claim in ended for term in claim.choice if not claim.quantities}
    values |= {term for term in terms(spelled) if term[0].isdigit()}
    return (frozenset(values).difference(verdict.new.terms) or terms(spelled)) <= terms(text)
