"""Passages for briefings, with both real models."""

import shutil
from contextlib import ExitStack, closing

import pytest

from brain_server.search import models as loading
from brain_server.search.embedding import SentenceEncoder
from brain_server.search.finding.candidates import Candidate, Candidates
from brain_server.search.following import follower
from brain_server.search.models import Models
from brain_server.search.places import Place, digest_of
from brain_server.search.query import Term, terms_of
from brain_server.search.ranking import scores as ranking
from brain_server.search.searcher import Search, Searcher
from brain_server.store.forgetting import Identity
from brain_server.store.rights import UNLIMITED, Rights
from brain_server.store.sessions import Filters
from brain_sync.format import times
from brain_sync.format.errors import LimitError
from tests.search.indexed import indexed
from tests.support.servers import WIDGET
from tests.support.sessions import START, put
from tests.support.waiting import eventually

PAYROLL = "github.com/acme/payroll"
OUTSIDER = Rights(hidden=frozenset({PAYROLL}))
FILLER = "We renamed a few variables and reformatted the module without changing what it does. "
VERDICT = "I removed the call to ANALYZE, because it adds too much time to every start of the server."
PLAN = "Plan: export the invoices to Parquet each night, and keep thirty files."


@pytest.fixture(scope="module")
def brain(tmp_path_factory, model, sentence_model):
    with indexed(tmp_path_factory.mktemp("brain"), Models(model, sentence_model).wait()) as brain:
        store = brain.store
        put(
            store,
            "analyze",
            ["The server is still slow to come up.", f"{FILLER * 12}{VERDICT} {FILLER * 12}"],
        )
        put(store, "plan", [("summary", PLAN), ("tool_result", "pelican report: invoices exported")])
        put(store, "same-plan", [("summary", PLAN)])
        put(store, "old-bouncer", ["Put PgBouncer in front of the database."])
        put(store, "new-bouncer", [f"Restart pg_bouncer, try {n}." for n in range(5)], at=START + times.DAY)
        put(store, "salaries", [f"Salary export {n} of invoices." for n in range(12)], repository=PAYROLL)
        brain.settle()
        yield brain


def passages(brain, question, **view):
    return brain.searcher.passages(brain.view(**view), question, Filters(), 10)


def test_the_passage_that_answers_is_found_inside_a_long_reply(brain):
    answer = passages(brain, 'Should we call "ANALYZE every time" the server starts?')
    best = answer.found[0]
    assert answer.bears
    assert VERDICT in best.text == best.entry.text[best.start : best.end]
    assert len(best.text) < len(best.entry.text) / 2
    assert best.coverage > answer.found[-1].coverage


def test_a_repeated_plan_is_given_once_and_tool_text_never(brain):
    texts = [one.text for one in passages(brain, "invoices exported to Parquet, pelican report").found]
    assert texts.count(PLAN) == 1
    assert not any("pelican" in text for text in texts)


@pytest.mark.parametrize("question", ["Which ingress controller do we use?", "Do we export logs to Splunk?"])
def test_nothing_bears_on_what_was_never_discussed(brain, question):
    assert not passages(brain, question).bears


def test_a_long_task_is_not_refused_for_its_many_words(brain):
    task = (
        "Finance wants the nightly Parquet export of invoices to include credit notes, refunds and currency "
        "conversions, ideally before the quarterly audit, without breaking downstream dashboards or alerts."
    )
    assert passages(brain, task).bears


def test_what_is_hidden_is_neither_found_nor_in_the_way(brain):
    assert {one.session.repository for one in passages(brain, "salary export invoices").found[:3]} == {
        PAYROLL
    }
    assert PAYROLL not in {one.session.repository for one in passages(brain, "salary", rights=OUTSIDER).found}
    page = brain.searcher.search(brain.view(OUTSIDER), Search("salary export invoices", limit=1))
    assert page.results[0].session.uuid in ("plan", "same-plan")


def test_a_hidden_session_suggests_no_spelling(brain):
    def respelled(**view):
        return brain.searcher.search(brain.view(**view), Search("salray")).respelled

    assert (respelled(), respelled(rights=OUTSIDER)) == ({"salray": "salary"}, {})


def test_words_are_counted_as_the_index_holds_them_whatever_a_query_language_makes_of_them(brain):
    put(brain.store, "odd", ["The agreed releases: NOT donʼt ⑴ 42"])
    brain.settle()
    terms = [*terms_of("agreed releases donʼt ⑴ 42"), Term("not", "not")]
    absent = [Term(word, word) for word in ('a"b', "a\\", "*", "text:42", "42 OR")]
    with brain.searcher.looking(brain.view(), Filters(WIDGET)) as look:
        where = look.where.only([brain.store.sessions.find("odd").id])
        counts = look.index.prose.counts([*terms, *absent], where)
    assert counts == (1, dict.fromkeys(terms, 1) | dict.fromkeys(absent, 0))


def test_a_session_is_found_only_by_those_who_may_see_every_place_that_it_ran_in(brain, monkeypatch):
    def holding(rights):
        wombat = Term("wombat", "wombat")
        with brain.searcher.looking(brain.view(rights), Filters(WIDGET)) as look:
            return look.index.prose.counts([wombat], look.where).holding[wombat]

    put(brain.store, "wanderer", ["A wombat."])
    brain.settle()
    assert (holding(UNLIMITED), holding(OUTSIDER)) == (1, 1)
    with monkeypatch.context() as lagging:
        lagging.setattr(brain.follower.backend, "advance", lambda generation, **_: generation.position)
        put(brain.store, "wanderer", ["A wombat.", "Over there."], other_repositories=[PAYROLL])
        assert (holding(UNLIMITED), holding(OUTSIDER)) == (1, 0)
    brain.settle()
    assert (holding(UNLIMITED), holding(OUTSIDER)) == (1, 0)


def test_a_fault_in_ranking_is_not_taken_for_a_damaged_index(brain, monkeypatch):
    monkeypatch.setattr(ranking, "_scored", lambda *_: 1 / 0)
    monkeypatch.setattr(brain.follower, "suspect", pytest.fail)
    with pytest.raises(ZeroDivisionError):
        passages(brain, "what was slow?")


def test_waiting_for_a_turn_counts_against_the_limit(brain):
    searcher = Searcher(brain.store, brain.follower, brain.follower.models, 0.05)
    with ExitStack() as others, pytest.raises(LimitError, match="busy with other searches"):  # noqa: PT012
        for _ in range(100):
            others.enter_context(searcher.looking(brain.view(), Filters()))


def test_the_encoder_finds_what_neither_words_nor_static_vectors_did(brain, monkeypatch):
    put(brain.store, "spam", ["Emails end up in the spam folder."])
    brain.settle()
    monkeypatch.setattr(type(brain.follower.index), "nearest", lambda *_: [])
    page = brain.searcher.search(brain.view(), Search("our mail is being flagged as junk"))
    assert page.results[0].session.uuid == "spam"


@pytest.mark.parametrize("name", ["PgBouncer", "pgbouncer", "pg bouncer"])
def test_mentions_come_newest_first_and_a_few_from_each_session(brain, name):
    found = brain.searcher.mentions(brain.view(), name, Filters(), 10)
    assert [one.session.uuid for one in found] == ["new-bouncer"] * 3 + ["old-bouncer"]


def candidates(*scores):
    """One session for each pair of a share of the query's words and a closeness by the encoder."""
    found = Candidates()
    for session, (share, closeness) in enumerate(scores, 1):
        place = Place(session, 0, digest=session)
        found.by_place[place] = Candidate(place, share, sentence=closeness)
    return found


def test_a_passage_that_is_not_encoded_yet_keeps_its_place():
    def order(waiting):
        found = candidates(*((n / 10, None if n in waiting else n / 20) for n in range(1, 10)))
        return [ranked.candidate.place.session for ranked in ranking.rank_passages(found)][:4]

    assert order({}) == order({9}) == order({1, 7}) == order(range(10)) == [9, 8, 7, 6]


def test_meaning_counts_for_more_in_a_large_history():
    def best(entries):
        sessions = ranking.rank_sessions(candidates((0.7, 0.3), (0.1, 0.7), (0.3, 0.3)), entries)
        return max(sessions, key=lambda session: sessions[session].score)

    assert (best(500), best(1_000_000)) == (1, 2)


def test_a_filter_cannot_be_made_without_rights(brain):
    for not_a_view in (brain.store, brain.store.sessions, None):
        with pytest.raises(AttributeError):
            brain.follower.index.filter(brain.store.log, not_a_view, Filters())


def test_sentence_vectors_outlive_a_rebuild_and_go_with_their_text(brain):
    def kept(text):
        return bool(brain.follower.index.sentence_vectors(brain.follower.models.sentence, [digest_of(text)]))

    regret = "Something that should never have been published."
    put(brain.store, "regret", [regret])
    brain.settle()
    assert kept(regret)
    generation = brain.follower.index.generation.name
    brain.store.forgetting.forget([Identity("ana@example.com", "claude", "regret")])
    erasure = brain.store.log.head().position
    eventually(lambda: brain.follower.erased_through >= erasure, 120)
    assert brain.follower.index.generation.name != generation
    assert (kept(regret), kept(PLAN)) == (False, True)


def test_the_encoder_waits_for_a_lull_in_searches_and_indexing_does_not(brain, monkeypatch):
    brain.settle()
    with monkeypatch.context() as busy:
        busy.setattr(follower, "_LULL_SECONDS", 1e9)
        passages(brain, "what was slow?")
        for name in ("first", "second"):  # between these, it would have had a turn
            put(brain.store, name, [f"The {name} heron landed."])
            eventually(lambda: not brain.follower.lag())
        assert brain.follower.status(brain.view()).unrefined == 2
    brain.settle()


def test_the_encoder_waits_while_a_briefing_is_made(brain):
    brain.settle()
    with brain.follower.answering():
        for name in ("third", "fourth"):
            put(brain.store, name, [f"The {name} heron landed."])
            eventually(lambda: not brain.follower.lag())
        assert brain.follower.status(brain.view()).unrefined == 2
    brain.settle()


def test_a_model_that_could_not_be_loaded_is_taken_up_without_a_restart(tmp_path, model, monkeypatch):
    monkeypatch.setattr(loading, "_LONGEST_RETRY_SECONDS", 0.1)
    monkeypatch.setattr(loading, "_FIRST_RETRY_SECONDS", 0.1)
    with indexed(tmp_path / "data", models := Models(str(tmp_path / "model")).wait()) as brain:
        put(brain.store, "vehicle", ["The automobile would not start because its battery was flat."])
        brain.settle()
        assert "keywords alone" in models.problem
        assert not passages(brain, "car engine dead").found
        shutil.copytree(model, tmp_path / "draft").rename(tmp_path / "model")
        eventually(lambda: models.static, 120)
        brain.settle()
        assert not models.problem
        assert passages(brain, "car engine dead").found


def test_an_encoder_that_loads_and_cannot_encode_is_left_out(model, sentence_model, monkeypatch):
    monkeypatch.setattr(SentenceEncoder, "_encode", lambda *_: {}["position_ids"])
    with closing(Models(model, sentence_model).wait()) as models:
        assert models.sentence is None
        assert "position_ids" in models.problem
