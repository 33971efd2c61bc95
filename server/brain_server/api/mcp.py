"""The `/mcp` endpoint: stateless, in both protocol eras."""

import logging
import re
from typing import Any

import anyio.to_thread
import msgspec
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.requests import Request
from starlette.types import Message, Receive, Scope, Send

from brain_server.access.gate import visit
from brain_server.api.listing import CORE, DISTILL_PROMPT, INSTRUCTIONS, describe, distill_request
from brain_server.services.caller_services import Services
from brain_server.settings import Settings
from brain_server.tools import all_tools
from brain_sync.format.errors import BrainError, InvalidError, RefusedError
from brain_sync.format.replies import Briefing, Shape
from brain_sync.format.text import one_line
from brain_sync.version import __version__

logger = logging.getLogger(__name__)

TOOLS = all_tools()
_LISTED = {name: describe(tool) for name, tool in TOOLS.items() if tool.listed}

# Codex cuts a result at about 10,000 tokens. It counts the text with the structured reply, and shows only that.
_CODEX_COPY_BYTES = 18_000
_ESCAPE = re.compile(rb"\\(?:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(?P<lone>ud[89a-f]\w\w))", re.IGNORECASE)


class McpEndpoint:
    def __init__(self, settings: Settings) -> None:
        server = Server(
            "brain",
            version=__version__,
            instructions=INSTRUCTIONS,
            get_tool_input_schema=lambda name: _LISTED[name].input_schema if name in _LISTED else None,
            on_list_tools=_list_tools,
            on_call_tool=_call_tool,
            on_list_prompts=_list_prompts,
            on_get_prompt=_get_prompt,
        )
        self.sessions = StreamableHTTPSessionManager(
            server,
            stateless=True,
            json_response=True,
            max_request_body_size=settings.max_request_bytes,
            # The gate checks Host and Origin for every route, this one included.
            security_settings=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def mended() -> Message:
            message = await receive()  # the gate has gathered the whole body
            return {**message, "body": without_lone_surrogates(message.get("body", b""))}

        await self.sessions.handle_request(scope, mended, send)


def without_lone_surrogates(json: bytes) -> bytes:
    """JavaScript that cuts a string inside an emoji sends half of it, for which the SDK refuses the whole call."""
    return _ESCAPE.sub(lambda found: rb"\ufffd" if found["lone"] else found[0], json)


def _request(context: ServerRequestContext[Any, Any]) -> Request:
    assert isinstance(context.request, Request), "Brain is only served over HTTP"
    return context.request


async def _list_tools(context: ServerRequestContext[Any, Any], _: object) -> types.ListToolsResult:
    request = _request(context)
    current = visit(request)
    current.record.name = "tools/list"
    if current.refusal:  # with no tool at all, an agent could not learn why
        description = f"Brain does not let this user in, so it has no other tools. {current.refusal}"
        return types.ListToolsResult(
            tools=[_LISTED["access"].model_copy(update={"description": description})]
        )
    names = CORE if _wants_core(request) else _LISTED
    return types.ListToolsResult(
        tools=[_LISTED[name] for name in names if current.caller.may(TOOLS[name].level)]
    )


async def _list_prompts(context: ServerRequestContext[Any, Any], _: object) -> types.ListPromptsResult:
    request = _request(context)
    current = visit(request)
    current.record.name = "prompts/list"
    may_distil = not current.refusal and current.caller.may(TOOLS["distill"].level)
    return types.ListPromptsResult(
        prompts=[DISTILL_PROMPT] if may_distil and not _wants_core(request) else []
    )


async def _get_prompt(
    context: ServerRequestContext[Any, Any], params: types.GetPromptRequestParams
) -> types.GetPromptResult:
    current = visit(_request(context))
    current.record.name = "prompts/get"
    if current.refusal:
        raise MCPError(types.INVALID_REQUEST, str(current.refusal))
    if params.name != DISTILL_PROMPT.name:
        raise MCPError(types.INVALID_PARAMS, f"The only prompt is {DISTILL_PROMPT.name}.")
    text = distill_request((params.arguments or {}).get("project", ""))
    message = types.PromptMessage(role="user", content=types.TextContent(type="text", text=text))
    return types.GetPromptResult(description=DISTILL_PROMPT.description, messages=[message])


def _wants_core(request: Request) -> bool:
    return request.query_params.get("tools", "").lower() == "core"


async def _call_tool(
    context: ServerRequestContext[Any, Any], params: types.CallToolRequestParams
) -> types.CallToolResult:
    return await anyio.to_thread.run_sync(_answer, _request(context), params)


def _answer(request: Request, params: types.CallToolRequestParams) -> types.CallToolResult:
    record = visit(request).record
    try:
        reply = _run(request, params)
    except BrainError as error:
        record.outcome = "error"
        if isinstance(error, RefusedError):
            record.outcome, record.detail = "refused", str(error)
        return _failure(error)
    except Exception:
        logger.exception("The tool %s failed.", record.name)
        record.outcome = "error"
        return _failure(BrainError("Brain failed on this call, and has logged why. Tell its admin."))
    text = _as_text(reply)
    if request.headers.get("user-agent", "").startswith("codex") and len(text.encode()) > _CODEX_COPY_BYTES:
        text = "The reply is in structuredContent."
    return types.CallToolResult(
        content=[types.TextContent(type="text", text=text)], structured_content=msgspec.to_builtins(reply)
    )


def _run(request: Request, params: types.CallToolRequestParams) -> Shape:
    current, tool = visit(request), TOOLS.get(params.name)
    current.record.name = tool.name if tool else ""
    if current.refusal:
        raise RefusedError(current.refusal)
    if not tool:
        usable = ", ".join(name for name in _LISTED if current.caller.may(TOOLS[name].level))
        raise InvalidError(f"There is no tool {one_line(params.name, 60)!r}. There are: {usable}.")
    current.caller.require(tool.level, tool.name)
    return tool.call(Services.of(request), params.arguments or {}, params.meta or {})


def _as_text(reply: Shape) -> str:
    """For clients that show a model the text and not the structured reply."""
    if isinstance(reply, Briefing):
        text = f"{reply.markdown}\n\nsignals: {', '.join(reply.signals) or 'none'}\nanchor: {reply.anchor}"
        return f"{text}\nnextCursor: {reply.next_cursor}" if reply.next_cursor else text
    return msgspec.json.encode(reply).decode()


def _failure(error: BrainError) -> types.CallToolResult:
    text = types.TextContent(type="text", text=str(error))
    return types.CallToolResult(content=[text], is_error=True, _meta={"brain/error": type(error).__name__})
