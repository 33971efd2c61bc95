"""Claude Code: one JSON Lines file for each session, and one for each subagent."""

from collections.abc import Iterator
from pathlib import Path

from brain_sync.sources._disk import (
    APPLICATION_DATA_VARIABLES,
    application_data,
    children,
    descendants,
    distinct,
    file_at,
    folder_from,
)
from brain_sync.sources.base import Damage, Transcript
from brain_sync.sources.claude._transcript import AGENT_PREFIX, SessionFile, project_name

NAME = "claude"
LABEL = "Claude Code"
VERSION = 3
FOLDER_VARIABLES: tuple[str, ...] = ("CLAUDE_CONFIG_DIR", *APPLICATION_DATA_VARIABLES)
OTHER_VARIABLES: tuple[str, ...] = ()


def folders() -> list[Path]:
    home = Path.home()
    xdg = folder_from("XDG_CONFIG_HOME")
    roots = [folder_from("CLAUDE_CONFIG_DIR") or home / ".claude", xdg and xdg / "claude"]
    roots.append(home / ".config" / "claude")
    for folder in application_data():
        roots += sorted((folder / "Claude" / "local-agent-mode-sessions").glob("*/*/*/.claude"))
    return distinct(root / "projects" for root in roots if root)


def memory_folders(checkout: Path) -> list[Path]:
    return [projects / project_name(str(checkout)) / "memory" for projects in folders()]


def discover(damage: Damage) -> Iterator[Transcript]:
    found: dict[str, SessionFile] = {}
    for root in folders():
        for project in children(root, damage):
            for name, transcript in _project_files(project.path, project.name, damage):
                # A session that moved to another folder can leave a stub or an older copy behind.
                if name not in found or transcript.file.size > found[name].file.size:
                    found[name] = transcript
    return iter(found.values())


def _project_files(folder: str, project: str, damage: Damage) -> Iterator[tuple[str, SessionFile]]:
    """Each transcript, under a name that it shares only with copies of itself."""
    for child in children(folder, damage):
        if _is_transcript(child.name):
            if file := file_at(child, damage):
                is_agent = child.name.startswith(AGENT_PREFIX)
                yield f"{project}/{child.name}" if is_agent else child.name, SessionFile(file)
            continue
        for nested in descendants(f"{child.path}/subagents", damage):
            if not (nested.name.startswith(AGENT_PREFIX) and _is_transcript(nested.name)):
                continue
            if file := file_at(nested, damage):
                yield f"{child.name}/{nested.name}", SessionFile(file, child.path)


def _is_transcript(name: str) -> bool:
    set_aside = ".orphaned-" in name or ".superseded-" in name
    return name.endswith(".jsonl") and not set_aside and not name.startswith(".")
