"""Cursor's tools, whose names differ between the editor, the CLI and their versions."""

from collections.abc import Iterator

from brain_sync.sources._paths import absolute, patched
from brain_sync.sources._values import mappings, string
from brain_sync.sources.base import Touch

# Without case, underscores or a version.
_EDITING = ("edit", "editfile", "searchreplace", "strreplace", "multistrreplace", "multiedit", "write")
_EDITS = {
    **dict.fromkeys((*_EDITING, "applypatch", "delete", "deletefile", "editnotebook"), True),
    **dict.fromkeys(("read", "readfile"), False),
}
_PATH_KEYS = ("path", "file_path", "target_file", "relativeWorkspacePath", "targetFile", "target_notebook")


def qualified_name(name: str, *arguments: object) -> str:
    """An MCP call can go through one general tool, with the server and its tool among the arguments."""
    if "mcp" in name.lower():
        for call in (*arguments, *(tool for given in arguments for tool in mappings(given, "tools"))):
            server = (
                string(call, "server") or string(call, "serverName") or string(call, "providerIdentifier")
            )
            if server and (tool := string(call, "toolName") or string(call, "name")):
                return f"mcp__{server}__{tool}"
    return name


def touches(name: str, cwd: str | None, *arguments: object) -> Iterator[Touch]:
    edited = _EDITS.get(name.lower().removesuffix("_v2").replace("_", ""))
    if edited is None:
        return
    paths = [string(given, key) for given in arguments for key in _PATH_KEYS]
    for given in arguments:
        paths += patched(string(given) or string(given, "patch") or string(given, "input"))
    for path in dict.fromkeys(absolute(path, cwd) for path in paths if path):
        yield Touch(path, edited)
