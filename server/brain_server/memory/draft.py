"""A briefing in the making. Statements go in as they stand now, each with its author, age and source."""

from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from typing import NamedTuple, TypeVar

from brain_server.memory.briefing import Briefing, Detail, Item, Kind, Section, Source
from brain_server.memory.currency import Effect, Verdict
from brain_server.memory.knowledge import Knowledge
from brain_server.memory.quoting import list_of
from brain_server.memory.statements import Part, Statement, wording
from brain_server.memory.tasks import Progress
from brain_server.store.records import StoredRecord
from brain_sync.format.errors import InvalidError
from brain_sync.format.replies import Signal
from brain_sync.format.sessions import Role

T = TypeVar("T")

CHANGED = "Changed"
DISPUTED = "People disagree"
EARLIER = "Earlier on this subject"

_MOST_CHANGES = 6
_MOST_CORROBORATING = 3  # people who are named
_COPIES_READ = 50
_LEADING_OF_A_PART = 3
_LONGEST_CHAIN = 10  # of statements on one subject

_CONFLICT_RANK = 2
_FIRST_CHANGE_RANK = 2
_LATER_CHANGE_RANK = 6
_QUOTATION_RANKS_LOWER = 3

_OF_ONE_TASK = Part.TASK | Part.STATE | Part.NEXT


def required(text: str, argument: str) -> str:
    """The text of an argument that may not be blank."""
    if not text.strip():
        raise InvalidError(f"{argument} is empty. Say what you want to know about.")
    return text


def cite(record: StoredRecord, details: Sequence[Detail] = (), extras: Sequence[Detail] = ()) -> Source:
    """The source of something from a record."""
    via = [Detail("via", record.content.agent)] if record.content.agent else []
    return Source(
        record.author,
        record.recorded_at,
        record.public_id,
        None,
        record.project,
        (*details,),
        (*extras, *via),
    )


class _Placed(NamedTuple):
    section: Section
    item: Item


class Draft(Briefing):
    """Every statement goes through here, so that no briefing can show a replaced value or one side of a dispute."""

    def __init__(self, knowledge: Knowledge, title: str, subject: str = "") -> None:
        super().__init__(title, subject, knowledge.now, knowledge.anchor(), zone=knowledge.zone)
        self.knowledge = knowledge
        self.shown: list[Statement] = []
        self.ended: list[Verdict] = []
        self._seen: set[Statement] = set()
        self._placed: dict[tuple[str, str], _Placed] = {}  # by `_key`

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

    def add(
        self, section: Section, statement: Statement, rank: int, under: Item | None = None
    ) -> Item | None:
        """Add what still holds of it, and whatever took the place of the rest. Returns its own item, if it gets one."""
        if statement in self._seen or statement.part is Part.STRIKE:
            return None
        if statement.part is Part.TASK and not section.source:  # a task that is over must not look open
            return self._add_task_of(statement, section, rank)
        self._seen.add(statement)
        currency = self.knowledge.currency
        status = currency.of(statement)
        for verdict in status.endings:
            self.tell_of(verdict)
            self.add(section, currency.latest_word(verdict.new), rank, under)
        if not status.text or self._key(statement) in self._placed:
            return None

        newer = self._newest_on_subject(statement)
        if newer:
            self.add(section, newer, rank, under)
            placed = self._placed.get(self._key(newer))
            if placed:
                return self._add_earlier(placed, statement, rank)
        return self._add_item(section, statement, rank, under)

    def add_as_written(self, section: Section, statement: Statement, rank: int) -> None:
        """For a question about the past, which no later record undoes. What has been replaced since is marked."""
        if statement in self._seen:
            return
        self._seen.add(statement)
        self.shown.append(statement)
        source = self._source_of(statement, section)
        if self.knowledge.currency.of(statement).endings:
            self.signals.add(Signal.CHANGED)
            source = replace(source, details=(Detail("replaced since"), *source.details))
        section.add(statement.label, statement.text, source, rank)

    def add_standing(
        self, section: Section, found: Iterable[Statement], rank: int, under: Item | None = None
    ) -> None:
        """Add only those that stand, with no word of the others."""
        for statement in filter(self.knowledge.stands, found):
            self.add(section, statement, rank, under)

    def add_task(self, latest: StoredRecord, rank: int, after: int = 0, most: int = 15) -> None:
        """Add a task's latest checkpoint, and what its checkpoints learned after log position `after`."""
        knowledge = self.knowledge
        section = self.section(knowledge.tasks.progress(latest).value, source=self._task_source(latest))
        self.signal_if_stale(latest)
        is_new = latest.position > after
        for statement in knowledge.records.statements(latest, _OF_ONE_TASK):
            if is_new and not knowledge.is_outdated(statement):
                self.add(section, statement, rank + (statement.part is Part.STATE))

        checkpoints = [record for record in knowledge.tasks.checkpoints(latest) if record.position > after]
        for part, limit, lower in (
            (Part.FAILED, 3 * most, 2),
            (Part.DECISION, most, 2),
            (Part.QUESTION, most, 3),
        ):
            found = knowledge.records.statements_in(checkpoints, part)
            first_said = {statement.text: statement for statement in found}
            for place, statement in enumerate(self.at_most(list(first_said.values()), limit)):
                if not knowledge.is_outdated(statement):
                    self.add(section, statement, rank + lower + (place >= _LEADING_OF_A_PART))
        if latest.content.files and is_new:
            section.add("Files", list_of(latest.content.files), rank=rank + 4)

    def add_task_title(self, section: Section, latest: StoredRecord, rank: int, *details: Detail) -> Item:
        """Add a task in one line, for its state or next step to go under."""
        title, *rest = self.knowledge.records.statements(latest)
        self._seen.add(title)
        text = title.text or next((self.knowledge.currency.of(statement).text for statement in rest), "")
        source = self._task_source(latest, *details)
        progress = self.knowledge.tasks.progress(latest)
        if progress is Progress.OPEN:
            return section.add("Task", text, source, rank, Kind.OPEN_TASK)
        return section.add(progress.value, text, source, rank)

    def brings_back(self, text: str, at: int) -> bool:
        """Whether a passage from that moment gives a value that this briefing reports as replaced since."""
        later = (verdict for verdict in self.ended if at < verdict.new.record.recorded_at)
        return any(verdict.is_repeated_in(text) for verdict in later)

    def signal_if_stale(self, latest: StoredRecord) -> None:
        if self.knowledge.tasks.is_stale(latest, self.now):
            self.signals.add(Signal.STALE)

    def at_most(self, found: list[T], limit: int) -> list[T]:
        """The first so many, with `truncated` if there are more."""
        if len(found) > limit:
            self.signals.add(Signal.TRUNCATED)
        return found[:limit]

    def tell_what_it_replaced(self, statement: Statement) -> None:
        for verdict in self.knowledge.currency.replaced_by(statement):
            if verdict.old.part in Part.ASSERTING or verdict.new.record.content.supersedes:
                self.tell_of(verdict)

    def tell_of(self, verdict: Verdict) -> None:
        """Say that something changed, without repeating the old value."""
        is_told = any(
            told.old.record is verdict.old.record and told.new is verdict.new for told in self.ended
        )
        if any(told.old is verdict.old for told in self.ended):
            return
        self.ended.append(verdict)
        if verdict.effect is not Effect.ANSWERS:
            self.signals.add(Signal.CHANGED)
        section = self.section(CHANGED)
        if is_told or len(section.items) >= _MOST_CHANGES:
            return
        old = verdict.old
        what = {Part.QUESTION: "question", Part.FACT: "fact"}.get(old.part, old.label.lower())
        by = Detail(f"{verdict.effect.value} by", verdict.new.record.author)
        where = Detail(f"`history` {'' if old.record.project else 'with no project '}has it", is_hint=True)
        source = replace(cite(old.record, [by, where]), extras=())
        section.add(
            f"An earlier {what}", "", source, _LATER_CHANGE_RANK if section.items else _FIRST_CHANGE_RANK
        )

    def _add_task_of(self, title: Statement, section: Section, rank: int) -> Item | None:
        latest = self.knowledge.tasks.latest(title.record)
        is_shown = self.knowledge.records.statements(latest)[0] in self._seen
        self._seen.add(title)
        if is_shown or self.knowledge.tasks.is_superseded(latest):
            return None
        self.shown.append(title)
        return self.add_task_title(section, latest, rank)

    def _key(self, statement: Statement) -> tuple[str, str]:
        """Equal for copies of one text, of which a briefing shows one. Two tasks may well have one next step."""
        if statement.part in _OF_ONE_TASK:
            return statement.id, ""
        return statement.record.project, wording(self.knowledge.currency.of(statement).text)

    def _newest_on_subject(self, statement: Statement) -> Statement | None:
        newest = None
        for _ in range(_LONGEST_CHAIN):
            newer = self.knowledge.currency.later_on_subject(newest or statement)
            if not newer or self.knowledge.is_outdated(newer):
                break
            newest = newer
        return newest

    def _add_earlier(self, newer: _Placed, statement: Statement, rank: int) -> Item:
        """The newer is raised to this one's rank, or a budget could leave out a true statement on a guess."""
        above = newer.item.under if newer.item.kind is Kind.EARLIER and newer.item.under else newer.item
        raised: Item | None = above
        while raised:
            raised.rank = min(raised.rank, rank)
            raised = raised.under
        source = self._source_of(statement, newer.section)
        if statement.part in Part.NEXT | Part.QUESTION:
            source = replace(source, details=(Detail(statement.label.lower()), *source.details))
        text = self.knowledge.currency.of(statement).text
        item = newer.section.add(EARLIER, text, source, rank, Kind.EARLIER, above)
        self._note_shown(statement, _Placed(newer.section, item))
        return item

    def _add_item(self, section: Section, statement: Statement, rank: int, under: Item | None) -> Item:
        rivals = self.knowledge.currency.rivals(statement)
        kind = Kind.WORDS
        if rivals:
            self.signals.add(Signal.CONFLICT)
            section = self.section(DISPUTED)
            rank = min(rank, _CONFLICT_RANK)
            kind = Kind.CONFLICT
            if under and under.kind is not Kind.CONFLICT:
                under = None
        text = self.knowledge.currency.of(statement).text
        item = section.add(statement.label, text, self._source_of(statement, section), rank, kind, under)
        self._note_shown(statement, _Placed(section, item))

        quotation = statement.record.content.quotation
        if quotation:
            said = Source("", quotation.at, quotation.session, quotation.seq, statement.record.project)
            label = "In their words" if quotation.role is Role.USER else "In their agent's session"
            section.add(label, quotation.text, said, rank + _QUOTATION_RANKS_LOWER, Kind.QUOTATION, item)
        for rival in rivals:
            self.add(section, rival, rank, under or item)
        return item

    def _note_shown(self, statement: Statement, placed: _Placed) -> None:
        self.shown.append(statement)
        self._placed[self._key(statement)] = placed

    def _task_source(self, latest: StoredRecord, *more: Detail) -> Source:
        details = self._where(latest, always=True)
        if latest.content.handoff_to:
            details.append(Detail("handed to", latest.content.handoff_to))
        if self.knowledge.tasks.is_stale(latest, self.now):
            details.append(Detail("stale"))
        return cite(latest, [*details, *more])

    def _source_of(self, statement: Statement, section: Section) -> Source:
        record = statement.record
        is_under_its_heading = section.source and section.source.id == record.public_id
        details = [] if is_under_its_heading else self._where(record)
        status = self.knowledge.currency.of(statement)
        if status.endings and status.text:
            details.append(Detail("the rest was replaced"))
        extras = []
        if record.content.task and statement.part is not Part.TASK:
            extras.append(Detail("task", record.content.task))
        if not record.project and record.kind != "preference":
            extras.append(Detail("team-wide"))

        copies = self._standing_copies(record)
        sessions = {copy.session for copy in copies if copy.content.quotation}
        if len(sessions) > 1:
            details.append(Detail(f"said in {len(sessions)} sessions"))
        others = sorted({copy.author for copy in copies} - {record.author})
        extras += [Detail("corroborated by", name) for name in others[:_MOST_CORROBORATING]]

        source = replace(cite(record, details, extras), statement_id=statement.id)
        quotation = record.content.quotation
        if quotation:
            return replace(
                source, author=quotation.person, details=(*details, Detail("distilled by", record.author))
            )
        return source

    def _standing_copies(self, record: StoredRecord) -> list[StoredRecord]:
        records = self.knowledge.records
        copies = records.snapshot(record).same_wording(record)[-_COPIES_READ:]
        return [copy for copy in copies if self.knowledge.stands(records.statements(copy)[0])]

    def _where(self, record: StoredRecord, *, always: bool = False) -> list[Detail]:
        """Its repository and branch, where the reader would otherwise take it to hold here."""
        knowledge = self.knowledge
        branch = record.content.branch
        details = []
        if record.project not in ("", knowledge.project):
            details.append(Detail("in", record.project))
        if not knowledge.places.holds_on(record, knowledge.branch):
            details.append(Detail("unmerged, on", branch))
        elif branch and always:
            details.append(Detail("on", branch))
        return details
