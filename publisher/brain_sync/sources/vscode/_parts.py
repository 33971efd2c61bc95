"""The parts of a reply as the editor shows them."""

import re

from brain_sync.format.edits import Edit
from brain_sync.format.sessions import Role
from brain_sync.sources._locations import location
from brain_sync.sources._questions import answers_text
from brain_sync.sources._values import Record, dig, items, mapping, mappings, string, strings

INVOCATION = "toolInvocationSerialized"
QUESTIONS = "questionCarousel"
EDITS = ("textEditGroup", "notebookEditGroup", "workspaceEdit")

_ROLES = {
    **dict.fromkeys(("", "markdownContent", "markdownVuln", "inlineReference"), Role.ASSISTANT),
    **dict.fromkeys((INVOCATION, QUESTIONS, *EDITS), Role.TOOL_CALL),
    "thinking": Role.THINKING,
}
_FENCE = re.compile(r"\s*+`{3,}+\w*+\s*+")  # a part of its own before and after each edit


def shown_parts(request: Record) -> list[Record]:
    """Those that hold anything. A call is listed again as it goes on, and its last state takes its first place."""
    listed = mappings(request, "response")
    has_edits = any(string(part, "kind") in EDITS for part in listed)
    parts: dict[str | int, Record] = {}
    for place, part in enumerate(listed):
        kind = string(part, "kind")
        if kind not in _ROLES or (has_edits and _FENCE.fullmatch(string(part, "value"))):
            continue
        name = string(part, "toolCallId") or string(part, "resolveId")
        parts[f"{kind}:{name}" if name else place] = part
    return list(parts.values())


def role_of(part: Record) -> Role:
    """Every part that is neither a reply nor a thought counts as a call."""
    return _ROLES[string(part, "kind")]


def prose(parts: list[Record]) -> str:
    """A link to a file is a part of its own, in the middle of a sentence."""
    texts = [_reference(part) or joined(part.get("value")) or words(part.get("content")) for part in parts]
    return "".join(texts)


def joined(text: object) -> str:
    """Text that is saved whole, or in the pieces in which it arrived."""
    return string(text) or "".join(strings(text))


def words(markdown: object) -> str:
    """Text that is saved bare, or with options for showing it."""
    return string(markdown) or string(markdown, "value")


def edits_of(part: Record) -> list[Edit]:
    """The editor keeps the text that it put in, and not what was there."""
    if part.get("kind") == "workspaceEdit":
        edits = []
        for move in mappings(part, "edits"):
            edits.append(Edit(location(move.get("oldResource")), "", "", "delete"))
            edits.append(Edit(location(move.get("newResource")), "", ""))
        return [edit for edit in edits if edit.path]
    texts = [string(change, "text") for batch in items(part, "edits") for change in items(batch)]
    return [Edit(location(part.get("uri")), "", "\n".join(filter(None, texts)))]


def answers_in(part: Record) -> str:
    """What the person answered. The input that a terminal asks for can be a password, and is left out."""
    if part.get("autoReply") or part.get("terminalId"):
        return ""
    answers = []
    for question in mappings(part, "questions"):
        answer = dig(part, "data", string(question, "id"))
        labels = {
            string(option, "value"): string(option, "label") for option in mappings(question, "options")
        }
        chosen = [string(answer), string(answer, "selectedValue"), *strings(answer, "selectedValues")]
        said = [labels.get(value) or value for value in chosen if value]
        asked = words(question.get("message")) or string(question, "title")
        answers.append(({**question, "question": asked}, [*said, string(answer, "freeformValue")]))
    return answers_text(answers)


def _reference(part: Record) -> str:
    target = mapping(part, "inlineReference")
    if not target:
        return ""
    path = location(target.get("uri") or target)
    name = string(part, "name") or string(target, "name") or path.replace("\\", "/").rpartition("/")[2]
    return f"`{name}`"
