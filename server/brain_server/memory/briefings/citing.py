"""Putting items on a page as they stand now, each with its author, age and source."""

from brain_server.memory.briefings.page import Line, Page
from brain_server.memory.items import Item, Part, order, wording
from brain_server.memory.judging import Effect, Finding
from brain_server.memory.ledger import View
from brain_server.store.records import StoredRecord
from brain_sync.format import times
from brain_sync.format.replies import Signal
from brain_sync.format.text import one_line, printable

CHANGED = "Changed"
NOTES = "Notes"
DISPUTED = "People disagree"
STALE_AFTER = 7 * times.DAY

_MOST_CHANGES = 6
_LABELS = {
    Part.DECISION: "Decision",
    Part.NOTE: "Note",
    Part.TASK: "Task",
    Part.STATE: "State",
    Part.NEXT: "Next step",
    Part.QUESTION: "Open question",
    Part.FAILED: "Dead end",
}


def name(text: str, width: int = 80) -> str:
    """A stored name, such as a branch, made safe to stand among Brain's own words."""
    return printable(one_line(text, width))


def label(item: Item) -> str:
    return _LABELS.get(item.part) or item.record.kind.capitalize()


class Citer:
    """Every item goes through here, so that no briefing can show a replaced value or one side of a dispute."""

    def __init__(self, view: View, page: Page, project: str) -> None:
        self.view, self.page, self.project = view, page, project
        self.shown: list[Item] = []
        self.ended: list[Finding] = []
        self.checkpoint: StoredRecord | None = None  # one that a heading cites for all of its lines
        self._seen: set[Item] = set()
        self._said: set[tuple[str, str]] = set()

    def show(self, heading: str, item: Item, rank: int, *, as_written: bool = False) -> bool:
        """Returns whether any of the item still holds. If not, what took its place is shown instead."""
        if item in self._seen or not item.text:
            return False
        self._seen.add(item)
        standing, standings = self.view.standing(item), self.view.standings(item.record)
        if standing.endings and not as_written:
            for finding in standing.endings:
                self.tell_of(finding)
                self.show(heading, standings.latest_word(finding.new), rank)
        text = item.text if as_written else standing.text
        said = (item.record.project, wording(text))
        if not text or (said in self._said and item.part not in Part.TASK | Part.STATE | Part.NEXT):
            return False
        self._said.add(said)
        self.shown.append(item)
        rivals = standings.rivals(item)
        self.page.add(
            DISPUTED if rivals else heading, self._line(item, text, min(rank, 2) if rivals else rank)
        )
        if rivals:
            self.page.signals.add(Signal.CONFLICT)
        for rival in rivals:
            self.show(DISPUTED, rival, rank)
        return True

    def tell_what_it_replaced(self, item: Item) -> None:
        for finding in self.view.standings(item.record).replaced(item):
            self.tell_of(finding)

    def who(self, record: StoredRecord) -> str:
        return f"{name(record.author)}, {times.age(record.recorded_at, self.view.now)}"

    def _line(self, item: Item, text: str, rank: int) -> Line:
        record, content = item.record, item.record.content
        title = "Dead end" if item.part is Part.NOTE and item.is_dead_end else label(item)
        if record.project not in ("", self.project):
            title += f" in {name(record.project, 200)}"
        if record is self.checkpoint:
            return Line(title, text, rank=rank)
        source = f"{self.who(record)}, {record.public_id}"
        details = [
            f"task “{name(content.task)}”"
            if content.task and item.part in Part.DECISION | Part.FAILED
            else "",
            f"branch {name(content.branch)}" if content.branch else "",
            f"via {name(content.agent, 40)}" if content.agent else "",
            "team-wide" if not record.project and record.kind != "preference" else "",
            self._agreeing(item),
        ]
        return Line(title, text, source, ", ".join([source, *filter(None, details)]), rank, order(record))

    def _agreeing(self, item: Item) -> str:
        standings = self.view.standings(item.record)
        copies = [
            copy
            for copy in standings.shelf.same_wording(item.record)[-4:]
            if copy.author != item.record.author
        ]
        authors = {copy.author for copy in copies if not standings.of(standings.shelf.items(copy)[0]).is_over}
        return f"corroborated by {' and '.join(map(name, sorted(authors)))}" if authors else ""

    def tell_of(self, finding: Finding) -> None:
        if any(told.old is finding.old for told in self.ended):
            return
        self.ended.append(finding)
        if finding.effect is not Effect.ANSWERS:
            self.page.signals.add(Signal.CHANGED)
        if len(self.ended) <= _MOST_CHANGES:
            old, new = finding.old.record, finding.new.record
            what = {"Open question": "question", "Person": "fact"}.get(
                label(finding.old), label(finding.old).lower()
            )
            told = f"An earlier {what} ({self.who(old)}) was {finding.effect.value} by {name(new.author)}"
            where = f"`history` {'' if old.project else 'with no project '}has it as {old.public_id}"
            self.page.add(CHANGED, Line(told, "", where, rank=2 if len(self.ended) == 1 else 6))
