"""In a large history, a search that finds nothing convincing looks again, past the crowd of near misses."""

import pytest

from brain_server.search.embedded.index import EmbeddedIndex
from brain_server.search.models import Models
from brain_server.search.searcher import Search
from brain_server.store.rights import Rights
from tests.search.indexed import indexed
from tests.support.sessions import put

MANUALS = "github.com/acme/manuals"
QUESTION = "stopping the service had become about four times slower"
ANSWER = (
    "Shutdown has regressed from 10 seconds to 40. The daemon waits for its HTTP listener, then for the metric "
    "store and then for the archiver, one after another, so a restart takes far too long."
)
BOILERPLATE = "It returns a handle that can be used to stop the service."


@pytest.fixture(scope="module")
def brain(tmp_path_factory, model, sentence_model):
    with indexed(tmp_path_factory.mktemp("brain"), Models(model, sentence_model).wait()) as brain:
        put(brain.store, "answer", [ANSWER])
        for number in range(100):
            put(brain.store, f"manual-{number}", [f"{BOILERPLATE} See part {number}."], repository=MANUALS)
        for number, topic in enumerate(["invoices", "fonts", "login", "backups", "emails"] * 8):
            put(brain.store, f"other-{number}", [f"We worked on {topic} {number} times."])
        brain.settle()
        yield brain


@pytest.fixture
def large(monkeypatch):
    """The history counts as a million entries, which would take minutes to make."""
    monkeypatch.setattr(EmbeddedIndex, "entries", lambda *_: 1_000_000)


def leading(brain, query, **view):
    page = brain.searcher.search(brain.view(**view), Search(query, limit=5))
    return [result.session.uuid for result in page.results]


def sessions_like(uuids, name):
    return [uuid for uuid in uuids if uuid.startswith(name)]


def test_the_one_passage_that_is_unlike_the_near_misses_leads(brain, large):
    assert leading(brain, QUESTION)[0] == "answer"


def test_the_near_misses_still_lead_what_is_unrelated(brain, large):
    assert len(sessions_like(leading(brain, QUESTION), "manual")) == 4


def test_a_crowd_that_matches_well_is_the_answer(brain, large):
    assert len(sessions_like(leading(brain, "which handle stops the service?"), "manual")) == 5


def test_it_sees_only_what_the_caller_may(brain, large):
    found = leading(brain, QUESTION, rights=Rights(hidden=frozenset({MANUALS})))
    assert (found[0], sessions_like(found, "manual")) == ("answer", [])
