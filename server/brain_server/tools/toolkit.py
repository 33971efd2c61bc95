"""Declaring a tool.

A tool is a plain function under `@tool`, in a module of this package:

    @tool("What an agent is told of it.", question="query")
    def recall(knowledge: Knowledge, query: str, project: str = "", budget: Budget = 4_000) -> Briefing: ...

Its first parameter is the caller's `Knowledge`, or their `Services` if it writes or needs more than memory. The
others are its arguments, in camelCase on the wire. Keep them flat and single-typed, with an empty default for "not
given", since some model APIs refuse anything richer. It returns a reply of `format/replies.py`, or a typed
`Briefing`, which the endpoint lays out as Markdown within `budget`. A page calls the same function, through
`Services.ask`.
"""

import inspect
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from brain_server.memory.briefing import Briefing
from brain_server.memory.knowledge import Knowledge
from brain_server.memory.markdown import DEFAULT_BUDGET, as_reply
from brain_server.services.caller_services import Services
from brain_server.zones import zone_named
from brain_sync.format import replies, times
from brain_sync.format.errors import InvalidError
from brain_sync.format.replies import AccessLevel, Shape
from brain_sync.format.text import one_line, storable

Effect = Literal["reads", "adds", "removes"]
Function = TypeVar("Function", bound=Callable[..., Shape | Briefing])

_SYNONYMS = {"project": "repository", "repository": "project"}
_ADDED_BY_HOSTS = ("wait_for_previous",)  # Gemini CLI's
_ERROR_CHARS = 200


@dataclass(frozen=True)
class FromMeta:
    """Marks a parameter that programs fill through the request's `_meta`. Agents are not told of it."""

    key: str


# Arguments that several tools take.
Project = Annotated[str, Meta(description="Git origin")]
Agent = Annotated[str, Meta(description="Such as codex")]
Budget = Annotated[int, Meta(ge=20, description="Tokens")]
RecordedAt = Annotated[str, FromMeta("brain/recordedAt")]
WriteId = Annotated[str, FromMeta("brain/writeId")]
CallingSession = Annotated[str, FromMeta("brain/session")]


@dataclass(frozen=True)
class Tool:
    function: Callable[..., Shape | Briefing]
    description: str
    level: AccessLevel
    effect: Effect
    listed: bool
    question: str

    @property
    def name(self) -> str:
        return self.function.__name__

    @cached_property
    def arguments(self) -> type[Struct]:
        """The parameters that an agent fills."""
        fields: list[Any] = []
        for parameter in self._parameters[1:]:
            if _meta_key(parameter):
                continue
            default = msgspec.NODEFAULT if self._is_required(parameter.name) else parameter.default
            fields.append((parameter.name, parameter.annotation, default))
        return msgspec.defstruct(self.name, fields, rename="camel", kw_only=True)

    @cached_property
    def reply(self) -> type[Shape]:
        returned: type[Any] = inspect.signature(self.function).return_annotation
        return replies.Briefing if returned is Briefing else returned

    def call(self, services: Services, given: Mapping[str, Any], meta: Mapping[str, Any]) -> Shape:
        """Run it for one caller, with the arguments and `_meta` of their request."""
        values: dict[str, Any] = msgspec.structs.asdict(self.parse(given)) | self._from_meta(meta)
        services.zone = zone_named(*_meta_text(meta, "brain/timeZone").split())
        is_asked = self.question and (values[self.question].strip() or self._is_required(self.question))
        if is_asked:
            services.note_question(values[self.question], self.question)
        if self._parameters[0].annotation is Knowledge:
            result = services.ask(self.function, **values)
        else:
            result = self.function(services, **values)
        services.note_project(values.get("project") or values.get("repository") or "")
        if isinstance(result, Briefing):
            return as_reply(result, services.settings.base_url, values.get("budget", DEFAULT_BUDGET))
        return result

    def parse(self, given: Mapping[str, Any]) -> Struct:
        """Takes what agents really send: null for "not given", numbers and lists as strings, and synonyms."""
        self._refuse_unknown(given)
        present = {}
        for name, field in self._fields.items():
            value = given.get(name)
            if value in (None, "") and name in _SYNONYMS:
                value = given.get(_SYNONYMS[name], value)
            if isinstance(value, str) and field["type"] == "array":
                value = _as_list(value)
            if value is not None:
                present[name] = _storable(value)
        try:
            return msgspec.convert(present, self.arguments, strict=False)
        except msgspec.ValidationError as error:
            problem = one_line(str(error).replace("$.", ""), _ERROR_CHARS)
            raise InvalidError(f"{self.name}: {problem}.{self._allowed_values(problem)}") from None

    @cached_property
    def _parameters(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.function).parameters.values())

    @cached_property
    def _fields(self) -> dict[str, dict[str, Any]]:
        return dict(schema(self.arguments)["properties"])

    def _is_required(self, name: str) -> bool:
        parameter = inspect.signature(self.function).parameters[name]
        return parameter.default is parameter.empty

    def _from_meta(self, meta: Mapping[str, Any]) -> dict[str, str | bool]:
        values: dict[str, str | bool] = {}
        for parameter in self._parameters:
            if key := _meta_key(parameter):
                is_switch = parameter.default is False
                values[parameter.name] = meta.get(key) is True if is_switch else _meta_text(meta, key)
        return values

    def _refuse_unknown(self, given: Mapping[str, Any]) -> None:
        synonyms = [_SYNONYMS[name] for name in self._fields if name in _SYNONYMS]
        known = {*self._fields, *synonyms, *_ADDED_BY_HOSTS}
        unknown = [name for name in given if name not in known]
        if unknown:
            raise InvalidError(
                f"{self.name} has no argument {one_line(', '.join(unknown), _ERROR_CHARS)}. "
                f"It takes: {', '.join(self._fields) or 'none'}."
            )

    def _allowed_values(self, problem: str) -> str:
        for name, field in self._fields.items():
            values = field.get("items", field).get("enum")
            if values and f"`{name}" in problem:
                return f" Use one of: {', '.join(filter(None, values))}."
        return ""


DECLARED: dict[str, Tool] = {}


def tool(
    description: str,
    *,
    level: AccessLevel = "read",
    effect: Effect = "reads",
    listed: bool = True,
    question: str = "",
) -> Callable[[Function], Function]:
    """Register a function as a tool, and leave it as it is.

    A tool that is only for programs is not `listed`, so it costs agents nothing. `question` names the argument
    that goes into the audit, and is refused if it is too long, or required and blank.
    """

    def declare(function: Function) -> Function:
        one_paragraph = " ".join(description.split())
        DECLARED[function.__name__] = Tool(function, one_paragraph, level, effect, listed, question)
        return function

    return declare


def _meta_text(meta: Mapping[str, Any], key: str) -> str:
    value = meta.get(key) or ""
    if not isinstance(value, str):
        raise InvalidError(f'_meta["{key}"] must be a string.')
    return value


def _meta_key(parameter: inspect.Parameter) -> str:
    marks = getattr(parameter.annotation, "__metadata__", ())
    return next((mark.key for mark in marks if isinstance(mark, FromMeta)), "")


def moment(text: str, name: str) -> int | None:
    """An optional date argument. A bare date as `until` includes that day."""
    return times.parse(text, name, end_of_day=name == "until") if text.strip() else None


def schema(shape: type[Struct]) -> dict[str, Any]:
    """Its JSON schema with every reference written out, as several clients refuse `$ref`."""
    (root,), definitions = msgspec.json.schema_components([shape], ref_template="{name}")

    def inline(node: Any) -> Any:
        if isinstance(node, list):
            return [inline(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            target = {k: v for k, v in definitions[node["$ref"]].items() if k not in ("title", "description")}
            node = target | {key: value for key, value in node.items() if key != "$ref"}
        return ({"type": "string"} if "enum" in node else {}) | {
            key: inline(value) for key, value in node.items()
        }

    written: dict[str, Any] = inline(root)
    return written


def _as_list(text: str) -> Any:
    """A list written as JSON, or else the text as its one item."""
    with suppress(ValueError, RecursionError):
        if isinstance(items := json.loads(text, strict=False), list):
            return items
    return [text] if text.strip() else []


def _storable(value: Any) -> Any:
    """Neither a NUL nor half a surrogate pair can be put in a database query."""
    if isinstance(value, list):
        return [storable(item) if isinstance(item, str) else item for item in value]
    return storable(value) if isinstance(value, str) else value
