"""What a write amounts to, given what is already on record."""

from msgspec.structs import replace

from brain_server.memory import listing
from brain_server.memory.index import Scope
from brain_server.memory.items import Item, Part, tag_key, wording
from brain_server.memory.language.terms import LIGHT, VAGUE
from brain_server.memory.ledger import View
from brain_server.store.records import Content, StoredRecord
from brain_sync.format.replies import Outcome, Receipt

_MOST_CLOSE = 3


def duplicate_of(view: View, draft: StoredRecord) -> StoredRecord | None:
    """Its author's record that says the same and still stands."""
    shelf = view.standings(draft).shelf
    if draft.kind in ("checkpoint", "note"):
        latest = shelf.latest_by(draft, draft.kind)
        same = latest is not None and _substance(latest.content) == _substance(draft.content)
        return latest if latest and same and _stands(view, latest) else None
    for held in reversed(shelf.same_wording(draft)):
        if (held.author, held.kind) == (draft.author, draft.kind):
            adds_tags = not set(map(tag_key, draft.content.tags)) <= set(map(tag_key, held.content.tags))
            adds_link = draft.content.supersedes not in ("", held.content.supersedes)
            return held if _stands(view, held) and not adds_tags and not adds_link else None
    return None


def receipt(view: View, public_id: str) -> Receipt:
    """For a record that was just stored."""
    record = next((shelf.records[public_id] for shelf in view.shelves if public_id in shelf.records), None)
    if not record:  # forgotten already
        return Receipt(outcome="stored", record_id=public_id)
    standings = view.standings(record)
    items = view.items(record, Part.STATEMENT)[:10]
    effects = [finding for item in items for finding in standings.replaced(item)]
    replaced = {f.old.record.public_id: f.old.record for f in effects if not _was_over(view, f.old, record)}
    rivals = [other for item in items for other in standings.rivals(item)]
    outcome: Outcome = "stored"
    notes = []
    if replaced:
        outcome = "superseded" if record.kind != "checkpoint" else outcome
        notes.append(
            f"It replaces {_named(list(replaced.values()))}. If that is wrong, `forget` this record."
        )
    elif agreeing := _agreeing(view, record):
        outcome = "corroborated"
        notes.append(f"It agrees with {_named(agreeing)}.")
    if rivals:
        disputed = _named([rival.record for rival in rivals])
        notes.append(f"It conflicts with {disputed}. Briefings show both until one is superseded.")
    close = [*rivals, *_close(view, items[0])] if record.kind not in ("checkpoint", "note") else rivals
    listed = [listing.briefly(view, item) for item in list(dict.fromkeys(close))[:_MOST_CLOSE]]
    return Receipt(outcome=outcome, record_id=public_id, close_records=listed, note=" ".join(notes) or None)


def _substance(content: Content) -> Content:
    return replace(content, text=wording(content.text), agent="")


def _stands(view: View, record: StoredRecord) -> bool:
    if record.kind == "checkpoint":
        return view.head(record) is record and not view.team.shelf.superseders(record)
    return not view.standing(view.items(record)[0]).endings


def _was_over(view: View, old: Item, record: StoredRecord) -> bool:
    standing = view.standing(old)
    explicit = record.content.supersedes == old.record.public_id
    return not explicit and standing.is_over and standing.endings[0].new.record is not record


def _agreeing(view: View, record: StoredRecord) -> list[StoredRecord]:
    if record.kind == "checkpoint":
        return []
    standings, item = view.standings(record), view.items(record)[0]
    held = standings.shelf.same_wording(record)[-10:]
    if len(item.claims) == 1:
        held = held + [other.record for other in standings.confirmed(item)]
    others = {one.id: one for one in held if one.author != record.author and _stands(view, one)}
    return list(others.values())


def _close(view: View, item: Item) -> list[Item]:
    record = item.record
    weights = {term: 1.0 for term in sorted(item.terms)[:40] if term not in LIGHT and term not in VAGUE}
    scope = Scope({record.project, ""}, Part.FACT | Part.DECISION)
    found = view.standings(record).shelf.index.best(
        weights, scope, 2 * _MOST_CLOSE + 1, max(1.5, 0.4 * len(weights))
    )
    others = (
        other
        for other in found
        if other.record.kind != "checkpoint" and wording(other.text) != wording(item.text)
    )
    return [other for other in others if not view.standing(other).is_over]


def _named(records: list[StoredRecord]) -> str:
    return ", ".join(f"{record.public_id} by {record.author}" for record in records[:_MOST_CLOSE])
