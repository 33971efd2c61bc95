"""The `brain` and `brain-eval` commands, which the light install has too, without what they need."""

import sys
from importlib.util import find_spec

from brain_sync.terminal import run

_INSTALL = """\
The server is not installed: this is the light install of brain-sync, for publishing.
Install it with the [server] extra, from the repository that you got it from:

    uv tool install 'brain-sync[server] @ git+REPOSITORY_URL'

In a checkout, `uv run brain` has all it needs."""


def brain() -> None:
    _require_server()
    from brain_server.cli import app

    run(app, "brain")


def brain_eval() -> None:
    _require_server()
    from brain_server.cli.evaluate import app

    run(app, "brain-eval")


def _require_server() -> None:
    if not all(find_spec(name) for name in ("fastapi", "mcp", "sqlalchemy", "tantivy")):
        sys.exit(_INSTALL)
