"""The index matches the store, whatever happens to it."""

import json
import shutil

import pytest

from brain_server.search.documents import chapter_documents
from brain_server.search.embedded.folders import create_generation
from brain_server.search.embedded.index import Index
from brain_server.search.embedded.keywords import CHAPTERS, PROSE, Keywords
from brain_server.search.embedded.vectors import VectorFile
from brain_server.search.filters import IndexFilter
from brain_server.search.following import indexer
from brain_server.search.places import Place
from brain_server.search.query import Term
from brain_server.settings import load_settings
from brain_server.store import Store
from brain_server.store.sessions import Filters
from brain_sync.format.sessions import Role
from tests.support.sessions import put


def test_a_step_that_is_cut_short_or_repeated_indexes_each_entry_once(tmp_path, monkeypatch):
    settings = load_settings(_env_file=None, data_dir=tmp_path)
    monkeypatch.setattr(indexer, "_STEP_WEIGHT", 1)  # one chapter a step
    with Store.open(settings) as store:
        generation = create_generation(settings.index_dir, store.log.head(), None)
        worker = indexer.Indexer(settings, None)
        for length in (200, 300):
            put(store, "long", [f"pelican {n}" for n in range(length)])
            with monkeypatch.context() as crash:
                crash.setattr(VectorFile, "commit", lambda *_: 1 / 0)  # after the keywords have committed
                with pytest.raises(ZeroDivisionError):
                    worker.advance(generation)
            while worker.advance(generation).position < store.log.head().position:
                pass
        index = Index(settings.index_dir, generation, store.sessions)
    pelican = {Term("pelican", "pelican"): 1.0}
    assert sorted(
        place.seq for place, _ in index.prose.search(index.prose.any_of(pelican), IndexFilter(), 999)
    ) == list(range(300))
    assert len(index.chapters.search(index.chapters.any_of(pelican), IndexFilter(), 999)) == 3


def test_writers_are_renewed_after_many_steps_and_lose_nothing(tmp_path, monkeypatch):
    settings = load_settings(_env_file=None, data_dir=tmp_path)
    monkeypatch.setattr(indexer, "_STEPS_PER_WRITER", 4)
    with Store.open(settings) as store:
        generation = create_generation(settings.index_dir, store.log.head(), None)
        worker = indexer.Indexer(settings, None)
        for length in range(1, 13):  # enough small segments to set a merge going
            put(store, "growing", [f"pelican {n}" for n in range(length)])
            worker.advance(generation)
        index = Index(settings.index_dir, generation, store.sessions)
    index.prose.writer()  # which an open writer's lock would refuse
    found = index.prose.search(index.prose.any_of({Term("pelican", "pelican"): 1.0}), IndexFilter(), 99)
    assert sorted(place.seq for place, _ in found) == list(range(12))


def test_a_chapter_that_has_grown_is_the_same_as_one_that_was_indexed_at_once(tmp_path):
    said = ["Why is drainBacklog slow? " * 500, ("tool_result", "pelican"), ("thinking", "heron"), "A lock."]
    with Store.open(load_settings(_env_file=None, data_dir=tmp_path)) as store:
        put(store, "grown", said)
        (session,) = store.sessions.browse(Filters(), None)
        entries = store.sessions.entries(session.id)
    (*_, whole), (new, grown) = (chapter_documents(session, 0, first_new, entries) for first_new in (0, 3))
    assert (grown, new.passage) == (whole, "A lock.")
    assert set(CHAPTERS.analyzer.analyze(whole.indexable)) >= {"backlog", "lock"}
    assert set(CHAPTERS.analyzer.analyze(whole.indexable)).isdisjoint({"why", "pelican", "heron"})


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
    def commit(change):
        writer = Keywords(tmp_path, PROSE).writer()
        change(writer)
        writer.commit()

    Keywords(tmp_path, PROSE, create=True)
    commit(lambda writer: [writer.add(Place(session, 0), Role.USER, 0, "pelican") for session in (1, 2)])
    recorded = (meta := tmp_path / PROSE.name / "meta.json").read_bytes()
    commit(lambda writer: writer.remove(1, 0))
    meta.write_bytes(recorded)  # its file of deletions stays behind, under the name that the next will want
    commit(lambda writer: writer.remove(1, 0))
    prose = Keywords(tmp_path, PROSE)
    found = prose.search(prose.any_of({Term("pelican", "pelican"): 1.0}), IndexFilter(), 9)
    assert [place.session for place, _ in found] == [2]
