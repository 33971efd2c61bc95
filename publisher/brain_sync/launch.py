"""The `brain-sync` command. Worker processes import this module again, so it stays light."""

import sys


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] == ["hook"] and "--help" not in arguments:  # an agent is waiting: skip typer
        from brain_sync.hosts.hook import serve_hook

        serve_hook(arguments[1:])

    from brain_sync.cli import app
    from brain_sync.terminal import run

    run(app, "brain-sync")
