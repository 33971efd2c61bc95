"""Records as replies show them: for `history`, `search` and receipts."""

import heapq
import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import get_args

import msgspec

from brain_server.memory.index import Scope
from brain_server.memory.items import Item, Part, file_key, order, tag_key
from brain_server.memory.language.question import asked_words
from brain_server.memory.language.terms import terms
from brain_server.memory.ledger import View
from brain_server.search.query import Query
from brain_server.store.records import StoredRecord
from brain_server.store.sessions import Filters
from brain_sync.format import times
from brain_sync.format.errors import InvalidError
from brain_sync.format.paths import same_file
from brain_sync.format.replies import HistoryReply, Record, RecordKind, RecordStatus
from brain_sync.format.sessions import source_name
from brain_sync.format.text import one_line

SHORT_TEXT = 300

_PAGE_CHARS = 28_000
_PIECE_CHARS = 4_000  # a long text is dealt out in these, since JSON may spell one character in six
_MOST_TAGS = 20
_CURSOR = re.compile(r"(\d{1,15})\.(\d{1,15})\.(\d{1,9})")
_FIELDS = {
    Part.TASK: "Task",
    Part.STATE: "State",
    Part.NEXT: "Next",
    Part.DECISION: "Decision",
    Part.FAILED: "Failed",
    Part.QUESTION: "Open question",
}


@dataclass(frozen=True)
class Wanted:
    project: str = ""
    kind: str = ""
    tag: str = ""
    since: int = 0


def shown(view: View, record: StoredRecord, text: str | None = None) -> Record:
    status, by = _status(view, record)
    content = record.content
    return Record(
        record_id=record.public_id,
        kind=record.kind,
        text=full_text(view, record) if text is None else text,
        author=record.author,
        recorded_at=times.iso(record.recorded_at),
        status=status,
        project=record.project or None,
        branch=one_line(content.branch, 200) or None,
        agent=one_line(content.agent, 100) or None,
        tags=[one_line(tag, 60) for tag in content.tags[:_MOST_TAGS]],
        replaced_by=by.public_id if by else None,
        replaced_by_author=by.author if by else None,
    )


def briefly(view: View, item: Item) -> Record:
    """With only the item's text, less anything that was replaced."""
    text = view.standing(item).text
    return shown(view, item.record, text if len(text) <= SHORT_TEXT else f"{text[:SHORT_TEXT]}…")


def full_text(view: View, record: StoredRecord) -> str:
    content = record.content
    if record.kind != "checkpoint":
        return content.text
    rows = [f"{_FIELDS[item.part]}: {item.text}" for item in view.items(record) if item.text]
    rows += [f"Files: {', '.join(content.files)}"] if content.files else []
    rows += [f"Handed to: {content.handoff_to}"] if content.handoff_to else []
    return "\n".join([*rows, "Done"] if content.done else rows)


def history(view: View, wanted: Wanted, limit: int, cursor: str) -> HistoryReply:
    """A text too long for one page continues on the next, under the same id."""
    if wanted.kind and wanted.kind not in get_args(RecordKind):
        raise InvalidError(f"kind must be one of {', '.join(get_args(RecordKind))}.")
    place = _CURSOR.fullmatch(cursor.strip())
    if cursor and not place:
        raise InvalidError(
            "cursor is not one that history gave. Pass nextCursor back as it is, or leave it out."
        )
    start, offset = ((int(place[1]), int(place[2])), int(place[3])) if place else ((times.LATEST, 0), 0)
    page: list[Record] = []
    room = _PAGE_CHARS
    for record in _newest_first(view, wanted, start):
        offset = offset if order(record) == start else 0
        text = full_text(view, record)[offset:]
        listed = shown(view, record, text) if len(page) < limit else None
        while listed and not page and _size(listed) > room:
            listed.text = listed.text[: max(_PIECE_CHARS, len(listed.text) - _PIECE_CHARS) - 1]
        if listed and _size(listed) <= room:
            page.append(listed)
            room -= _size(listed)
            if len(listed.text) == len(text):
                continue
            offset += len(listed.text)
        return HistoryReply(records=page, next_cursor=f"{record.recorded_at}.{record.id}.{offset}")
    return HistoryReply(records=page)


def matching(
    view: View, query: str, scope: Scope, filters: Filters, people: set[str] | None, limit: int
) -> list[Record]:
    """Current records that have most of the query's words, and all of its quoted phrases."""
    words, parsed = asked_words(query), Query.parse(query)
    weights = {word.term: word.weight for word in words}
    least = sum(weights.values()) * 0.5
    if quoted := terms(" ".join(phrase.text for phrase in parsed.phrases)):
        weights, least = weights | dict.fromkeys(quoted, 4.0), 2 * len(quoted)
    weights |= {
        part: word.weight / len(word.parts) for word in words for part in word.parts if part not in weights
    }
    if filters.file:
        weights[file_key(filters.file)], least = 100, least + 100
    narrowed = parsed.phrases or people is not None or filters.branch or filters.source
    found: dict[int, Record] = {}
    for shelf in view.shelves:
        items = shelf.index.best(weights, scope, 5000 if narrowed else 8 * limit, least)
        passing = (
            item for item in items if _passes(item.record, filters, people) and parsed.accepts(item.text)
        )
        for item in islice(passing, 4 * limit):
            if len(found) < limit and item.record.id not in found and not view.is_outdated(item):
                text = view.standing(item).text
                if text and parsed.accepts(text):
                    found[item.record.id] = briefly(view, item)
    return list(found.values())


def _passes(record: StoredRecord, filters: Filters, people: set[str] | None) -> bool:
    content = record.content
    return (
        (people is None or record.author in people or record.author.partition("@")[0] in people)
        and (not filters.branch or content.branch == filters.branch.strip())
        and (not filters.source or source_name(content.agent) == source_name(filters.source))
        and (not filters.file or any(same_file(filters.file, path) for path in content.files))
    )


def _size(record: Record) -> int:
    return len(msgspec.json.encode(record)) + 1


def _newest_first(view: View, wanted: Wanted, start: tuple[int, int]) -> Iterator[StoredRecord]:
    def backwards(records: list[StoredRecord]) -> Iterator[StoredRecord]:
        end = bisect_left(records, (start[0], start[1] + 1), key=order)
        return (
            records[n] for n in range(end - 1, bisect_left(records, (wanted.since, 0), key=order) - 1, -1)
        )

    tag = tag_key(wanted.tag)
    streams = [
        (
            record
            for record in backwards(shelf.timeline(wanted.project or None))
            if wanted.kind in ("", record.kind)
            and (not wanted.tag or tag in map(tag_key, record.content.tags))
        )
        for shelf in view.shelves
    ]
    return heapq.merge(*streams, key=order, reverse=True)


def _status(view: View, record: StoredRecord) -> tuple[RecordStatus, StoredRecord | None]:
    standings = view.standings(record)
    if superseders := standings.shelf.superseders(record):
        return "replaced", superseders[-1]
    if record.kind == "checkpoint":
        head = view.head(record)
        return ("current", None) if head is record else ("replaced", head)
    item = view.items(record)[0]
    if (standing := standings.of(item)).is_over:
        return "replaced", standing.endings[0].new.record
    return "conflict" if standings.rivals(item) else "current", None
