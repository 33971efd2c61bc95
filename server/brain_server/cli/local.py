"""`brain local`: a Brain of one's own, with nothing to configure."""

import os
import socket
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Annotated

import platformdirs
import typer

from brain_server.cli.serve import run_server
from brain_server.logs import configure_logging
from brain_server.settings import Settings, load_settings
from brain_sync.format.errors import InvalidError
from brain_sync.local import announcing_local, lending_local
from brain_sync.terminal import say, warn

if TYPE_CHECKING:
    from brain_server.services.brain import Brain

# Whatever a team's settings in the environment say, this server is private and keeps to its own folder.
_PRIVATE: dict[str, object] = {
    "_env_file": None,
    "auth_mode": "account",
    "host": "127.0.0.1",
    "socket": None,
    "public_hosts": [],
    "database_url": None,
    "search_url": None,
    "retention_days": None,
    "rights_file": None,
    "tokens_json": None,
    "tokens_file": None,
    "visibility": "only you",
}


def local_settings(**overrides: object) -> Settings:
    """A personal Brain's, with its data in this account's own folder unless BRAIN_DATA_DIR names another."""
    settings = load_settings(**_PRIVATE, mode="personal", allowed_repositories=[], **overrides)
    if "data_dir" not in settings.model_fields_set:
        settings.data_dir = platformdirs.user_data_path("brain", appauthor=False)
    return settings


def local(
    demo: Annotated[bool, typer.Option("--demo", help="Serve an invented team's history instead.")] = False,
    port: Annotated[int | None, typer.Option(help="Default: BRAIN_PORT, or 8788.")] = None,
) -> None:
    """Run a personal Brain on this machine, publish your chats to it, and keep them current."""
    configure_logging("warning", structured=False)
    overrides = {"port": port} if port else {}
    say("Starting. The first run downloads the search models in the background.")
    if not demo:
        settings = local_settings(**overrides)
        _make_private(settings.data_dir)
        run_server(settings, _watching)
        return
    from brain_server.demo import REPOSITORIES

    with tempfile.TemporaryDirectory(prefix="brain-demo-") as folder:
        team = {"mode": "team", "allowed_repositories": REPOSITORIES, "data_dir": Path(folder)}
        run_server(load_settings(**_PRIVATE, **team, **overrides), _demonstrating)


def _make_private(folder: Path) -> None:
    """A folder that was there before may be open to other accounts."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.chmod(0o700)
    except OSError as error:
        raise InvalidError(
            f"{folder} cannot be made private: {error.strerror}. Set BRAIN_DATA_DIR to a folder of your own."
        ) from None


@contextmanager
def _demonstrating(brain: "Brain") -> Iterator[None]:
    from brain_server.demo import SUGGESTIONS, load_demo

    with lending_local(brain.settings.base_url):
        load_demo(brain)
        _introduce(brain.settings, "an invented team's history, which is thrown away when you stop")
        say("Then ask your agent:\n" + "\n".join(f"  {question}" for question in SUGGESTIONS))
        yield


@contextmanager
def _watching(brain: "Brain") -> Iterator[None]:
    from brain_sync.client.connection import Connection
    from brain_sync.config import Job
    from brain_sync.endpoint import Endpoint
    from brain_sync.publish.watching import Watcher
    from brain_sync.sources import SOURCES
    from brain_sync.sources.base import Damage

    settings = brain.settings
    stop = threading.Event()
    _introduce(settings, f"your own chats, kept in {settings.data_dir}. Nothing leaves this machine")
    if any(True for source in SOURCES for _ in source.discover(Damage())):
        say("Publishing this machine's chats to it, and watching for new ones.")
    else:
        say(
            "No chats with a coding agent were found on this machine. New ones will appear as you work.\n"
            "To look around now, stop this and run `brain local --demo`."
        )
    endpoint = Endpoint(settings.base_url)
    job = Job(endpoint=endpoint.url, machine=_machine_name(settings))

    reports: SimpleQueue[Callable[[], None]] = SimpleQueue()

    def published(result: object) -> None:
        reports.put(partial(say, str(result)))

    def news(text: str) -> None:
        if not stop.is_set():
            reports.put(partial(warn, text))

    watcher = Watcher(Connection(endpoint), job, published, news)
    thread = threading.Thread(target=watcher.run, args=(stop,), name="watcher", daemon=True)
    with announcing_local(endpoint.url):
        thread.start()
        threading.Thread(target=_ask_and_report, args=(endpoint.url, reports), daemon=True).start()
        try:
            yield
        finally:
            stop.set()
            thread.join(3)  # a long first sync is simply cut short, and the next start goes on with it


def _ask_and_report(url: str, reports: SimpleQueue[Callable[[], None]]) -> None:
    """Serving and publishing go on while the question waits. Their reports are held back, or they would bury it."""
    from brain_sync.cli.setup import offer_to_connect

    if _may_ask():
        offer_to_connect(url)
    while True:
        report = reports.get()
        report()


def _may_ask() -> bool:
    """A job in the background that read the terminal would be stopped, and the server with it."""
    if not (sys.stdin and sys.stdin.isatty()):
        return False
    if sys.platform == "win32":
        return True
    try:
        return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except OSError:  # it is not this process's controlling terminal, so reading it stops nothing
        return True


def _machine_name(settings: Settings) -> str:
    """Kept with the data: a laptop's host name changes with its network, and sessions would be filed twice."""
    saved = settings.machine_file
    if not saved.exists():
        saved.write_text(socket.gethostname().partition(".")[0].lower() or "laptop", encoding="utf-8")
    return saved.read_text(encoding="utf-8").strip()


def _introduce(settings: Settings, holding: str) -> None:
    from brain_server.web.connecting import commands, recipes

    url = settings.base_url
    claude_code, codex, *_ = recipes(settings, f"{url}/mcp")
    say(f"""
Brain is running with {holding}.
It answers only your account on this machine.

  In a browser   {url}/
  For agents     {url}/mcp

To connect your agents, with the hooks that brief them:
  {commands(settings, [], url).setup}
Or to give one agent only the tools:
  {claude_code.text}
  {codex.text}
""")
