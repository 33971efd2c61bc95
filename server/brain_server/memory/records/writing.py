"""Checking what a caller wants to record, and taking a record back."""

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
_CONFINED = "You are confined to certain repositories, so a memory needs one of them as its project."
_EMPTY_CHECKPOINT = "The checkpoint is empty. Give at least its task, and ideally its state and next step."


class Writer:
    """Acts for one caller."""

    def __init__(self, settings: Settings, store: Store, caller: Caller) -> None:
        self._settings, self._store, self._caller = settings, store, caller
        self._author = store.names.people.current(caller.actor)

    def checked(self, kind: RecordKind, project: str, content: Content, at: int | None) -> StoredRecord:
        """The record as it would be stored: checked, tidied and redacted."""
        now = times.now()
        if at is not None and at > now + _CLOCK_SKEW:
            raise InvalidError("brain/recordedAt is in the future. Give an earlier time, or leave it out.")
        if kind in ("checkpoint", "note") and not project.strip():
            raise InvalidError(f"A {kind} needs a project. Give its Git origin, such as github.com/acme/api.")
        _check_size(self._settings, content)
        redactor, scrubbed = Redactor(self._settings.redact_patterns), self._store.scrubbed.all()
        content = _tidied(content.with_texts(lambda text: remove_scrubbed(redactor.redact(text), scrubbed)))
        _check_not_empty(kind, content)
        if not project.strip() and not self._caller.rights.allows(""):
            raise RefusedError(_CONFINED)
        record = StoredRecord(
            kind=kind,
            project=project.strip() and self._store.names.limited_to(self._caller.rights).project(project),
            author=self._author,
            recorded_at=now if at is None else max(0, min(at, now)),
            received_at=now,
            content=content,
        )
        if content.supersedes:
            _check_supersedes(record, self._find(content.supersedes))
        return record

    def check_rate(self) -> None:
        limit = self._settings.max_records_per_day
        if self._store.records.count_since(self._author, times.now() - times.DAY) >= limit:
            raise LimitError(
                f"{self._author} has written {limit:,} records in the last day, which is the limit "
                "(BRAIN_MAX_RECORDS_PER_DAY). Try again later, or ask this Brain's admin to raise it."
            )

    def forget(self, record_id: str, *, undo: bool, erase: bool) -> Receipt:
        if undo and erase:
            raise InvalidError("undo and erase contradict each other. Give one of them.")
        record = self._find(record_id, to_forget=not undo)
        if record.author != self._author and not self._caller.may("admin"):
            raise RefusedError(
                f"Only {record.author} or an admin may forget or restore this record. "
                "If it is wrong, `remember` what is true with `supersedes`."
            )
        if undo and record.erased:
            raise InvalidError(f"{record.public_id} was erased, which cannot be undone. Write it again.")
        if erase and not record.erased:
            self._store.records.erase(record)
        elif record.forgotten == undo:
            self._store.records.set_forgotten(record, not undo)
        if undo:
            return Receipt(outcome="restored", record_id=record.public_id)
        note = "Its text is erased for good." if erase or record.erased else "`undo` brings it back."
        return Receipt(outcome="forgotten", record_id=record.public_id, note=note)

    def _find(self, record_id: str, *, to_forget: bool = False) -> StoredRecord:
        """One that the caller may not see is missing as an unknown id is. They can always forget their own."""
        wanted = record_id.strip().lower()
        if wanted.isascii() and wanted.isprintable() and (record := self._store.records.get(wanted)):
            is_own, is_allowed = record.author == self._author, self._caller.rights.allows(record.project)
            if (is_own and to_forget) or (is_allowed and (is_own or not record.is_private)):
                return record
        raise NotFoundError(f"There is no record {one_line(record_id, 80)!r}. `history` lists their ids.")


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
    if kind != "checkpoint" and not content.text:
        raise InvalidError("text is empty. Say what should be remembered.")
    learned = (*content.decisions, *content.failed, *content.open_questions)
    if kind == "checkpoint" and not (content.task or content.state or content.next or learned):
        raise InvalidError(_EMPTY_CHECKPOINT)


def _tidied(content: Content) -> Content:
    """Texts lose the space round them, and lists their blanks and repeats."""
    fields = msgspec.structs.asdict(content := content.with_texts(str.strip))
    lists = {name: (*dict.fromkeys(filter(None, v)),) for name, v in fields.items() if isinstance(v, tuple)}
    return msgspec.structs.replace(content, supersedes=content.supersedes.strip().lower(), **lists)
