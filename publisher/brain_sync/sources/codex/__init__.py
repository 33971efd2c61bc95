"""Codex: the rollouts of the CLI, the IDE extension and the Desktop app, and recorded side chats."""

from collections.abc import Iterator
from pathlib import Path

from brain_sync.sources._disk import children, files_among, folder_from
from brain_sync.sources.base import Damage, Transcript
from brain_sync.sources.codex._catalog import Listing, catalog
from brain_sync.sources.codex._rollouts import TREES, Rollout, rollouts
from brain_sync.sources.codex._sidechats import SideChat
from brain_sync.sources.codex._thread import Thread

NAME = "codex"
LABEL = "Codex"
VERSION = 3
FOLDER_VARIABLES: tuple[str, ...] = ("CODEX_HOME", "CODEX_SQLITE_HOME")
OTHER_VARIABLES: tuple[str, ...] = ()

_SIDE_CHATS = "attachments/sidechats"


def folders() -> list[Path]:
    return [_root() / name for name in (*TREES, _SIDE_CHATS)]


def memory_folders(checkout: Path) -> list[Path]:
    return []  # its `memories` folder mixes every repository's


def discover(damage: Damage) -> Iterator[Transcript]:
    root = _root()
    threads: dict[str, list[Rollout]] = {}
    for rollout in rollouts(root, damage):
        threads.setdefault(rollout.thread_id, []).append(rollout)
    listings = catalog(root, damage) if threads else {}
    for thread_id, files in threads.items():
        yield Thread.of(root, files, listings.get(thread_id, Listing()))
    attachments = [child for child in children(root / _SIDE_CHATS, damage) if not child.is_symlink()]
    yield from map(SideChat, files_among(attachments, (".jsonl",), damage))


def _root() -> Path:
    return folder_from("CODEX_HOME") or Path.home() / ".codex"
