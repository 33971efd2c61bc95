"""`brain-sync manual`: what a newcomer needs, on the screen or kept in a file of the repository."""

import re
from pathlib import Path
from typing import Annotated

import typer

from brain_sync.cli.marked_files import MarkedFile
from brain_sync.cli.options import EndpointOption, JsonOption, print_json
from brain_sync.cli.visit import RepositoryOption, show_markdown, visiting
from brain_sync.format.text import NOTICE, printable
from brain_sync.terminal import say, warn

_TOKENS_SHOWN = 2500
_TOKENS_KEPT = 1200  # agents load the file into every session
_HEADING = re.compile(r"^(?=#{1,5} )", re.MULTILINE)


def manual(
    repository: RepositoryOption = None,
    write: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Keep a short form between two marks in a file, such as AGENTS.md."
        ),
    ] = None,
    budget: Annotated[
        int | None,
        typer.Option(metavar="TOKENS", help=f"Default: {_TOKENS_SHOWN}, or {_TOKENS_KEPT} with --write."),
    ] = None,
    endpoint: EndpointOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show this repository's rules, commands that work, failures that recur, decisions and open work."""
    if budget is None:
        budget = _TOKENS_KEPT if write else _TOKENS_SHOWN
    with visiting(endpoint, repository) as here:
        briefing = here.brain.manual(here.project, budget=budget, shareable=write is not None)
    if write is None:
        show_markdown(briefing, as_json)
        return

    file = MarkedFile(write.expanduser())
    tell = warn if as_json else say
    tell(
        f"Whoever can read the repository will see what goes in {write}, even if they cannot use Brain. "
        f"It is drawn from the team's chats and records on {here.project}, without people's names."
    )
    has_changed = file.keep(_as_section(briefing.markdown))
    if as_json:
        print_json({"file": str(write), "changed": has_changed})
    elif has_changed:
        say(f"Wrote the manual into {write}. Read it before you commit it.")
    else:
        say(f"{write} is up to date.")


def _as_section(markdown: str) -> str:
    """Its headings go beneath the file's own.

    Brain's notice is left out: a sync would take any text that quotes this file for Brain's, and not publish it.
    """
    lines = [line for line in printable(markdown).split("\n") if line != NOTICE]
    return _HEADING.sub("#", "\n".join(lines).replace(NOTICE, "")).strip()
