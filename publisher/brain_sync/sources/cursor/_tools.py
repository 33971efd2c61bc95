"""Cursor's tools, whose names differ between the editor, the CLI and their versions."""

from brain_sync.sources._events import edits_made
from brain_sync.sources._paths import absolute
from brain_sync.sources._values import mappings, string
from brain_sync.sources.base import Entry, Touch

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


def touches(call: Entry, cwd: str | None, *arguments: object) -> list[Touch]:
    """The files that a call reads or edits. The editor has the arguments twice, and its text has one set."""
    edited = _EDITS.get(call.tool.lower().removesuffix("_v2").replace("_", ""))
    paths = [] if edited is None else [string(given, key) for given in arguments for key in _PATH_KEYS]
    named = [Touch(absolute(path, cwd), bool(edited)) for path in paths if path]
    return list(dict.fromkeys(named + edits_made(call, cwd)))
