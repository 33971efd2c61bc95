"""What is known of a session part of the way through. A watcher keeps a copy, and goes on from there."""

import hashlib
from collections import Counter
from copy import deepcopy
from dataclasses import dataclass, field, replace

from brain_sync.format import times
from brain_sync.format.bodies import Body
from brain_sync.format.redaction import TextKind
from brain_sync.format.sessions import EntryRef, Role
from brain_sync.format.titles import Opening
from brain_sync.format.traffic import Traffic
from brain_sync.publish.spool import Extent
from brain_sync.sources.base import Entry, Touch


@dataclass
class Output:
    """Entries in the form in which they would be sent."""

    batches: list[Extent] = field(default_factory=list)
    digest: "hashlib._Hash" = field(default_factory=hashlib.sha256)
    opening: Opening = field(default_factory=Opening)
    secrets: Counter[str] = field(default_factory=Counter)

    def add(self, ref: EntryRef, body: Body, secrets: dict[str, int]) -> None:
        """Count one entry, whose body has been redacted, towards the version and the title."""
        self.digest.update(
            f"{ref.key} {ref.role} {ref.status} {ref.exit_code} {ref.undone} {ref.body}".encode()
        )
        if not (ref.is_traffic or ref.undone):
            self.opening.add(ref.role, body.text, body.command)
        if secrets:
            self.secrets.update(secrets)

    def copy(self) -> "Output":
        """One that can grow apart from this."""
        return Output(self.batches.copy(), self.digest.copy(), deepcopy(self.opening), self.secrets.copy())


@dataclass
class SecondPass:
    """The first batches of a session, with these values removed wherever they recur."""

    values: dict[str, str] = field(default_factory=dict)
    sources: list[Extent] = field(default_factory=list)
    output: Output = field(default_factory=Output)


@dataclass
class Span:
    """When a session's entries were written."""

    last_at: int = 0
    earliest: int = times.LATEST
    first_said: int = times.LATEST
    latest: int = 0
    has_untimed: bool = False

    def add(self, entry: Entry) -> None:
        """Take in an entry's time, if it has one that is possible."""
        if entry.at is None or not 0 < entry.at <= times.LATEST:
            self.has_untimed = True
            return
        self.last_at = entry.at
        self.earliest = min(self.earliest, entry.at)
        self.latest = max(self.latest, entry.at)
        if entry.role is not Role.SYSTEM:  # a client stamps some notices with the time that it was launched
            self.first_said = min(self.first_said, entry.at)

    def bounds(self, *stand_ins: int | None) -> tuple[int, int]:
        """The start and the end. The client's own times stand in for entries that have none."""
        start = self.first_said if self.first_said < times.LATEST else self.earliest
        moments = [start, self.latest] if self.latest else []
        if self.has_untimed:
            moments += [moment for moment in stand_ins if moment and 0 < moment <= times.LATEST]
        moments = moments or [times.now()]
        return min(moments), max(moments)


@dataclass
class Revealing:
    """The calls that show a secret, such as a read of `.env`."""

    keys: set[int] = field(default_factory=set)
    calls: set[int] = field(default_factory=set)
    is_awaited: bool = False  # the result of one that has no id

    def add(self, ref: EntryRef) -> None:
        """Note that this entry, and whatever answers it, shows a secret."""
        self.keys.add(ref.key)
        if ref.call:
            self.calls.add(ref.call)

    def kind_of(self, ref: EntryRef) -> TextKind:
        """How to redact an entry. Ask about each one, in order."""
        reveals = ref.key in self.keys or ref.call in self.calls
        if ref.role is Role.TOOL_RESULT:
            reveals = reveals or (self.is_awaited and not ref.call)
        elif ref.role is Role.TOOL_CALL:
            self.is_awaited = self.is_awaited or (reveals and not ref.call)
        else:
            self.is_awaited = False
        if reveals:
            return TextKind.SECRET_OUTPUT
        return TextKind.PROMPT if ref.role is Role.USER else TextKind.PLAIN


@dataclass
class Tally:
    """All that the entries so far have told of a session."""

    keys: set[int] = field(default_factory=set)
    occurrences: Counter[str] = field(default_factory=Counter)
    last: EntryRef | None = None
    waiting: list[tuple[EntryRef, Body]] = field(default_factory=list)  # these are not redacted yet
    waiting_chars: int = 0
    files: dict[Touch, int] = field(default_factory=dict)  # each with the key of its last entry
    span: Span = field(default_factory=Span)
    traffic: Traffic = field(default_factory=Traffic)
    revealing: Revealing = field(default_factory=Revealing)
    output: Output = field(default_factory=Output)
    bytes: int = 0
    values: dict[str, str] = field(default_factory=dict)  # the secrets found, each with its kind
    second_pass: SecondPass = field(default_factory=SecondPass)  # shared by copies, as it only saves work

    def copy(self) -> "Tally":
        """One that can grow apart from this."""
        return replace(
            self,
            keys=self.keys.copy(),
            occurrences=self.occurrences.copy(),
            waiting=self.waiting.copy(),
            files=self.files.copy(),
            span=replace(self.span),
            traffic=deepcopy(self.traffic),
            revealing=deepcopy(self.revealing),
            output=self.output.copy(),
            values=self.values.copy(),
        )
