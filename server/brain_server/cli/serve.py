"""`brain serve`."""

import errno
import logging
import signal
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from brain_server import heap
from brain_server.logs import configure_logging
from brain_server.settings import Settings, load_settings, unknown_settings
from brain_sync.format.errors import InvalidError
from brain_sync.local import withdraw_local

if TYPE_CHECKING:
    from brain_server.services.brain import Brain

logger = logging.getLogger(__name__)

_DRAIN_SECONDS = 15
_KEEP_ALIVE_SECONDS = 120  # longer than the 90 s for which Tailscale Serve keeps an idle connection


def serve() -> None:
    """Run the server: /mcp, /healthz, the upload routes and the web pages."""
    settings = load_settings()
    configure_logging(settings.log_level)
    for name in unknown_settings():
        logger.warning("%s is not a setting of Brain, and is ignored. Check its spelling.", name)
    run_server(settings, _in_place_of_local)


@contextmanager
def _in_place_of_local(brain: "Brain") -> Iterator[None]:
    """If `brain local` last had this address, `brain-sync` must stop waiting for it there."""
    if not brain.settings.socket:
        withdraw_local(f"http://127.0.0.1:{brain.settings.port}")
    yield


def run_server(settings: Settings, beside: Callable[["Brain"], AbstractContextManager[object]]) -> None:
    """Serve until interrupted or terminated, with `beside(brain)` entered for as long."""
    settings.check_for_serving()
    heap.keep_small()
    # uvicorn takes these over, and raises them again once it has drained. Either way the stack unwinds.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: sys.exit(0))

    import uvicorn

    from brain_server.access.connections import BoundedServer, bounded_protocol
    from brain_server.services.brain import open_brain

    with open_brain(settings) as brain:
        from brain_server.app import create_app  # while the brain's child processes start

        config = uvicorn.Config(
            create_app(brain),
            http=bounded_protocol(settings),
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,  # it would replace the peer, which is what the gate decides trust by
            ws="none",
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_DRAIN_SECONDS,
        )
        with _listening(settings) as listener, beside(brain):
            logger.info(
                "Serving a %s Brain on %s.",
                settings.mode,
                settings.socket or f"{settings.host}:{settings.port}",
            )
            heap.collect_less()
            # uvicorn closes its socket before it drains. No other account may take this port until `beside` ends.
            served = listener.dup() if settings.auth_mode == "account" else listener
            BoundedServer(config).run([served])


def _is_abandoned(path: Path) -> bool:
    """Whether it is a socket left by a server that was killed."""
    with socket.socket(socket.AF_UNIX) as probe:
        return path.is_socket() and probe.connect_ex(str(path)) == errno.ECONNREFUSED


@contextmanager
def _listening(settings: Settings) -> Iterator[socket.socket]:
    path = settings.socket
    try:
        if path:
            if _is_abandoned(path):
                path.unlink()
            listener = socket.create_server(str(path), family=socket.AF_UNIX)
            path.chmod(0o666)  # the proxy runs as another user; the folder decides who gets this far
        else:
            family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
            listener = socket.create_server((settings.host, settings.port), family=family, backlog=1024)
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    except OSError as error:
        where = path or f"{settings.host}:{settings.port}"
        names = "BRAIN_SOCKET" if path else "BRAIN_PORT or BRAIN_HOST"
        reason = str(error.strerror or error).partition(" (while")[0]
        raise InvalidError(
            f"Cannot listen on {where}: {reason}. Stop what is using it, or set {names}."
        ) from None
    try:
        with listener:
            yield listener
    finally:
        if path:
            path.unlink(missing_ok=True)
