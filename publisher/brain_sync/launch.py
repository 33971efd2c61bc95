"""The `brain-sync` command. Worker processes import this module again, so it stays light."""

from brain_sync.terminal import run


def main() -> None:
    from brain_sync.cli import app

    run(app, "brain-sync")
