"""Applies the change log to one generation, through a backend's writer. It runs in a child process."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple, Protocol

from brain_server.search.documents import CHAPTER_ENTRIES, Chapter, ChapterMaker, chapter_start
from brain_server.search.embedding import Embedder
from brain_server.settings import Settings
from brain_server.store import Store
from brain_server.store.log import ChangeKind
from brain_server.store.sessions import StoredSession

# Behind ingestion too, so that an import is indexed in a few large steps, which leave less to merge.
NICENESS = 10


class Writer(Protocol):
    """One step's writing to one generation. The backend commits it afterwards."""

    most_sessions: int  # in a step
    most_entries: int

    def held(self, sessions: Sequence[StoredSession]) -> dict[int, int]:
        """By session, how many of its entries are committed and still as the store has them."""

    def cut_back(self, kept: Mapping[int, int]) -> None:
        """Leave each session only so many of its entries."""

    def add(self, session: StoredSession, chapter: Chapter) -> None: ...

    def note(self, session: StoredSession, entries: int) -> None:
        """Hear that so many of the session's entries have now been added."""


class _Task(NamedTuple):
    session: StoredSession
    start: int
    end: int


class Indexer:
    """A step that is cut short or repeated does no harm: it first cuts each session back to what is held."""

    def __init__(self, settings: Settings, model: str | None) -> None:
        # Sessions are labelled with names as they are stored, so that a later rename needs no reindexing.
        self.store = Store(settings.model_copy(update={"repository_aliases": {}, "person_aliases": {}}))
        self._model = model

    @cached_property
    def embedder(self) -> Embedder | None:
        """Loaded when first needed, by which time the server has downloaded it."""
        return Embedder(self._model) if self._model else None

    def advance(self, writer: Writer, position: int, *, with_vectors: bool) -> int:
        """Write one step of the log after this position, and return the position that it reaches."""
        changes = self.store.log.after(ChangeKind.SESSION, position, writer.most_sessions)
        ids = list(dict.fromkeys(change.subject for change in changes))
        matched = self.match(writer, ids, with_vectors=with_vectors)
        passed = takewhile(lambda change: change.subject in matched, changes)
        return max((change.position for change in passed), default=position)

    def match(self, writer: Writer, ids: Sequence[int], *, with_vectors: bool) -> set[int]:
        """Work on these sessions in order, as far as a step has room. Returns those that now match the store."""
        stored = self.store.sessions.by_ids(ids)
        gone = set(ids) - stored.keys()
        tasks = _plan(writer, [stored[id_] for id_ in ids if id_ in stored])
        kept = dict.fromkeys(gone, 0)
        for task in tasks:
            if task.start < task.end or task.start == 0:
                kept[task.session.id] = task.start
        writer.cut_back(kept)
        maker = ChapterMaker(self.store.sessions, self.embedder if with_vectors else None)
        for task in tasks:
            _write(task, maker, writer)
        return gone | {task.session.id for task in tasks if task.end == task.session.entry_count}


def _plan(writer: Writer, sessions: Sequence[StoredSession]) -> list[_Task]:
    held = writer.held(sessions)
    room = writer.most_entries
    tasks = []
    for session in sessions:
        start = held.get(session.id, 0)
        end = min(session.entry_count, start + room)
        tasks.append(_Task(session, start, end))
        room -= end - start
        if room <= 0:
            break
    return tasks


def _write(task: _Task, maker: ChapterMaker, writer: Writer) -> None:
    start = task.start
    while start < task.end:
        end = min(chapter_start(start) + CHAPTER_ENTRIES, task.end)
        writer.add(task.session, maker.chapter(task.session, start, end))
        start = end
    writer.note(task.session, task.end)
