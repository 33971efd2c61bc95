"""`brain token`."""

from typing import Annotated

import msgspec
import typer

from brain_server.access.tokens import Token, Tokens
from brain_server.cli.audited import audited
from brain_server.settings import load_settings
from brain_sync.terminal import say, warn

app = typer.Typer(no_args_is_help=True, help="Manage bearer tokens. A running server sees a change at once.")


@app.command()
def create(
    principal: Annotated[str, typer.Argument(help="Whose it is, such as a login.")],
    access: Annotated[str, typer.Option(help="read, append or admin.")] = "append",
    name: Annotated[str, typer.Option(help="The name to show for them.")] = "",
    repository: Annotated[
        list[str] | None, typer.Option(help="Confine it to this repository or host/org/*. Repeatable.")
    ] = None,
) -> None:
    """Make a token and print it, this once."""
    settings = load_settings()
    with audited(settings, "token create") as record:
        token, secret = Tokens(settings).create(principal, access, name, repository or ())
        record.detail = f"{token.id} for {token.principal}, {token.access}{_confinement(token)}"
    say(secret)
    warn(
        f"Token {token.id} gives {token.principal} {token.access} access{_confinement(token)}. It is not shown again."
    )
    if settings.auth_mode not in ("token", "account"):
        warn(
            f"It counts only with BRAIN_AUTH_MODE=token or in `brain local`, and the mode is {settings.auth_mode}."
        )


@app.command("list")
def list_(as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False) -> None:
    """List the tokens, without their secrets."""
    tokens = Tokens(load_settings()).all()
    if as_json:
        listed = [
            {
                "id": token.id,
                "principal": token.principal,
                "access": token.access,
                "name": token.name,
                "repositories": token.repositories,
            }
            for token in tokens
        ]
        say(msgspec.json.encode(listed).decode())
    else:
        lines = [
            f"{token.id}  {token.access:<6}  {token.principal}  {token.name}".rstrip() + _confinement(token)
            for token in tokens
        ]
        say("\n".join(lines) or "There are no tokens. Make one with `brain token create LOGIN`.")


@app.command()
def revoke(
    which: Annotated[str, typer.Argument(help="A token's id, or a principal for all theirs.")],
) -> None:
    """Make a token stop working."""
    settings = load_settings()
    with audited(settings, "token revoke") as record:
        revoked = Tokens(settings).revoke(which)
        record.detail = ", ".join(f"{token.id} of {token.principal}" for token in revoked)
    say(f"Revoked {record.detail}.")


def _confinement(token: Token) -> str:
    if token.repositories is None:
        return ""
    return f", confined to {', '.join(token.repositories) or 'nothing'}"
