"""What an index holds, read from its files, so that a missing or doubled entry cannot hide behind a ranking."""

import shutil
from collections import Counter
from contextlib import closing
from functools import cache

import tantivy

from brain_server.search.embedded.folders import create_generation, live_generation
from brain_server.search.embedded.vectors import VectorFile
from brain_server.search.embedded.writing import Worker
from brain_server.search.kinds import KINDS
from brain_server.search.models import Models
from brain_server.settings import Settings
from brain_server.store.log import ChangeKind

_embedder = cache(lambda name: Models(name).static)


class _Aside(Settings):
    @property
    def index_dir(self):
        return self.data_dir.parent / "rebuilt"


def live_contents(settings):
    return _contents(settings.index_dir / live_generation(settings.index_dir).name)


def rebuilt_contents(settings, store):
    aside, embedder = _Aside.model_construct(**dict(settings)), _embedder(settings.embedding_model)
    generation = create_generation(aside.index_dir, store.log.head(), embedder)
    indexer, latest = Worker(aside, embedder and embedder.name), store.log.latest(ChangeKind.SESSION)
    while indexer.advance(generation, with_vectors=bool(embedder)).position < latest:
        pass
    indexer.keep_open([])
    contents = _contents(aside.index_dir / generation.name)
    shutil.rmtree(aside.index_dir, ignore_errors=True)  # a merge may still be ending
    return contents


def _contents(folder):
    held = Counter()
    for kind in KINDS:
        searcher = tantivy.Index.open(str(folder / kind.name)).searcher()
        addresses = [hit[1] for hit in searcher.search(tantivy.Query.all_query(), searcher.num_docs + 1).hits]
        held.update((kind.name, place) for place in searcher.fast_field_values("entry", addresses))
    with closing(VectorFile(folder)) as vectors:
        for rows, codes in vectors.read():
            held.update((*row, code.tobytes()) for row, code in zip(rows.tolist(), codes, strict=True))
    return held
