"""One page of a session, laid out for reading. Its size and cost are bounded, whatever the entries hold."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from time import thread_time

from markupsafe import Markup

from brain_server.search.places import PROSE_ROLES
from brain_server.store.sessions import StoredEntry, StoredSession
from brain_server.web.markdown import rendered
from brain_sync.format.sessions import Role
from brain_sync.format.text import one_line

PAGE_ENTRIES = 200

_PAGE_CHARS = 200_000  # for the conversation, and as much again for what is folded
_PROSE_CHARS, _FOLDED_CHARS = 20_000, 4_000
_LINKED_CHARS = 40_000  # for the entry that the reader came to see
_PAGE_SECONDS, _ENTRY_SECONDS = 0.6, 0.15  # of CPU for Markdown; after them, text is shown plain
_PREVIEW_CHARS = 140
_TOOLS_NAMED = 4


@dataclass
class Shown:
    seq: int
    role: Role
    at: int
    tool: str
    text: str  # as much as is shown
    length: int  # of all of it
    is_linked: bool
    html: Markup | None = None  # for roles that write Markdown

    @property
    def is_folded(self) -> bool:
        return self.role not in PROSE_ROLES

    @property
    def preview(self) -> str:
        """A tool call's first line is the tool's name, which is shown beside this."""
        is_call = self.role is Role.TOOL_CALL
        return one_line(self.text.removeprefix(self.tool) if is_call else self.text, _PREVIEW_CHARS)


@dataclass(frozen=True)
class Passage:
    """One message, or a run of the steps between two messages; and the subagents that began during it."""

    entries: list[Shown]
    subagents: list[StoredSession]

    @property
    def is_linked(self) -> bool:
        return any(entry.is_linked for entry in self.entries)

    @property
    def gist(self) -> str:
        """Which tools were called; and if there was just one call, with what."""
        made = [entry for entry in self.entries if entry.role is Role.TOOL_CALL]
        if len(made) == 1:
            return f"{one_line(made[0].tool, 40)} · {made[0].preview}"
        calls = Counter(one_line(entry.tool, 40) for entry in made)
        named = [name if n == 1 else f"{name} ×{n}" for name, n in calls.most_common(_TOOLS_NAMED)]
        return ", ".join(named + ["…"] * (len(calls) > _TOOLS_NAMED))


def shown_entries(stored: Iterable[StoredEntry], linked: int | None) -> list[Shown]:
    entries = [_clipped(entry, entry.seq == linked) for entry in islice(stored, PAGE_ENTRIES)]
    for is_folded in (False, True):
        _shorten([entry for entry in entries if entry.is_folded == is_folded and not entry.is_linked])
    deadline = thread_time() + _PAGE_SECONDS
    for entry in sorted(entries, key=lambda entry: (not entry.is_linked, entry.is_folded)):
        if not entry.is_folded or entry.role is Role.THINKING:
            entry.html = rendered(entry.text, min(deadline, thread_time() + _ENTRY_SECONDS))
    return entries


def passages(entries: Sequence[Shown], subagents: Sequence[StoredSession]) -> list[Passage]:
    runs = groupby(entries, lambda entry: -1 if entry.is_folded else entry.seq)
    found = [Passage(list(run), []) for _, run in runs]
    for subagent in subagents:
        earlier = [passage for passage in found if passage.entries[0].at <= subagent.started_at]
        if earlier and subagent.started_at <= entries[-1].at:
            earlier[-1].subagents.append(subagent)
    return found


def _clipped(entry: StoredEntry, is_linked: bool) -> Shown:
    most = _LINKED_CHARS if is_linked else _PROSE_CHARS if entry.role in PROSE_ROLES else _FOLDED_CHARS
    return Shown(entry.seq, entry.role, entry.at, entry.tool, entry.text[:most], len(entry.text), is_linked)


def _shorten(entries: list[Shown]) -> None:
    """Cut the longest texts, and only those, until all fit."""
    room = _PAGE_CHARS
    for position, entry in enumerate(sorted(entries, key=lambda entry: len(entry.text))):
        entry.text = entry.text[: room // (len(entries) - position)]
        room -= len(entry.text)
