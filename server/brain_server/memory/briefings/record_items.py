"""Putting statements in a briefing as they stand now, each with its author, age and source."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from brain_server.memory.briefing import Briefing, Detail, Item, Kind, Section, Source
from brain_server.memory.currency import Effect, Verdict, is_dead_end
from brain_server.memory.evidence.knowledge import Knowledge
from brain_server.memory.records.statements import Part, Statement, wording
from brain_server.memory.records.tasks import Progress
from brain_server.store.records import StoredRecord
from brain_sync.format import times
from brain_sync.format.replies import Signal

T = TypeVar("T")

CHANGED, DISPUTED = "Changed", "People disagree"
STALE_AFTER = 7 * times.DAY

_MOST_CHANGES, _MOST_FILES = 6, 15
_CITATION_CHARS, _QUOTE_CHARS = 60, 120  # about the least that a renderer spends on an item
_LABELS = {
    Part.DECISION: "Decision",
    Part.NOTE: "Note",
    Part.TASK: "Task",
    Part.STATE: "State",
    Part.NEXT: "Next step",
    Part.QUESTION: "Open question",
    Part.FAILED: "Dead end",
}


def label(statement: Statement) -> str:
    if statement.part is Part.NEXT and statement.record.content.done:
        return "Follow-up"
    if statement.part is Part.NOTE and is_dead_end(statement):
        return _LABELS[Part.FAILED]
    return _LABELS.get(statement.part) or statement.record.kind.capitalize()


def list_of(paths: Sequence[str]) -> str:
    more = f" and {len(paths) - _MOST_FILES} more" if len(paths) > _MOST_FILES else ""
    return ", ".join(paths[:_MOST_FILES]) + more


class RecordItems:
    """Every statement goes through here, so that no briefing can show a replaced value or one side of a dispute."""

    def __init__(self, knowledge: Knowledge, briefing: Briefing) -> None:
        self.knowledge, self.briefing = knowledge, briefing
        self.shown: list[Statement] = []
        self.ended: list[Verdict] = []
        self._seen: set[Statement] = set()
        self._said: set[tuple[str, str]] = set()
        self._deferred: list[tuple[int, Callable[[], None]]] = []

    def add(
        self,
        section: Section,
        statement: Statement,
        rank: int,
        *,
        as_written: bool = False,
        under: Item | None = None,
    ) -> Item | None:
        """Returns None if none of it still holds. What took its place is then shown instead."""
        if statement in self._seen or not statement.text:
            return None
        self._seen.add(statement)
        currency = self.knowledge.currency
        status = currency.of(statement)
        for verdict in () if as_written else status.endings:
            self.tell_of(verdict)
            self.add(section, currency.latest_word(verdict.new), rank, under=under)
        text = statement.text if as_written else status.text
        said = (statement.record.project, wording(text))
        if not text or (said in self._said and statement.part not in Part.TASK | Part.STATE | Part.NEXT):
            return None
        self._said.add(said)
        self.shown.append(statement)
        if rivals := currency.rivals(statement):
            section, rank = self.briefing.section(DISPUTED), min(rank, 2)
            under = under if under and under.kind is Kind.CONFLICT else None
            self.briefing.signals.add(Signal.CONFLICT)
        source = self._source_of(statement, section, is_partial=text != statement.text)
        item = Item(label(statement), text, source, rank, Kind.CONFLICT if rivals else Kind.WORDS, under)
        section.add(item)
        for rival in rivals:
            self.add(section, rival, rank, under=under or item)
        return item

    def add_task(self, latest: StoredRecord, rank: int, after: int = 0, most: int = 15) -> None:
        """A task's latest checkpoint, and what its checkpoints learned after log position `after`."""
        knowledge, section = self.knowledge, self.task_section(latest)
        if self.is_stale(latest):
            self.briefing.signals.add(Signal.STALE)
        if latest.position > after:
            for statement in knowledge.records.statements(latest, Part.TASK | Part.STATE | Part.NEXT):
                if not knowledge.is_outdated(statement):
                    self.add(section, statement, rank + (statement.part is Part.STATE))
        checkpoints = [one for one in knowledge.tasks.checkpoints(latest) if one.position > after]
        for part, lower, limit in (
            (Part.FAILED, 2, 3 * most),
            (Part.DECISION, 2, most),
            (Part.QUESTION, 3, most),
        ):
            found = [one for record in checkpoints for one in knowledge.records.statements(record, part)]
            distinct = list({one.text: one for one in reversed(found)}.values())[::-1]
            for n, statement in enumerate(self.at_most(distinct, limit)):
                if not knowledge.is_outdated(statement):
                    self.add(section, statement, rank + lower + (n >= 3))
        if latest.content.files and latest.position > after:
            section.items.append(Item("Files", list_of(latest.content.files), rank=rank + 4))

    def add_task_title(
        self, section: Section, latest: StoredRecord, rank: int, details: Sequence[Detail] = ()
    ) -> Item:
        """A task in one line, for its state or next step to go under."""
        progress, content = self.knowledge.tasks.progress(latest), latest.content
        title, kind = ("Task", Kind.OPEN_TASK) if progress is Progress.OPEN else (progress.value, Kind.WORDS)
        first, *rest = self.knowledge.records.statements(latest)
        self._seen.add(first)
        text = content.task or next((self.knowledge.currency.of(one).text for one in rest), "")
        section.items.append(Item(title, text, self._task_source(latest, details), rank, kind))
        return section.items[-1]

    def task_section(self, latest: StoredRecord) -> Section:
        return self.briefing.section(
            self.knowledge.tasks.progress(latest).value, source=self._task_source(latest)
        )

    def is_stale(self, latest: StoredRecord) -> bool:
        is_open = self.knowledge.tasks.progress(latest) is Progress.OPEN
        return is_open and self.knowledge.now - latest.recorded_at > STALE_AFTER

    def at_most(self, found: list[T], limit: int) -> list[T]:
        if len(found) > limit:
            self.briefing.signals.add(Signal.TRUNCATED)
        return found[:limit]

    def defer(self, rank: int, add: Callable[[], None]) -> None:
        """Leave to `add_deferred` some items of this rank that are slow to look up."""
        self._deferred.append((rank, add))

    def add_deferred(self, room: int | None = None) -> None:
        """Until the items that would be placed before them fill `room` characters."""
        for rank, add in sorted(self._deferred, key=lambda one: one[0]):
            ahead = (item for one in self.briefing.sections for item in one.items if item.rank <= rank)
            if room and sum(_CITATION_CHARS + min(len(item.text), _QUOTE_CHARS) for item in ahead) > room:
                self.briefing.signals.add(Signal.TRUNCATED)
                break
            add()
        self._deferred.clear()

    def tell_what_it_replaced(self, statement: Statement) -> None:
        for verdict in self.knowledge.currency.replaced_by(statement):
            self.tell_of(verdict)

    def tell_of(self, verdict: Verdict) -> None:
        """Say that something changed, without repeating the old value."""
        if any(told.old is verdict.old for told in self.ended):
            return
        self.ended.append(verdict)
        if verdict.effect is not Effect.ANSWERS:
            self.briefing.signals.add(Signal.CHANGED)
        if len(self.ended) <= _MOST_CHANGES:
            old = verdict.old.record
            what = {"Open question": "question", "Person": "fact"}.get(
                name := label(verdict.old), name.lower()
            )
            details = (
                Detail(f"{verdict.effect.value} by", verdict.new.record.author),
                Detail(f"`history` {'' if old.project else 'with no project '}has it"),
            )
            source = Source(old.author, old.recorded_at, old.public_id, None, old.project, details)
            item = Item(f"An earlier {what}", source=source, rank=2 if len(self.ended) == 1 else 6)
            self.briefing.section(CHANGED).items.append(item)

    def _task_source(self, latest: StoredRecord, more: Sequence[Detail] = ()) -> Source:
        details = [Detail("handed to", latest.content.handoff_to)] if latest.content.handoff_to else []
        details += [Detail("stale")] if self.is_stale(latest) else []
        return self.source(latest, [*self._where(latest, always=True), *details, *more])

    def _source_of(self, statement: Statement, section: Section, *, is_partial: bool) -> Source:
        record, content = statement.record, statement.record.content
        is_cited = section.source and section.source.id == record.public_id
        details = [] if is_cited else self._where(record)
        details += [Detail("the rest was replaced")] if is_partial else []
        extras = [Detail("task", content.task)] if content.task and statement.part is not Part.TASK else []
        extras += [Detail("team-wide")] if not record.project and record.kind != "preference" else []
        copies = self.knowledge.records.snapshot(record).same_wording(record)[-4:]
        agreeing = (
            copy for copy in copies if self.knowledge.stands(self.knowledge.records.statements(copy)[0])
        )
        extras += [
            Detail("corroborated by", name) for name in sorted({c.author for c in agreeing} - {record.author})
        ]
        return self.source(record, details, extras)

    def _where(self, record: StoredRecord, *, always: bool = False) -> list[Detail]:
        """Its repository and branch, where the reader would otherwise take it to hold here."""
        knowledge, branch = self.knowledge, record.content.branch
        details = [Detail("in", record.project)] if record.project not in ("", knowledge.project) else []
        if not knowledge.places.holds_on(record, knowledge.branch):
            return [*details, Detail("unmerged, on", branch)]
        return [*details, Detail("on", branch)] if branch and always else details

    def source(
        self, record: StoredRecord, details: Sequence[Detail] = (), extras: Sequence[Detail] = ()
    ) -> Source:
        extras = [*extras, Detail("via", record.content.agent)] if record.content.agent else extras
        return Source(
            record.author,
            record.recorded_at,
            record.public_id,
            None,
            record.project,
            tuple(details),
            tuple(extras),
        )
