"""Declaring a tool: a function from typed arguments to a typed reply."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, TypeVar, get_type_hints

import msgspec
from msgspec import Meta, Struct

from brain_server.services.caller_services import Services
from brain_sync.format import times
from brain_sync.format.errors import InvalidError
from brain_sync.format.replies import AccessLevel, Shape
from brain_sync.format.text import one_line, storable

Effect = Literal["reads", "adds", "removes"]

Since = Annotated[str, Meta(description="ISO date")]

_SYNONYMS = {"project": "repository", "repository": "project"}
_ADDED_BY_HOSTS = ("wait_for_previous",)  # Gemini CLI's


class Arguments(Struct, rename="camel", kw_only=True, forbid_unknown_fields=True):
    """Flat and single-typed, with an empty default for "not given": some model APIs refuse anything richer."""


@dataclass(frozen=True)
class Call:
    services: Services
    meta: Mapping[str, Any]  # the request's `_meta`

    def meta_text(self, key: str) -> str:
        value = self.meta.get(key) or ""
        if not isinstance(value, str):
            raise InvalidError(f'_meta["{key}"] must be a string.')
        return value


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    level: AccessLevel
    effect: Effect
    arguments: type[Arguments]
    reply: type[Shape]
    run: Callable[[Call, Any], Shape]
    listed: bool = True  # one that is only for programs should cost agents nothing

    @cached_property
    def _fields(self) -> dict[str, dict[str, Any]]:
        return dict(schema(self.arguments)["properties"])

    def parse(self, given: Mapping[str, Any]) -> Arguments:
        """Takes what agents really send: null for "not given", numbers and lists as strings, and synonyms."""
        types = {name: field["type"] for name, field in self._fields.items()}
        if unknown := [
            n for n in given if not (n in types or _SYNONYMS.get(n) in types or n in _ADDED_BY_HOSTS)
        ]:
            raise InvalidError(
                f"{self.name} has no argument {one_line(', '.join(unknown), 200)}. "
                f"It takes: {', '.join(types) or 'none'}."
            )
        present = {}
        for name, kind in types.items():
            value = given.get(name)
            if value in (None, "") and name in _SYNONYMS:
                value = given.get(_SYNONYMS[name], value)
            if isinstance(value, str) and kind == "array":
                value = _as_list(value)
            if value is not None:
                present[name] = _storable(value)
        try:
            return msgspec.convert(present, self.arguments, strict=False)
        except msgspec.ValidationError as error:
            problem = one_line(str(error).replace("$.", ""), 200)
            raise InvalidError(f"{self.name}: {problem}.{self._allowed_values(problem)}") from None

    def _allowed_values(self, problem: str) -> str:
        for name, field in self._fields.items():
            if f"`{name}" in problem and (values := field.get("items", field).get("enum")):
                return f" Use one of: {', '.join(filter(None, values))}."
        return ""


A = TypeVar("A", bound=Arguments)


def tool(
    description: str, *, level: AccessLevel = "read", effect: Effect = "reads", listed: bool = True
) -> Callable[[Callable[[Call, A], Shape]], Tool]:
    def declare(run: Callable[[Call, A], Shape]) -> Tool:
        _, arguments, reply = get_type_hints(run).values()
        return Tool(run.__name__, " ".join(description.split()), level, effect, arguments, reply, run, listed)

    return declare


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
