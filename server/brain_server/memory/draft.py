"""A briefing in the making. Statements go in as they stand now, each with its author, age and source."""

from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from typing import TypeVar

from brain_server.memory.briefing import Briefing, Detail, Item, Kind, Section, Source
from brain_server.memory.currency.compare import Effect
from brain_server.memory.currency.failures import is_dead_end
from brain_server.memory.currency.judging import Verdict
from brain_server.memory.knowledge import Knowledge
from brain_server.memory.quoting import list_of
from brain_server.memory.statements import Part, Statement, wording
from brain_server.memory.tasks import Progress
from brain_server.store.records import StoredRecord
from brain_sync.format.errors import InvalidError
from brain_sync.format.replies import Signal

T = TypeVar("T")

CHANGED, DISPUTED = "Changed", "People disagree"

_MOST_CHANGES, _OF_ONE_TASK = 6, Part.TASK | Part.STATE | Part.NEXT


def required(text: str, argument: str) -> str:
    if not text.strip():
        raise InvalidError(f"{argument} is empty. Say what you want to know about.")
    return text


class Draft(Briefing):
    """Every statement goes through here, so that no briefing can show a replaced value or one side of a dispute."""

    def __init__(self, knowledge: Knowledge, title: str, subject: str = "") -> None:
        super().__init__(title, subject, knowledge.now, knowledge.anchor(), zone=knowledge.zone)
        self.knowledge = knowledge
        self.shown: list[Statement] = []
        self.ended: list[Verdict] = []
        self._seen: set[Statement] = set()
        self._said: set[tuple[str, str]] = set()

    def if_empty(self, words: str) -> None:
        """Say that nothing is on record, if that is so."""
        if self.is_empty:
            self.signals.add(Signal.NO_RECORD)
            self.remark(words)

    def finish(self, if_empty: str = "") -> Briefing:
        """The plain data, which gives a renderer no way to read more."""
        if if_empty:
            self.if_empty(if_empty)
        return Briefing(**{field.name: getattr(self, field.name) for field in fields(Briefing)})

    def add(self, section: Section, one: Statement, rank: int, under: Item | None = None) -> Item | None:
        """Returns None if none of it still holds. What took its place is then shown instead."""
        if one in self._seen:
            return None
        self._seen.add(one)
        currency = self.knowledge.currency
        for verdict in currency.of(one).endings:
            self.tell_of(verdict)
            self.add(section, currency.latest_word(verdict.new), rank, under)
        return self.add_as_written(section, one, currency.of(one).text, rank, under)

    def add_as_written(
        self, section: Section, statement: Statement, text: str, rank: int, under: Item | None = None
    ) -> Item | None:
        """By itself this is for a question about the past, which no later record undoes."""
        said = (statement.record.project, wording(text))
        if not text or statement in self.shown or (said in self._said and statement.part not in _OF_ONE_TASK):
            return None
        self._said.add(said)
        self.shown.append(statement)
        if rivals := self.knowledge.currency.rivals(statement):
            section, rank = self.section(DISPUTED), min(rank, 2)
            under = under if under and under.kind is Kind.CONFLICT else None
            self.signals.add(Signal.CONFLICT)
        source = self._source_of(statement, section, is_partial=text != statement.text)
        kind = Kind.CONFLICT if rivals else Kind.WORDS
        item = section.add(_label(statement), text, source, rank, kind, under)
        if quotation := statement.record.content.quotation:
            said = Source(
                quotation.person, quotation.at, quotation.session, quotation.seq, statement.record.project
            )
            section.add("Said", quotation.text, said, rank + 1, Kind.QUOTATION, under or item)
        for rival in rivals:
            self.add(section, rival, rank, under or item)
        return item

    def add_standing(
        self, section: Section, found: Iterable[Statement], rank: int, under: Item | None = None
    ) -> None:
        """Only those that stand, with no word of the others."""
        for statement in filter(self.knowledge.stands, found):
            self.add(section, statement, rank, under)

    def add_task(self, latest: StoredRecord, rank: int, after: int = 0, most: int = 15) -> None:
        """A task's latest checkpoint, and what its checkpoints learned after log position `after`."""
        knowledge = self.knowledge
        section = self.section(knowledge.tasks.progress(latest).value, source=self._task_source(latest))
        self.signal_if_stale(latest)
        for statement in knowledge.records.statements(latest, _OF_ONE_TASK):
            if latest.position > after and not knowledge.is_outdated(statement):
                self.add(section, statement, rank + (statement.part is Part.STATE))
        checkpoints = [one for one in knowledge.tasks.checkpoints(latest) if one.position > after]
        for part, limit in ((Part.FAILED, 3 * most), (Part.DECISION, most), (Part.QUESTION, most)):
            found = knowledge.records.statements_in(checkpoints, part)
            distinct = list({one.text: one for one in reversed(found)}.values())[::-1]
            for n, statement in enumerate(self.at_most(distinct, limit)):
                if not knowledge.is_outdated(statement):
                    self.add(section, statement, rank + 2 + (part is Part.QUESTION) + (n >= 3))
        if latest.content.files and latest.position > after:
            section.add("Files", list_of(latest.content.files), rank=rank + 4)

    def add_task_title(self, section: Section, latest: StoredRecord, rank: int, *details: Detail) -> Item:
        """A task in one line, for its state or next step to go under."""
        progress = self.knowledge.tasks.progress(latest)
        label, kind = ("Task", Kind.OPEN_TASK) if progress is Progress.OPEN else (progress.value, Kind.WORDS)
        title, *rest = self.knowledge.records.statements(latest)
        self._seen.add(title)
        text = title.text or next((self.knowledge.currency.of(one).text for one in rest), "")
        return section.add(label, text, self._task_source(latest, *details), rank, kind)

    def brings_back(self, text: str, at: int) -> bool:
        """Whether a passage from that moment gives a value that this briefing reports as replaced since."""
        later = (verdict for verdict in self.ended if at < verdict.new.record.recorded_at)
        return any(verdict.is_repeated_in(text) for verdict in later)

    def signal_if_stale(self, latest: StoredRecord) -> None:
        if self.knowledge.tasks.is_stale(latest, self.now):
            self.signals.add(Signal.STALE)

    def at_most(self, found: list[T], limit: int) -> list[T]:
        if len(found) > limit:
            self.signals.add(Signal.TRUNCATED)
        return found[:limit]

    def tell_what_it_replaced(self, statement: Statement) -> None:
        for verdict in self.knowledge.currency.replaced_by(statement):
            self.tell_of(verdict)

    def tell_of(self, verdict: Verdict) -> None:
        """Say that something changed, without repeating the old value."""
        if any(told.old is verdict.old for told in self.ended):
            return
        self.ended.append(verdict)
        if verdict.effect is not Effect.ANSWERS:
            self.signals.add(Signal.CHANGED)
        if len(self.ended) <= _MOST_CHANGES:
            old, label = verdict.old.record, _label(verdict.old)
            what = {"Open question": "question", "Person": "fact"}.get(label, label.lower())
            by = Detail(f"{verdict.effect.value} by", verdict.new.record.author)
            where = Detail(f"`history` {'' if old.project else 'with no project '}has it")
            source = Source(old.author, old.recorded_at, old.public_id, None, old.project, (by, where))
            self.section(CHANGED).add(f"An earlier {what}", "", source, 2 if len(self.ended) == 1 else 6)

    def _task_source(self, latest: StoredRecord, *more: Detail) -> Source:
        details = [Detail("handed to", latest.content.handoff_to)] if latest.content.handoff_to else []
        details += [Detail("stale")] if self.knowledge.tasks.is_stale(latest, self.now) else []
        return cite(latest, [*self._where(latest, always=True), *details, *more])

    def _source_of(self, statement: Statement, section: Section, *, is_partial: bool) -> Source:
        record, task, records = statement.record, statement.record.content.task, self.knowledge.records
        details = [] if section.source and section.source.id == record.public_id else self._where(record)
        details += [Detail("the rest was replaced")] if is_partial else []
        extras = [Detail("task", task)] if task and statement.part is not Part.TASK else []
        extras += [Detail("team-wide")] if not record.project and record.kind != "preference" else []
        copies = records.snapshot(record).same_wording(record)[-4:]
        agreeing = {one.author for one in copies if self.knowledge.stands(records.statements(one)[0])}
        extras += [Detail("corroborated by", name) for name in sorted(agreeing - {record.author})]
        return replace(cite(record, details, extras), statement_id=record.public_id)

    def _where(self, record: StoredRecord, *, always: bool = False) -> list[Detail]:
        """Its repository and branch, where the reader would otherwise take it to hold here."""
        knowledge, branch = self.knowledge, record.content.branch
        details = [Detail("in", record.project)] if record.project not in ("", knowledge.project) else []
        if not knowledge.places.holds_on(record, knowledge.branch):
            return [*details, Detail("unmerged, on", branch)]
        return [*details, Detail("on", branch)] if branch and always else details


def cite(record: StoredRecord, details: Sequence[Detail] = (), extras: Sequence[Detail] = ()) -> Source:
    via = [Detail("via", record.content.agent)] if record.content.agent else []
    source = Source(record.author, record.recorded_at, record.public_id, None, record.project)
    return replace(source, details=(*details,), extras=(*extras, *via))


def _label(statement: Statement) -> str:
    part, record = statement.part, statement.record
    if part is Part.NEXT:
        return "Follow-up" if record.content.done else "Next step"
    if part in Part.FAILED | Part.NOTE and is_dead_end(statement):
        return "Dead end"
    return record.kind.capitalize() if part is Part.FACT else part.label
