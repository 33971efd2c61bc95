"""One repository's records at one moment. A change makes a new snapshot, so that readers need no lock."""

from bisect import insort
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

from brain_server.memory.records.index import StatementIndex
from brain_server.memory.records.statements import Statement, order, statements_of, wording
from brain_server.memory.records.titles import Title
from brain_server.store.records import StoredRecord

Groups = Mapping[Hashable, Sequence[StoredRecord]]  # each oldest first


def regrouped(
    groups: Groups,
    keys: Callable[[StoredRecord], Iterable[Hashable]],
    removed: Sequence[StoredRecord],
    added: Sequence[StoredRecord],
) -> Groups:
    """A copy in which each record is filed under its keys. Groups that do not change are shared."""
    gone = {record.id for record in removed}
    changed: dict[Hashable, list[StoredRecord]] = {
        key: [record for record in groups[key] if record.id not in gone]
        for key in {key for record in removed for key in keys(record)}
    }
    gained = defaultdict(list)
    for record in sorted(added, key=order):
        for key in keys(record):
            gained[key].append(record)
    for key, records in gained.items():
        if group := changed.setdefault(key, list(groups.get(key, ()))):
            for record in records:
                insort(group, record, key=order)
        else:
            group += records
    result = {**groups, **changed}
    for key in [key for key, group in changed.items() if not group]:
        del result[key]
    return result


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Holds no forgotten record."""

    position: int = 0  # of its latest change in the log
    index: StatementIndex = field(default_factory=StatementIndex)
    statements: Mapping[int, tuple[Statement, ...]] = field(default_factory=dict)  # by record id
    titles: Mapping[int, Title] = field(default_factory=dict)  # of checkpoints, by record id
    _groups: Groups = field(default_factory=dict)

    def changed(self, rows: Sequence[StoredRecord]) -> "Snapshot":
        """A copy that matches these rows of the store."""
        removed = [self.statements[row.id][0].record for row in rows if row.id in self.statements]
        added = [row for row in rows if not row.forgotten]
        statements, titles = dict(self.statements), dict(self.titles)
        dropped = [one for record in removed for one in statements.pop(record.id)]
        for record in removed:
            titles.pop(record.id, None)
        statements |= {record.id: statements_of(record) for record in added}
        titles |= {record.id: _title(record) for record in added if record.kind == "checkpoint"}
        groups = (
            regrouped(self._groups, partial(_keys, self.titles), removed, []) if removed else self._groups
        )
        return Snapshot(
            max(self.position, *(row.position for row in rows)),
            self.index.changed(dropped, [one for record in added for one in statements[record.id]]),
            statements,
            titles,
            regrouped(groups, partial(_keys, titles), [], added),
        )

    # Each of these is oldest first.

    @property
    def records(self) -> Sequence[StoredRecord]:
        return self._groups.get("all", ())

    @property
    def checkpoints(self) -> Sequence[StoredRecord]:
        return self._groups.get("checkpoints", ())

    @property
    def handoffs(self) -> Sequence[StoredRecord]:
        return self._groups.get("handoffs", ())

    @cached_property
    def authors(self) -> frozenset[str]:
        return frozenset(record.author for record in self.records)

    def by_author(self, author: str) -> Sequence[StoredRecord]:
        return self._groups.get(("author", author), ())

    def on_branch(self, branch: str) -> Sequence[StoredRecord]:
        return self._groups.get(("branch", branch), ())

    def titled(self, terms: frozenset[str]) -> Sequence[StoredRecord]:
        return self._groups.get(terms, ())

    def with_title_word(self, term_or_ticket: str) -> Sequence[StoredRecord]:
        return self._groups.get(("title", term_or_ticket), ())

    def same_wording(self, memory: StoredRecord) -> Sequence[StoredRecord]:
        """The memories that have its text, itself included."""
        return self._groups.get(_wording_key(memory), ()) if _is_memory(memory) else ()


def _title(checkpoint: StoredRecord) -> Title:
    return Title.of(checkpoint.content.task or checkpoint.author)


def _keys(titles: Mapping[int, Title], record: StoredRecord) -> list[Hashable]:
    keys: list[Hashable] = ["all", ("author", record.author), ("branch", record.content.branch)]
    if _is_memory(record):
        keys.append(_wording_key(record))
    if title := titles.get(record.id):
        keys += ["checkpoints", title.terms, *(("title", word) for word in title.terms | title.tickets)]
    if record.content.handoff_to:
        keys.append("handoffs")
    return keys


def _is_memory(record: StoredRecord) -> bool:
    return record.kind not in ("checkpoint", "note")


def _wording_key(memory: StoredRecord) -> Hashable:
    return "wording", wording(memory.content.text)
