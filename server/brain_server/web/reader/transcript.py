"""One page of a session: its messages, and between them the steps, each call with its own result."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby, takewhile

from brain_server.store.sessions import Sessions, StoredEntry, StoredSession
from brain_server.web.highlighting import Marker
from brain_server.web.reader.entries import Shown, lay_out, shown
from brain_server.web.reader.scanning import page_of, scan, start_of
from brain_server.web.reader.subagents import started_by
from brain_sync.format import times
from brain_sync.format.sessions import Role

_TOOLS_NAMED = 4


@dataclass(frozen=True)
class Step:
    """An entry; and if it is a call, what answered it and whom it set to work."""

    entry: Shown
    results: list[Shown] = field(default_factory=list)
    subagents: list[StoredSession] = field(default_factory=list)

    @property
    def is_linked(self) -> bool:
        return any(entry.is_linked for entry in (self.entry, *self.results))

    @property
    def status(self) -> str:
        return self.results[-1].status if self.results else self.entry.status


@dataclass
class Passage:
    """One message, or the steps between two messages."""

    steps: list[Step]
    new_day: int | None = None  # its time, if the passage before it was on another day

    @property
    def is_linked(self) -> bool:
        return any(step.is_linked for step in self.steps)

    @property
    def gist(self) -> str:
        kinds = Counter(step.entry.speaker for step in self.steps)
        named = [name if n == 1 else f"{name} ×{n}" for name, n in kinds.most_common(_TOOLS_NAMED)]
        return ", ".join(named + ["…"] * (len(kinds) > _TOOLS_NAMED))

    @property
    def mishaps(self) -> Counter[str]:
        return Counter(step.status for step in self.steps if step.status)


def passages(
    sessions: Sessions,
    session: StoredSession,
    page: int,
    subagents: list[StoredSession],
    linked: int | None,
    marker: Marker,
) -> list[Passage]:
    stored = _stored(sessions, session, page)
    entries = [shown(entry, session, marker, is_linked=entry.seq == linked) for entry in stored]
    calls = [entry for entry in entries if entry.role is Role.TOOL_CALL]
    started = started_by(sessions, session, calls, subagents)
    lay_out(entries, marker)
    steps: dict[int, Step] = {}
    for entry in entries:
        if entry.answers in steps:
            steps[entry.answers].results.append(entry)
        else:
            steps[entry.seq] = Step(entry, subagents=started.get(entry.seq, []))
    runs = groupby(steps.values(), lambda step: step.entry.seq if step.entry.is_message else -1)
    return _dated([Passage(list(run)) for _, run in runs])


def _stored(sessions: Sessions, session: StoredSession, page: int) -> Iterator[StoredEntry]:
    """A result goes with its call, even where a break between pages has parted them."""
    calls, answered = set[int](), set[int]()
    following = scan(sessions, session, None, start_of(sessions, session, page))
    for entry in takewhile(lambda entry: page_of(entry) == page, following):
        if entry.role is Role.TOOL_CALL:
            calls.add(entry.seq)
        if entry.answers is None:
            yield entry
        elif entry.answers in calls:
            answered.add(entry.answers)
            yield entry
    yield from sessions.results(session.id, calls - answered)


def _dated(found: list[Passage]) -> list[Passage]:
    day = ""
    for passage in found:
        first = passage.steps[0].entry
        if first.is_message and first.at and times.day(first.at) != day:
            day, passage.new_day = times.day(first.at), first.at
    return found
