"""Choosing the text that says what a session was about.

The choice is never cut inside a line, so that it can be redacted before it is shortened.
"""

import re
from collections.abc import Iterator
from enum import IntEnum
from itertools import pairwise

from brain_sync.format import shell
from brain_sync.format.sessions import Role
from brain_sync.format.text import one_line

UNTITLED = "Untitled session"
WIDTH = 100

_MAX_TRIES = 200  # entries of one session
_MAX_PROMPTS = 3  # a plan that follows more is likely to be about something else
_MAX_LINES = 60  # of one entry
_LONGEST_LEAD = 40  # characters
_SHORTEST_HEADLINE = 5  # words of a first paragraph that can stand for the whole request
_SHORTEST_FINDING = 15  # characters; a shorter line is a heading or a "Done."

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
    r"|(?:can|could|would) you (?:please )?|please |Step \d{1,2}: "
    r"|[-*>] |\d{1,2}[.)] ){1,5}",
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
    r"|session|conversation|greeting|from|where|we|left|off|fix|these|them|commit|[a-z]"
)
# Commands that work the client itself. What follows them is a setting, or the client's answer.
_CONTROLS = re.compile(
    r"add-dir|agents|cd|clear|compact|config|context|cost|doctor|effort|exit|export|fast|help|hooks|ide|login"
    r"|logout|mcp|memory|model|new|permissions|plugins?|quit|rename|resume|rewind|status|theme|usage"
)


# Words for the routine of the work. A request that has no others could open any session.
_ROUTINE = re.compile(
    r"review|address|investigate|explain|summari[sz]e|check|look|take|see|read|make|create|open|update|resolve"
    r"|work|ship|push|pull|merge|rebase|run|get|back|start|reply|think|thoughts?|happen(?:ed|ing)?|deal|wrong"
    r"|fail(?:s|ed|ing|ures?)?|errors?|conflicts?|lint(?:ing)?|ci|checks|tests|feedback|comments?|description"
    r"|prs?|requests?|issues?|discussions?|github|actions|changes?|changed|code|diff|staged|latest|current|last"
    r"|branch|main|master|base|origin|repo|repository|project|git|file|since|against|onto|to|in|of|at|for|with"
    r"|about|is|was|did|does|be|why|so|much|keep|here|then|if|all|everything|looks|right|should|could|my"
)
_LINK = re.compile(r"\[([^\[\]\n]{1,500})\]\([^()\s]{1,1000}\)")
_FORGE_URL = re.compile(
    r"https?://[\w.-]{1,100}/(?:[\w.-]{1,100}/){2,6}?(pull|merge_request|issue|discussion|run)s?/(\d{1,20})[^\s)]{0,300}"
)
_FORGE_NOUNS = {
    "pull": "PR #",
    "merge_request": "MR !",
    "issue": "issue #",
    "discussion": "discussion #",
    "run": "CI run ",
}
_REFERENCE = re.compile(r"https?://\S+|[\w.-]{1,100}/[\w.-]{1,100}#\d+|\b(?=[a-f]{0,39}\d)[0-9a-f]{7,40}\b")
_FIRST_SENTENCE = re.compile(r"[^\n]{0,300}?(?=[.?!](?:\s|\Z)|\n|\Z)")
# Of a review in JSON.
_FINDING = re.compile(r'"(?:title|overall_explanation)": ?"((?:[^"\\\n]|\\.){1,2000})"')

_ANNOUNCEMENT = re.compile(
    r"(?:Now,? )?(?:let me|let's|I['’](?:ll|m)|I (?:will|need)|here['’]s|here (?:is|are))\b", re.IGNORECASE
)

_OPENS_PULL_REQUEST = re.compile(r"create_(?:pull|merge)_request")
_TITLE_ARGUMENT = re.compile(r"""\btitle"?: ?(?:"([^"\n]{1,300})"|([^"'`\n][^\n]{0,300}))""")
_MESSAGE_OPTION = re.compile(r"-[a-z]{0,3}m|--message")
_HOUSEKEEPING = re.compile(
    r"(?:\w{1,10}: )?(?:merge (?:branch|origin|main)|revert|wip|fixup|squash|initial commit)\b", re.IGNORECASE
)


class _Basis(IntEnum):
    """What a title can be made from, the best first."""

    PULL_REQUEST = 1
    COMMIT = 2
    REQUEST = 3  # a person's prompt, or a plan
    RECAP = 4
    ROUTINE = 5  # a prompt or a command that could open any session, such as "review this branch"
    REPLY = 6
    ASSENT = 7  # a prompt that names no subject, such as "commit it"


class Opening:
    """Watches a session's entries go by, and keeps the first of each kind that names a subject."""

    def __init__(self) -> None:
        self._found: dict[_Basis, str] = {}
        self._instruction = ""  # the first system entry: for a subagent, its parent's prompt
        self._command = ""  # a slash command whose expansion may come next
        self._plan = ""  # the heading of the first plan
        self._plan_is_early = False
        self._reply = ""  # the agent's last word on the first thing that it was asked
        self._has_moved_on = False
        self._tries = 0
        self._prompts = 0

    def add(self, role: Role, text: str, command: str = "") -> None:
        """Take the next entry that was not undone. `command` is its command line, if it has one."""
        if command or role is Role.TOOL_CALL:
            self._note_work(text, command)
        if role is Role.USER:
            self._prompts += not text.startswith("/")
            self._has_moved_on = bool(self._reply)
        if role is Role.ASSISTANT and not self._has_moved_on:
            self._reply = text
        if role is Role.SUMMARY and not self._plan and text.startswith("# "):  # recaps have no such heading
            self._plan = subject(text.partition("\n")[0])
            self._plan_is_early = self._prompts <= _MAX_PROMPTS
        is_searching = _Basis.REQUEST not in self._found and self._tries < _MAX_TRIES
        if is_searching and role in (Role.USER, Role.SUMMARY, Role.SYSTEM):
            self._tries += 1
            self._note_request(role, text)

    def title(self, given: str | None, *, is_subagent: bool = False) -> str:
        """The client's own title if it names a subject, else the best of the entries."""
        given = (given or "").lstrip()
        own = "" if _COMMAND.match(given) or _TAG.match(given) else _readable(subject(given))
        if self._plan and _SLUG.fullmatch(own):
            return self._plan
        named = own or (self._instruction if is_subagent else "")
        has_work = _Basis.PULL_REQUEST in self._found or _Basis.COMMIT in self._found
        if len(_subject_words(named)) >= (2 if has_work else 1):
            return named
        found = {_Basis.REPLY: _finding(self._reply)} | self._found
        found[_Basis.ROUTINE] = named or found.get(_Basis.ROUTINE, "")
        basis = min((basis for basis, text in found.items() if text), default=None)
        if basis is None:
            return UNTITLED
        if basis is not _Basis.PULL_REQUEST and self._plan_tells_more(found[basis], basis):
            return self._plan
        if basis is _Basis.ROUTINE and found[_Basis.REPLY]:
            return f"{_lead(found[basis])}: {found[_Basis.REPLY]}"
        return found[basis]

    def _plan_tells_more(self, text: str, basis: _Basis) -> bool:
        """A plan covers all of the work, and a commit may be only a step of it."""
        return bool(self._plan) and self._plan_is_early and (basis is _Basis.COMMIT or len(text) > WIDTH)

    def _note_work(self, text: str, command: str) -> None:
        if _Basis.PULL_REQUEST in self._found:
            return
        opens = _OPENS_PULL_REQUEST.search(text, 0, 300)
        argument = opens and _TITLE_ARGUMENT.search(text, opens.end())
        if argument:
            self._keep(_Basis.PULL_REQUEST, argument[1] or argument[2])
        if " commit" in command or " create" in command:
            for basis, message in _messages(command):
                line = message.strip().partition("\n")[0]
                is_telling = " " in line and "$" not in line and not _is_routine(line)
                if is_telling and not _HOUSEKEEPING.match(line):
                    self._keep(basis, line)

    def _note_request(self, role: Role, text: str) -> None:
        command = self._command
        self._command = ""
        if role is Role.USER:
            self._prompt(text.strip())
        elif role is Role.SUMMARY:
            self._keep(_Basis.RECAP if _BOILERPLATE.match(text) else _Basis.REQUEST, subject(text))
        elif not subject(text):
            self._command = command
        elif not command:  # what a command expands to is the same every time
            self._instruction = self._instruction or _readable(subject(text))

    def _prompt(self, text: str) -> None:
        command = _COMMAND.match(text)
        if command:
            self._slash_command(command[1], text[command.end() :])
        elif text.startswith("!"):
            self._keep(_Basis.ROUTINE, text[1:].strip())
        else:
            self._keep_request(subject(text) or subject(_ANY_TAG.sub("", text)))
            if not (_GREETS.match(text) or _BOILERPLATE.match(text)):
                self._keep(_Basis.ASSENT, _without_preamble(text))

    def _slash_command(self, name: str, arguments: str) -> None:
        if _CONTROLS.fullmatch(name):
            return
        is_sentence = len(arguments.split(maxsplit=2)) > 2 or not arguments.isascii()
        if is_sentence:
            self._keep_request(f"{name}: {arguments}")
        else:
            self._command = name
            self._keep(_Basis.ROUTINE, _readable(f"{name} {arguments}".strip()))

    def _keep_request(self, text: str) -> None:
        text = _readable(text)
        if _is_routine(text):
            self._keep(_Basis.ROUTINE, text)
        elif not (self._has_moved_on and _Basis.ROUTINE in self._found):  # that would be a follow-up
            self._keep(_Basis.REQUEST, text)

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
        heading = _HEADING.match(line.strip())
        if heading:
            line = heading[1] or heading[2]
        line = _without_preamble(line.strip())
        if _names_subject(line):
            stands_alone = heading or _is_headline(line, following)
            return line if stands_alone else f"{line}\n{following}".rstrip()
        rest = following.lstrip()
    return ""


def shortened(title: str) -> str:
    """A redacted title on one line. One that is too long ends with a sentence, if one ends late enough."""
    line = one_line(title, WIDTH)
    sentences = _SENTENCES.match(line) if line.endswith("…") else None
    return sentences[0] if sentences else line


def _is_headline(line: str, following: str) -> bool:
    is_paragraph = following.startswith(("\n", "\r\n")) and not line.endswith(":")
    return is_paragraph and len(_subject_words(line)) >= _SHORTEST_HEADLINE


def _without_preamble(line: str) -> str:
    preamble = _PREAMBLE.match(line)
    return line[preamble.end() :].strip() if preamble else line


def _names_subject(line: str) -> bool:
    words = _WORD.findall(line[:500].lower())
    return not _BOILERPLATE.match(line) and not all(map(_FILLER.fullmatch, words))


def commit_messages(command_line: str) -> list[str]:
    """The messages of the commits that a command line makes, where it spells them out."""
    made = _messages(command_line) if " commit" in command_line else ()
    return [message.strip() for basis, message in made if basis is _Basis.COMMIT and " " in message.strip()]


def _messages(command_line: str) -> Iterator[tuple[_Basis, str]]:
    """The message of each commit that a command line makes, and the title of each pull request."""
    for command in shell.commands(command_line):
        match command.invocation:
            case ["gh", "pr", "create", *options] | ["glab", "mr", "create", *options]:
                titles = (value for option, value in pairwise(options) if option in ("--title", "-t"))
                yield _Basis.PULL_REQUEST, next(titles, "")
            case ["git", *options] if "commit" in options[:5]:
                messages = (value for option, value in pairwise(options) if _MESSAGE_OPTION.fullmatch(option))
                yield _Basis.COMMIT, next(messages, command.heredoc or "")


def _readable(text: str) -> str:
    """With the words of each link in place of its Markdown, and "PR #7" for the address of one."""
    text = _LINK.sub(r"\1", text)
    return _FORGE_URL.sub(lambda url: _FORGE_NOUNS[url[1]] + url[2], text)


def _first_sentence(text: str) -> str:
    sentence = _FIRST_SENTENCE.match(text)
    return sentence[0] if sentence else text


def _subject_words(text: str) -> list[str]:
    """The words of its first sentence that are more than the routine of the work."""
    words = _WORD.findall(_REFERENCE.sub("", _first_sentence(text)[:500]).lower())
    return [word for word in words if not (_FILLER.fullmatch(word) or _ROUTINE.fullmatch(word))]


def _is_routine(text: str) -> bool:
    return not _subject_words(text)


def _lead(request: str) -> str:
    """A routine request, in few enough words to leave room for what came of it."""
    sentence = _first_sentence(request)
    if len(sentence) <= _LONGEST_LEAD:
        return sentence
    verbs = (word for word in _WORD.findall(sentence.lower()) if _ROUTINE.fullmatch(word))
    return next(verbs, sentence).capitalize()


def _finding(reply: str) -> str:
    """The first line of a reply that says something about its subject."""
    if reply.startswith("{"):
        finding = _FINDING.search(reply)
        return finding[1] if finding else ""
    for line in reply.split("\n", _MAX_LINES)[:_MAX_LINES]:
        words = _readable(subject(line)).replace("**", "")
        if words.endswith(":"):
            words = _first_sentence(words)
        is_sentence = len(words) > _SHORTEST_FINDING and not words.startswith("`") and not words.endswith(":")
        if is_sentence and not (_is_routine(words) or _ANNOUNCEMENT.match(words)):
            return words
    return ""
