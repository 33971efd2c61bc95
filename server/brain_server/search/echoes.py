"""Brain's own words, come back inside a transcript. Finding them again would make old answers look new."""

import re
from functools import lru_cache

from brain_sync.format.sessions import Role
from brain_sync.format.text import NOTICE

_TOOLS = (
    "search|browse|read_session|stats|access|checkpoint|note_progress|remember|forget|resume|context|recall"
    "|before_you_try|why|history|admin_requests|admin_request_stats"
)
# Clients join the server's name and the tool's in many ways. Two tool names give Brain away under any.
_OUR_TOOL = re.compile(rf"(?:^|[\W_])brain[\W_]+(?:{_TOOLS})$|before_you_try$|note_progress$", re.IGNORECASE)
_OUR_COMMAND = re.compile(
    r"""^ *(?:command|cmd):[\s\["']*(?:uvx |uv run )?"""
    r"brain-sync (?:search|resume|note|checkpoint|tried|why)\b",
    re.MULTILINE,
)
_INJECTED = "<brain-briefing>"


def is_echo(role: Role, tool: str, text: str) -> bool:
    if tool and _is_our_tool(tool):
        return True
    if role is Role.TOOL_CALL:
        return "brain-sync " in text and bool(_OUR_COMMAND.search(text))
    if role in (Role.TOOL_RESULT, Role.SYSTEM):
        return NOTICE in text or _INJECTED in text
    return text.startswith(_INJECTED)


@lru_cache(maxsize=1024)
def _is_our_tool(name: str) -> bool:
    return bool(_OUR_TOOL.search(name))
