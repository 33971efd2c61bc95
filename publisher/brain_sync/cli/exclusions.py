"""`exclude` and `maps`: the choices that hold for every sync on this machine, until they are taken back."""

from pathlib import Path
from typing import Annotated

import typer

from brain_sync.cli.options import folder_path, session_prefix
from brain_sync.config import editing_config
from brain_sync.format.errors import NotFoundError
from brain_sync.terminal import say


def exclude(
    targets: Annotated[
        list[str] | None, typer.Argument(help="Folders, or session ids or their starts.")
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="End the exclusion.")] = False,
) -> None:
    """Keep folders or sessions out of every sync. With no argument, list those that are."""
    with editing_config() as config:
        for target in targets or ():
            is_folder = Path(target).expanduser().exists() or any(slash in target for slash in "/\\")
            listed = config.excluded_folders if is_folder else config.excluded_sessions
            name = folder_path(target) if is_folder else session_prefix(target)
            if not remove:
                listed += [name] * (name not in listed)
                continue
            same = [other for other in listed if other == name or (not is_folder and _overlap(name, other))]
            if not same:
                raise NotFoundError(f"{name} is not excluded. `brain-sync exclude` lists what is.")
            listed[:] = [other for other in listed if other not in same]
    lines = [
        *(f"folder   {name}" for name in config.excluded_folders),
        *(f"session  {name}" for name in config.excluded_sessions),
    ]
    say("\n".join(lines) or "Nothing is excluded.")
    if targets and not remove:
        say("What was already published stays until you run `brain-sync forget`.")


def maps(
    remove: Annotated[
        list[str] | None, typer.Option(metavar="FOLDER", help="Take back this folder's map. Repeatable.")
    ] = None,
) -> None:
    """List the folders that --map has given a repository, which hold for every later sync."""
    with editing_config() as config:
        for folder in map(folder_path, remove or ()):
            if not config.folder_maps.pop(folder, None):
                raise NotFoundError(f"{folder} is not mapped. `brain-sync maps` lists what is.")
    lines = [f"{folder}={saved.repository}" for folder, saved in config.folder_maps.items()]
    say("\n".join(lines) or "No folder is mapped.")
    if remove:
        say("What was already published stays until you run `brain-sync forget`.")


def _overlap(one: str, other: str) -> bool:
    """Either may be an id's start."""
    return one.startswith(other) or other.startswith(one)
