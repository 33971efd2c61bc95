"""Applies the change log to one generation of the index. It runs in the follower's child process."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
from msgspec.structs import astuple

from brain_server.search.documents import CHAPTER_ENTRIES, FailedCall, chapter_documents
from brain_server.search.embedded.folders import Generation
from brain_server.search.embedded.keywords import CHAPTERS, EDITS, KINDS, Keywords
from brain_server.search.embedded.sentence_vectors import SentenceVectors
from brain_server.search.embedded.vectors import Indexed, PassageVectors, VectorFile
from brain_server.search.embedding import Embedder, quantize
from brain_server.search.places import ROLE_BITS
from brain_server.settings import Settings
from brain_server.store import Store
from brain_server.store.log import ChangeKind
from brain_server.store.sessions import StoredEntry, StoredSession

_STEP_CHANGES = 2_000
_STEP_WEIGHT = 112 << 20  # characters; a step is one commit, and larger ones leave fewer segments to merge
_ENTRY_WEIGHT = 200
_EMBED_BATCH = 2_048
_STEPS_PER_WRITER = 250  # Tantivy's writers keep some kilobytes of every change until they are closed


@dataclass
class Step:
    """What one commit did."""

    position: int
    vectors: int = 0
    sessions: list[StoredSession] = field(default_factory=list)
    dropped: list[int] = field(default_factory=list)
    added: list[PassageVectors] = field(default_factory=list)


class Indexer:
    def __init__(self, settings: Settings, model: str | None) -> None:
        self._store, self._index_dir = Store(settings), settings.index_dir
        # Loaded when first needed, by which time the server has downloaded it.
        self._embedder = cache(lambda: Embedder(model) if model else None)
        self._sentence_vectors = SentenceVectors(self._index_dir)
        self._writers: dict[str, _Writer] = {}
        self._reading: Iterator[PassageVectors] = iter(())

    def advance(self, generation: Generation) -> Step:
        # Taken out, so that a writer that fails is dropped with all it had not committed.
        writer = self._writers.pop(generation.name, None) or _Writer(
            self._index_dir / generation.name, self._store, self._embedder() if generation.model else None
        )
        try:
            step = writer.step()
            if writer.steps < _STEPS_PER_WRITER:
                self._writers[generation.name] = writer
            else:
                writer.finish()
        except BaseException:
            writer.close()
            raise
        return step

    def release(self, generation: Generation) -> None:
        if writer := self._writers.pop(generation.name, None):
            writer.close()

    def damage(self, generation: Generation) -> str | None:
        """What is wrong with the generation's files, if anything."""
        folder = self._index_dir / generation.name
        try:
            self._sentence_vectors.check()
            for kind in KINDS:
                Keywords(folder, kind).check()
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
        self._sentence_vectors.keep_only(self._index_dir / keep.name)


class _Writer:
    """Repeating a step does no harm: each session is first cut back to what was last committed."""

    def __init__(self, folder: Path, store: Store, embedder: Embedder | None) -> None:
        self._store, self._embedder = store, embedder
        self._keywords = {kind.name: Keywords(folder, kind).writer() for kind in KINDS}
        self.steps = 0
        self._vectors = VectorFile(folder)
        self._step, self._weight = Step(0), 0
        self._unembedded: list[tuple[tuple[int, ...], str]] = []

    def step(self) -> Step:
        self._step, self._weight = Step(self._vectors.followed()[0]), 0
        changes = self._store.log.after(ChangeKind.SESSION, self._step.position, _STEP_CHANGES)
        stored = self._store.sessions.by_ids({change.subject for change in changes})
        indexed: dict[int, Indexed] = {}
        for change in changes:
            session = stored.get(change.subject)
            if session is None:
                self._remove(change.subject, 0)
            elif session.id not in indexed:
                indexed[session.id] = self._match(session)
                self._step.sessions.append(session)
                if indexed[session.id].entries < session.entry_count:
                    break  # the next step goes on with it
            self._step.position = change.position
        self._embed()
        for writer in self._keywords.values():
            writer.commit()
        self._vectors.commit(self._step.position, indexed, self._step.dropped, self._step.added)
        self._step.vectors = self._vectors.followed()[1]
        self.steps += 1
        step, self._step = self._step, Step(0)
        return step

    def finish(self) -> None:
        """Close without cutting a merge short."""
        for writer in self._keywords.values():
            writer.finish()
        self.close()

    def close(self) -> None:
        self._vectors.close()
        self._keywords.clear()  # dropping a Tantivy writer stops its threads and frees its lock

    def _match(self, session: StoredSession) -> Indexed:
        """Index what is new of the session, as far as this step has room."""
        known = self._vectors.indexed(session.id)
        done = known.entries if known and known.revision == session.revision else 0
        if done < session.entry_count:
            self._remove(session.id, done)
        while done < session.entry_count and self._weight < _STEP_WEIGHT:
            first = done - done % CHAPTER_ENTRIES
            end = min(first + CHAPTER_ENTRIES, session.entry_count)
            self._add_chapter(
                session, first, done, self._store.sessions.entries(session.id, first, end - first)
            )
            done = end
        return Indexed(session.revision, done)

    def _remove(self, session: int, first: int) -> None:
        for name, writer in self._keywords.items():
            writer.remove(session, first - first % CHAPTER_ENTRIES if name == CHAPTERS.name else first)
        if not first and self._vectors.indexed(session):
            self._step.dropped.append(session)

    def _add_chapter(
        self, session: StoredSession, first: int, first_new: int, entries: list[StoredEntry]
    ) -> None:
        for document in chapter_documents(session, first, first_new, entries):
            if isinstance(document, FailedCall):
                self._keywords[EDITS.name].remove(document.session, document.seq, document.seq)
                continue
            kind, place, role, at, indexable, passage = astuple(document)
            self._keywords[kind.name].add(place, role, at, indexable)
            self._weight += 0 if kind is CHAPTERS else len(indexable) + _ENTRY_WEIGHT
            if passage and self._embedder:
                self._unembedded.append(((*astuple(place), ROLE_BITS[role], at), passage))
        if len(self._unembedded) >= _EMBED_BATCH:
            self._embed()

    def _embed(self) -> None:
        if self._embedder and self._unembedded:
            rows, texts = zip(*self._unembedded, strict=True)
            codes = quantize(self._embedder.encode(texts))
            known = codes.any(axis=1)
            self._step.added.append(PassageVectors(np.array(rows, np.int64)[known], codes[known]))
            self._unembedded = []
