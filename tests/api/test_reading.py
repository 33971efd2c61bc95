import json
import random

import pytest

from tests.support.servers import Server, ToolError
from tests.support.sessions import put

_random = random.Random(7)
AWKWARD = [
    "".join(_random.choices(alphabet, k=length))
    for alphabet in ("plain words ", '"\\\n\t', "数据库🙂é")
    for length in (1, 900, 29_000, 70_000)
]


@pytest.fixture(scope="module")
def brain(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as server:
        store = server.brain.store
        put(store, "awkward", AWKWARD)
        put(
            store,
            "mixed-roles",
            [(("user", "tool_call", "tool_result", "assistant")[n % 4], f"entry {n}") for n in range(400)],
        )
        for number in range(120):
            put(store, f"titled-{number}", ["x"], title="長" * 100)
        yield server.caller("ben")


def test_pages_join_exactly_and_each_stays_small(brain):
    arguments, joined = {"sessionId": "awkward", "roles": ["all"]}, {}
    while arguments.get("cursor", "") is not None:
        page = brain.call("read_session", **arguments)
        assert len(json.dumps(page)) < 32_000
        for entry in page["entries"]:
            joined[entry["seq"]] = joined.get(entry["seq"], "") + entry["text"]
        arguments["cursor"] = page["nextCursor"]
    assert list(joined.values()) == AWKWARD


def test_the_default_is_the_conversation_without_its_tools(brain):
    entries = list(brain.pages("read_session", "entries", sessionId="mixed", limit=7))
    assert [entry["seq"] for entry in entries] == [n for n in range(400) if n % 4 in (0, 3)]


def test_a_cursor_remembers_its_roles(brain):
    first = brain.call("read_session", sessionId="mixed", roles=["tool_call"], limit=2)
    second = brain.call("read_session", sessionId="mixed", cursor=first["nextCursor"], limit=2)
    assert [entry["seq"] for entry in first["entries"] + second["entries"]] == [1, 5, 9, 13]


def test_around_shows_the_hit_whatever_its_role(brain):
    page = brain.call("read_session", sessionId="mixed", around=202, limit=5)
    assert [entry["seq"] for entry in page["entries"]] == [199, 200, 202, 203, 204]
    assert 4 in [
        entry["seq"] for entry in brain.call("read_session", sessionId="awkward", around=4)["entries"]
    ]
    with pytest.raises(ToolError, match="0 to 399"):
        brain.call("read_session", sessionId="mixed", around=400)


def test_browse_cuts_a_page_short_rather_than_overflow(brain):
    page = brain.call("browse", limit=100)
    assert len(page["sessions"]) < 100
    assert len(json.dumps(page)) < 32_000
    assert len({session["sessionId"] for session in brain.sessions()}) == 122


def test_a_read_round_a_hit_is_a_glance_that_can_be_continued(brain):
    page = brain.call("read_session", sessionId="mixed-roles", around=101)
    assert [entry["seq"] for entry in page["entries"]] == [99, 100, 101, 103, 104]
    page = brain.call("read_session", sessionId="awkward", around=2)
    assert len(json.dumps(page)) < 4_000
    rest = brain.call("read_session", sessionId="awkward", cursor=page["nextCursor"])["entries"][0]
    assert page["entries"][-1]["text"] + rest["text"] == AWKWARD[2]
