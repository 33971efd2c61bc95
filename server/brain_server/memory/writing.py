"""Checking what a caller wants to record, and taking a record back."""

from typing import NamedTuple

import msgspec

from brain_server.access.caller import Caller
from brain_server.memory.statements import statements_of
from brain_server.settings import Settings
from brain_server.store import Store
from brain_server.store.log import Write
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


class StaleError(InvalidError):
    """What a page showed has changed since, so its action would overrule someone unseen."""


class Proposal(NamedTuple):
    """A record that a caller wants to write."""

    kind: RecordKind
    project: str  # as they typed it
    content: Content
    recorded_at: int | None = None  # if it brings its own time
    write_id: str = ""  # the same however often a client sends it
    restates: StoredRecord | None = None  # whose words it repeats, and so whose audience it must have


class Writer:
    """Acts for one caller."""

    def __init__(self, settings: Settings, store: Store, caller: Caller) -> None:
        self._settings = settings
        self._store = store
        self._caller = caller
        self._author = store.names.people.current(caller.actor)

    def checked(self, proposal: Proposal) -> StoredRecord:
        """The record as it would be stored: checked, tidied and redacted."""
        now = times.now()
        _check_size(self._settings, proposal.content)
        content = _tidied(self._censored(proposal.content))
        _check_not_empty(proposal.kind, content)

        named = [content.supersedes, *content.ends]
        targets = [self._find(name.partition(".")[0]) for name in named if name]
        sources = [*targets, proposal.restates] if proposal.restates else targets
        if "." in content.supersedes:  # it names one statement of a record
            content = msgspec.structs.replace(content, supersedes="", ends=(content.supersedes,))

        record = StoredRecord(
            kind=proposal.kind,
            project=self._project(proposal, targets),
            author=self._author,
            recorded_at=_time_of(proposal, now),
            received_at=now,
            content=content,
            # A correction is as private as what it corrects.
            session=next((source.session for source in sources if source.session), ""),
            other_repositories=tuple({name for source in sources for name in source.other_repositories}),
        )
        for name in content.ends:
            _check_is_a_statement(name, targets)
        for target in targets:
            _check_may_replace(record, target)
        return record

    def earlier_arrival(self, write: Write, proposal: Proposal, record: StoredRecord) -> StoredRecord | None:
        """What this very write made when it came before. That may be erased by now, and must stay so."""
        records = self._store.records
        if proposal.write_id:
            return records.earlier_write(write, self._author, proposal.write_id)
        if proposal.recorded_at is not None:
            return records.erased_at(self._author, record.kind, record.project, record.recorded_at)
        return None

    def check_rate(self) -> None:
        """Raises if the caller has written as many records as one day allows."""
        limit = self._settings.max_records_per_day
        if self._store.records.count_since(self._author, times.now() - times.DAY) >= limit:
            raise LimitError(
                f"{self._author} has written {limit:,} records in the last day, which is the limit "
                "(BRAIN_MAX_RECORDS_PER_DAY). Try again later, or ask this Brain's admin to raise it."
            )

    def forget(self, record_id: str, *, undo: bool, erase: bool) -> Receipt:
        """Hide a record, bring it back, or erase its text for good."""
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

    def _censored(self, content: Content) -> Content:
        redactor = Redactor(self._settings.redact_patterns)
        scrubbed = self._store.scrubbed.all()
        return content.with_texts(lambda text: remove_scrubbed(redactor.redact(text), scrubbed))

    def _project(self, proposal: Proposal, targets: list[StoredRecord]) -> str:
        """The one that was named, or else that of the record that it replaces."""
        typed = proposal.project.strip()
        if not typed and targets:
            typed = targets[0].project
        if typed:
            return self._store.names.limited_to(self._caller.rights).project(typed)
        if proposal.kind in ("checkpoint", "note") and not targets:
            raise InvalidError(
                f"A {proposal.kind} needs a project. Give its Git origin, such as github.com/acme/api."
            )
        if not self._caller.rights.allows(""):
            raise RefusedError(_CONFINED)
        return ""

    def _find(self, record_id: str, *, to_forget: bool = False) -> StoredRecord:
        """One that the caller may not see is missing as an unknown id is. They can always forget their own."""
        wanted = record_id.strip().lower()
        is_an_id = wanted.isascii() and wanted.isprintable()
        record = self._store.records.get(wanted) if is_an_id else None
        if record:
            is_own = record.author == self._author
            is_visible = self._caller.rights.allows_all(record.audience) and (is_own or not record.is_private)
            if is_visible or (is_own and to_forget):
                return record
        raise NotFoundError(f"There is no record {one_line(record_id, 80)!r}. `history` lists their ids.")


def _time_of(proposal: Proposal, now: int) -> int:
    """A lesson dates from when its words were said, so that the later ruling wins in whatever order they are read."""
    if proposal.recorded_at is None:
        quotation = proposal.content.quotation
        is_of_its_time = quotation and not proposal.content.supersedes
        return min(quotation.at, now) if quotation and is_of_its_time else now
    if proposal.recorded_at > now + _CLOCK_SKEW:
        raise InvalidError("brain/recordedAt is in the future. Give an earlier time, or leave it out.")
    return max(0, min(proposal.recorded_at, now))


def _check_is_a_statement(name: str, targets: list[StoredRecord]) -> None:
    statements = (statement for target in targets for statement in statements_of(target))
    is_named = (f"{name}.".startswith(f"{statement.id}.") for statement in statements)
    if "." in name and not any(is_named):
        raise NotFoundError(
            f"There is no statement {one_line(name, 80)!r}. Give the id that a receipt showed."
        )


def _check_may_replace(record: StoredRecord, target: StoredRecord) -> None:
    if target.forgotten:
        raise InvalidError(f"{target.public_id} is forgotten already. Write this without `supersedes`.")
    if (record.kind == "preference") != (target.kind == "preference"):
        raise InvalidError(
            "A preference is private, so it can only replace, or be replaced by, another preference. "
            "Leave `supersedes` out, and `forget` the old record if it is yours."
        )
    if record.is_private != target.is_private:
        raise InvalidError(f"Records in {PROBE} only replace each other. Leave `supersedes` out.")
    if record.project != target.project:
        raise InvalidError(
            f"{target.public_id} belongs to {target.project or 'the whole team'}, and what replaces it must too. "
            "Leave `project` out, or write this without `supersedes`."
        )


def _check_size(settings: Settings, content: Content) -> None:
    texts: list[str] = []
    for field in msgspec.structs.fields(content):
        value = getattr(content, field.name)
        if isinstance(value, str):
            texts.append(value)
        elif isinstance(value, tuple):
            texts += value
            if len(value) > settings.max_list_items:
                raise LimitError(
                    f"{field.encode_name} has {len(value):,} items, and the limit is "
                    f"{settings.max_list_items:,} (BRAIN_MAX_LIST_ITEMS). Keep those that the next reader needs."
                )
    used = sum(len(text.encode(errors="replace")) for text in texts)
    if used > settings.max_record_bytes:
        raise LimitError(
            f"This record is {used:,} bytes, and the limit is {size(settings.max_record_bytes)} "
            "(BRAIN_MAX_RECORD_BYTES). Keep what the next reader needs, and point to files for the rest."
        )


def _check_not_empty(kind: RecordKind, content: Content) -> None:
    if kind != "checkpoint" and not content.text:
        raise InvalidError("text is empty. Say what should be remembered.")
    learned = (*content.decisions, *content.failed, *content.open_questions)
    if kind == "checkpoint" and not (content.task or content.state or content.next or learned):
        raise InvalidError(_EMPTY_CHECKPOINT)


def _tidied(content: Content) -> Content:
    """Texts lose the space round them, and lists their blanks and repeats."""
    content = content.with_texts(str.strip)
    lists = {}
    for name, value in msgspec.structs.asdict(content).items():
        if isinstance(value, tuple):
            lists[name] = tuple(dict.fromkeys(filter(None, value)))
    return msgspec.structs.replace(content, supersedes=content.supersedes.strip().lower(), **lists)
