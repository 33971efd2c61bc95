"""Whether an event is a moment to ask Brain about. Most are not, and then the hook ends here.

These rules only save requests. Whether anything is worth saying is the server's to judge.
"""

import os
import re
from typing import Literal, NamedTuple

from brain_sync.hosts.events import Event, Run

Kind = Literal["prompt", "failure", "file"]

_FEWEST_WORDS = 3
_FEWEST_LETTERS_UNSPACED = 8  # for scripts that put no space between words
_LONGEST_PROMPT = 200_000  # characters. A prompt is redacted whole, and a longer one would take too long.
_FILES_AT_ONCE = 5
_OUTPUT_END = 20_000  # characters looked at, at each end of an output

# Programs that show what a file holds, which may well be the word "error".
_PAGERS = ("cat", "sed", "head", "tail", "nl", "less", "bat", "type", "Get-Content")
_FINDERS = ("rg", "grep", "find", "fd", "ls", "awk", "wc", "diff", "git diff", "git show", "git log")

# Kept as text: `re` compiles each on first use, and most events need few.
_ADDED_BY_AGENTS = r"(?s)<(hook_context|system[-_]reminder|task-notification|brain-\w+)>.*?(?:</\1>|\Z)"
_SLASH_COMMAND = r"\A/[\w:-]+(?=\s|\Z)"
_STATUS_LINE = r"(?im)^[^\n]{0,40}\bexit(?:ed with)? code:? -?\d+>?[ \t]*$"
_HIDES_STATUS = r"[|;\n]"
_CHANGE_OF_FOLDER = r"""(?:\bcd|\bpushd|\bgit -C) +("[^"\n]+"|'[^'\n]+'|[^\s;&|)]+) *(?:&&|;)? *"""
_ERROR = (
    r"(?im)(?:^|: |\] )[^\w\n]{0,8}(?:\w*error|\w*exception|fatal|panic|fail(?:ed|ure)?|traceback)\b"
    r"|\berror[:\[]|\berr[!_]|\b[1-9]\d{0,5} (?:failed|errors?)\b|\bexit(?:ed with)? (?:code|status):? [1-9]"
    r"|not found|no such |permission denied|not permitted|cannot find|could not|^\S{1,200}:\d+:\d+: "
)


class Moment(NamedTuple):
    kind: Kind
    text: str  # the prompt, the output, or the file's absolute path
    command: str = ""

    @property
    def key(self) -> str:
        """The same for a moment that this session has had before. Times and counts differ from run to run."""
        text = re.sub(r"\d+", "", self.text) if self.kind == "failure" else self.text
        return f"{self.kind} {text}"


def moments_of(event: Event) -> list[Moment]:
    """Those worth a request, unless the session has had them already."""
    if not event.session or not event.folders:  # without a session, nothing could be said just once
        return []
    if prompt := _request_in(event.prompt):
        return [Moment("prompt", prompt)]
    if event.run and _has_failed(event.run):
        output = both_ends(event.run.output, _OUTPUT_END)
        return [Moment("failure", output, event.run.command[:_OUTPUT_END])]
    folder = [*event.folders[:1], *folders_entered(event)][-1]
    files = [_absolute(folder, path) for path in event.files]
    if event.run:
        files += _files_shown(event.run.command, folder)
    return [Moment("file", path) for path in files[:_FILES_AT_ONCE]]


def folders_entered(event: Event) -> list[str]:
    """Those in which its command ran, in order, as far as the command's text shows."""
    if not event.run:
        return []
    folders = [_absolute(event.folders[0], event.run.folder)]
    for spelled in re.findall(_CHANGE_OF_FOLDER, event.run.command[:_OUTPUT_END]):
        folders.append(_absolute(folders[-1], spelled.strip("\"'")))
    return folders


def both_ends(text: str, each: int) -> str:
    """The text, or its first and last `each` characters if it has more."""
    if len(text) <= 2 * each:
        return text
    return f"{text[:each]}\n{text[-each:]}"


def _request_in(prompt: str) -> str:
    """The person's own words, or nothing for the likes of "continue" and "/commit"."""
    if not prompt or len(prompt) > _LONGEST_PROMPT:
        return ""
    from brain_sync.format.wrappers import split_wrapper  # its patterns would slow every other event

    _, typed = split_wrapper(re.sub(_ADDED_BY_AGENTS, "", prompt))
    words = re.sub(_SLASH_COMMAND, "", typed).strip()
    is_unspaced = not words.isascii() and len(words) >= _FEWEST_LETTERS_UNSPACED
    return words if is_unspaced or len(words.split(maxsplit=_FEWEST_WORDS)) >= _FEWEST_WORDS else ""


def _has_failed(run: Run) -> bool:
    if "brain-sync" in run.command:  # its output is Brain's own text
        return False
    output = both_ends(run.output, _OUTPUT_END)
    if run.failed:  # with nothing but a status, as from a search with no match, there is nothing to look up
        return bool(re.sub(_STATUS_LINE, "", output).strip())
    may_have_failed = run.failed is None or re.search(_HIDES_STATUS, run.command)
    if not may_have_failed or _runs_only(run.command, (*_PAGERS, *_FINDERS)):
        return False
    return bool(re.search(_ERROR, output))


def _files_shown(command: str, folder: str) -> list[str]:
    """Codex has no tool for reading: it runs `sed` or `cat`."""
    if not _runs_only(command, _PAGERS):
        return []
    words = re.findall(r"""[^\s"';&|<>]+""", command[:1000])
    paths = (_absolute(folder, word) for word in words[1:])
    return list(filter(os.path.isfile, paths))


def _runs_only(command: str, programs: tuple[str, ...]) -> bool:
    """Whether each step begins with one of these. A here-document may hide any other."""
    steps = re.sub(_CHANGE_OF_FOLDER, "", command[:_OUTPUT_END]).split("&&")
    openings = tuple(f"{program} " for program in programs)
    return "<<" not in command and all(step.lstrip().startswith(openings) for step in steps)


def _absolute(folder: str, path: str) -> str:
    # pathlib would take a tenth of the quick path's time to import.
    return os.path.normpath(os.path.join(folder, os.path.expanduser(path)))  # noqa: PTH111, PTH118
