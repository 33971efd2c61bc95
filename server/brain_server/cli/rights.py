"""`brain rights`."""

from typing import TYPE_CHECKING, Annotated

import typer

from brain_server.settings import Settings, load_settings
from brain_sync.cli.options import JsonOption, print_json
from brain_sync.format.text import count
from brain_sync.terminal import say, warn

if TYPE_CHECKING:
    from brain_server.access.review import PersonReview, RepositoryReview


def rights(
    name: Annotated[str, typer.Argument(help="A login or a repository. Without it, every repository.")] = "",
    as_json: JsonOption = False,
) -> None:
    """Show what a person can see, or who can see a repository. It checks BRAIN_RIGHTS_FILE too."""
    from brain_server.access.review import Review

    settings = load_settings()
    review = Review(settings, _stored_repositories(settings))
    repositories = review.repositories_called(name) if name.strip() else review.repositories
    if name.strip() and not repositories:
        people = review.person(name)
        data = list[object](people)
        lines = [line for person in people for line in _about_person(person)]
    else:
        found = list(map(review.repository, repositories))
        data = list[object](found)
        lines = list(map(_about_repository, found))
    if as_json:
        print_json(data)
    else:
        say("\n".join(lines) or "This Brain has no repositories yet.")
    if review.unused_rules and not name.strip():
        warn(
            f"Nothing is stored yet under these rules, so check their spelling: {', '.join(review.unused_rules)}."
        )
    if settings.auth_mode == "tailscale" and settings.tailscale_app_capability:
        warn("The tailnet's grants are not known here. They can make admins, and confine anyone further.")
    elif settings.auth_mode == "trusted-header":
        warn("Your proxy decides who is an admin, and admins see restricted repositories too.")
    elif settings.auth_mode in ("none", "account"):
        warn(f"With BRAIN_AUTH_MODE={settings.auth_mode} every caller is an admin, so no rule applies.")


def _stored_repositories(settings: Settings) -> list[str]:
    from brain_server.admin.opening import open_existing
    from brain_server.store import Store

    if not Store.exists(settings):  # the rules can be checked before the first start
        return []
    with open_existing(settings) as store:
        return store.names.known_repositories()


def _about_person(person: "PersonReview") -> list[str]:
    if not person.access:
        return [f"{person.actor} cannot use this Brain, and so sees nothing."]
    token = f" by token {person.token}" if person.token else ""
    memories = "the team-wide memories" if person.team_memories else "no team-wide memories"
    seen = count(len(person.visible), "repository", "repositories")
    return [
        f"{person.actor}, with {person.access} access{token}, sees {seen} and {memories}.",
        *(f"  sees    {name}" for name in person.visible),
        *(f"  hidden  {name}" for name in person.hidden),
    ]


def _about_repository(found: "RepositoryReview") -> str:
    if found.is_restricted:
        return f"{found.repository} is restricted. It is seen by {', '.join(found.readers) or 'nobody'}."
    others = f", except {', '.join(found.shut_out)}" if found.shut_out else ""
    return f"{found.repository} is seen by everyone who may use this Brain{others}."
