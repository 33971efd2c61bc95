"""`brain-eval`: how well search would answer, today, the searches that proved useful."""

from typing import Annotated

import typer

from brain_server.cli.local import local_settings
from brain_server.logs import configure_logging
from brain_server.settings import load_settings
from brain_sync.cli.options import JsonOption, print_json
from brain_sync.format.errors import InvalidError
from brain_sync.format.text import count
from brain_sync.terminal import say

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.command()
def evaluate(
    k: Annotated[int, typer.Option("-k", min=1, max=100, help="How many results count.")] = 5,
    as_json: JsonOption = False,
) -> None:
    """Replay a personal Brain's useful searches, and print recall and MRR. The server may be running.

    It looks in BRAIN_DATA_DIR, or else where `brain local` keeps its data.
    """
    from brain_server.services.evaluation import replay
    from brain_server.store import Store

    configure_logging("warning", structured=False)
    settings = load_settings()
    if not Store.exists(settings):
        settings = local_settings()
    if not Store.exists(settings):
        raise InvalidError(
            f"There is no Brain in {settings.data_dir}. Run `brain local`, or set BRAIN_DATA_DIR."
        )
    scores = replay(settings, k)
    if as_json:
        print_json(scores)
    elif scores.searches:
        searches = count(scores.searches, "useful search", "useful searches")
        say(f"{searches}: recall@{k} {scores.recall:.3f}, MRR {scores.mrr:.3f}")
    else:
        say(
            "No useful searches yet, so no recall or MRR. One counts when a session that it returned is read."
        )
