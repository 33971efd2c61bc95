"""The `brain` command. Each command imports the heavy parts itself, so that `--help` is quick."""

from typing import Annotated

import typer

from brain_server.cli import audit, care, copies, local, rights, scrub, serve, tokens, vault
from brain_sync.terminal import say
from brain_sync.version import __version__

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
app.command()(local.local)
app.command()(serve.serve)
app.add_typer(tokens.app, name="token")
app.command()(rights.rights)
app.command()(audit.audit)
app.command()(copies.backup)
app.command()(copies.restore)
app.command()(vault.export)
app.command("import")(vault.import_)
app.command()(care.verify)
app.command()(care.reindex)
app.command()(scrub.scrub)
app.command()(copies.move_to_postgres)


@app.callback(invoke_without_command=True)
def main(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """A team's shared memory for coding agents. Settings come from BRAIN_* variables and .env."""
    if version:
        say(f"brain {__version__}")
        raise typer.Exit
