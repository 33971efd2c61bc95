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
from brain_sync.endpoint import Endpoint, agreed_scope
from brain_sync.format import times
from brain_sync.format.errors import BrainError, RefusedError
from brain_sync.format.repositories import PROBE
from brain_sync.format.text import count
from brain_sync.hosts.hook_state import last_runs
from brain_sync.hosts.schedulers import scheduler
from brain_sync.hosts.timer import missing_part
from brain_sync.hosts.wiring.catalog import Host, chosen_hosts
from brain_sync.hosts.wiring.documents import Document
from brain_sync.hosts.wiring.entries import Hooks
from brain_sync.publish import state
from brain_sync.version import __version__

_PATIENCE = 15  # seconds
_PROTECTED = (
    " (macOS keeps background jobs out of Documents, Desktop and Downloads. Move the checkout, "
    "or run `brain-sync --watch` in a terminal in place of the timer)"
)
_MOMENTS = ("start", "prompt", "failure", "file")
_ROUND_TRIP = ("handshake", "identity", "checkpoint", "resume", "clean-up")


class Check(Struct):
    name: str
    status: Literal["ok", "warning", "failed", "skipped", "untested"]
    detail: str


class _Server(Struct):
    name: str
    version: str = ""


class _Greeting(Struct, rename="camel"):
    server_info: _Server


class _Handshake(Struct):
    result: _Greeting


def examine(endpoint: Endpoint, config: Config) -> Iterator[Check]:
    """Each check as it is made. Only what has been seen to work is "ok"."""
    done = 0
    for check in _round_trip(endpoint):
        done += 1
        yield check
    yield from (Check(name, "skipped", "an earlier step failed") for name in _ROUND_TRIP[done:])
    yield from _wiring(endpoint, config)
    yield _hints(endpoint, config)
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
            with Connection(endpoint, _PATIENCE) as connection:  # unlike a tool, this checks the protocol
                access = connection.hello().access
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
    has_hints = bool(config.hints.get(endpoint.url))
    if host.has_plugin:
        return _hooks(host.name, "plugin", "has Brain's plugin", has_hints)
    if lack := _lack(host, endpoint.url, has_hints):
        return Check(host.name, "warning", f"has no {lack} for this Brain. Run `brain-sync setup`.")
    if endpoint.token and endpoint.token != config.tokens.get(endpoint.url):
        return Check(host.name, "warning", "does not get this shell's token. `brain-sync setup` saves it.")
    wiring = f"has the {' and '.join(entry.label for entry in host.entries)}"
    if not host.has_hooks:
        return Check(host.name, "untested", f"{wiring}. Ask it to call Brain's `access` tool.")
    check = _hooks(host.name, host.key, wiring, has_hints)
    if check.status == "untested" and host.afterwards:
        check.detail += f" {host.afterwards}"
    return check


def _lack(host: Host, url: str, has_hints: bool) -> str:
    """What its files should have, and do not. Raises BrainError if they name a program that is gone."""
    for entry in host.entries:
        document = Document.read(entry.path, entry.syntax)
        if url not in json.dumps(entry.found(document), ensure_ascii=False, default=str):
            return entry.label
        if isinstance(entry, Hooks) and (events := entry.missing(document, has_hints=has_hints)):
            return f"{' or '.join(events)} hook"
        for program in entry.programs(document):
            if not shutil.which(program):
                raise BrainError(f"{program}, run by its {entry.label}, is gone. Run `brain-sync setup`.")
    return ""


def _hooks(name: str, via: str, wiring: str, has_hints: bool) -> Check:
    """By what the agent itself has run. A file can be right, and its agent still refuse to load it."""
    runs = last_runs(via)
    if not runs:
        needs = " They need brain-sync on PATH." if via == "plugin" and not shutil.which("brain-sync") else ""
        advice = "Start a session in it, and run this again."
        return Check(name, "untested", f"{wiring}, but it has run none of Brain's hooks yet.{needs} {advice}")
    now = times.now()
    moments = _MOMENTS if has_hints else _MOMENTS[:1]
    reports = []
    for moment in moments:
        run = runs.get(moment)
        if not run:
            reports.append(f"{moment}: not seen yet")
        elif run.problem:
            reports.append(f"{moment}: failed {times.age(run.at, now)} ({run.problem})")
        else:
            reports.append(f"{moment}: worked {times.age(run.at, now)}")
    has_failed = any(runs[moment].problem for moment in moments if moment in runs)
    return Check(name, "warning" if has_failed else "ok", f"{wiring}. Hook at {'; '.join(reports)}")


def _hints(endpoint: Endpoint, config: Config) -> Check:
    if not config.hints.get(endpoint.url):
        return Check("hints", "skipped", "off. `brain-sync setup --hints` turns them on.")
    if config.paused:
        return Check("hints", "warning", "paused with publishing. `brain-sync pause --off` carries on.")
    scope = agreed_scope(endpoint, config)
    if not scope:
        return Check("hints", "warning", "on, but for no repository. Name one with `setup --repository`.")
    return Check("hints", "ok", f"agreed for {'every folder' if '*' in scope else ', '.join(scope)}")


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
