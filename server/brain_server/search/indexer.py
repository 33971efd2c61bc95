"""Applies the change log to one generation of the index. It runs in the follower's child process."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from brain_server.search import words
from brain_server.search.echoes import is_echo
from brain_server.search.embedding import Embedder, quantize
from brain_server.search.generation import Generation
from brain_server.search.keywords import CHAPTERS, PROSE, SHELVES, TOOLS, Keywords
from brain_server.search.places import PROSE_ROLES, ROLE_BITS
from brain_server.search.sentences import passages
from brain_server.search.vectors import Indexed, Passages, VectorFile
from brain_server.settings import Settings
from brain_server.store import Store
from brain_server.store.log import ChangeKind
from brain_server.store.sessions import StoredEntry, StoredSession
from brain_sync.format.sessions import Role

CHAPTER_ENTRIES = 128
_CHAPTER_CHARS_PER_ENTRY = 8_000
_STEP_CHANGES = 2_000
_STEP_WEIGHT = 112 << 20  # characters; a step is one commit, and larger ones leave fewer segments to merge
_ENTRY_WEIGHT = 200
_EMBED_BATCH = 2_048
_SHORTEST_PASSAGE = 12  # "ok" and "continue" mean nothing by themselves


@dataclass
class Step:
    """What one commit did."""

    position: int
    vectors: int = 0
    dropped: list[int] = field(default_factory=list)
    added: list[Passages] = field(default_factory=list)


class Indexer:
    def __init__(self, settings: Settings, model: str | None) -> None:
        self._store, self._index_dir = Store(settings), settings.index_dir
        self._embedder = Embedder(model) if model else None
        self._writers: dict[str, _Writer] = {}
        self._reading: Iterator[Passages] = iter(())

    def advance(self, generation: Generation) -> Step:
        # Taken out, so that a writer that fails is dropped with all it had not committed.
        writer = self._writers.pop(generation.name, None) or _Writer(
            self._index_dir / generation.name, self._store, self._embedder if generation.model else None
        )
        try:
            step = writer.step()
        except BaseException:
            writer.close()
            raise
        self._writers[generation.name] = writer
        return step

    def release(self, generation: Generation) -> None:
        if writer := self._writers.pop(generation.name, None):
            writer.close()

    def damage(self, generation: Generation) -> str | None:
        """What is wrong with the generation's files, if anything."""
        folder = self._index_dir / generation.name
        try:
            for shelf in SHELVES:
                Keywords(folder, shelf).check()
            with closing(VectorFile(folder)) as vectors:
                vectors.check()
        except BaseException as error:  # noqa: BLE001 (Tantivy's panics are not Exceptions)
            return f"{type(error).__name__}: {error}"[:200]
        return None

    def read_vectors(self, generation: Generation, *, restart: bool) -> Passages | None:
        """The next batch of all its vectors; None after the last."""
        if restart:
            self._reading = VectorFile(self._index_dir / generation.name).read()
        return next(self._reading, None)


class _Writer:
    """Repeating a step does no harm: each session is first cut back to what was last committed."""

    def __init__(self, folder: Path, store: Store, embedder: Embedder | None) -> None:
        self._store, self._embedder = store, embedder
        self._keywords = {shelf: Keywords(folder, shelf).writer() for shelf in SHELVES}
        self._by_role = {role: self._keywords[PROSE if role in PROSE.roles else TOOLS] for role in Role}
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
                if indexed[session.id].entries < session.entry_count:
                    break  # the next step goes on with it
            self._step.position = change.position
        self._embed()
        for writer in self._keywords.values():
            writer.commit()
        self._vectors.commit(self._step.position, indexed, self._step.dropped, self._step.added)
        self._step.vectors = self._vectors.followed()[1]
        step, self._step = self._step, Step(0)
        return step

    def close(self) -> None:
        self._vectors.close()
        self._by_role.clear()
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

    def _remove(self, session: int, from_seq: int) -> None:
        for shelf, writer in self._keywords.items():
            writer.remove(session, from_seq - from_seq % CHAPTER_ENTRIES if shelf is CHAPTERS else from_seq)
        if not from_seq and self._vectors.indexed(session):
            self._step.dropped.append(session)

    def _add_chapter(
        self, session: StoredSession, first: int, first_new: int, entries: list[StoredEntry]
    ) -> None:
        prose = [words.indexable(session.title)] if first == 0 else []
        for entry in entries:
            is_new, is_prose = entry.seq >= first_new, entry.role in PROSE_ROLES
            if not (is_new or is_prose) or is_echo(entry.role, entry.tool, entry.text):
                continue
            text = words.indexable(entry.text)
            if is_prose:
                prose.append(text[:_CHAPTER_CHARS_PER_ENTRY])
            if is_new:
                self._weight += len(text) + _ENTRY_WEIGHT
                self._by_role[entry.role].add(session.id, entry.seq, entry.role, entry.at, text)
                if is_prose and self._embedder and len(entry.text) >= _SHORTEST_PASSAGE:
                    place = (session.id, entry.seq, ROLE_BITS[entry.role], entry.at)
                    self._unembedded += [
                        ((*place, start), entry.text[start:end]) for start, end in passages(entry.text)
                    ]
        self._keywords[CHAPTERS].add(session.id, first, Role.SUMMARY, session.started_at, "\n".join(prose))
        if len(self._unembedded) >= _EMBED_BATCH:
            self._embed()

    def _embed(self) -> None:
        if self._embedder and self._unembedded:
            rows, texts = zip(*self._unembedded, strict=True)
            codes = quantize(self._embedder.encode(texts))
            known = codes.any(axis=1)
            self._step.added.append(Passages(np.array(rows, np.int64)[known], codes[known]))
            self._unembedded = []
