"""Several servers on one PostgreSQL and one cluster, and what happens to either."""

from contextlib import closing
from pathlib import Path

import pytest

from brain_server.search.cluster import writer
from brain_server.search.cluster.catalog import Catalog, index_of
from brain_server.search.cluster.connection import Cluster
from brain_server.search.following.indexer import Indexer
from brain_server.search.kinds import CHAPTERS, PROSE
from brain_server.settings import load_settings
from brain_server.store import Store
from brain_server.store.leadership import Leadership
from brain_sync.format.errors import UnavailableError
from tests.cluster.proxy import Proxy
from tests.support.servers import WIDGET, ToolError
from tests.support.sessions import START, put
from tests.support.waiting import eventually


def found(server, query, **arguments):
    caller = server.caller("ana")
    caller.settle()
    return sorted(session["uuid"] for session in caller.search(query, **arguments))


def live(server):
    return server.brain.follower.backend.state.live


def test_a_step_that_is_cut_short_or_repeated_indexes_each_entry_once(tmp_path, monkeypatch):
    def step():
        writing = writer.ClusterWriter(cluster, generation)
        matched = indexer.match(writing, [store.sessions.find("long").id], with_vectors=False)
        writing.commit()
        return matched

    settings = load_settings(_env_file=None, data_dir=tmp_path)
    monkeypatch.setattr(writer.ClusterWriter, "most_entries", 150)
    with Store.open(settings) as store, closing(Cluster(settings, 60)) as cluster:
        generation = Catalog(cluster, store.log.head().epoch).create_generation("", 2)
        indexer = Indexer(settings, None)
        for length in (200, 300):
            put(store, "long", [f"pelican {n}" for n in range(length)])
            with monkeypatch.context() as crash:
                crash.setattr(writer, "save_progress", lambda *_: 1 / 0)
                with pytest.raises(ZeroDivisionError):
                    step()
            while not step():
                pass
        pelican = {"term": {"words": "pelican"}}
        assert cluster.count([(index_of(generation, kind), pelican) for kind in (PROSE, CHAPTERS)]) == [
            300,
            3,
        ]


def test_a_new_brain_answers_its_very_first_search(serve):
    assert serve(search_timeout_seconds=60).caller("ana").search("pelican") == []


def test_no_search_is_sent_while_query_insights_would_keep_its_words(serve, node):
    excluded = "search.insights.top_queries.excluded_indices"
    with Proxy(node) as proxy:
        proxy.insights = {"search.insights.top_queries.latency.enabled": "true", excluded: "logs-*"}
        proxy.may_configure = False
        server = serve(search_url=proxy.url)
        put(server.brain.store, "bird", ["A pelican."])
        with pytest.raises(ToolError, match="would keep the words of searches"):
            server.caller("ana").search("pelican")
        assert not proxy.searches
        proxy.may_configure = True
        assert found(server, "pelican") == ["bird"]
        assert (proxy.insights[excluded], bool(proxy.searches)) == (["logs-*", "brain-*"], True)
        server.stop()


def test_an_index_that_an_earlier_release_built_is_replaced(serve, node):
    server = serve()
    put(server.brain.store, "bird", ["A pelican."])
    assert found(server, "pelican") == ["bird"]
    old = live(server)
    server.stop()
    generation = {"name": old.name, "layout": [6, 1], "model": "", "position": old.position}
    state = {"live": generation, "erased_through": 0, "next": None}
    node.put(f"/brain-{old.epoch}-state/_doc/state", json=state).raise_for_status()
    assert found(server.start(), "pelican") == ["bird"]
    assert live(server).name != old.name


def test_a_pasted_page_is_looked_up_on_every_shard(serve):
    server = serve(search_shards=3)
    for number in range(6):
        put(server.brain.store, f"s{number}", [f"pelican{number}"])
    page = " ".join(f"pelican{number}" for number in range(800))
    assert found(server, page) == [f"s{number}" for number in range(6)]


def test_one_process_leads_until_its_connection_is_lost(postgres, tmp_path):
    settings = load_settings(_env_file=None, data_dir=tmp_path, database_url=postgres.new_database())
    with Store.open(settings) as store:
        first, second = Leadership(store.database), Leadership(store.database)
        assert (first.take(), second.take()) == (True, False)
        with store.database.read() as connection:
            connection.exec_driver_sql(
                "SELECT pg_terminate_backend(pid, 5000) FROM pg_locks WHERE locktype = 'advisory' "
                "AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
            )
        with pytest.raises(UnavailableError):
            first.confirm()
        first.resign()
        assert (second.take(), first.take()) == (True, False)
        second.resign()
        eventually(first.take)
        first.resign()


def test_a_new_server_holds_no_index_and_takes_over_from_one_that_stops(serve, postgres):
    settings = {"database_url": postgres.new_database(), "allowed_repositories": "github.com/acme/*"}
    first = serve(**settings)
    put(first.brain.store, "early", ["The pelican came early."], branch="main")
    assert found(first, "pelican") == ["early"]
    second = serve(**settings, repository_aliases=f"{WIDGET}=github.com/acme/gadget")
    assert second.caller("ana").search("pelican", repository="github.com/acme/gadget")
    assert not (second.data / "index").exists()
    assert (first.brain.follower.is_leading, second.brain.follower.is_leading) == (True, False)
    first.stop()
    put(second.brain.store, "late", ["The pelican came late."], at=START + 1)
    assert found(second, "pelican") == ["early", "late"]
    put(second.brain.store, "early", ["The pelican came early.", "It moved."], branch="next")
    assert (found(second, "pelican", branch="next"), found(second, "pelican", branch="main")) == (
        ["early"],
        [],
    )


def test_a_brain_moves_to_the_cluster_and_back(serve, node_url, monkeypatch):
    monkeypatch.delenv("BRAIN_SEARCH_URL")
    server = serve()
    put(server.brain.store, "before", ["A pelican."])
    assert found(server, "pelican") == ["before"]
    assert any((server.data / "index").iterdir())
    server.restart(search_url=node_url)
    put(server.brain.store, "during", ["Another pelican."])
    assert found(server, "pelican") == ["before", "during"]
    assert not any((server.data / "index").iterdir())
    assert found(server.restart(search_url=None), "pelican") == ["before", "during"]


def test_with_the_cluster_down_only_search_fails_and_the_index_catches_up(serve, postgres, node):
    with Proxy(node) as proxy:
        proxy.is_down = True
        server = serve(database_url=postgres.new_database(), search_url=proxy.url)
        caller = server.caller("ana")
        assert caller.http.get("/healthz").status_code == 200
        for name in ("before-it-was-built", "while-it-was-away"):
            proxy.is_down = True
            put(server.brain.store, name, ["Feed the pelican.", "The pelican has been fed."])
            caller.call("checkpoint", project=WIDGET, task=name)
            assert name in caller.call("resume", project=WIDGET)["markdown"]
            assert len(caller.call("read_session", sessionId=name)["entries"]) == 2
            with pytest.raises(ToolError, match=r"OpenSearch cluster .* cannot be reached"):
                caller.search("pelican")
            stats = caller.call("stats")
            assert (stats["indexLag"], "cannot be reached" in stats["note"]) == (1, True)
            proxy.is_down = False
            assert name in found(server, "pelican")
        eventually(lambda: not caller.call("stats")["note"])
        server.stop()


def test_the_index_is_rebuilt_when_asked_or_lost_and_goes_with_a_restore(serve, node, tmp_path):
    server = serve(search_shards=2)
    put(server.brain.store, "bird", ["A pelican."])
    assert found(server, "pelican") == ["bird"]
    old = live(server)
    prefix = f"brain-{old.epoch}"
    assert server.command("reindex").returncode == 0
    eventually(lambda: live(server).name != old.name)
    assert (node.get(f"/{old.name}-*").json(), found(server, "pelican")) == ({}, ["bird"])
    rebuilt = live(server)
    node.delete(f"/{index_of(rebuilt, PROSE)}-0").raise_for_status()
    eventually(lambda: live(server).name != rebuilt.name)
    assert found(server, "pelican") == ["bird"]
    server.stop()
    assert server.command("backup", tmp_path / "backup").returncode == 0
    assert (done := server.command("restore", tmp_path / "backup")).returncode == 0, done.stderr
    assert node.get(f"/{prefix}-*").json() == {}
    assert found(server.start(), "pelican") == ["bird"]


def test_an_erasure_ends_when_no_segment_holds_the_words_and_rebuilds_nothing(
    serve, postgres, node, model, sentence_model
):
    def holding(word):
        """As Lucene counts, which takes in deleted documents."""
        asked = {"doc": {"words": word}, "term_statistics": True}
        replies = [
            node.post(f"/{index_of(before, kind)}/_termvectors", json=asked) for kind in (PROSE, CHAPTERS)
        ]
        return [one.json()["term_vectors"]["words"]["terms"][word].get("doc_freq", 0) for one in replies]

    def on_disk(word):
        folder = node.get("/_nodes/stats/fs").json()["nodes"].popitem()[1]["fs"]["data"][0]["path"]
        indexes = node.get(f"/_cat/indices/{prefix}-*?format=json").json()
        files = [path for one in indexes for path in Path(folder, "indices", one["uuid"]).rglob("*")]
        return any(word.encode() in path.read_bytes() for path in files if path.is_file())

    def is_refined():
        return not caller.call("stats")["refineLag"]

    server = serve(database_url=postgres.new_database(), embedding_model=model, sentence_model=sentence_model)
    store, caller = server.brain.store, server.caller("ana")
    prefix = f"brain-{store.log.head().epoch}"
    put(store, "kept", [f"The pelican, part {number}." for number in range(30)])
    put(store, "regret", ["The pelican said zqxjvkw."])
    assert found(server, "zqxjvkw") == ["regret"]
    eventually(is_refined)
    before = live(server)
    assert (holding("zqxjvkw"), on_disk("zqxjvkw")) == ([1, 1], True)
    caller.call("forget", sessionId="regret")
    assert caller.search("zqxjvkw") == []
    caller.settle(erasures=True)
    assert (holding("zqxjvkw"), on_disk("zqxjvkw")) == ([0, 0], False)
    assert (live(server).name, found(server, "pelican")) == (before.name, ["kept"])
    assert node.get(f"/{prefix}-sentences/_count").json()["count"] == 30
