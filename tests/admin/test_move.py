import json

import pytest

from brain_server.store import Store
from brain_server.store.searches import RememberedSearch
from tests.admin.sites import Site, tree


@pytest.fixture
def source(sites):
    return sites().fill()


@pytest.fixture
def target(source, postgres):
    return Site(source.folder, database_url=postgres.new_database())


def test_a_brain_moves_whole_and_its_source_is_left_as_it_was(source, target, serve):
    source.run("scrub", stdin="plum-orchard-4417")
    with source.store() as store:
        store.remembered_searches.add(RememberedSearch("s_1", "queue", "{}", 1))
    before = tree(source.data)

    assert "3 sessions, 6 entries and 6 records" in target.run("move-to-postgres")

    assert tree(source.data) == before
    assert target.contents() == source.contents()
    assert target.sql("SELECT query FROM useful_searches") == [("queue",)]
    assert [record["name"] for record in json.loads(target.run("audit", "--json"))] == [
        "move-to-postgres",
        "scrub",
    ]
    caller = serve(data_dir=source.data, database_url=target.given["database_url"]).caller("ana")
    caller.settle()
    assert caller.search("queue")


def test_a_target_that_is_not_empty_is_refused(source, target, postgres):
    target.publish("theirs", "Already here")
    assert "not empty" in target.refusal("move-to-postgres")
    assert target.uuids() == ["theirs"]

    shared = Site(source.folder, database_url=postgres.new_database())
    shared.sql("CREATE TABLE invoices (id int)")
    assert "not empty" in shared.refusal("move-to-postgres")


def test_a_target_that_a_server_only_started_on_counts_as_empty(source, target):
    target.store().close()
    target.run("move-to-postgres")
    assert target.contents() == source.contents()


def test_a_damaged_source_moves_nothing(source, target):
    source.sql("UPDATE bodies SET data = digest WHERE id = 1")
    assert "nothing was moved" in target.refusal("move-to-postgres")
    assert not Store.exists(target.settings)


def test_a_move_needs_a_source_a_target_and_a_stopped_server(source, target, sites, serve):
    assert "Set BRAIN_DATABASE_URL" in source.refusal("move-to-postgres")
    assert "There is no Brain" in sites(database_url=target.given["database_url"]).refusal("move-to-postgres")
    serve(data_dir=source.data)
    assert "Stop it first" in target.refusal("move-to-postgres")
