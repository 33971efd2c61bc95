"""One page of a session: its messages, and between them the steps, each call with its own result."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby, takewhile

from brain_server.store.sessions import Sessions, StoredEntry, StoredSession
from brain_server.web.marking import Marker
from brain_server.web.reader.entries import Focus, Shown, lay_out, shown
from brain_server.web.reader.scanning import page_of, scan, start_of
from brain_server.web.reader.subagents import started_by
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

    @property
    def first(self) -> Shown:
        return self.steps[0].entry

    @property
    def is_linked(self) -> bool:
        return any(step.is_linked for step in self.steps)

    @property
    def gist(self) -> str:
        kinds = Counter(step.entry.speaker for step in self.steps)
        commonest = kinds.most_common(_TOOLS_NAMED)
        named = [name if times == 1 else f"{name} ×{times}" for name, times in commonest]
        if len(kinds) > _TOOLS_NAMED:
            named.append("…")
        return ", ".join(named)

    @property
    def mishaps(self) -> Counter[str]:
        return Counter(step.status for step in self.steps if step.status)


@dataclass(frozen=True)
class Stretch:
    """Passages that were all kept, or that the person undid."""

    passages: list[Passage]
    is_undone: bool

    @property
    def is_linked(self) -> bool:
        return any(passage.is_linked for passage in self.passages)


def stretches(
    sessions: Sessions,
    session: StoredSession,
    page: int,
    subagents: list[StoredSession],
    focus: Focus,
    marked: Marker,
) -> list[Stretch]:
    """All that one page shows."""
    entries = [shown(entry, session, focus) for entry in _stored(sessions, session, page)]
    calls = [entry for entry in entries if entry.role is Role.TOOL_CALL]
    started = started_by(sessions, session, calls, subagents)
    lay_out(entries, marked, focus)
    steps: dict[int, Step] = {}
    for entry in entries:
        if entry.answers in steps:
            steps[entry.answers].results.append(entry)
        else:
            steps[entry.seq] = Step(entry, subagents=started.get(entry.seq, []))
    by_fate = groupby(steps.values(), lambda step: step.entry.is_undone)
    return [Stretch(_passages(run), is_undone) for is_undone, run in by_fate]


def _passages(steps: Iterable[Step]) -> list[Passage]:
    runs = groupby(steps, lambda step: step.entry.seq if step.entry.is_message else -1)
    return [Passage(list(run)) for _, run in runs]


def _stored(sessions: Sessions, session: StoredSession, page: int) -> Iterator[StoredEntry]:
    """A result goes with its call, even where a break between pages has parted them."""
    calls: set[int] = set()
    answered: set[int] = set()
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
