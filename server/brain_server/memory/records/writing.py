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
    _check_size(settings, content)
    redactor, scrubbed = Redactor(settings.redact_patterns), store.scrubbed.all()
    content = _each_string(content, lambda text: remove_scrubbed(redactor.redact(text), scrubbed).strip())
    _check_not_empty(kind, content)
    record = StoredRecord(
        kind=kind,
        project=_project(store, caller, project),
        author=store.names.people.current(caller.actor),
        recorded_at=now if recorded_at is None else max(0, min(recorded_at, now)),
        received_at=now,
        content=content,
    )
    if content.supersedes:
        _check_supersedes(record, _find(store, caller, content.supersedes))
    return record


def check_rate(settings: Settings, store: Store, record: StoredRecord) -> None:
    if (
        store.records.count_since(record.author, record.received_at - times.DAY)
        >= settings.max_records_per_day
    ):
        raise LimitError(
            f"{record.author} has written {settings.max_records_per_day:,} records in the last day, which is the "
            "limit (BRAIN_MAX_RECORDS_PER_DAY). Try again later, or ask this Brain's admin to raise it."
        )


def forget(store: Store, caller: Caller, record_id: str, *, undo: bool, erase: bool) -> Receipt:
    if undo and erase:
        raise InvalidError("undo and erase contradict each other. Give one of them.")
    record = _find(store, caller, record_id, to_forget=not undo)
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


def _project(store: Store, caller: Caller, spelling: str) -> str:
    if spelling.strip():
        return store.names.limited_to(caller.rights).project(spelling)
    if not caller.rights.allows(""):
        raise RefusedError(
            "You are confined to certain repositories, so a memory needs one of them as its project."
        )
    return ""


def _find(store: Store, caller: Caller, record_id: str, *, to_forget: bool = False) -> StoredRecord:
    """A record that the caller may not see is missing as an unknown id is. They can always forget their own."""
    wanted = record_id.strip().lower()
    record = store.records.get(wanted) if wanted.isascii() and wanted.isprintable() else None
    is_own = record is not None and record.author == store.names.people.current(caller.actor)
    is_shared = record is not None and not record.is_private
    if not record or not (
        (is_own and to_forget) or ((is_own or is_shared) and caller.rights.allows(record.project))
    ):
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


def _check_size(settings: Settings, content: Content) -> None:
    values, limit = msgspec.structs.astuple(content), settings.max_record_bytes
    for field, value in zip(msgspec.structs.fields(content), values, strict=True):
        if isinstance(value, tuple) and len(value) > settings.max_list_items:
            raise LimitError(
                f"{field.encode_name} has {len(value):,} items, and the limit is {settings.max_list_items:,} "
                "(BRAIN_MAX_LIST_ITEMS). Keep those that the next reader needs."
            )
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
