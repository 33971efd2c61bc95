"""Cursor's tools, whose names differ between the editor, the CLI and their versions."""

from brain_sync.sources import _calls
from brain_sync.sources._values import mapping, mappings, string
from brain_sync.sources.base import Chat, Entry, Touch

_PATH = ("path", "file_path", "target_file", "relativeWorkspacePath", "targetFile", "target_notebook")
_OLD = ("old_string", "oldString")
_NEW = ("new_string", "newString", "code_edit", "streamingContent")
_EDITORS = ("edit", "editfile", "searchreplace", "strreplace", "multistrreplace", "multiedit", "editnotebook")
_SHELLS = ("shell", "bash", "runterminalcmd", "runterminalcommand")
# Without case, underscores or a version.
TOOLS = {
    **dict.fromkeys(_SHELLS, _calls.runs(folder=("working_directory", "cwd"))),
    **dict.fromkeys(_EDITORS, _calls.replaces(_PATH, _OLD, _NEW, ("edits", "replacements"))),
    **dict.fromkeys(("read", "readfile"), _calls.reads(_PATH)),
    **dict.fromkeys(("delete", "deletefile"), _calls.deletes(_PATH)),
    "write": _calls.writes(_PATH, ("contents", "content")),
    "applypatch": _calls.patches(),
}


def qualified_name(name: str, *arguments: object) -> str:
    """An MCP call can go through one general tool, with the server and its tool among the arguments."""
    if "mcp" not in name.lower():
        return name
    listed = [tool for given in arguments for tool in mappings(given, "tools")]
    for call in (*arguments, *listed):
        server = string(call, "server") or string(call, "serverName") or string(call, "providerIdentifier")
        tool = string(call, "toolName") or string(call, "name")
        if server and tool:
            return f"mcp__{server}__{tool}"
    return name


def describe(call: Entry, chat: Chat, arguments: object, from_app: object = None) -> list[Touch]:
    """As `_calls.describe`. The editor has the arguments twice: as the model gave them, and as it took them."""
    tool = TOOLS.get(call.tool.lower().removesuffix("_v2").replace("_", ""))
    if not isinstance(arguments, str):
        arguments = mapping(from_app) | mapping(arguments)
    return _calls.describe(call, tool, arguments or from_app, chat, chat.cwd)
