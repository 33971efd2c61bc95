"""Telling a person's words from the rest of what Codex files under the user's role."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from brain_sync.format.sessions import Role
from brain_sync.sources._calls import ended, typed_run
from brain_sync.sources._events import Event, marked_undone
from brain_sync.sources._markup import BRIEFING, Tags, inside
from brain_sync.sources._render import block_text, placeholder
from brain_sync.sources._values import blocks, strings
from brain_sync.sources.base import Chat, Damage, Entry
from brain_sync.sources.codex._rollouts import Line
from brain_sync.sources.codex._tools import stated_exit_code

# Standing context is the same in every session, and would bury their own words in a search.
_STANDING = re.compile(
    r"\s{0,100}(?:# AGENTS\.md instructions|<(?:INSTRUCTIONS|environment_context|recommended_plugins|skill"
    r"|collaboration_mode|\w{1,40}[_ ]instructions)>)"
)
_NOTICE = re.compile(
    r"\s{0,100}(?:<(?:turn_aborted|subagent_notification|codex_internal_context|goal_context|external_\w{1,60}"
    rf"|user_shell_command|user_action|hook_prompt|{BRIEFING})[\s>]|Side conversation boundary\.)"
)
# A person may write like this too, so it counts only where a typed prompt would have had a twin.
_SUSPECT = re.compile(r"\s{0,100}(?:Warning:|<[a-z]{1,40}_[a-z_]{1,60}[\s>])")
_IMAGE_FRAME = re.compile(r"\s{0,100}</?image\b[^<>]{0,1000}>\s{0,100}")
_IDE_CONTEXT = ("# Context from my IDE setup:", "# Files mentioned by the user:")
_REQUEST = re.compile(r"^## My request(?: for Codex)?:", re.MULTILINE)
_RECAP = "Another language model started"
_BRIEFING = Tags(BRIEFING)
_MAX_HELD = 100


def is_standing_context(text: str) -> bool:
    return _STANDING.match(text) is not None


def is_injected(text: str) -> bool:
    return is_standing_context(text) or _NOTICE.match(text) is not None


def is_prompt(line: Line) -> bool:
    """Whether the line opens a turn, as a rollback counts them."""
    if line.kind != "response_item" or line.payload.get("role") != "user":
        return False
    texts = map(block_text, blocks(line.payload.get("content")))
    return not any(is_injected(text) or text.startswith(_RECAP) for text in texts)


def is_own_title(title: str) -> bool:
    """A title that is only the first prompt can have the client's additions in it."""
    return bool(title) and "\n" not in title and not title.startswith(("#", "<"))


def request(prompt: str) -> str:
    """A prompt without the open files and selections that an editor puts before it."""
    prompt = _BRIEFING.removed(prompt)
    if prompt.lstrip().startswith(_IDE_CONTEXT):
        return _REQUEST.split(prompt)[-1].strip() if _REQUEST.search(prompt) else ""
    return prompt


@dataclass(slots=True)
class _Block:
    text: str
    human: bool | None  # None while undecided


@dataclass(slots=True)
class _Message:
    line: Line
    blocks: list[_Block]
    media: list[str]


class Prompts:
    """Holds user messages until it is clear whether an event repeats them, as one does each typed prompt."""

    def __init__(self, chat: Chat, damage: Damage) -> None:
        self._chat = chat
        self._damage = damage
        self._held: list[_Message] = []
        self._damage_before = 0
        self._has_twins = False
        self._early_twin = ""
        self.last_summary = ""
        self.first_prompt = ""

    def add(self, line: Line) -> Iterator[Event]:
        content = blocks(line.payload.get("content"))
        kinds = strings(line.payload, "internal_chat_message_metadata_passthrough", "content_item_kinds")
        if len(kinds) != len(content):
            kinds = [""] * len(content)
        parts = [
            _Block(text, None if kind in ("", "unknown") else kind.startswith("user."))
            for text, kind in zip(map(block_text, content), kinds, strict=True)
            if text.strip() and not _IMAGE_FRAME.fullmatch(text)
        ]
        if not self._held:
            self._damage_before = self._damage.total()
        self._held.append(_Message(line, parts, list(filter(None, map(placeholder, content)))))
        if self._early_twin and _confirm(parts, self._early_twin):
            self._early_twin = ""
        if len(self._held) > _MAX_HELD:
            yield from self.release()

    def twin(self, text: str) -> None:
        self._has_twins = True
        if any(_confirm(message.blocks, text) for message in reversed(self._held)):
            return
        self._early_twin = text
        for block in self._held[-1].blocks if self._held else ():  # the client reworded it
            if block.human is None and not is_injected(block.text) and not _SUSPECT.match(block.text):
                block.human = True

    def release(self, *, at_end: bool = False) -> Iterator[Event]:
        if not self._held:
            return
        held = self._held
        self._held = []
        # A missing twin proves nothing if it may be yet to come, or was on a damaged line.
        twin_due = self._has_twins and not at_end and self._damage.total() == self._damage_before
        for message in held:
            yield from marked_undone(self._entries(message, twin_due), message.line.undone)

    def _entries(self, message: _Message, twin_due: bool) -> Iterator[Entry]:
        typed = []
        at = message.line.at
        for block in message.blocks:
            if block.text.startswith(_RECAP) and not block.human:
                if block.text != self.last_summary:
                    yield Entry(Role.SUMMARY, block.text, at)
            elif block.text.startswith("<user_shell_command>"):
                yield from _typed_run(block.text, at, self._chat)
            elif _is_human(block, message.line, twin_due):
                typed.append(request(block.text))
            elif not is_standing_context(block.text):
                yield Entry(Role.SYSTEM, block.text, at)
        if typed or not message.blocks:
            text = "\n".join(filter(None, typed + message.media))
            self.first_prompt = self.first_prompt or text
            yield Entry(Role.SYSTEM if self._chat.is_subagent else Role.USER, text, at)


def _typed_run(notice: str, at: int | None, chat: Chat) -> Iterator[Entry]:
    """A `!` command and its output, which the client saves as one notice."""
    output = Entry(Role.SYSTEM, notice, at)
    if command := inside("command", notice):
        run = typed_run(command, at, f"run:{at}", chat, chat.cwd)
        yield run
        output.recast(Role.TOOL_RESULT)
        output.text = inside("result", notice) or notice
        output.tool = "shell"
        output.call = run.call
        ended(output, stated_exit_code(output.text))
    yield output


def _confirm(parts: list[_Block], twin: str) -> bool:
    """Mark the blocks that a twin repeats as typed, and say whether there were any."""
    repeated = [block for block in parts if block.text.strip() in twin]
    for block in repeated:
        block.human = block.human is not False
    return bool(repeated)


def _is_human(block: _Block, line: Line, twin_due: bool) -> bool:
    if block.human is not None:
        return block.human
    return not (twin_due or is_injected(block.text) or (not line.bare and _SUSPECT.match(block.text)))
