"""What a search finds, through the tool, with a real embedding model."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from model2vec import StaticModel

from brain_server.access.caller import Caller
from brain_server.access.view import View
from brain_server.search.embedding import Embedder
from brain_server.search.filters import IndexFilter
from brain_server.search.searcher import Search
from brain_sync.format import times
from tests.support.laptops import Laptop, tool_turns
from tests.support.servers import Server, ToolError
from tests.support.sessions import START, put

FILLER = "We renamed a few variables and reformatted the module without changing what it does. "
SESSIONS = {
    "webhooks": [
        "Webhook deliveries time out under load.",
        "The retry queue shares a pool; see RetryScheduler.drainBacklog.",
    ],
    "snake-case": ["Call flush_pending_rows before exit, on PostgreSQL."],
    "chinese": ["数据库连接池太小了", "猫がキーボードを踏んだ", "데이터베이스연결이 끊어졌습니다"],
    "thai": ["การเชื่อมต่อฐานข้อมูลล้มเหลวเพราะรหัสผ่านหมดอายุ"],
    "other-thai": ["ตัวอักษรบนหน้าแรกเล็กเกินไปสำหรับข้อความนี้"],
    "russian": ["Очередь переполнилась из-за ошибки в миграции платежей"],
    "spelling": [
        "Drop the reexport from the reconciliation job, and pre-warm kubernetes and the hypervisor."
    ],
    "commit": ["It broke in 9877e045709794be3d0377907b64ad8d16ce7a5e at the Cafe\u0301 demo."],
    "vehicle": ["The automobile would not start because its battery was flat."],
    "long-message": [
        FILLER * 40 + "The physician prescribed antibiotics for the infection. " * 6 + FILLER * 40
    ],
    "said-in-prose": ["The ledger checksum mismatch came from a stale replica."],
    "said-in-tool": [("tool_result", "The ledger checksum mismatch came from a stale replica!")],
    "short-answer": ["Invoices are rounded half to even."],
    "huge": [f"Step {n}: even if the invoices look rounded, half of them need a check." for n in range(1500)],
    "crowd": [f"The gadget {n} is a gadget." for n in range(400)],
    "crowded-out": [f"Among many other things, a gadget came up. {FILLER}"],
    "stems": ["We were running tests all day."],
    "wrapped": ["\n".join(f"ewe{n} {'and so on ' * 6}lamb{n}" for n in range(40))],
    "huge-result": [
        ("tool_call", "Bash\ncommand: make", {"tool": "Bash", "call": 7}),
        (
            "tool_result",
            "ok\n" * 300_000 + "a quokka escaped",
            {"tool": "Bash", "call": 7, "status": "failed"},
        ),
    ],
}


@pytest.fixture(scope="module")
def server(tmp_path_factory, model):
    settings = {"embedding_model": model, "allowed_repositories": "github.com/acme/*"}
    with Server(tmp_path_factory.mktemp("server"), **settings) as server:
        store = server.brain.store
        for uuid, turns in SESSIONS.items():
            put(store, uuid, turns)
        put(store, "runbook", [("summary", "Rotate the certificates each spring.")], source="document")
        elsewhere = {
            "repository": "github.com/acme/web",
            "branch": "next",
            "source": "codex",
            "at": START + 30 * times.DAY,
        }
        put(store, "elsewhere", [f"One more gadget. {FILLER * 3}"], owner="ben@example.com", **elsewhere)
        for number in range(12):
            put(
                store,
                f"copy-{number}",
                [f"Nightly job {number} says the turbine bearing is overheating again, as it did before."],
            )
            put(
                store,
                f"helper-{number}",
                [f"Sprocket audit, part {number}"],
                is_subagent=True,
                parent_uuid="auditor",
            )
        put(
            store,
            "turbine-cause",
            ["That turbine bearing lacked grease, which we only saw when we opened it up last month."],
        )
        put(store, "sprocket-alone", ["A separate sprocket audit took place here too."])
        laptop = Laptop(tmp_path_factory.mktemp("ana"), "ana")
        shared = ["Plan the zeppelin hangar.", "The zeppelin needs a tall door."]
        laptop.chat(*shared, session="original")
        laptop.chat(*shared, "Now paint the dirigible.", session="fork", copy_of="original")
        edit = tool_turns("Edit", {"file_path": f"{laptop.checkout()}/src/gadget/core.py"}, "Updated.")
        laptop.chat(f"Fix the gadget. {FILLER * 3}", *edit, session="edited")
        laptop.chat(
            "Ask Brain.",
            *tool_turns("mcp__brain__search", {"query": "echolalia"}, "echolalia found"),
            session="echo",
        )
        laptop.publish(server)
        yield server


@pytest.fixture
def found(server):
    caller = server.caller("ben")
    return lambda query, **arguments: [session["uuid"] for session in caller.search(query, **arguments)]


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("why did webhook deliveries keep timing out?", "webhooks"),
        ("drain backlog", "webhooks"),
        ("flushPendingRows", "snake-case"),
        ("postgresql", "snake-case"),
        ("连接池", "chinese"),
        ("猫", "chinese"),
        ("연결", "chinese"),
        ("9877e045709794be3d0377907b64ad8d16ce7a5e", "commit"),
        ("ฐานข้อมูล", "thai"),
        ("รหัสผ่าน", "thai"),
        ("миграция", "russian"),
        ("платежи", "russian"),
        ("9877e04", "commit"),
        ("café", "commit"),
        ("car engine dead", "vehicle"),
        ("doctor medicine illness", "long-message"),
        ("ledger checksum mismatch", "said-in-prose"),
        ("invoices rounded half to even", "short-answer"),
        ("how are invoices rounded?", "short-answer"),
        ("quux flurble dirigible snark wibble", "fork"),
    ],
)
def test_the_right_session_comes_first(found, query, best):
    assert found(query)[0] == best


@pytest.mark.parametrize(
    ("query", "meant"),
    [
        ("re-export", "reexport"),
        ("prewarm", "warm"),
        ("reconcil", "reconciliation"),
        ("hyper", "hypervisor"),
        ("reconcilliation", "reconciliation"),
        ("reconciliatoin", "reconciliation"),
        ("kuberentes", "kubernetes"),
    ],
)
def test_a_word_that_no_session_has_is_tried_in_other_spellings(server, query, meant):
    brain = server.brain
    page = brain.searcher.search(View(brain.store, Caller("ben", "", "read")), Search(query))
    best = page.results[0]
    text = best.hits[0].entry.text
    assert best.session.uuid == "spelling"
    assert meant in [text[found.start : found.end] for found in page.highlighter.find(text)]


def test_the_reply_says_what_else_was_sought(server):
    note = server.caller("ben").call("search", query="kuberentes")["note"]
    assert note == "No session has “kuberentes”, so this also sought “kubernetes”."


def test_a_hit_in_a_turn_that_was_undone_is_marked(server):
    turns = ["Speed up the okapi cache.", ("assistant", "The okapi cache is in Redis.", {"undone": True})]
    put(server.brain.store, "rewound", turns)
    caller = server.caller("ben")
    caller.settle()
    [session] = caller.search('"okapi"')
    assert {hit["seq"]: hit.get("undone", False) for hit in session["hits"]} == {0: False, 1: True}


def test_only_an_admin_is_told_sizes(server):
    assert server.caller("ben").call("stats")["storage"] == {"database": "sqlite"}
    assert server.caller("root").call("stats")["storage"]["databaseBytes"] > 0


def test_a_quoted_word_is_never_respelled(found):
    assert found('"reconcil"') == found('"kuberentes"') == []


def test_a_match_by_meaning_shows_the_part_that_matched(server):
    assert "physician" in server.caller("ben").search("doctor medicine illness")[0]["hits"][0]["text"]


def test_tool_text_is_found_after_prose(found):
    assert found("ledger checksum mismatch")[:2] == ["said-in-prose", "said-in-tool"]
    assert found("ledger checksum", roles=["tool_result"]) == ["said-in-tool"]


def test_a_quoted_phrase_must_occur(found):
    assert found('"Shares a POOL" banana') == found("“shares a pool”") == ["webhooks"]
    assert found('"running tests"') == ["stems"]
    assert found('"pool a shares"') == found('"run test"') == found('"连接 池"') == []


@pytest.mark.parametrize(
    "filters",
    [
        {"repository": "git@github.com:acme/web.git"},
        {"repository": "web"},
        {"person": "Ben"},
        {"source": "Codex"},
        {"branch": "next"},
        {"since": "2026-03-10"},
    ],
)
def test_filters_apply_before_the_cut(found, filters):
    assert found("gadget", **filters) == ["elsewhere"]


def test_a_file_filter_and_a_time_inside_a_session(server, found):
    assert found("gadget", file="gadget/core.py") == ["edited"]
    hits = server.caller("ben").search("gadget", since="2026-03-04T09:05:00Z", until="2026-03-04T09:05:01Z")[
        0
    ]["hits"]
    assert sorted(hit["seq"] for hit in hits) == [300, 301]


def test_one_session_cannot_crowd_the_others_out(found):
    assert {"crowd", "crowded-out", "elsewhere", "edited"} <= set(found("gadget"))


def test_look_alikes_and_one_parent_s_subagents_make_room(found):
    assert "turbine-cause" in found("turbine bearing overheating", limit=3)
    assert "sprocket-alone" in found("sprocket audit", limit=4)
    assert found("sprocket audit", includeSubagents=False) == ["sprocket-alone"]


def test_a_fork_is_found_only_by_what_is_its_own(found):
    assert found('"zeppelin"') == ["original"]
    assert found('"dirigible"') == ["fork"]


def test_brain_s_own_calls_are_not_found(found):
    assert found("echolalia") == found("mcp__brain__search", roles=["tool_call"]) == []


@pytest.mark.parametrize("query", ["zxqvbn plorfwick", "sourdough starter hydration"])
def test_no_match_is_said_and_not_padded(server, query):
    reply = server.caller("ben").call("search", query=query)
    assert reply["sessions"] == []
    assert "No session matches" in reply["note"]


def test_the_largest_request_still_gets_a_short_reply(server):
    reply = server.caller("ben").call(
        "search", query="gadget invoices turbine sprocket", limit=500, maxHitsPerSession=500
    )
    assert len(json.dumps(reply)) < 32_000
    assert len(reply["sessions"]) > 20


def test_a_reply_is_short_unless_a_limit_asks_for_more(server):
    reply = server.caller("ben").call("search", query="gadget invoices turbine sprocket")
    assert 5 <= len(reply["sessions"]) <= 10
    assert len(json.dumps(reply, separators=(",", ":"))) <= 6_500


@pytest.mark.parametrize("page", [{}, {"limit": 7}])
def test_the_pages_of_a_search_are_one_ranking(server, found, page):
    query = "gadget invoices turbine sprocket"
    paged = [one["uuid"] for one in server.caller("ben").pages("search", "sessions", query=query, **page)]
    assert paged == found(query, limit=100)
    assert len(paged) == len(set(paged)) > 30


def test_a_cursor_serves_only_its_own_search(server):
    cursor = server.caller("ben").call("search", query="turbine", limit=2)["nextCursor"]
    with pytest.raises(ToolError, match="another search"):
        server.caller("ben").call("search", query="sprocket", cursor=cursor)


def test_a_phrase_is_found_across_the_cut_between_two_passages(found):
    for number in range(39):
        assert found(f'"lamb{number} ewe{number + 1}"') == ["wrapped"]
    assert found('"ewe0" "lamb39"') == ["wrapped"]


def test_a_hit_deep_in_a_huge_result_is_shown_with_its_call(server):
    (hit,) = server.caller("ben").search("quokka")[0]["hits"]
    assert "quokka escaped" in hit["text"]
    assert (hit["tool"], hit["callSeq"], hit["status"]) == ("Bash", 0, "failed")


def test_a_document_is_searched_like_a_session(found):
    assert found("rotate certificates")[0] == found("certificates", source="document")[0] == "runbook"


@settings(max_examples=60)
@given(st.text(min_size=1) | st.text('"\\()*:-+AND OR\0 gadget', min_size=1))
def test_any_text_is_a_valid_query(server, query):
    assert "sessions" in server.caller("ben").call("search", query=query if query.strip() else "?")


def test_the_exact_and_the_fast_vector_search_agree(server):
    index, vector = (
        server.brain.follower.index,
        Embedder(server.settings["embedding_model"]).encode(["car trouble"])[0],
    )
    for where in (IndexFilter(()), IndexFilter(()).only([1, 2, 3]).without([2])):
        exact, fast = index.nearest_exactly(vector, where, 2), index.nearest(vector, where, 2)
        assert [place for place, _ in exact] == [place for place, _ in fast] != []


def test_a_wide_model_is_cut_to_its_first_axes(model, tmp_path):
    narrow = StaticModel.from_pretrained(model)
    StaticModel(np.tile(narrow.embedding, 2), narrow.tokenizer).save_pretrained(tmp_path)
    texts = ["the car would not start"]
    assert np.allclose(Embedder(str(tmp_path)).encode(texts), Embedder(model).encode(texts))
