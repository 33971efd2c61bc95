"""Makes what a generation holds of some sessions match the store."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from brain_server.search.cluster.catalog import Generation
from brain_server.search.cluster.connection import Cluster, Json, Write
from brain_server.search.cluster.fields import packed
from brain_server.search.cluster.progress import Progress, load_progress, save_progress
from brain_server.search.documents import CHAPTER_ENTRIES, Document, FailedCall, chapter_documents
from brain_server.search.embedded.keywords import CHAPTERS, EDITS, KINDS, PROSE
from brain_server.search.embedding import Embedder, quantize
from brain_server.store.sessions import Sessions, StoredEntry, StoredSession

STEP_SESSIONS = 250  # each is a clause or two of one query, which may have 1,024
_STEP_ENTRIES = 20_000


class _Task(NamedTuple):
    session: StoredSession
    progress: Progress  # as it stands before the step
    end: int  # the entries that it will then hold


class Writer:
    """A step that is cut short or repeated does no harm: it first cuts each session back to its progress."""

    def __init__(
        self, cluster: Cluster, generation: Generation, sessions: Sessions, embedder: Embedder | None
    ):
        self._cluster, self._generation = cluster, generation
        self._sessions, self._embedder = sessions, embedder
        self._indexes = [generation.index(kind) for kind in KINDS]

    def step(self, ids: Sequence[int]) -> set[int]:
        """Work on these sessions in order, as far as there is room. Returns those that now match the store."""
        stored, known = self._sessions.by_ids(ids), load_progress(self._cluster, self._generation, ids)
        tasks, room = list[_Task](), _STEP_ENTRIES
        for session in (stored[id_] for id_ in ids if id_ in stored):
            if room > 0:
                progress = _resumed(session, known.get(session.id))
                tasks.append(_Task(session, progress, min(session.entry_count, progress.entries + room)))
                room -= tasks[-1].end - progress.entries
        gone = set(ids) - stored.keys()
        kept = dict.fromkeys(gone, 0) | {task.session.id: task.progress.entries for task in tasks}
        self._cut_back(kept, known.keys())
        self._cluster.write(write for task in tasks for write in self._writes(task))
        self._cluster.refresh(self._indexes)
        save_progress(self._cluster, self._generation, [task.progress for task in tasks])
        return gone | {task.session.id for task in tasks if task.end == task.session.entry_count}

    def _cut_back(self, kept: dict[int, int], known: Collection[int]) -> None:
        """Leave each session only so many of its entries."""
        emptied = [id_ for id_, entries in kept.items() if not entries and id_ in known]
        self._cluster.write(Write(self._generation.sessions, str(id_), id_) for id_ in emptied)
        beyond = [
            {"bool": {"filter": [{"term": {"session": id_}}, {"range": {"seq": {"gte": entries}}}]}}
            for id_, entries in kept.items()
        ]
        self._cluster.refresh(
            self._indexes
        )  # a step that failed has left documents that were never refreshed
        self._cluster.delete(self._indexes, {"bool": {"should": beyond, "minimum_should_match": 1}})

    def _writes(self, task: _Task) -> Iterator[Write]:
        """Moves the task's progress on as it goes."""
        session, progress, end = task
        while progress.entries < end:
            first = progress.entries - progress.entries % CHAPTER_ENTRIES
            last = min(first + CHAPTER_ENTRIES, end)
            entries = self._sessions.entries(session.id, first, last - first)
            documents = list(chapter_documents(session, first, progress.entries, entries))
            prose = [one for one in documents if isinstance(one, Document) and one.kind is PROSE]
            vectors, labels = self._vectors([one.passage for one in prose]), progress.labels()
            for one in documents:
                if isinstance(one, FailedCall):
                    yield Write(self._generation.index(EDITS), f"{one.session}-{one.seq}-0", one.session)
                    continue
                fields = labels | _fields(one) | (_times(entries) if one.kind is CHAPTERS else {})
                if one.kind is PROSE and (vector := vectors.get(one.passage)):
                    fields["vector"] = vector
                id_ = f"{session.id}-{one.place.seq}-{one.place.start}"
                yield Write(self._generation.index(one.kind), id_, session.id, fields)
            progress.entries, progress.passages = last, progress.passages + len(prose)
            progress.refined = replace(progress.refined, is_done=False)

    def _vectors(self, passages: list[str]) -> dict[str, bytes]:
        if not (self._embedder and passages):
            return {}
        codes = quantize(self._embedder.encode(passages))
        return {text: code.tobytes() for text, code in zip(passages, codes, strict=True) if code.any()}


def _resumed(session: StoredSession, known: Progress | None) -> Progress:
    fresh = Progress.at_start(session)
    return (
        replace(known, at=fresh.at, last_at=fresh.last_at)
        if known and known.edition == fresh.edition
        else fresh
    )


def _fields(document: Document) -> Json:
    return {
        "words": " ".join(document.kind.analyzer.analyze(document.indexable)),
        "seq": document.place.seq,
        "place": packed(document.place),
        "role": document.role,
        "at": document.at,
    }


def _times(chapter: list[StoredEntry]) -> Json:
    times = [entry.at for entry in chapter] or [0]
    return {"at": min(times), "last_at": max(times)}
