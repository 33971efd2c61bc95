import json

import anyio
import pytest
from mcp import Client, StdioServerParameters
from mcp.types import CallToolResult

from brain_sync.client import outbox, rpc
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


def test_an_agent_s_write_is_kept_while_the_server_is_out_of_reach(me):
    url = f"http://127.0.0.1:{free_port()}/mcp"
    call = rpc.tool_call("checkpoint", {"project": "github.com/acme/api", "task": "Warm the cache"}, {})
    result = json.loads(me.run("mcp", "--endpoint", url, stdin=json.dumps(call)).stdout)["result"]
    assert "kept on this machine" in CallToolResult.model_validate(result).content[0].text
    assert [write.text for write in outbox.waiting(url)] == ["Warm the cache"]
