"""`brain-sync mcp`: MCP over stdio, relayed to the server's HTTP endpoint."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any

import msgspec

from brain_sync.client import outbox, rpc
from brain_sync.client.connection import Connection
from brain_sync.format.errors import BrainError, UnavailableError
from brain_sync.terminal import warn

_AT_ONCE = 8
_VERSION = "io.modelcontextprotocol/protocolVersion"
_PARSE_ERROR = -32700
_INVALID_REQUEST = -32600
_SERVER_ERROR = -32000

_Id = int | str | None


class _Params(msgspec.Struct):
    name: Any = None
    arguments: Any = None
    meta: dict[str, Any] | None = msgspec.field(default=None, name="_meta")


class _Message(msgspec.Struct):
    """The parts of a message that HTTP repeats in headers, or that are kept of a write."""

    id: _Id = None
    method: str = ""
    params: _Params | None = None

    def as_write(self) -> outbox.Write | None:
        """The record that it writes, if it writes one."""
        params = self.params or _Params()
        is_write = self.method == "tools/call" and str(params.name) in outbox.KINDS
        if is_write and isinstance(params.arguments, dict):
            return outbox.Write(params.name, params.arguments)
        return None


class Bridge:
    """Every request gets an answer, and a failure ends only that request."""

    def __init__(self, connection: Connection, output: IO[bytes]) -> None:
        self._connection = connection
        self._output = output
        self._writing = threading.Lock()
        self._agreed_version: object = None

    def run(self, lines: IO[bytes]) -> None:
        """Until the input ends and all is answered. A slow call does not hold up the others."""
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            for line in filter(bytes.strip, lines):
                try:
                    message = msgspec.convert(json.loads(line), _Message)
                except msgspec.ValidationError as error:
                    self._write(_error(None, _INVALID_REQUEST, f"That is no JSON-RPC message: {error}."))
                except (ValueError, RecursionError):
                    self._write(_error(None, _PARSE_ERROR, "Send one JSON message a line."))
                else:
                    pool.submit(self._relay, message, line)

    def _relay(self, message: _Message, line: bytes) -> None:
        write = message.as_write()
        if write:
            line = _with_id(line, write)
        try:
            reply = self._exchange(message, line)
        except BrainError as error:
            warn(f"brain-sync: {error}")
            if write and isinstance(error, UnavailableError):
                reply = self._keep(write, error)
            else:
                reply = _error(message.id, _SERVER_ERROR, str(error))
        if message.method and message.id is not None:
            self._write(reply | {"id": message.id})  # a refusal at the door names no id

    def _keep(self, write: outbox.Write, error: BrainError) -> dict[str, Any]:
        """Keep a write for the next sync. It has no receipt, so the reply is a tool error."""
        try:
            kept = outbox.keep(self._connection.endpoint.url, write)
        except (BrainError, OSError) as failure:
            return _error(None, _SERVER_ERROR, f"{error} Nor could it be kept for later: {failure}")
        result = {"content": [{"type": "text", "text": f"{error} {kept}"}], "isError": True}
        return {"jsonrpc": "2.0", "result": result | {"resultType": "complete"}}

    def _exchange(self, message: _Message, line: bytes) -> dict[str, Any]:
        response = self._connection.send("POST", rpc.MCP, content=line, headers=self._headers(message))
        if response.is_success and message.id is None:
            return {}
        try:
            reply = msgspec.json.decode(response.content, type=dict[str, Any])
        except (msgspec.DecodeError, UnicodeDecodeError):
            reply = {}
        if "jsonrpc" not in reply:
            raise self._connection.failure(response)
        if message.method == "initialize" and isinstance(result := reply.get("result"), dict):
            self._agreed_version = result.get("protocolVersion")
        return reply

    def _headers(self, message: _Message) -> dict[str, str]:
        params = message.params or _Params()
        headers = {
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": (params.meta or {}).get(_VERSION, self._agreed_version),
            "Mcp-Method": message.method,
            "Mcp-Name": params.name,
        }
        return {
            name: value
            for name, value in headers.items()
            if isinstance(value, str) and value and value.isascii() and value.isprintable()
        }

    def _write(self, reply: dict[str, Any]) -> None:
        with self._writing:
            self._output.write(json.dumps(reply, separators=(",", ":")).encode() + b"\n")
            self._output.flush()


def _with_id(line: bytes, write: outbox.Write) -> bytes:
    """A write that seems to fail may have been stored, and the server knows its replay by this id."""
    message = json.loads(line)
    params = message["params"]
    params["_meta"] = (params.get("_meta") or {}) | {rpc.WRITE_ID: write.id}
    return json.dumps(message).encode()


def _error(request: _Id, code: int, message: str) -> dict[str, Any]:
    return {"jsonrpc": "2.0", "id": request, "error": {"code": code, "message": message}}
