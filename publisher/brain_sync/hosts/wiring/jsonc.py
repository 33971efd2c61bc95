"""Changing one value in a JSON file while its comments and layout stay as they are."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

Keys = Sequence[str | int]

# What is never closed is passed over in one step, for `json` to refuse. Trying it again would be quadratic.
_STRING = r'"(?:\\.|[^"\\])*+"?'
_OPEN_COMMENT = r"/\*(?:(?!\*/).)*+\Z"
_COMMENT = re.compile(rf"({_STRING}|{_OPEN_COMMENT})|//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({_STRING}|[\[{{]\s*,)|,(?=\s*[\]}}])")
_TOKEN = re.compile(rf'{_STRING}|[\[\]{{}},:]|[^\s\[\]{{}},:"]+')


@dataclass
class _Node:
    """Where a value lies in the text."""

    start: int
    end: int
    lead: int  # where its key starts, or in a list, where it does
    key: str | int = 0
    comma: int | None = None  # the one after it
    children: list["_Node"] = field(default_factory=list)

    def child(self, key: str | int) -> "_Node | None":
        return next((child for child in reversed(self.children) if child.key == key), None)  # the last wins


def load(text: str, *, comments: bool = True) -> Any:
    """Raises ValueError. With `comments`, trailing commas are allowed too."""
    return json.loads(_blanked(_TRAILING_COMMA, _blanked(_COMMENT, text)) if comments else text)


def is_blank(text: str) -> bool:
    """Whether it holds comments at most."""
    return not _blanked(_COMMENT, text).strip()


def put(text: str, keys: Keys, value: object) -> str:
    """Set a value, making the containers on the way. An index past a list's end appends."""
    node, unit = _tree(text), _indent_unit(text)
    for depth, key in enumerate(keys):
        if not (child := node.child(key)):
            for inner in reversed(keys[depth + 1 :]):
                value = [value] if isinstance(inner, int) else {inner: value}
            label = "" if isinstance(key, int) else f"{json.dumps(key)}: "
            return _append(text, node, label + _dumps(value, unit, depth + 1), unit, depth)
        node = child
    return text[: node.start] + _dumps(value, unit, len(keys)) + text[node.end :]


def remove(text: str, keys: Keys) -> str:
    """Take out a value that is there."""
    parent = node = _tree(text)
    for key in keys:
        child = node.child(key)
        assert child, keys
        parent, node = node, child
    if node.comma is not None:
        return _cut(text[: node.comma] + text[node.comma + 1 :], node.lead, node.end)
    text = _cut(text, node.lead, node.end)
    if len(parent.children) > 1 and (comma := parent.children[-2].comma):
        return text[:comma] + text[comma + 1 :]
    return text


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """With spaces for what the pattern finds outside strings, so that positions hold."""
    return pattern.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)


def _tree(text: str) -> _Node:
    """Of text that `load` accepts."""
    tokens = _TOKEN.finditer(_blanked(_COMMENT, text))
    return _value(next(tokens), tokens)


def _value(first: re.Match[str], tokens: Iterator[re.Match[str]]) -> _Node:
    node = _Node(first.start(), first.end(), first.start())
    if first[0] not in ("{", "["):
        return node
    while (token := next(tokens))[0] not in ("}", "]"):
        if token[0] == ",":
            node.children[-1].comma = token.start()
            continue
        if first[0] == "[":
            child = _value(token, tokens)
            child.key = len(node.children)
        else:
            next(tokens)  # the colon
            child = _value(next(tokens), tokens)
            child.key, child.lead = json.loads(token[0]), token.start()
        node.children.append(child)
    node.end = token.end()
    return node


def _indent_unit(text: str) -> str:
    found = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    return found[1] if found else "  "


def _dumps(value: object, unit: str, depth: int) -> str:
    return json.dumps(value, indent=unit).replace("\n", "\n" + unit * depth)


def _append(text: str, container: _Node, item: str, unit: str, depth: int) -> str:
    head = text[: container.end - 1].rstrip()
    gap = text[len(head) : container.end - 1]
    if container.children and (last := container.children[-1]).comma is None:
        head = f"{head[: last.end]},{head[last.end :]}"
    elif container.children:
        item += ","  # the file's own style
    closing = gap if "\n" in gap else "\n" + unit * depth
    return f"{head}\n{unit * (depth + 1)}{item}{closing}{text[container.end - 1 :]}"


def _cut(text: str, start: int, end: int) -> str:
    """Its line goes too, if nothing else is on it."""
    head, tail = text[:start].rstrip(" \t"), text[end:].lstrip(" \t")
    return head + tail[1:] if head.endswith("\n") and tail.startswith("\n") else text[:start] + text[end:]
