"""Paths inside transcripts, which may have been written on another system."""

import ntpath
import posixpath
import re
from urllib.parse import unquote

_WINDOWS = re.compile(r"[A-Za-z]:[\\/]|\\\\")


def is_absolute(path: str) -> bool:
    return path.startswith("/") or _WINDOWS.match(path) is not None


def absolute(path: str, cwd: str | None) -> str:
    if not cwd or is_absolute(path):
        return path
    system = ntpath if _WINDOWS.match(cwd) else posixpath
    return str(system.normpath(system.join(cwd, path)))


def from_uri(uri: str) -> str:
    """The local path of a `file:` URI. Anything else, such as a remote folder's URI, stays as it is."""
    if not uri.startswith("file://"):
        return uri
    path = unquote(uri.removeprefix("file://").removeprefix("localhost"))
    if _WINDOWS.match(path, 1):
        return path[1:]
    return path if path.startswith("/") else f"//{path}"
