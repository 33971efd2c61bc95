"""The public projects whose sessions the questions are about. Their transcripts are never kept in this repository.

A project's folder has `claude/` (laid out as `~/.claude/projects`), `codex/` (as `~/.codex/sessions`),
`folders.json` (the repository of each working folder) and, if the repository was renamed, `aliases.txt`.
"""

import json
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

PINNED = json.loads(Path(__file__).with_name("projects.json").read_text("utf-8"))
STORES = {"claude": ".claude/projects", "codex": ".codex/sessions"}

_TIMESTAMP = re.compile(rb'"timestamp": ?"(\d{4}-[^"]+Z)"')


class Transcript(NamedTuple):
    path: Path
    in_home: Path  # where its client keeps it
    ended_at: str


def fetch(name, folder, forge):
    """Put a project's transcripts in `folder`, which appears only once it is whole."""
    project = PINNED[name]
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        clone = Path(scratch, "clone")
        draft = Path(scratch, "draft")
        subprocess.run(["git", "init", "--quiet", clone], check=True)
        for arguments in (
            ["config", "core.autocrlf", "false"],
            ["remote", "add", "origin", f"{forge}/{project['repository']}"],
            ["fetch", "--quiet", "--depth=1", "--filter=blob:none", "origin", project["commit"]],
            ["checkout", "--quiet", project["commit"], "--", *project["files"]],
        ):
            subprocess.run(["git", "-C", clone, *arguments], check=True)
        for published_as, path in project["files"].items():
            (draft / path).parent.mkdir(parents=True, exist_ok=True)
            (clone / published_as).rename(draft / path)
        (draft / "folders.json").write_text(json.dumps(project["folders"]), "utf-8")
        if project["aliases"]:
            (draft / "aliases.txt").write_text(project["aliases"], "utf-8")
        draft.rename(folder)


def transcripts_in(folder):
    """Those of one project."""
    for source, store in STORES.items():
        for path in sorted((folder / source).rglob("*.jsonl")):
            ended_at = max(_TIMESTAMP.findall(path.read_bytes()), default=b"").decode()
            yield Transcript(path, store / path.relative_to(folder / source), ended_at)


def copy_to_home(transcript, home):
    target = home / transcript.in_home
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(transcript.path, target)


def map_options(folders):
    """The options that tell `brain-sync` the repository of each working folder, since none is on this machine."""
    mappings = [json.loads((folder / "folders.json").read_text("utf-8")) for folder in folders]
    return [f"--map={cwd}={repository}" for mapping in mappings for cwd, repository in mapping.items()]


def aliases(folders):
    """The value of BRAIN_REPOSITORY_ALIASES."""
    paths = (folder / "aliases.txt" for folder in folders)
    return ",".join(path.read_text("utf-8").strip() for path in paths if path.exists())
