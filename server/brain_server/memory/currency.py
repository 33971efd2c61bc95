"""Which statements still stand. It is worked out from the records alone, so a restart gives the same answer.

A later statement does one of three things to an earlier one. If a person or a rule is certain that it replaces it,
the earlier is left out. If the two are merely on one subject, the earlier is shown beneath the later. Otherwise both
stand. docs/currency.md has the details.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import NamedTuple

from brain_server.memory import rules, scoring
from brain_server.memory.branches import Places
from brain_server.memory.records import VisibleRecords
from brain_server.memory.scoring import Sought
from brain_server.memory.statements import Part, Scope, Statement, order, tag_key, wording
from brain_server.memory.terms import SLIGHT, terms, tokens
from brain_server.search.models import Models
from brain_server.store.records import StoredRecord
from brain_sync.format.times import DAY, LATEST

CONFLICT_WINDOW = 3 * DAY

_CLOSEST = 8  # records that a statement is compared with
_LEAST_SHARED = 0.15  # of its words' weight, for a record to be among them
_MOST_COPIES = 20
_SENTENCES_COMPARED = 12
_NEWEST_DISPUTED = 300  # statements, for a list of conflicts
_MOST_IN_A_WINDOW = 5_000
_SHARED_BY_A_SENTENCE = 2  # terms, for two statements to be read for a conflict
_SHARED_BY_LONG_ONES = 4

_CAN_END = Part.ASSERTING | Part.NEXT | Part.QUESTION
_CAN_CONFLICT = Part.LASTING | Part.NOTE


class Effect(Enum):
    """How a statement was ended."""

    REPLACES = "replaced"
    CALLS_OFF = "called off"
    ANSWERS = "answered"
    STRIKES = "struck"


class Verdict(NamedTuple):
    """That one statement certainly ends another, or one sentence of it."""

    effect: Effect
    old: Statement
    new: Statement
    sentence: int | None = None

    def is_repeated_in(self, text: str) -> bool:
        """Whether a text gives the value that was ended, on the same subject."""
        ended = self.old.text if self.sentence is None else self.old.sentences[self.sentence]
        said = terms(ended) - SLIGHT
        values = {token.term for token in tokens(ended) if token.is_name or token.term.isdigit()} & said
        gone = values - self.new.terms or said
        found = terms(text)
        return bool(gone) and gone <= found and 2 * len(said & found) > len(said)


class Side(NamedTuple):
    """One sentence of a statement, in a dispute."""

    statement: Statement
    sentence: int

    @property
    def id(self) -> str:
        is_whole = len(self.statement.sentences) == 1
        return self.statement.id if is_whole else f"{self.statement.id}.{self.sentence}"

    @property
    def said(self) -> Statement:
        return self.statement.by_sentence[self.sentence]

    @property
    def text(self) -> str:
        return self.said.text


@dataclass(frozen=True)
class Status:
    """What is left of a statement."""

    statement: Statement
    endings: list[Verdict]  # earliest first

    @cached_property
    def text(self) -> str:
        """What still holds. One replaced sentence does not take the others with it."""
        if not self.endings:
            return self.statement.text
        sentences = enumerate(self.statement.sentences)
        return "".join(sentence for number, sentence in sentences if self.keeps(number)).strip()

    @property
    def is_over(self) -> bool:
        return bool(self.endings) and not self.text

    def keeps(self, sentence: int) -> bool:
        """Whether the sentence with this number still holds."""
        return all(ending.sentence not in (None, sentence) for ending in self.endings)


class Currency:
    """Of the records that one caller sees, as they hold on one branch. Made for one call."""

    def __init__(self, records: VisibleRecords, places: Places, models: Models, branch: str = "") -> None:
        self._records = records
        self._places = places
        self._models = models
        self._branch = branch
        self._statuses: dict[Statement, Status] = {}
        self._later: dict[Statement, list[Statement]] = {}
        self._sought: dict[Statement, Sought] = {}
        self._disputes: dict[Statement, list[tuple[Side, Side]]] = {}

    # What is certain

    def of(self, statement: Statement) -> Status:
        if statement not in self._statuses:
            endings = self._by_people(statement)
            if not any(ending.sentence is None for ending in endings):
                by_rule = (self._by_rule(statement, new) for new in self._closest_later(statement))
                endings += [verdict for verdict in by_rule if verdict and not self._is_struck(verdict.new)]
            endings.sort(key=lambda ending: order(ending.new.record))
            self._statuses[statement] = Status(statement, endings)
        return self._statuses[statement]

    def is_superseded(self, record: StoredRecord) -> bool:
        """Whether a person has ended all of it."""
        first = self._records.statements(record)[0]
        return any(ending.sentence is None for ending in self._by_people(first))

    def replaced_by(self, new: Statement) -> list[Verdict]:
        """What it ended."""
        content = new.record.content
        named = (
            self._records.get(name.partition(".")[0]) for name in (content.supersedes, *content.ends) if name
        )
        candidates = self._records.statements_in(filter(None, named))
        verdicts = [verdict for old in candidates for verdict in self._by_people(old) if verdict.new is new]
        for old in self._closest_earlier(new):
            verdict = self._by_rule(old, new)
            if verdict and old not in candidates:
                verdicts.append(verdict)
        return verdicts

    def latest_word(self, statement: Statement) -> Statement:
        """Follow replacements to the one that stands."""
        seen = {statement}
        while self.of(statement).is_over and self.of(statement).endings[-1].new not in seen:
            statement = self.of(statement).endings[-1].new
            seen.add(statement)
        return statement

    # What is guessed

    def later_on_subject(self, old: Statement) -> Statement | None:
        """The latest standing statement that may have replaced it."""
        candidates = [new for new in self._closest_later(old) if self._could_follow(old, new)]
        for new in sorted(self._on_subject(old, candidates), key=lambda new: order(new.record), reverse=True):
            latest = self.latest_word(new)
            is_other = latest.part is not Part.STRIKE and latest.wording != old.wording
            if is_other and order(latest.record) > order(old.record) and latest not in self.rivals(old):
                return latest
        return None

    def earlier_on_subject(self, new: Statement) -> list[Statement]:
        """The standing statements that it may have replaced."""
        candidates = (old for old in self._closest_earlier(new) if self._could_follow(old, new))
        close = (old for old in candidates if self._on_subject(old, [new]))
        return [old for old in close if not self.of(old).is_over and old not in self.rivals(new)]

    def disputes(self, statement: Statement) -> list[tuple[Side, Side]]:
        """Each of its sentences that someone else's contradicts, with that other sentence."""
        if statement not in self._disputes:
            record = statement.record
            found = []
            if self._could_conflict(statement):
                since = record.recorded_at - CONFLICT_WINDOW
                scope = Scope([record.project], _CAN_CONFLICT, since, record.recorded_at + CONFLICT_WINDOW)
                for own in _sides(statement):
                    others = self._closest(self._sought_in(own.said), statement, scope)
                    found += [(own, side) for other in others for side in self._contradicting(own, other)]
            self._disputes[statement] = found
        return self._disputes[statement]

    def rivals(self, statement: Statement) -> list[Statement]:
        """The standing statements that contradict it, earlier or later."""
        return list(dict.fromkeys(other.statement for _, other in self.disputes(statement)))

    def conflicts(
        self, projects: Collection[str] | None, until: int = LATEST
    ) -> list[tuple[Statement, Statement]]:
        """The open conflicts of the team's latest facts and decisions, however much was written between the sides.

        Those that began after `until` are left out.
        """
        shared = self._records.shared
        newest = shared.newest(Scope(projects, Part.LASTING), _NEWEST_DISPUTED)
        if not newest or newest[-1].record.recorded_at > until:
            return []
        since = newest[-1].record.recorded_at - CONFLICT_WINDOW
        pool = shared.newest(Scope(projects, Part.LASTING, since), _MOST_IN_A_WINDOW)
        found = []
        for new, look_alikes in _look_alikes(pool, len(newest)):
            if new.record.recorded_at > until or not self._could_conflict(new):
                continue
            sides = [side for side in _sides(new) if not side.said.reading.says_a_change]
            found += [
                (old, new) for old in look_alikes if any(self._contradicting(own, old) for own in sides)
            ]
        return found

    def _by_people(self, statement: Statement) -> list[Verdict]:
        """By `supersedes`, and from the pages. To end a memory also ends the copies that others held by then."""
        record = statement.record
        verdicts: list[Verdict] = []
        for correction in self._records.corrections(record):
            verdicts += self._named_in(correction, statement)
        for copy in self._records.snapshot(record).same_wording(record)[-_MOST_COPIES:]:
            for correction in self._records.corrections(copy) if copy is not record else ():
                is_later = order(correction) > order(record)
                if is_later and wording(correction.content.text) != statement.wording:
                    of_copy = self._named_in(correction, self._records.statements(copy)[0])
                    verdicts += [verdict._replace(old=statement) for verdict in of_copy]
        return verdicts

    def _is_struck(self, statement: Statement) -> bool:
        """What is struck was never true, so what it replaced stands again."""
        return any(verdict.effect is Effect.STRIKES for verdict in self._by_people(statement))

    def _named_in(self, correction: StoredRecord, old: Statement) -> Iterator[Verdict]:
        new = self._records.statements(correction)[0]
        effect = Effect.STRIKES if new.part is Part.STRIKE else Effect.REPLACES
        if correction.content.supersedes == old.record.public_id and old in self._meant_by(new, old.record):
            yield Verdict(effect, old, new)
        for name in correction.content.ends:
            statement_id, _, sentence = name.rpartition(".")
            if name == old.id:
                yield Verdict(effect, old, new)
            elif statement_id == old.id and sentence.isdecimal() and int(sentence) < len(old.sentences):
                yield Verdict(effect, old, new, int(sentence))

    def _meant_by(self, new: Statement, target: StoredRecord) -> list[Statement]:
        """A memory that supersedes a checkpoint corrects the statement on its own subject, if there is one."""
        whole = self._records.statements(target)
        if target.kind != "checkpoint":
            return whole
        asserting = [old for old in whole if old.part in Part.ASSERTING]
        best = self._sought_in(new).matches(asserting)[:1]
        return [match.statement for match in best if match.score >= scoring.SAME_SUBJECT_CHANGED] or whole

    def _by_rule(self, old: Statement, new: Statement) -> Verdict | None:
        if old.record.project != new.record.project or not self._follows(old, new):
            return None  # a repository may differ from the team
        if old.part is Part.QUESTION:
            return Verdict(Effect.ANSWERS, old, new) if rules.answers(new.text, old.text) else None
        if old.part is Part.NEXT:
            return Verdict(Effect.CALLS_OFF, old, new) if rules.calls_off(new.text, old.text) else None
        if _are_of_different_things(old.record, new.record):
            return None
        if not rules.replaces(new.reading, old.reading) or old.is_dead_end or new.is_dead_end:
            return None
        claim = new.reading.claim
        is_unannounced = claim and old.reading.claim and not claim.is_change
        if is_unannounced and (Part.PASSING & (old.part | new.part) or _are_rival_writers(old, new)):
            return None
        return Verdict(Effect.REPLACES, old, new, 0 if len(old.sentences) > 1 else None)

    def _follows(self, old: Statement, new: Statement) -> bool:
        """Whether it comes later where the old one holds. An unmerged branch changes nothing elsewhere."""
        if order(new.record) <= order(old.record) or old.record.content.supersedes == new.record.public_id:
            return False
        if not new.record.content.branch:
            return True
        before = self._places.of(old.record)
        if before == self._places.of(new.record):
            return True
        if old.part in Part.NEXT | Part.QUESTION:  # these are of a task, and not of the code
            return not before.is_unmerged
        return not before.is_unmerged and self._places.holds_on(new.record, self._branch)

    def _could_follow(self, old: Statement, new: Statement) -> bool:
        """Notes and states are a diary, in which one entry on a subject does not usually outdate another."""
        if not self._follows(old, new) or old.is_dead_end or old.wording == new.wording:
            return False
        if old.part is Part.QUESTION:
            return "?" not in new.text
        if old.part is Part.NEXT:
            return new.part is not Part.STATE and (new.reading.says_a_change or new.reading.seems_to_call_off)
        if new.is_dead_end or new.reading.adds_one_more or old.part is new.part is Part.STATE:
            return False
        is_either_passing = bool(Part.PASSING & (old.part | new.part))
        is_only_one_a_rule = (old.part is Part.RULE) != (new.part is Part.RULE)
        if is_either_passing or is_only_one_a_rule:
            return new.reading.says_a_change or _have_other_amounts(old, new)
        return True

    def _on_subject(self, old: Statement, candidates: list[Statement]) -> list[Statement]:
        if not candidates:
            return []
        sought = self._sought_in(old)
        alike = (new for new in candidates if _is_a_move(old, new) or sought.shares_a_subject(new))
        matches = sought.matches(alike)
        close = (match.statement for match in matches if match.score >= _bar(old, match.statement))
        return [new for new in close if not sought.is_twin_of(new)]

    def _could_conflict(self, statement: Statement) -> bool:
        is_shared = statement.part in _CAN_CONFLICT and not statement.record.is_private
        return is_shared and not statement.is_dead_end

    def _contradicting(self, own: Side, other: Statement) -> list[Side]:
        """The standing sentences of another statement that contradict this one, if this still stands."""
        is_earlier = order(own.statement.record) <= order(other.record)
        old, new = (own.statement, other) if is_earlier else (other, own.statement)
        if not (_are_rival_writers(old, new) and self._could_conflict(other)):
            return []
        if old.part is new.part is Part.NOTE or _are_of_different_things(old.record, new.record):
            return []
        found = []
        for side in _sides(other):
            earlier, later = (own, side) if is_earlier else (side, own)
            if self._contradicts(earlier, later) and self._follows(old, new):
                found.append(side)
        if not found or not self.of(own.statement).keeps(own.sentence):
            return []
        return [side for side in found if self.of(other).keeps(side.sentence)]

    def _contradicts(self, earlier: Side, later: Side) -> bool:
        """Whoever says that something has changed corrects the other, and does not contradict them."""
        if later.said.reading.says_a_change or not have_other_values(earlier, later):
            return False
        if earlier.said.reading.adds_one_more or later.said.reading.adds_one_more:
            return False
        sought = self._sought_in(earlier.said)
        return not sought.is_twin_of(later.said) and sought.matches([later.said])[0].score >= scoring.DISPUTED

    def _closest_later(self, old: Statement) -> list[Statement]:
        if old not in self._later:
            record = old.record
            scope = Scope({record.project, ""}, Part.ASSERTING, record.recorded_at)
            can_end = old.part in _CAN_END and not old.is_dead_end
            self._later[old] = self._closest(self._sought_in(old), old, scope) if can_end else []
        return self._later[old]

    def _closest_earlier(self, new: Statement) -> list[Statement]:
        if new.part not in Part.ASSERTING:
            return []
        scope = Scope([new.record.project], _CAN_END, until=new.record.recorded_at)
        return self._closest(self._sought_in(new), new, scope)

    def _closest(self, sought: Sought, statement: Statement, scope: Scope) -> list[Statement]:
        """The few that are worth reading beside it."""
        least = _LEAST_SHARED * sought.weight
        found = self._records.beside(statement.record).best(sought.weights, scope, _CLOSEST, least)
        others = (other for other in found if other.record is not statement.record)
        return [other for other in others if not other.terms.isdisjoint(sought.weights)]

    def _sought_in(self, statement: Statement) -> Sought:
        if statement not in self._sought:
            records = self._records.beside(statement.record)
            projects = {statement.record.project, ""}
            self._sought[statement] = Sought(statement, records, projects, self._models)
        return self._sought[statement]


def _sides(statement: Statement) -> list[Side]:
    """Its first sentences, other than questions."""
    sentences = enumerate(statement.sentences[:_SENTENCES_COMPARED])
    return [Side(statement, number) for number, sentence in sentences if "?" not in sentence]


def _is_a_move(old: Statement, new: Statement) -> bool:
    """A change such as "we switched from npm to pnpm" may share only one word with the fact that it ends."""
    return new.reading.says_a_change and old.part in Part.LASTING and new.part in Part.LASTING


def _bar(old: Statement, new: Statement) -> float:
    """The more that the later seems to tell of a change, the less it need score."""
    if old.part is Part.NEXT or (old.reading.says_a_change and new.reading.says_a_change):
        return scoring.SAME_SUBJECT_CHANGED_AGAIN
    if new.reading.says_a_change or old.part is Part.QUESTION:
        return scoring.SAME_SUBJECT_CHANGED
    return scoring.SAME_SUBJECT


def _are_rival_writers(old: Statement, new: Statement) -> bool:
    """Whether two people wrote them at about one time, so that the later may not have known of the earlier."""
    is_close = new.record.recorded_at - old.record.recorded_at <= CONFLICT_WINDOW
    return is_close and _speaker(old.record) != _speaker(new.record)


def _speaker(record: StoredRecord) -> str:
    return record.content.quotation.person if record.content.quotation else record.author


def _are_of_different_things(old: StoredRecord, new: StoredRecord) -> bool:
    """The same words can mean another thing under another task or tag."""
    if old.content.task and new.content.task:
        return wording(old.content.task) != wording(new.content.task)
    old_tags = set(map(tag_key, old.content.tags))
    new_tags = set(map(tag_key, new.content.tags))
    return bool(old_tags - new_tags and new_tags - old_tags)


def _look_alikes(pool: list[Statement], first: int) -> Iterator[tuple[Statement, list[Statement]]]:
    """A quick first cut. For each of the first statements, the earlier ones with much the same words.

    The pool is newest first.
    """
    places: dict[tuple[str, str], list[int]] = defaultdict(list)  # by project and term
    for place, statement in enumerate(pool):
        for term in statement.terms:
            places[statement.record.project, term].append(place)
    for place, new in enumerate(pool[:first]):
        said = new.terms - SLIGHT
        enough = _SHARED_BY_A_SENTENCE if len(new.sentences) > 1 else min(len(said) / 2, _SHARED_BY_LONG_ONES)
        since = new.record.recorded_at - CONFLICT_WINDOW
        end = bisect_right(pool, -since, place, key=lambda old: -old.record.recorded_at)
        shared = Counter[int]()
        for term in said:
            having = places[new.record.project, term]
            shared.update(having[bisect_right(having, place) : bisect_left(having, end)])
        yield new, [pool[other] for other in sorted(shared) if shared[other] >= enough]


def _have_other_amounts(old: Statement, new: Statement) -> bool:
    kinds_gone = {amount.kind for amount in old.amounts - new.amounts}
    return any(amount.kind in kinds_gone for amount in new.amounts - old.amounts)


def have_other_values(first: Side, second: Side) -> bool:
    """Whether one denies the other, or each gives an amount or a choice where the other gives another."""
    ours = first.said
    theirs = second.said
    if _have_other_amounts(ours, theirs):
        return True
    if ours.reading.is_negated != theirs.reading.is_negated:
        return rules.are_alike_but_for_a_not(ours.text, theirs.text)
    if ours.amounts & theirs.amounts or not (_is_a_choice(ours) or _is_a_choice(theirs)):
        return False  # a service can depend on many things
    return bool(_names(ours) - theirs.terms and _names(theirs) - ours.terms)


def _is_a_choice(sentence: Statement) -> bool:
    return sentence.part in Part.DECISION | Part.RULE or sentence.reading.seems_to_choose


def _names(sentence: Statement) -> set[str]:
    """Their terms. An owner is a name even where it opens the sentence."""
    names = {token.term for token in sentence.tokens if token.is_name and token.term}
    claim = sentence.reading.claim
    owners = [str(value.value) for value in claim.values if value.kind == "owner"] if claim else []
    return names.union(*map(terms, owners))
