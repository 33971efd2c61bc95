"""The `brain-sync` command. Worker processes import this module again, so it stays light."""

import sys

# The plugin updates by itself. It serves hints under a name of their own, so that a brain-sync that knows
# none is silent, rather than taking every event for a start.
_HOOKS = ("hook", "hint-hook")


def main() -> None:
    # httpx would import its own command line, with rich and pygments, which doubles the time that it takes.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    arguments = sys.argv[1:]
    if arguments and arguments[0] in _HOOKS and "--help" not in arguments:  # an agent is waiting: skip typer
        from brain_sync.hosts.hook import serve_hook

        serve_hook(arguments[1:])

    from brain_sync.cli import app
    from brain_sync.terminal import run

    run(app, "brain-sync")
