"""One repository's records at one moment. A change makes a new snapshot, so that readers need no lock."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from heapq import merge

from brain_server.memory.records.index import StatementIndex
from brain_server.memory.records.titles import Title
from brain_server.memory.statements import Statement, order, statements_of, wording
from brain_server.store.records import StoredRecord

Records = Sequence[StoredRecord]
Groups = Mapping[Hashable, Records]  # each oldest first
Keys = Callable[[StoredRecord], Iterable[Hashable]]


def regrouped(groups: Groups, keys: Keys, removed: Records, added: Records) -> Groups:
    """A copy in which each record is filed under its keys. Groups that do not change are shared."""
    gone, result, gained = {record.id for record in removed}, dict(groups), defaultdict(list)
    for key in {key for record in removed for key in keys(record)}:
        if kept := [record for record in result.pop(key) if record.id not in gone]:
            result[key] = kept
    for record in sorted(added, key=order):
        for key in keys(record):
            gained[key].append(record)
    for key, new in gained.items():
        held = result.get(key, ())
        place = bisect(held, order(new[0]), key=order)  # nearly always its end
        result[key] = [*held[:place], *merge(held[place:], new, key=order)]
    return result


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Holds no forgotten record."""

    position: int = 0  # of its latest change in the log
    index: StatementIndex = field(default_factory=StatementIndex)
    statements: Mapping[int, tuple[Statement, ...]] = field(default_factory=dict)  # by record id
    titles: Mapping[int, Title] = field(default_factory=dict)  # of checkpoints, by record id
    _groups: Groups = field(default_factory=dict)

    def changed(self, rows: Records) -> "Snapshot":
        """A copy that matches these rows of the store."""
        removed = [self.statements[row.id][0].record for row in rows if row.id in self.statements]
        added = [row for row in rows if not row.forgotten]
        statements, titles = dict(self.statements), dict(self.titles)
        dropped = [one for record in removed for one in statements.pop(record.id)]
        for record in removed:
            titles.pop(record.id, None)
        statements |= {record.id: statements_of(record) for record in added}
        titles |= {r.id: Title.of(r.content.task or r.author) for r in added if r.kind == "checkpoint"}
        kept = regrouped(self._groups, partial(_keys, self.titles), removed, []) if removed else self._groups
        index = self.index.changed(dropped, [one for record in added for one in statements[record.id]])
        groups = regrouped(kept, partial(_keys, titles), [], added)
        return Snapshot(
            max(self.position, *(row.position for row in rows)), index, statements, titles, groups
        )

    # Each of these is oldest first.

    @property
    def records(self) -> Records:
        return self._groups.get("all", ())

    @property
    def checkpoints(self) -> Records:
        return self._groups.get("checkpoints", ())

    @property
    def handoffs(self) -> Records:
        return self._groups.get("handoffs", ())

    @cached_property
    def authors(self) -> frozenset[str]:
        return frozenset(record.author for record in self.records)

    def by_author(self, author: str) -> Records:
        return self._groups.get(("author", author), ())

    def on_branch(self, branch: str) -> Records:
        return self._groups.get(("branch", branch), ())

    def titled(self, terms_word_or_ticket: frozenset[str] | str) -> Records:
        return self._groups.get(("title", terms_word_or_ticket), ())

    def same_wording(self, memory: StoredRecord) -> Records:
        """The memories that have its text, itself included."""
        return self._groups.get(_wording_key(memory), ())


def _keys(titles: Mapping[int, Title], record: StoredRecord) -> list[Hashable]:
    keys: list[Hashable] = ["all", ("author", record.author), ("branch", record.content.branch)]
    if said := _wording_key(record):
        keys.append(said)
    if title := titles.get(record.id):
        keys += ["checkpoints", *(("title", key) for key in (title.terms, *title.terms | title.tickets))]
    if record.content.handoff_to:
        keys.append("handoffs")
    return keys


def _wording_key(record: StoredRecord) -> Hashable:
    """None for a checkpoint or a note, which are not compared in this way."""
    return None if record.kind in ("checkpoint", "note") else ("wording", wording(record.content.text))
