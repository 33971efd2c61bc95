import json

import anyio
import pytest
from mcp import Client, StdioServerParameters

from tests.support.servers import program
from tests.support.waiting import free_port


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_real_client_calls_tools_through_the_bridge(brain, me, mode):
    bridge = StdioServerParameters(
        command=program("brain-sync"), args=["mcp", "--endpoint", brain.url], env=me.environment
    )

    async def ask():
        async with Client(bridge, mode=mode) as client:
            return await client.call_tool("access", {})

    assert anyio.run(ask).structured_content["actor"] == "ana@example.com"


@pytest.mark.parametrize("reason", ["token", "Cannot reach"])
def test_each_failed_request_gets_its_reason_and_the_bridge_goes_on(brain, me, reason):
    me.token = ""
    url = brain.url if reason == "token" else f"http://127.0.0.1:{free_port()}"
    lines = ["{", "[]", "", '{"jsonrpc":"2.0","method":"x"}', '{"jsonrpc":"2.0","id":0,"method":"ping"}']
    done = me.run("mcp", "--endpoint", url, stdin="\n".join(lines))
    replies = [json.loads(line) for line in done.stdout.splitlines()]
    assert [reply["id"] for reply in replies] == [None, None, 0]
    assert reason in replies[-1]["error"]["message"]
