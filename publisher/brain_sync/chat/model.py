"""One question to an OpenAI-style `/v1`, as Ollama, llama.cpp and LM Studio serve it."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self
from urllib.parse import urlsplit

import httpx
import msgspec
from msgspec import Struct

from brain_sync.client.network import UNREACHABLE, http_client, proxy_for, within
from brain_sync.endpoint import is_loopback
from brain_sync.format.errors import BrainError, InvalidError, RefusedError, UnavailableError
from brain_sync.format.text import one_line, storable

_ROUTE = "/chat/completions"
_EXAMPLE = "http://localhost:11434/v1"
_MOST_TOKENS = 4_000  # of a reply, a reasoning model's thoughts included; a small model may never stop
_TEMPERATURE = 0.2
_THOUGHTS = re.compile(r"\A\s*<think>.*?(?:</think>|\Z)", re.DOTALL)


class BadReplyError(BrainError):
    """The model answered, with nothing that can be used."""


class Reply(NamedTuple):
    """What the model said."""

    text: str
    is_cut: bool  # it ran out of tokens


class _Message(Struct):
    content: str | None = None


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None


class _Completion(Struct):
    choices: list[_Choice]


@dataclass(frozen=True)
class ChatModel:
    """`timeout` is in seconds, and bounds the whole of each reply."""

    url: str
    name: str
    key: str = field(repr=False)
    timeout: float

    @classmethod
    def from_environment(cls, timeout: float) -> Self:
        """Raises BrainError if no model is set, or if its key would cross a network in the clear."""
        spelling = os.environ.get("BRAIN_CHAT_URL", "").strip()
        if not spelling:
            raise InvalidError(
                f"No chat model is set. Set BRAIN_CHAT_URL to an OpenAI-style address, such as {_EXAMPLE} "
                "for Ollama, and BRAIN_CHAT_MODEL to the model's name."
            )
        name = os.environ.get("BRAIN_CHAT_MODEL", "").strip()
        key = os.environ.get("BRAIN_CHAT_KEY", "").strip()
        model = cls(_base_url(spelling), name, key, timeout)
        if not (key.isascii() and key.isprintable()):
            raise InvalidError("BRAIN_CHAT_KEY holds characters that no key has. Copy it again.")
        if key and not (model.url.startswith("https:") or model.is_loopback):
            raise RefusedError(
                f"BRAIN_CHAT_KEY is sent only over HTTPS or to this machine, and {model.url} is neither. "
                "Use an https:// address."
            )
        return model

    @property
    def is_loopback(self) -> bool:
        """Whether what it is told stays on this machine."""
        return is_loopback(urlsplit(self.url).hostname or "")

    def reply(self, instructions: str, text: str, schema: Mapping[str, object] | None = None) -> Reply:
        """With `schema`, the model is held to JSON of that shape, if its server can do that."""
        request: dict[str, object] = {
            "messages": [
                {"role": "system", "content": instructions},
                {"role": "user", "content": storable(text)},
            ],
            "temperature": _TEMPERATURE,
            "max_tokens": _MOST_TOKENS,
            "stream": False,
        }
        if self.name:
            request["model"] = self.name
        if schema:
            shape = {"name": "reply", "strict": True, "schema": schema}
            request["response_format"] = {"type": "json_schema", "json_schema": shape}
        response = self._post(request)
        if not response.is_success:
            raise self._refusal(response)
        return self._read(response)

    def _post(self, request: Mapping[str, object]) -> httpx.Response:
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        try:
            with http_client(self.url, proxy_for(self.url)) as http:
                sent = http.build_request(
                    "POST", self.url + _ROUTE, json=request, headers=headers, timeout=self.timeout
                )
                return within(self.timeout, lambda: http.send(sent))
        except (TimeoutError, httpx.ReadTimeout):
            raise UnavailableError(
                f"The chat model at {self.url} did not answer within {self.timeout:g} s. "
                "Give it longer with --timeout, or less to read with --budget."
            ) from None
        except UNREACHABLE as error:
            reason = str(error).rstrip(".") or type(error).__name__
            raise UnavailableError(
                f"Cannot reach the chat model at {self.url}: {reason}. Start it, or correct BRAIN_CHAT_URL."
            ) from error

    def _refusal(self, response: httpx.Response) -> BrainError:
        said = response.text.replace(self.key, "…") if self.key else response.text
        return BrainError(
            f"The chat model at {self.url} answered {response.status_code}: {one_line(said, 300)} "
            "Check BRAIN_CHAT_URL, BRAIN_CHAT_MODEL and BRAIN_CHAT_KEY. If the text was too long, lower --budget."
        )

    def _read(self, response: httpx.Response) -> Reply:
        try:
            choices = msgspec.json.decode(response.content, type=_Completion).choices
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise BadReplyError(
                f"{self.url} did not answer as a chat model does. Check that BRAIN_CHAT_URL is an OpenAI-style /v1."
            ) from None
        content = choices[0].message.content if choices else None
        text = _THOUGHTS.sub("", content or "").strip()
        if not text:
            raise BadReplyError("The chat model's reply was empty. Try again, or with another model.")
        return Reply(text, is_cut=choices[0].finish_reason == "length")


def _base_url(spelling: str) -> str:
    """The bare host, its `/v1`, and the whole route all give the same."""
    try:
        url = httpx.URL(spelling)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or url.userinfo or url.query:
        raise InvalidError(f"BRAIN_CHAT_URL must be a URL like {_EXAMPLE}, with no password or query in it.")
    path = url.path.rstrip("/").removesuffix(_ROUTE) or "/v1"
    return str(url.copy_with(path=path, fragment=None))
