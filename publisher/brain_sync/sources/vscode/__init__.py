"""Copilot Chat in VS Code: a file for each session, in the storage folder of its workspace."""

from collections.abc import Iterator
from pathlib import Path

from brain_sync.sources._disk import APPLICATION_DATA_VARIABLES, application_data, children, files_among
from brain_sync.sources._locations import roots, workspace_location
from brain_sync.sources.base import Damage, Transcript
from brain_sync.sources.vscode._transcript import Copy, SessionFiles

NAME = "vscode"
LABEL = "Copilot Chat in VS Code"
VERSION = 1
FOLDER_VARIABLES: tuple[str, ...] = APPLICATION_DATA_VARIABLES
OTHER_VARIABLES: tuple[str, ...] = ("WSL_DISTRO_NAME",)

_EDITIONS = ("Code", "Code - Insiders", "VSCodium")
_WORKSPACES = "workspaceStorage"
_WITHOUT_WORKSPACE = "globalStorage/emptyWindowChatSessions"
_MEMORY = "GitHub.copilot-chat/memory-tool/memories/repo"


def folders() -> list[Path]:
    return [user / name for user in _user_folders() for name in (_WORKSPACES, _WITHOUT_WORKSPACE)]


def memory_folders(checkout: Path) -> list[Path]:
    """A workspace of several folders has one memory for them all, which is no one checkout's."""
    found = []
    for storage in _storages(Damage()):
        if [Path(root) for root in roots(workspace_location(storage))] == [checkout]:
            found.append(storage / _MEMORY)
    return found


def discover(damage: Damage) -> Iterator[Transcript]:
    chat_folders = [storage / "chatSessions" for storage in _storages(damage)]
    chat_folders += [user / _WITHOUT_WORKSPACE for user in _user_folders()]
    sessions: dict[str, list[Copy]] = {}
    for folder in chat_folders:
        for file in files_among(children(folder, damage), (".json", ".jsonl"), damage):
            sessions.setdefault(Path(file.path).stem, []).append(Copy(file))
    return (SessionFiles.of(session_id, copies) for session_id, copies in sessions.items())


def _user_folders() -> list[Path]:
    return [folder / edition / "User" for folder in application_data() for edition in _EDITIONS]


def _storages(damage: Damage) -> list[Path]:
    """The editor's folder for each workspace."""
    return [Path(child.path) for user in _user_folders() for child in children(user / _WORKSPACES, damage)]
