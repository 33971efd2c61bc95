"""Writes one step's documents to a generation in the cluster."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from brain_server.search.backend import Generation
from brain_server.search.cluster.catalog import index_of, sessions_of
from brain_server.search.cluster.connection import Cluster, Write
from brain_server.search.cluster.progress import Progress, load_progress, save_progress
from brain_server.search.documents import Chapter
from brain_server.search.kinds import CHAPTERS, KINDS, PROSE
from brain_server.search.places import LAST_SEQ, Row, entry_number
from brain_server.store.sessions import StoredSession


class ClusterWriter:
    """The indexer's `Writer`. A document's id comes from its place, so writing it again doubles nothing."""

    most_sessions = 250  # each is a clause of one query, which may have 1,024
    most_entries = 20_000

    def __init__(self, cluster: Cluster, generation: Generation) -> None:
        self._cluster = cluster
        self._generation = generation
        self._indexes = [index_of(generation, kind) for kind in KINDS]
        self._progress: dict[int, Progress] = {}
        self._noted: list[Progress] = []
        cluster.forget_queued()  # by a step that failed

    def held(self, sessions: Sequence[StoredSession]) -> dict[int, int]:
        saved = load_progress(self._cluster, self._generation, [session.id for session in sessions])
        for session in sessions:
            progress = Progress.at_start(session)
            known = saved.get(session.id)
            if known and known.edition == progress.edition:
                progress = replace(known, at=progress.at, last_at=progress.last_at)
            self._progress[session.id] = progress
        return {session: progress.entries for session, progress in self._progress.items()}

    def cut_back(self, kept: Mapping[int, int]) -> None:
        if not kept:
            return
        emptied = [session for session, entries in kept.items() if not entries]
        self._cluster.write(Write(sessions_of(self._generation), str(id_), id_) for id_ in emptied)
        beyond = [
            {
                "range": {
                    "entry": {"gte": entry_number(session, entries), "lte": entry_number(session, LAST_SEQ)}
                }
            }
            for session, entries in kept.items()
        ]
        self._cluster.delete(self._indexes, {"bool": {"should": beyond, "minimum_should_match": 1}})

    def add(self, session: StoredSession, chapter: Chapter) -> None:
        progress = self._progress[session.id]
        labels = progress.labels._asdict() | {"session": session.id}
        for kind, row in chapter.outdated:
            self._cluster.queue(Write(index_of(self._generation, kind), _document_id(row), session.id))
            if kind is PROSE:
                progress.passages -= 1
        for document in chapter.documents:
            kind = document.kind
            fields = labels | document.row._asdict()
            fields["words"] = " ".join(kind.analyzer.analyze(document.indexable))
            if kind is CHAPTERS:
                fields["last_at"] = chapter.last_at
            if kind is PROSE:
                fields["vector"] = chapter.vectors.get(document.row.digest)
                progress.passages += 1
            id_ = _document_id(document.row)
            self._cluster.queue(Write(index_of(self._generation, kind), id_, session.id, fields))
        progress.refined = replace(progress.refined, is_done=False)

    def note(self, session: StoredSession, entries: int) -> None:
        progress = self._progress[session.id]
        progress.entries = entries
        self._noted.append(progress)

    def commit(self) -> None:
        """Make the documents searchable, and then record that they are there."""
        self._cluster.write(())
        self._cluster.refresh(self._indexes)
        save_progress(self._cluster, self._generation, self._noted)


def _document_id(row: Row) -> str:
    return f"{row.entry:x}-{row.span:x}-{row.digest:x}"
