"""`brain-sync doctor`: a round trip through the server, and a look at what runs without being asked."""

import json
import secrets
import shutil
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal

from msgspec import Struct

from brain_sync.client import rpc
from brain_sync.client.connection import Connection
from brain_sync.client.tools import Client
from brain_sync.config import Config
from brain_sync.endpoint import Endpoint
from brain_sync.format import times
from brain_sync.format.errors import BrainError, RefusedError
from brain_sync.format.repositories import PROBE
from brain_sync.format.text import count
from brain_sync.hosts.hook_state import last_problem
from brain_sync.hosts.schedulers import scheduler
from brain_sync.hosts.timer import missing_part
from brain_sync.hosts.wiring.catalog import Host, chosen_hosts
from brain_sync.hosts.wiring.documents import Document
from brain_sync.publish import state
from brain_sync.version import __version__

_PATIENCE = 15  # seconds
_PROTECTED = (
    " (macOS keeps background jobs out of Documents, Desktop and Downloads. Move the checkout, "
    "or run `brain-sync --watch` in a terminal in place of the timer)"
)
_ROUND_TRIP = ("handshake", "identity", "checkpoint", "resume", "clean-up")


class Check(Struct):
    name: str
    status: Literal["ok", "warning", "failed", "skipped"]
    detail: str


class _Server(Struct):
    name: str
    version: str = ""


class _Greeting(Struct, rename="camel"):
    server_info: _Server


class _Handshake(Struct):
    result: _Greeting


def examine(endpoint: Endpoint, config: Config) -> Iterator[Check]:
    done = 0
    for check in _round_trip(endpoint):
        done += 1
        yield check
    yield from (Check(name, "skipped", "an earlier step failed") for name in _ROUND_TRIP[done:])
    yield from _wiring(endpoint, config)
    if problem := last_problem():
        yield Check("start hook", "warning", f"its last run gave no briefing, at {problem}")
    yield _timer(endpoint.url, config)
    yield _last_success(endpoint.url, config)


def _attempt(name: str, step: Callable[[], str]) -> Check:
    try:
        return Check(name, "ok", step())
    except (BrainError, OSError) as error:
        return Check(name, "failed", str(error))


def _round_trip(endpoint: Endpoint) -> Iterator[Check]:
    with Client(endpoint.url, token=endpoint.token, timeout=_PATIENCE) as brain:
        yield (handshake := _attempt("handshake", partial(_handshake, endpoint)))
        if handshake.status == "failed":
            return
        try:
            access = brain.access()
        except BrainError as error:
            yield Check("identity", "failed", str(error))
            return
        takes = ", ".join(access.allowed_repositories)
        yield Check("identity", "ok", f"{access.actor}, with {access.access_level} access to {takes}")
        if access.access_level == "read":
            yield Check("checkpoint", "skipped", "you have read access, and writing needs append")
            yield _attempt("resume", partial(_resume, brain, ""))
            yield Check("clean-up", "skipped", "nothing was written")
            return
        mark = f"probe-{secrets.token_hex(4)}"
        yield (written := _attempt("checkpoint", partial(_checkpoint, brain, mark)))
        yield _attempt("resume", partial(_resume, brain, mark if written.status == "ok" else ""))
        yield _attempt("clean-up", partial(_clean_up, brain, access.actor))


def _handshake(endpoint: Endpoint) -> str:
    client = {"name": "brain-sync doctor", "version": __version__}
    params = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params}
    try:
        with Connection(endpoint, _PATIENCE) as connection:
            server = connection.ask(rpc.MCP, request, _Handshake).result.server_info
    except RefusedError as error:
        raise RefusedError(f"{endpoint.url} is up, and refuses you. {error}") from None
    if server.name != "brain":
        raise BrainError(f"{endpoint.url} is the MCP server {server.name!r}, not a Brain. Check the address.")
    return f"Brain {server.version} at {endpoint.url}"


def _checkpoint(brain: Client, mark: str) -> str:
    brain.checkpoint(PROBE, f"Test the wiring: {mark}", agent="brain-sync doctor")
    return "written where only you can see it"


def _resume(brain: Client, mark: str) -> str:
    briefing = brain.resume(PROBE)
    if mark not in briefing.markdown:
        raise BrainError("The checkpoint was accepted, but the briefing lacks it. Tell this Brain's admin.")
    return "the briefing holds that checkpoint" if mark else "a briefing came back"


def _clean_up(brain: Client, actor: str) -> str:
    """What an interrupted run left behind goes too."""
    pages = [brain.history(PROBE, limit=100)]
    while pages[-1].next_cursor:
        pages.append(brain.history(PROBE, limit=100, cursor=pages[-1].next_cursor))
    records = [record for page in pages for record in page.records]
    ours = [record for record in records if record.author == actor and record.status != "forgotten"]
    for record in ours:
        brain.forget(record_id=record.record_id, erase=True)
    return f"erased {count(len(ours), 'test record')}"


def _wiring(endpoint: Endpoint, config: Config) -> Iterator[Check]:
    if not (hosts := chosen_hosts([])):
        yield Check("agents", "warning", "none that Brain knows is installed here")
    for host in hosts:
        try:
            yield _host(host, endpoint, config)
        except (BrainError, OSError, ValueError) as error:
            yield Check(host.name, "failed", str(error))


def _host(host: Host, endpoint: Endpoint, config: Config) -> Check:
    if host.has_plugin:
        if not shutil.which("brain-sync"):
            return Check(
                host.name, "warning", "has Brain's plugin, whose start hook needs brain-sync on PATH"
            )
        return Check(host.name, "ok", "has Brain's plugin")
    for entry in host.entries:
        document = Document.read(entry.path, entry.syntax)
        if endpoint.url not in json.dumps(entry.found(document), ensure_ascii=False, default=str):
            return Check(
                host.name, "warning", f"has no {entry.label} for this Brain. Run `brain-sync setup`."
            )
        for program in entry.programs(document):
            if not shutil.which(program):
                raise BrainError(f"its {entry.label} runs {program}, which is gone. Run `brain-sync setup`.")
    if endpoint.token and endpoint.token != config.tokens.get(endpoint.url):
        return Check(host.name, "warning", "does not get this shell's token. `brain-sync setup` saves it.")
    return Check(host.name, "ok", f"has the {' and '.join(entry.label for entry in host.entries)}")


def _timer(url: str, config: Config) -> Check:
    if not (job := config.scheduled_job) or job.endpoint != url:
        return Check("timer", "skipped", "none for this Brain. `brain-sync schedule` keeps publishing.")
    if problem := missing_part(config):
        return Check("timer", "failed", problem)
    if config.paused:
        return Check("timer", "warning", "publishing is paused. `brain-sync pause --off` carries on.")
    system = scheduler()
    if len(config.timer_files) < 2:  # only the program
        return Check("timer", "ok", "left to a timer of your own")
    try:
        system.require_running()
    except BrainError as error:
        return Check("timer", "failed", f"it is not running: {error} Run `brain-sync schedule` again.")
    return Check("timer", "ok", f"running under {system.name}")


def _last_success(url: str, config: Config) -> Check:
    outcome, now = state.OUTCOMES.load().get(url, state.Outcome()), times.now()
    succeeded = outcome.last_success_at
    detail = f"last succeeded {times.age(succeeded, now)}" if succeeded else "has never succeeded here"
    if outcome.last_failure_at:
        detail += f"; it failed {times.age(outcome.last_failure_at, now)}: {outcome.last_failure}"
    if sys.platform == "darwin" and "not permitted" in outcome.last_failure:
        detail += _PROTECTED
    is_due = config.scheduled_job and config.scheduled_job.endpoint == url and not config.paused
    if is_due and now - (succeeded or 0) > times.DAY:
        return Check("publishing", "failed", f"{detail}. Run `brain-sync --scheduled` to see why.")
    return Check(
        "publishing", "warning" if outcome.last_failure_at else "ok" if succeeded else "skipped", detail
    )
