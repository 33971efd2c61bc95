"""The name by which a Brain knows a checkout."""

from collections.abc import Sequence

from brain_sync.format.aliases import Aliases
from brain_sync.format.errors import InvalidError, RefusedError
from brain_sync.format.protocol import Hello
from brain_sync.format.repositories import LOCAL, Scope


def project_for(remotes: Sequence[str], folder: str, hello: Hello) -> str:
    """Chosen on the laptop, so that a server never hears of a repository that it does not take."""
    accepted, aliases = Scope(tuple(hello.access.allowed_repositories)), Aliases(hello.repository_aliases)
    for name in map(aliases.current, remotes):
        if name in accepted:
            return name
    if remotes:
        raise RefusedError(
            f"This Brain does not take {remotes[0]}; it takes {accepted}. Name one with --repository."
        )
    if hello.access.mode != "personal":
        raise InvalidError(f"{folder} has no Git origin. Name a repository with --repository.")
    return LOCAL + folder
