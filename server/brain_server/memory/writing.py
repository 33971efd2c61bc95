"""Checking what a caller wants to record, and taking a record back."""

from collections.abc import Callable

import msgspec

from brain_server.access.caller import Caller
from brain_server.settings import Settings
from brain_server.store import Store
from brain_server.store.records import Content, StoredRecord
from brain_server.store.scrubbed import remove_scrubbed
from brain_sync.format import times
from brain_sync.format.errors import InvalidError, LimitError, NotFoundError, RefusedError
from brain_sync.format.redaction import Redactor
from brain_sync.format.replies import Receipt, RecordKind
from brain_sync.format.repositories import PROBE
from brain_sync.format.text import one_line, size

_CLOCK_SKEW = 5 * times.SECOND  # a client's "now" may be a little ahead of ours


def draft(
    settings: Settings,
    store: Store,
    caller: Caller,
    kind: RecordKind,
    project: str,
    content: Content,
    recorded_at: int | None,
) -> StoredRecord:
    """The record as it would be stored: checked, tidied and redacted."""
    now = times.now()
    if recorded_at is not None and recorded_at > now + _CLOCK_SKEW:
        raise InvalidError("brain/recordedAt is in the future. Give an earlier time, or leave it out.")
    if kind in ("checkpoint", "note") and not project.strip():
        raise InvalidError(f"A {kind} needs a project. Give its Git origin, such as github.com/acme/api.")
    _check_size(content, settings.max_record_bytes)
    redactor, scrubbed = Redactor(settings.redact_patterns), store.scrubbed.all()
    content = _each_string(content, lambda text: remove_scrubbed(redactor.redact(text), scrubbed).strip())
    _check_not_empty(kind, content)
    record = StoredRecord(
        kind=kind,
        project=store.names.project(project) if project.strip() else "",
        author=store.names.people.current(caller.actor),
        recorded_at=now if recorded_at is None else max(0, min(recorded_at, now)),
        received_at=now,
        content=content,
    )
    if content.supersedes:
        _check_supersedes(record, _find(store, caller, content.supersedes))
    return record


def forget(store: Store, caller: Caller, record_id: str, *, undo: bool, erase: bool) -> Receipt:
    if undo and erase:
        raise InvalidError("undo and erase contradict each other. Give one of them.")
    record = _find(store, caller, record_id)
    if record.author != store.names.people.current(caller.actor) and not caller.may("admin"):
        raise RefusedError(
            f"Only {record.author} or an admin may forget or restore this record. "
            "If it is wrong, `remember` what is true with `supersedes`."
        )
    if undo and record.erased:
        raise InvalidError(f"{record.public_id} was erased, which cannot be undone. Write it again.")
    if erase and not record.erased:
        store.records.erase(record)
    elif record.forgotten == undo:
        store.records.set_forgotten(record, not undo)
    if undo:
        return Receipt(outcome="restored", record_id=record.public_id)
    note = "Its text is erased for good." if erase or record.erased else "`undo` brings it back."
    return Receipt(outcome="forgotten", record_id=record.public_id, note=note)


def _find(store: Store, caller: Caller, record_id: str) -> StoredRecord:
    """Someone else's private record is missing in exactly the way that an unknown id is."""
    wanted = record_id.strip().lower()
    record = store.records.get(wanted) if wanted.isascii() and wanted.isprintable() else None
    if not record or (record.is_private and record.author != store.names.people.current(caller.actor)):
        raise NotFoundError(f"There is no record {one_line(record_id, 80)!r}. `history` lists their ids.")
    return record


def _check_supersedes(record: StoredRecord, target: StoredRecord) -> None:
    if target.forgotten:
        raise InvalidError(f"{target.public_id} is forgotten already. Write this without `supersedes`.")
    if (record.kind == "preference") != (target.kind == "preference"):
        raise InvalidError(
            "A preference is private, so it can only replace, or be replaced by, another preference. "
            "Leave `supersedes` out, and `forget` the old record if it is yours."
        )
    if record.is_private != target.is_private:
        raise InvalidError(f"Records in {PROBE} only replace each other. Leave `supersedes` out.")


def _check_size(content: Content, limit: int) -> None:
    values = msgspec.structs.astuple(content)
    texts = [text for value in values for text in (value if isinstance(value, tuple) else [value])]
    used = sum(len(text.encode(errors="replace")) for text in texts if isinstance(text, str))
    if used > limit:
        raise LimitError(
            f"This record is {used:,} bytes, and the limit is {size(limit)} (BRAIN_MAX_RECORD_BYTES). "
            "Keep what the next reader needs, and point to files for the rest."
        )


def _check_not_empty(kind: RecordKind, content: Content) -> None:
    if kind != "checkpoint":
        if not content.text:
            raise InvalidError("text is empty. Say what should be remembered.")
    elif not any(
        (content.task, content.state, content.next, content.decisions, content.failed, content.open_questions)
    ):
        raise InvalidError(
            "The checkpoint is empty. Give at least its task, and ideally its state and next step."
        )


def _each_string(content: Content, change: Callable[[str], str]) -> Content:
    """Lists lose their blanks and repeats."""
    changed: dict[str, object] = {}
    for name, value in msgspec.structs.asdict(content).items():
        if isinstance(value, tuple):
            changed[name] = tuple(dict.fromkeys(filter(None, map(change, dict.fromkeys(value)))))
        elif value and isinstance(value, str):
            changed[name] = value.strip().lower() if name == "supersedes" else change(value)
    return msgspec.structs.replace(content, **changed)
