"""The index matches the store, whatever happens to it."""

import json
import shutil

import pytest

from brain_server.search import documents
from brain_server.search.documents import ChapterMaker
from brain_server.search.embedded import writing
from brain_server.search.embedded.folders import create_generation
from brain_server.search.embedded.index import EmbeddedIndex
from brain_server.search.embedded.keywords import Keywords, KeywordWriter, create_keywords
from brain_server.search.embedded.matrix import Matrix
from brain_server.search.embedded.sessions import Selection
from brain_server.search.embedded.vectors import VectorFile
from brain_server.search.embedding import Embedder
from brain_server.search.filters import IndexFilter
from brain_server.search.kinds import CHAPTERS, KINDS, PROSE
from brain_server.search.places import Place, Voice
from brain_server.search.query import Term
from brain_server.settings import load_settings
from brain_server.store import Store
from brain_sync.format.sessions import Role
from tests.support.sessions import put


def pelicans(keywords):
    hits = keywords.search(keywords.any_of({Term("pelican", "pelican"): 1.0}), IndexFilter(()), 999)
    return sorted(place for place, _ in hits)


def test_a_step_that_is_cut_short_or_repeated_indexes_each_entry_once(tmp_path, monkeypatch):
    settings = load_settings(_env_file=None, data_dir=tmp_path)
    monkeypatch.setattr(writing.FolderWriter, "most_entries", 90)
    with Store.open(settings) as store:
        generation = create_generation(settings.index_dir, store.log.head(), None)
        worker = writing.Worker(settings, None)
        for length in (200, 300):
            put(store, "long", [f"pelican {n}" for n in range(length)])
            with monkeypatch.context() as crash:
                crash.setattr(VectorFile, "write", lambda *_: 1 / 0)  # the keywords commit all the same
                with pytest.raises(ZeroDivisionError):
                    worker.advance(generation, with_vectors=False)
            while worker.advance(generation, with_vectors=False).position < store.log.head().position:
                pass
        index = EmbeddedIndex(settings.index_dir, generation, store.sessions)
    assert [place.seq for place in pelicans(index.prose)] == list(range(300))
    assert [place.seq for place in pelicans(index.chapters)] == [0, 128, 256]


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)
def test_indexing_goes_on_after_a_commit_that_the_disk_refused(tmp_path, kind):
    settings = load_settings(_env_file=None, data_dir=tmp_path)
    with Store.open(settings) as store:
        generation = create_generation(settings.index_dir, store.log.head(), None)
        worker = writing.Worker(settings, None)
        put(store, "growing", ["pelican"])
        worker.advance(generation, with_vectors=False)
        put(store, "growing", ["pelican", "pelican again"])
        folder = settings.index_dir / generation.name / kind.name
        moved = folder.rename(tmp_path / "moved")
        with pytest.raises(ValueError, match="No such file") as refusal:
            worker.advance(generation, with_vectors=False)
        moved.rename(folder)
        worker.advance(generation, with_vectors=False)
        del refusal  # only now, since a failure that lingers must not keep the index locked
        index = EmbeddedIndex(settings.index_dir, generation, store.sessions)
    assert [place.seq for place in pelicans(index.prose)] == [0, 1]
    assert [place.seq for place in pelicans(index.chapters)] == [0]


def test_writers_are_renewed_after_many_steps_and_lose_nothing(tmp_path, monkeypatch):
    settings = load_settings(_env_file=None, data_dir=tmp_path)
    monkeypatch.setattr(writing, "_STEPS_PER_WRITER", 4)
    with Store.open(settings) as store:
        generation = create_generation(settings.index_dir, store.log.head(), None)
        worker = writing.Worker(settings, None)
        for length in range(1, 13):  # enough small segments to set a merge going
            put(store, "growing", [f"pelican {n}" for n in range(length)])
            worker.advance(generation, with_vectors=False)
        index = EmbeddedIndex(settings.index_dir, generation, store.sessions)
    KeywordWriter(settings.index_dir / generation.name, PROSE)  # which an open writer's lock would refuse
    assert [place.seq for place in pelicans(index.prose)] == list(range(12))


def test_a_chapter_that_has_grown_is_the_same_as_one_that_was_indexed_at_once(tmp_path):
    said = ["Why is drainBacklog slow? " * 500, ("tool_result", "pelican"), ("thinking", "heron"), "A lock."]
    with Store.open(load_settings(_env_file=None, data_dir=tmp_path)) as store:
        put(store, "grown", said)
        session = store.sessions.find("grown")
        *_, whole = ChapterMaker(store.sessions, None).chapter(session, 0, 4).documents
        new, grown = ChapterMaker(store.sessions, None).chapter(session, 3, 4).documents
    assert (grown, new.indexable) == (whole, "A lock.")
    assert set(CHAPTERS.analyzer.analyze(whole.indexable)) >= {"backlog", "lock"}
    assert set(CHAPTERS.analyzer.analyze(whole.indexable)).isdisjoint({"why", "pelican", "heron"})


def test_a_reply_becomes_a_remark_when_its_call_arrives_later(tmp_path, model):
    settings = load_settings(_env_file=None, data_dir=tmp_path)
    said = ["Feed the pelican", ("assistant", "I will look for the pelican."), ("tool_call", "Read pond.md")]
    with Store.open(settings) as store:
        embedder = Embedder(model)
        generation = create_generation(settings.index_dir, store.log.head(), embedder)
        worker = writing.Worker(settings, model)
        index = EmbeddedIndex(settings.index_dir, generation, store.sessions)
        index.matrix = Matrix()
        for length in (2, 3):
            put(store, "live", said[:length])
            index.apply(worker.advance(generation, with_vectors=True))
    [vector] = embedder.encode(["pelican"])
    by_words = pelicans(index.prose)
    assert [place.voice for place in by_words] == [Voice.OPENING, Voice.REMARK]
    for nearest in (index.nearest, index.nearest_exactly):
        assert sorted(place for place, _ in nearest(vector, IndexFilter(()), 9)) == by_words


def test_a_text_that_repeats_is_cut_and_embedded_once(tmp_path, model, monkeypatch):
    embedder, cut, embedded = Embedder(model), [], []
    pieces_of, encode = documents.pieces_of, embedder.encode
    monkeypatch.setattr(documents, "pieces_of", lambda text, kind: cut.append(text) or pieces_of(text, kind))
    monkeypatch.setattr(embedder, "encode", lambda texts: embedded.extend(texts) or encode(texts))
    with Store.open(load_settings(_env_file=None, data_dir=tmp_path)) as store:
        maker = ChapterMaker(store.sessions, embedder)
        for uuid in ("first", "second"):
            put(store, uuid, ["Go on.", ("tool_result", "ok")] * 3)
            chapter = maker.chapter(store.sessions.find(uuid), 0, 6)
            assert (len(chapter.documents), len(chapter.vectors)) == (7, 1)
    assert (cut, embedded) == (["Go on.", "ok"], ["Go on."])


def test_the_index_follows_the_model_and_survives_being_lost(serve, model, tmp_path):
    def semantic():
        caller = server.caller("ana")
        caller.settle()
        assert caller.search("battery")
        return caller.call("stats")["semanticSearch"], bool(caller.search("car engine dead"))

    server = serve(embedding_model=str(tmp_path / "no-such-folder" / "model"))
    put(server.brain.store, "vehicle", ["The automobile would not start because its battery was flat."])
    status, by_meaning = semantic()
    assert (status["enabled"], by_meaning) == (False, False)
    assert "keywords alone" in status["problem"]
    server.restart(embedding_model=model)
    assert semantic() == (
        {"enabled": True, "model": model, "vectors": 1, "problem": None, "sentenceModel": None},
        True,
    )
    server.stop()
    shutil.rmtree(server.data / "index")
    server.start()
    assert semantic()[1]


def test_a_personal_brain_learns_within_a_bound_and_eval_does_not_count_it(serve):
    server = serve(mode="personal")
    store, caller = server.brain.store, server.caller("ana")
    put(store, "better", ["The quota resets at midnight each day."])
    put(store, "useful", ["Their quota resets when the billing period rolls over."])
    put(
        store,
        "distant",
        ["Among much else that we discussed that long afternoon, somebody mentioned a quota."],
    )
    caller.settle()

    def ranked():
        return [session["uuid"] for session in caller.search("quota resets")]

    assert ranked() == ["better", "useful", "distant"]
    for _ in range(5):
        for uuid in ("useful", "distant"):
            caller.call("read_session", sessionId=uuid)
        assert ranked() == ["useful", "better", "distant"]
    done = server.command("-k", "1", "--json", name="brain-eval")
    assert json.loads(done.stdout) == {"searches": 1, "k": 1, "recall": 0, "mrr": 0.5}
    caller.call("forget", sessionId="useful")
    assert {search.session for search in store.remembered_searches.of()} == {
        store.sessions.find("distant").public_id
    }


def test_a_team_s_brain_learns_nothing(serve):
    server = serve()
    put(server.brain.store, "quota", ["The quota resets at midnight."])
    caller = server.caller("ana")
    caller.settle()
    caller.call("read_session", sessionId=caller.search("quota")[0]["sessionId"])
    assert server.brain.store.remembered_searches.of() == []
    assert "team's Brain" in server.command(name="brain-eval").stderr


def test_a_commit_that_was_killed_before_it_was_recorded_can_be_made_again(tmp_path):
    def remove_the_first():
        writer = KeywordWriter(tmp_path, PROSE)
        writer.remove_sessions([1])
        writer.commit()

    create_keywords(tmp_path, PROSE)
    writer = KeywordWriter(tmp_path, PROSE)
    for session in (1, 2):
        writer.add(Place(session, 0).row(Role.USER, 0), "pelican")
    writer.commit()
    writer.finish()
    meta = tmp_path / PROSE.name / "meta.json"
    recorded = meta.read_bytes()
    remove_the_first()
    meta.write_bytes(recorded)  # its file of deletions stays behind, under the name that the next will want
    remove_the_first()
    assert pelicans(Keywords(tmp_path, PROSE, lambda _: Selection())) == [Place(2, 0)]
