"""Writes and checks the index's files. It runs in the follower's child process."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from brain_server.search.backend import Generation
from brain_server.search.documents import Chapter, chapter_start
from brain_server.search.embedded.keywords import KeywordWriter, check_keywords
from brain_server.search.embedded.sentence_vectors import SentenceVectors
from brain_server.search.embedded.vectors import Indexed, PassageVectors, VectorFile
from brain_server.search.following.indexer import Indexer
from brain_server.search.kinds import CHAPTERS, KINDS, PROSE
from brain_server.search.places import LAST_SEQ, Row
from brain_server.settings import Settings
from brain_server.store.sessions import StoredSession

_STEPS_PER_WRITER = 250  # Tantivy's writers keep some kilobytes of every change until they are closed
_VECTORS_AT_ONCE = 2_048


@dataclass
class Step:
    """What one commit did."""

    position: int = 0
    sessions: list[StoredSession] = field(default_factory=list)
    dropped: list[int] = field(default_factory=list)  # sessions
    outdated: list[int] = field(default_factory=list)  # entries, whose passages are among the added again
    added: list[PassageVectors] = field(default_factory=list)


class Worker:
    def __init__(self, settings: Settings, model: str | None) -> None:
        self._indexer = Indexer(settings, model)
        self._index_dir = settings.index_dir
        self._sentence_vectors = SentenceVectors(self._index_dir)
        self._writers: dict[str, FolderWriter] = {}
        self._reading: Iterator[PassageVectors] = iter(())

    def advance(self, generation: Generation, *, with_vectors: bool) -> Step:
        """Apply one step of the log, from wherever the generation's files have got to."""
        # Taken out, so that a writer that fails is dropped with all it had not committed.
        writer = self._writers.pop(generation.name, None) or FolderWriter(self._index_dir / generation.name)
        try:
            position = self._indexer.advance(writer, writer.position, with_vectors=with_vectors)
            step = writer.commit(position)
            if writer.steps < _STEPS_PER_WRITER:
                self._writers[generation.name] = writer
            else:
                writer.finish()
        except BaseException:
            writer.close()
            raise
        return step

    def keep_open(self, generations: Sequence[Generation]) -> None:
        """Let go of the files of every other generation."""
        for name in self._writers.keys() - {generation.name for generation in generations}:
            self._writers.pop(name).close()

    def damage(self, generation: Generation) -> str | None:
        """What is wrong with the generation's files, if anything."""
        folder = self._index_dir / generation.name
        try:
            self._sentence_vectors.check()
            for kind in KINDS:
                check_keywords(folder, kind)
            with closing(VectorFile(folder)) as vectors:
                vectors.check()
        except BaseException as error:  # noqa: BLE001 (Tantivy's panics are not Exceptions)
            return f"{type(error).__name__}: {error}"[:200]
        return None

    def read_vectors(self, generation: Generation, *, restart: bool) -> PassageVectors | None:
        """The next batch of all its vectors; None after the last."""
        if restart:
            self._reading = VectorFile(self._index_dir / generation.name).read()
        return next(self._reading, None)

    def erase_sentence_vectors(self, keep: Generation) -> None:
        """Erase those of all passages that this generation does not hold."""
        self._sentence_vectors.keep_only(self._index_dir / keep.name)


class FolderWriter:
    """The indexer's `Writer` for one folder. The words commit first, and then the vectors with the position."""

    most_sessions = 2_000
    most_entries = 100_000  # a step is one commit, and larger ones leave fewer segments to merge

    def __init__(self, folder: Path) -> None:
        self.steps = 0
        self._keywords = {kind: KeywordWriter(folder, kind) for kind in KINDS}
        self._vectors = VectorFile(folder)
        self._step = Step()
        self._indexed: dict[int, Indexed] = {}
        self._rows: list[Row] = []
        self._codes: list[bytes] = []

    @property
    def position(self) -> int:
        """How far the committed files have followed the log."""
        return self._vectors.followed().position

    def held(self, sessions: Sequence[StoredSession]) -> dict[int, int]:
        revisions = {session.id: session.revision for session in sessions}
        indexed = self._vectors.indexed(revisions)
        return {id_: held.entries for id_, held in indexed.items() if held.revision == revisions[id_]}

    def cut_back(self, kept: Mapping[int, int]) -> None:
        emptied = [session for session, entries in kept.items() if not entries]
        shortened = {session: entries for session, entries in kept.items() if entries}
        for kind, writer in self._keywords.items():
            if emptied:
                writer.remove_sessions(emptied)
            for session, entries in shortened.items():
                writer.remove_entries(session, chapter_start(entries) if kind is CHAPTERS else entries)
        self._step.dropped += self._vectors.indexed(emptied)

    def add(self, session: StoredSession, chapter: Chapter) -> None:
        for kind, row in chapter.outdated:
            seq = row.entry & LAST_SEQ
            self._keywords[kind].remove_entries(session.id, seq, seq)
            if kind is PROSE:
                self._step.outdated.append(row.entry)
        for document in chapter.documents:
            self._keywords[document.kind].add(document.row, document.indexable)
            if document.kind is PROSE and chapter.vectors:
                self._rows.append(document.row)
                self._codes.append(chapter.vectors[document.row.digest])
        if len(self._rows) >= _VECTORS_AT_ONCE:
            self._pack_vectors()

    def note(self, session: StoredSession, entries: int) -> None:
        self._step.sessions.append(session)
        self._indexed[session.id] = Indexed(session.revision, entries)

    def commit(self, position: int) -> Step:
        """Make the step durable, and begin the next."""
        self._pack_vectors()
        step = self._step
        step.position = position
        with self._vectors.transaction(), ThreadPoolExecutor(len(KINDS)) as threads:
            # Each waits for its own indexing thread to finish, so the vectors are written meanwhile.
            commits = [threads.submit(writer.commit) for writer in self._keywords.values()]
            self._vectors.write(position, self._indexed, step.dropped, step.outdated, step.added)
            for commit in commits:
                commit.result()
        self.steps += 1
        self._step = Step()
        self._indexed = {}
        return step

    def finish(self) -> None:
        """Close without cutting a merge short."""
        for writer in self._keywords.values():
            writer.finish()
        self.close()

    def close(self) -> None:
        """Drop all that has not been committed."""
        for writer in self._keywords.values():
            writer.close()
        self._keywords.clear()
        self._vectors.close()

    def _pack_vectors(self) -> None:
        if self._rows:
            codes = np.frombuffer(b"".join(self._codes), np.int8).reshape(len(self._rows), -1)
            self._step.added.append(PassageVectors(np.array(self._rows, np.int64), codes))
            self._rows = []
            self._codes = []
