"""Choosing the text that says what a session was about.

The choice is never cut inside a line, so that it can be redacted before it is shortened.
"""

import re
from enum import IntEnum

from brain_sync.format.sessions import Role
from brain_sync.format.text import one_line

UNTITLED = "Untitled session"
WIDTH = 100

_MAX_TRIES = 200  # entries of one session
_MAX_PROMPTS = 3  # a plan that follows more is likely to be about something else
_MAX_LINES = 60  # of one entry

_GREETING = (
    r"(?:hi|hey|hello|hiya|yo|hallo|hola|ol[aá]|oi|bonjour|salut|ciao|привет|你好|こんにちは|안녕하세요"
    r"|good (?:morning|afternoon|evening)|thanks|thank you|ok|okay)"
)
_ADDRESSEE = r"(?: (?:there|again|team|claude(?: code)?|codex|cursor|gemini))"
_PREAMBLE = re.compile(
    rf"(?:{_GREETING}(?:{_ADDRESSEE}\b[ ,.!:]{{1,5}}|[,.!:、，！]{{1,3}} ?)"
    r"|\[Image #?\d{0,3}\] ?|\[\$[\w:-]{1,100}\]\([^()]{1,500}\) ?"  # an attachment, or a link to a skill
    r"|(?:please )?implement (?:the following|this) plan: ?#{0,6} ?"
    r"|You are (?:an?|the|\*\*)[^\n]{0,300}?\.(?: |$)"  # a part to play, which comes before the task
    r"|(?:\d\. )?\*{0,2}(?:(?:Implementation )?Plan|Task|Primary Request and Intent)\*{0,2}:\*{0,2} ?"
    r"|[-*>] ){1,5}",
    re.IGNORECASE,
)
_GREETS = re.compile(rf"{_GREETING}\b", re.IGNORECASE)
_HEADING = re.compile(r"#{1,6} {1,3}(.+)|\*\*([^*]{1,200})\*\*$")
_BOILERPLATE = re.compile(
    r"A previous agent produced the plan|Base directory for this skill:|Caveat: The messages below"
    r"|This session is being continued|Another language model started|\[Request interrupted"
    r"|\[(?:image|document|audio)\]$|```",
    re.IGNORECASE,
)
_TAG = re.compile(r"<([\w-]{1,60})[^<>\n]{0,300}>")
_ANY_TAG = re.compile(r"^</?[\w-]{1,60}>|</[\w-]{1,60}>$", re.MULTILINE)  # as a person puts round a request
_COMMAND = re.compile(r"/([\w:-]{1,100})(?:\s+|$)")
_SLUG = re.compile(r"[a-z0-9]{1,30}(?:-[a-z0-9]{1,30}){2,20}")  # as Claude Code makes from a plan
_SENTENCES = re.compile(r".{40,}[^\W\d]{2}[.?!](?= [A-Z])")
_WORD = re.compile(r"[^\W\d_]{1,40}")

# Words that name no subject. A line with no others is a greeting, an assent or a stock heading.
_FILLER = re.compile(
    rf"{_GREETING}|good|morning|afternoon|evening|thank|there|again|claude|codex|cursor|gemini|how|are|you|can"
    r"|i|m|s|help|me|today|what|up|yes|yeah|yep|no|sure|please|pls|go|ahead|on|continue|proceed|resume|do|it"
    r"|this|that|the|a|and|now|let|lets|test|testing|ping|warmup|implement|implementation|following|plan"
    r"|context|summary|overview|analysis|goal|objective|task|your|problem|background|instructions|new|chat"
    r"|session|conversation|greeting|from|where|we|left|off|fix|these|them|commit"
)
# Commands that work the client itself. What follows them is a setting, or the client's answer.
_CONTROLS = re.compile(
    r"add-dir|agents|cd|clear|compact|config|context|cost|doctor|effort|exit|export|fast|help|hooks|ide|login"
    r"|logout|mcp|memory|model|new|permissions|plugins?|quit|rename|resume|rewind|status|theme|usage"
)


class _Basis(IntEnum):
    """What a title can be made from, the best first."""

    REQUEST = 1  # a person's prompt, or a plan
    RECAP = 2
    REPLY = 3
    COMMAND = 4
    ASSENT = 5  # a prompt that names no subject, such as "commit it"


class Opening:
    """Watches a session's entries go by, and keeps the first of each kind that names a subject."""

    def __init__(self) -> None:
        self._found: dict[_Basis, str] = {}
        self._instruction = ""  # the first system entry: for a subagent, its parent's prompt
        self._command = ""  # a slash command whose expansion may come next
        self._plan = ""  # the heading of the first plan
        self._plan_is_early = False
        self._tries = self._prompts = 0

    def add(self, role: Role, text: str) -> None:
        self._prompts += role is Role.USER and not text.startswith("/")
        if role is Role.SUMMARY and not self._plan and text.startswith("# "):  # recaps have no such heading
            heading = subject(text.partition("\n")[0])
            self._plan, self._plan_is_early = heading, self._prompts <= _MAX_PROMPTS
        if _Basis.REQUEST in self._found or self._tries >= _MAX_TRIES:
            return
        if role in (Role.THINKING, Role.TOOL_CALL, Role.TOOL_RESULT):
            return
        self._tries += 1
        command, self._command = self._command, ""
        if role is Role.USER:
            self._prompt(text.strip())
        elif role is Role.SUMMARY:
            self._keep(_Basis.RECAP if _BOILERPLATE.match(text) else _Basis.REQUEST, subject(text))
        elif role is Role.ASSISTANT:
            self._keep(_Basis.REPLY, subject(text))
        elif not (said := subject(text)):
            self._command = command
        elif command:
            self._keep(_Basis.REQUEST, f"{command}: {said}")
        else:
            self._instruction = self._instruction or said

    def title(self, given: str | None, *, is_subagent: bool = False) -> str:
        """The client's own title if it names a subject, else the best of the entries."""
        given = (given or "").lstrip()
        own = "" if _COMMAND.match(given) or _TAG.match(given) else subject(given)
        found = self._found[min(self._found)] if self._found else ""
        if self._plan and _SLUG.fullmatch(own):
            return self._plan
        if self._plan and self._plan_is_early and len(found) > WIDTH:
            found = self._plan
        return own or (is_subagent and self._instruction) or found or self._instruction or UNTITLED

    def _prompt(self, text: str) -> None:
        if text.startswith("!"):
            self._keep(_Basis.COMMAND, text[1:].strip())
        elif not (command := _COMMAND.match(text)):
            self._keep(_Basis.REQUEST, subject(text) or subject(_ANY_TAG.sub("", text)))
            if not (_GREETS.match(text) or _BOILERPLATE.match(text)):
                self._keep(_Basis.ASSENT, _without_preamble(text))
        elif not _CONTROLS.fullmatch(name := command[1]):
            arguments = text[command.end() :]
            if len(arguments.split(maxsplit=2)) > 2 or not arguments.isascii():
                self._keep(_Basis.REQUEST, f"{name}: {arguments}")
            else:
                self._command = f"{name} {arguments}".strip()
                self._keep(_Basis.COMMAND, f"Run {self._command}")

    def _keep(self, basis: _Basis, text: str) -> None:
        if text:
            self._found.setdefault(basis, text)


def subject(text: str) -> str:
    """The first heading that names a subject, or the text from the first line that does; else nothing."""
    rest = text.lstrip()
    for _ in range(_MAX_LINES):
        if tag := _TAG.match(rest):
            _, closed, after = rest.partition(f"</{tag[1]}>")
            rest = after.lstrip() if closed else rest[tag.end() :].lstrip()
            continue
        line, _, following = rest.partition("\n")
        heading = _HEADING.match(line := line.strip())
        line = _without_preamble(heading[1] or heading[2] if heading else line)
        if _names_subject(line):
            return line if heading else f"{line}\n{following}".rstrip()
        rest = following.lstrip()
    return ""


def shortened(title: str) -> str:
    """A redacted title on one line. One that is too long ends with a sentence, if one ends late enough."""
    line = one_line(title, WIDTH)
    sentences = _SENTENCES.match(line) if line.endswith("…") else None
    return sentences[0] if sentences else line


def _without_preamble(line: str) -> str:
    preamble = _PREAMBLE.match(line)
    return line[preamble.end() :].strip() if preamble else line


def _names_subject(line: str) -> bool:
    words = _WORD.findall(line[:500].lower())
    return not _BOILERPLATE.match(line) and not all(map(_FILLER.fullmatch, words))
