"""A tool call and its result as JSON-RPC, whatever carries them."""

from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from brain_sync.format.errors import BrainError, InvalidError
from brain_sync.format.text import storable

T = TypeVar("T")

MCP = "/mcp"
SESSION = "brain/session"  # in `_meta`: the calling session, which `resume` leaves out
RELATED_ONLY = "brain/relatedOnly"  # asks `resume` for no work but the caller's and the branch's
TIME_ZONE = "brain/timeZone"
RECORDED_AT = "brain/recordedAt"
WRITE_ID = "brain/writeId"  # the server stores a write once, however often it arrives

_ERRORS = {kind.__name__: kind for kind in BrainError.__subclasses__()}


class _Content(Struct):
    text: str = ""


class _Result(Struct, rename="camel"):
    content: list[_Content] = []
    structured_content: Any = None
    is_error: bool = False
    meta: dict[str, Any] = msgspec.field(default={}, name="_meta")


class _Failure(Struct):
    message: str


class Answer(Struct):
    """The server's answer to one tool call."""

    result: _Result | None = None
    error: _Failure | None = None

    def reply(self, shape: type[T]) -> T:
        """Raises the class of error that the server names, or ValidationError for a reply of another shape."""
        if not self.result:
            raise InvalidError(self.error.message if self.error else "That is no Brain. Check the address.")
        if self.result.is_error:
            kind = _ERRORS.get(str(self.result.meta.get("brain/error")), BrainError)
            raise kind("\n".join(part.text for part in self.result.content))
        return msgspec.convert(self.result.structured_content, shape)


def tool_call(tool: str, arguments: Mapping[str, object], meta: Mapping[str, object]) -> dict[str, object]:
    """Names go from snake_case to camelCase. What is None is left to the server's default."""
    named = {_camel(name): value for name, value in arguments.items()}
    params = {"name": tool, "arguments": _given(named), "_meta": _given(meta)}
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}


def _camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.capitalize() for word in rest)


def _given(values: Mapping[str, object]) -> dict[str, object]:
    return {name: _encodable(value) for name, value in values.items() if value is not None}


def _encodable(value: object) -> object:
    """A command line or a file name can hold bytes that are not UTF-8."""
    if isinstance(value, list | tuple):
        return [_encodable(item) for item in value]
    return storable(value) if isinstance(value, str) else value
