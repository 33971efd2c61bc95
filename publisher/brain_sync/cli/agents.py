"""`doctor`, `hook` and `mcp`: testing the wiring, and the two commands that agents run."""

import sys
from typing import Annotated

import typer

from brain_sync.cli.options import EndpointOption, JsonOption, print_json
from brain_sync.client.connection import Connection
from brain_sync.config import load_config
from brain_sync.endpoint import find_endpoint
from brain_sync.hosts.bridge import Bridge
from brain_sync.hosts.hook import WAIT, serve_hook
from brain_sync.terminal import say


def doctor(endpoint: EndpointOption = None, as_json: JsonOption = False) -> None:
    """Test a round trip to the server, each agent's wiring and the timer, and explain what fails.

    Teammates never see its test checkpoint, which it erases. It exits 1 if a check fails.
    """
    from brain_sync.hosts.doctor import examine  # it loads the editors of other programs' files

    config = load_config()
    checks = []
    for check in examine(find_endpoint(endpoint, config), config):
        checks.append(check)
        if not as_json:
            say(f"{check.status:<10}{check.name:<16}{check.detail}")
    healthy = all(check.status != "failed" for check in checks)
    if as_json:
        print_json({"ok": healthy, "checks": checks})
    raise typer.Exit(0 if healthy else 1)


def hook(
    endpoint: EndpointOption = None,
    via: Annotated[
        str, typer.Option(metavar="NAME", help="Names this hook, so that two never brief the same start.")
    ] = "other",
    wait: Annotated[float, typer.Option(metavar="SECONDS", help="How long to wait for Brain.")] = WAIT,
) -> None:
    """Serve an agent's hook: read its JSON on stdin, and print a briefing at a start, or a hint later on.

    It always exits 0, and prints nothing if there is nothing to tell or no answer in time.
    """
    serve_hook(["--via", via, "--endpoint", endpoint or "", "--wait", str(wait)])


def mcp(endpoint: EndpointOption = None) -> None:
    """Serve Brain's tools on stdio, for agents that cannot reach the server or hold its token themselves."""
    with Connection(find_endpoint(endpoint, load_config())) as connection:
        Bridge(connection, sys.stdout.buffer).run(sys.stdin.buffer)
