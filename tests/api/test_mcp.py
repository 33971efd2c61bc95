"""The SDK's own client against a real server, in both protocol eras."""

import json
import random
from contextlib import asynccontextmanager

import anyio
import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from brain_server.api.listing import INSTRUCTIONS
from brain_server.api.mcp import TOOLS, without_lone_surrogates
from brain_sync.format.text import storable
from tests.support.laptops import Laptop
from tests.support.servers import WIDGET, Server, ToolError
from tests.support.uploads import archive, upload


@pytest.fixture(scope="module")
def brain(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as server:
        laptop = Laptop(tmp_path_factory.mktemp("ana"), "ana")
        laptop.chat("Why do webhooks time out?", "The retry queue shares a pool with requests.")
        laptop.publish(server)
        yield server


@asynccontextmanager
async def connect(server, token, mode):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, trust_env=False) as http,
        Client(streamable_http_client(f"{server.url}/mcp", http_client=http), mode=mode) as client,
    ):
        yield client


@pytest.mark.parametrize(("mode", "era"), [("legacy", "2025"), ("auto", "2026")])
def test_every_tool_answers_within_its_schema(brain, mode, era):
    async def talk():
        async with connect(brain, "root", mode) as client:
            assert client.protocol_version.startswith(era)
            assert client.instructions == INSTRUCTIONS
            called = set()

            async def call(name, /, **arguments):
                result = await client.call_tool(name, arguments)  # which checks the reply against its schema
                assert not result.is_error, result.content
                called.add(name)
                text = result.content[0].text
                assert (
                    result.structured_content.get("markdown", "\0") in text
                    or json.loads(text) == result.structured_content
                )
                return result.structured_content

            [found] = (await call("search", query="webhook timeouts"))["sessions"]
            assert (await call("read_session", sessionId=found["sessionId"]))["entries"][1]["text"].endswith(
                "requests."
            )
            await call("checkpoint", project="widget", task=f"Split the pool ({mode})", next="Load-test it")
            assert "Load-test it" in (await call("resume", project=WIDGET))["markdown"]
            await call("note_progress", project=WIDGET, text=f"Halfway through {mode}.")
            await call(
                "forget", recordId=(await call("remember", text=f"The pool holds ten ({mode})."))["recordId"]
            )
            for name, key in (
                ("context", "task"),
                ("recall", "query"),
                ("before_you_try", "approach"),
                ("why", "file"),
                ("about", "name"),
            ):
                await call(name, **{key: "pool"}, project=WIDGET)
            for name in (
                "browse",
                "digest",
                "stats",
                "access",
                "history",
                "admin_requests",
                "admin_request_stats",
            ):
                await call(name)
            await call("manual", project=WIDGET)
            await call("distill", project=WIDGET)
            assert [prompt.name for prompt in (await client.list_prompts()).prompts] == ["distill"]
            assert called == {tool.name for tool in (await client.list_tools()).tools}

    anyio.run(talk)


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_a_reader_is_neither_shown_nor_allowed_a_write(brain, mode):
    async def talk():
        async with connect(brain, "viewer", mode) as client:
            tools = (await client.list_tools()).tools
            assert all(
                tool.annotations.read_only_hint and not tool.name.startswith("admin_") for tool in tools
            )
            refused = await client.call_tool("checkpoint", {"project": WIDGET, "task": "Sneak in"})
            assert refused.is_error
            assert "needs append" in refused.content[0].text

    anyio.run(talk)


def test_schemas_and_descriptions_suit_the_strictest_client(brain):
    tools = brain.caller("root").rpc("tools/list", {})["tools"]
    assert [tool["name"] for tool in tools] == [name for name in TOOLS if TOOLS[name].listed]
    for tool in tools:
        assert not [
            word for word in ("$ref", "anyOf", "oneOf", '"const"') if word in json.dumps(tool["inputSchema"])
        ]
        assert all("type" in field for field in tool["inputSchema"]["properties"].values())
    assert max(len(text.encode()) for text in (INSTRUCTIONS, *(tool["description"] for tool in tools))) < 2048


@pytest.mark.parametrize(
    ("tool", "arguments", "message"),
    [
        ("search", {"q": "x"}, "no argument q. It takes: .*query"),
        ("search", {}, "missing required field `query`"),
        ("search", {"query": " "}, "query is empty"),
        ("search", {"query": "x", "since": "yesterday"}, "since must be an ISO date"),
        ("search", {"query": "x", "roles": ["human"]}, "Use one of: .*user"),
        ("search", {"query": "x", "repository": "nowhere"}, "No repository is called"),
        ("browse", {"limit": 101}, "<= 100"),
        ("browse", {"cursor": "'; --"}, "cursor is not one"),
        ("read_session", {"sessionId": "%%%%"}, "no session"),
        ("read_session", {}, "needs a sessionId"),
        ("forget", {}, "either a sessionId or a recordId"),
        ("purge", {}, "no tool 'purge'"),
    ],
)
def test_a_wrong_call_says_what_is_right(brain, tool, arguments, message):
    with pytest.raises(ToolError, match=message):
        brain.caller("ana").call(tool, **arguments)


def test_nulls_and_quoted_numbers_are_taken_as_meant(brain):
    assert len(brain.caller("ana").search("webhooks", limit="5", person=None, repository="")) == 1


def test_the_tool_list_is_short(brain):
    def listed(address):
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
        return brain.caller("root").http.post(address, json=request).json()["result"]["tools"]

    core = listed("/mcp?tools=core")
    assert {tool["name"] for tool in core} == {"search", "browse", "read_session", "checkpoint", "resume"}
    assert len(json.dumps(core)) <= 4 * 1_500
    assert len(json.dumps(listed("/mcp"))) <= 4 * 3_600
    assert len(INSTRUCTIONS.partition("\n")[0]) <= 250


def test_what_agents_really_send_is_understood(brain):
    ana = brain.caller("ana")
    assert not ana.search("webhooks", project="github.com/acme/other", wait_for_previous=True)
    lists = {
        "decisions": '["Keep the yew index", "Drop the elm cache"]',
        "failed": "[WIP] Forking hung",
        "files": "",
    }
    ana.call("checkpoint", repository=WIDGET, task="Ship the export", **lists)
    text = ana.call("history", repository="widget", project="", limit=1)["records"][0]["text"]
    assert all(said in text for said in ("Keep the yew index", "Drop the elm cache", "[WIP] Forking hung"))
    assert '["' not in text
    with pytest.raises(ToolError, match="no argument project"):
        ana.call("read_session", project=WIDGET)


def test_half_an_emoji_costs_only_itself(brain):
    arguments = {"project": WIDGET, "text": "The cut fell in \ud83d here, not in \U0001f600."}
    request = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": "note_progress", "arguments": arguments},
    }
    ana = brain.caller("ana", Content_Type="application/json")
    assert ana.http.post("/mcp", content=json.dumps(request)).status_code == 200
    assert (
        ana.call("history", limit=1)["records"][0]["text"]
        == "The cut fell in \ufffd here, not in \U0001f600."
    )


def test_mending_surrogates_changes_nothing_else():
    chance, pieces = (
        random.Random(12),
        ["\\", "\ud83d", "\ude00", "\U0001f600", "ud83d", '"', "é", "\\" * 5_001],
    )
    for _ in range(500):
        sent = json.dumps("".join(chance.choices(pieces, k=6)))
        assert json.loads(without_lone_surrogates(sent.encode())) == storable(json.loads(sent))


def test_codex_is_not_sent_a_long_reply_twice(brain):
    upload(brain.caller("ben"), archive({"long-one": ["Read this", "word " * 20_000]})).raise_for_status()
    call = {"name": "read_session", "arguments": {"uuid": "long-one"}}
    for_codex = brain.caller("ben", User_Agent="codex-mcp-client/0.1").rpc("tools/call", call)
    assert len(json.dumps(for_codex)) < 4 * 10_000
    assert (
        json.loads(brain.caller("ben").rpc("tools/call", call)["content"][0]["text"])
        == for_codex["structuredContent"]
    )
