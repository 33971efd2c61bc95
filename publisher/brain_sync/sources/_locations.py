"""How VS Code, and the editors that are made from it, name a workspace's folders."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

from brain_sync.sources._json import decode, sidecar
from brain_sync.sources._paths import absolute, from_uri, is_absolute
from brain_sync.sources._values import Record, mappings, string
from brain_sync.sources.base import Damage

# Strings come first, so that what looks like a comment inside one is kept.
_COMMENT = re.compile(r'("(?:\\.|[^"\\])*+"?)|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
_TRAILING_COMMA = re.compile(r'("(?:\\.|[^"\\])*+"?)|,(?=\s*+[\]}])')


def location(uri: object) -> str:
    """The local path of a URI or of the editor's object for one. A remote folder stays a URI."""
    spelled = _spelled(uri) if isinstance(uri, dict) else string(uri)
    if not spelled.startswith("vscode-remote://"):
        return from_uri(spelled)
    host, _, path = unquote(spelled).removeprefix("vscode-remote://").partition("/")
    is_here = host.lower() == f"wsl+{os.environ.get('WSL_DISTRO_NAME')}".lower()
    return f"/{path}" if is_here else unquote(spelled)


def _spelled(uri: Record) -> str:
    scheme = string(uri, "scheme")
    path = string(uri, "path")
    is_local = scheme in ("", "file")
    if is_local and string(uri, "fsPath"):
        return string(uri, "fsPath")
    if is_local and path:
        return "file://" + path.replace("%", "%25")
    return string(uri, "external") or (scheme and f"{scheme}://{string(uri, 'authority')}{path}")


def workspace_location(storage: Path) -> str:
    """The folder or the workspace file that a folder of `workspaceStorage` serves."""
    description = sidecar(storage / "workspace.json", Damage())
    return location(description.get("folder") or description.get("workspace"))


def roots(place: str) -> list[str]:
    """The folders of a workspace, which is one folder or a file that lists several."""
    if not place.endswith((".code-workspace", "workspace.json")) or not is_absolute(place):
        return [place] if place else []
    try:
        settings = Path(place).read_text(encoding="utf-8-sig")
    except (OSError, ValueError):
        return []
    as_json = _TRAILING_COMMA.sub(r"\1", _COMMENT.sub(r"\1", settings))
    folders = []
    for root in mappings(decode(as_json), "folders"):
        folder = string(root, "path") or location(root.get("uri"))
        if folder:
            folders.append(folder if "://" in folder else absolute(folder, str(Path(place).parent)))
    return folders
