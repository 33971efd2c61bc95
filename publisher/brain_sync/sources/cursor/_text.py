"""Transcripts in plain text, where a marker says that a block starts and nothing says where it ends."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from brain_sync.sources._render import call_text
from brain_sync.sources._values import Record

SPEAKERS = {"user:": "user", "assistant:": "assistant"}

_THINKING = "[Thinking]"
_CALL = "[Tool call]"
_RESULT = "[Tool result]"
_MARKERS = (_THINKING, _CALL, _RESULT)
_ARGUMENT = re.compile(r"  (-?[A-Za-z_]{1,40}):(?: |$)")
# A file's text has indented `key: value` lines of its own, so only these can follow it.
_AFTER_FILE_TEXT = {
    "old_string": ("new_string", "replace_all", "path"),
    "new_string": ("old_string", "replace_all", "path"),
    "command": ("description", "working_directory", "timeout", "block_until_ms", "required_permissions"),
    "plan": ("name", "overview", "todos"),
    "prompt": ("description", "subagent_type", "model", "readonly"),
    "contents": ("path",),
}
_SENTENCE_ENDS = (".", "!", "?", "。", "```")
_LIST_ITEM = re.compile(r"[-*•] |\d{1,3}[.)] |```")


@dataclass(slots=True)
class _Block:
    """A marker's line and the indented ones below it, then all from the first line that is not indented."""

    marker: str
    head: list[str]
    tail: list[str] = field(default_factory=list)

    @property
    def unindented_head(self) -> list[str]:
        return [line.removeprefix("  ") for line in self.head]


def text_messages(text: Iterable[str]) -> Iterator[Record]:
    """The messages in the shape of the JSON ones. A block's `named_by` is the text that gives it its id.

    That is the head or the tail alone, which is how release 0.1.0 cut and named them.
    """
    role = ""
    in_query = False
    body: list[str] = []
    for line in text:
        if line.rstrip() in SPEAKERS and not in_query:  # pasted YAML can have a line `user:` too
            yield _message(role, body)
            role = SPEAKERS[line.rstrip()]
            body = []
        else:
            body.append(line)
            opens = role == "user" and line.startswith("<user_query>")
            in_query = (in_query or opens) and "</user_query>" not in line
    yield _message(role, body)


def _message(role: str, body: list[str]) -> Record:
    return {"role": role, "content": "\n".join(body) if role == "user" else list(_content(body))}


def _blocks(body: list[str]) -> list[_Block]:
    blocks = [_Block("", [])]
    for line in body:
        if marker := next((marker for marker in _MARKERS if line.startswith(marker)), ""):
            blocks.append(_Block(marker, [line.removeprefix(marker).strip()]))
        elif not blocks[-1].marker or blocks[-1].tail or line[:1].strip():
            blocks[-1].tail.append(line)
        else:
            blocks[-1].head.append(line)
    return blocks


def _content(body: list[str]) -> Iterator[Record]:
    blocks = _blocks(body)
    for block in blocks:
        head = block.unindented_head
        reply = block.tail
        if block.marker == _THINKING:
            thought, reply = _thought_and_reply(block, ends_turn=block is blocks[-1])
            yield {"type": "reasoning", "text": _joined(thought), "named_by": _joined(head)}
        elif block.marker == _CALL:
            arguments, reply = _arguments_and_reply(block)
            named_by = call_text(head[0] or "tool", _assigned(head[1:]))
            yield {"type": "tool_use", "name": head[0], "input": arguments, "named_by": named_by}
        elif block.marker == _RESULT and _joined(head[1:]):  # most are left out, not empty
            yield {"type": "tool-result", "toolName": head[0], "result": _joined(head[1:])}
        yield {"type": "text", "text": "\n".join(reply), "named_by": _joined(block.tail)}


def _arguments_and_reply(block: _Block) -> tuple[object, list[str]]:
    """Arguments that run over several lines leave no telling where a reply starts."""
    name, *lines = block.unindented_head
    if lines and _ARGUMENT.match(block.head[1]):
        return _labelled(block.head[1:] + block.tail), []
    if name == "ApplyPatch" and block.tail:
        return _joined(lines + block.tail), []
    return _assigned(lines), block.tail


def _thought_and_reply(block: _Block, *, ends_turn: bool) -> tuple[list[str], list[str]]:
    """Paragraphs have a blank line between them, but the reply starts right below the thought."""
    head = block.unindented_head
    if any(line.strip() for line in head[1:]):
        return head, block.tail
    lines = head + block.tail
    seams = (
        number
        for number, (above, line) in enumerate(pairwise(lines), 1)
        if above.rstrip().endswith(_SENTENCE_ENDS) and _opens_prose(line) and not _opens_code(lines, number)
    )
    paragraphs = (number for number, (above, line) in enumerate(pairwise(lines), 1) if line and not above)
    # A turn ends with a reply, so without a seam its last paragraph serves.
    start = next(seams, max(paragraphs, default=1) if ends_turn else len(lines))
    return lines[:start], lines[start:]


def _opens_prose(line: str) -> bool:
    return bool(line[:1].strip()) and not line[0].islower() and not _LIST_ITEM.match(line)


def _opens_code(lines: list[str], number: int) -> bool:
    """Whether the line above is a fence that introduces code, rather than one that closes it."""
    return lines[number - 1] == "```" and number > 1 and lines[number - 2].endswith(":")


def _labelled(lines: list[str]) -> dict[str, str]:
    """Arguments written as `  key: value`, where a value goes on with its own indentation."""
    values: dict[str, list[str]] = {}
    key = ""
    for line in lines:
        label = _ARGUMENT.match(line)
        if label and label[1] not in values and label[1] in _AFTER_FILE_TEXT.get(key, (label[1],)):
            key = label[1]
            line = line[label.end() :]
        values.setdefault(key, []).append(line)
    return {key: "\n".join(value).rstrip("\n") for key, value in values.items()}


def _assigned(lines: list[str]) -> dict[str, str]:
    """Arguments written as `key=value`."""
    values: dict[str, list[str]] = {}
    key = "input"
    for line in lines:
        name, equals, value = line.partition("=")
        if equals and name.isidentifier() and name not in values:
            key = name
            line = value
        values.setdefault(key, []).append(line)
    texts = {key: _joined(value) for key, value in values.items()}
    return {key: text for key, text in texts.items() if text}


def _joined(lines: list[str]) -> str:
    return "\n".join(lines).strip()
