"""Secrets that are known by the call that showed them: `cat config/master.key` says what its output is."""

import re
from collections.abc import Iterator
from functools import lru_cache

from brain_sync.format import shell
from brain_sync.format.patterns import deferred
from brain_sync.format.redaction.literals import LINE_PREFIX
from brain_sync.format.redaction.looks import has_harmless_name
from brain_sync.format.redaction.names import Meaning, meaning_of
from brain_sync.format.redaction.values import Bar, Span, clears, words

SETTING = "setting"  # the kind of a value that stands in a secret file, and may be no secret itself

_SCANNED_CHARS = 4_000  # of a command
_SECRET_FILE = deferred(
    r"(?:.*\.)?env(?:rc|\.(?!example|sample|template|dist|[jt]s\Z|py\Z|rs\Z|go\Z)[\w.-]+)?(?<!\Aenv)"
    r"|.*\.(?:key|pem|tfvars)|\.(?:netrc|pgpass|npmrc|pypirc|htpasswd)|id_(?:rsa|dsa|ecdsa|ed25519)"
)
_SETTINGS_EXTENSIONS = ("", "txt", "json", "yaml", "yml", "toml", "ini", "conf", "cfg", "properties")
_VARIABLE = deferred(r"\$\{?\w+")
_SUBCOMMAND = deferred(r"[\w:-]+")
_PRINTS_SECRET = deferred(
    r"op (?:read|item)|pass |bw get|vault (?:kv|read)|openssl rand|sops |gpg .*(?:-d|--decrypt)|wg gen|pwgen"
    r"|heroku config|aws ssm get-"
)
_TAKES_A_PATTERN = ("grep", "rg", "sed", "awk")
_SHOWS_FILES = ("cat", "head", "tail", "less", "bat", "nl", "jq", "yq", "base64", "tee", *_TAKES_A_PATTERN)
# Their arguments are about code: `find . -name token` or `go test secrets` prints no secret.
_ABOUT_CODE = frozenset(
    "ag find fd ls cd wc git go cargo pytest npm pnpm yarn bun make for test mkdir rm cp mv".split()  # noqa: SIM905
)

# After `file:12:` a prompt is only a line that a search found, and the next line is not its output.
# There is a pattern for each sign, as one that starts with a single character is searched for far faster.
_PROMPTS = {sign: deferred(rf"\{sign}(?<!\d:.) (?P<command>[a-z][^\n]*)") for sign in "$%❯"}
_VALUE = r"[\"']?(?P<value>[^\s\"'=]{3,4096}+={0,2})[\"']?,?[ \t\r]{0,40}$"
_ALONE = deferred(rf"^{LINE_PREFIX}[ \t]{{0,40}}{_VALUE}", re.MULTILINE)
_ASSIGNED = deferred(rf"(?:= ?|: ){_VALUE}", re.MULTILINE)
_LAST_COLUMN = deferred(rf"(?:\t|  ){_VALUE}", re.MULTILINE)


@lru_cache(maxsize=4096)
def is_secret_file(path: str) -> bool:
    """Whether its name says that it holds secrets, as `.env` and `secrets/db.txt` do, and `token.go` does not."""
    *folders, name = path.replace("\\", "/").lower().split("/")
    if _SECRET_FILE.fullmatch(name):
        return True
    stem, _, extension = name.lstrip(".").partition(".")
    if extension.rpartition(".")[2] not in _SETTINGS_EXTENSIONS:
        return False
    return _names_secret(stem) or folders[-1:] in (["secrets"], [".secrets"])


def reveals_secret(command: str) -> bool:
    """Whether a shell command says that it prints a secret, or writes one to a file."""
    return _line_reveals_secret(command[:_SCANNED_CHARS])


def revealed_secrets(text: str, start: int = 0, end: int | None = None) -> Iterator[Span]:
    """In what such a call printed, every value that is not plainly a word or a number."""
    end = len(text) if end is None else end
    is_one_line = "\n" not in text[start:end].strip()
    for pattern, bar, kind in (
        (_ALONE, Bar.LITERAL if is_one_line else Bar.UNUSUAL, "secret"),
        (_ASSIGNED, Bar.UNUSUAL, SETTING),
        (_LAST_COLUMN, Bar.RANDOM, SETTING),
    ):
        for found in pattern.finditer(text, start, end):
            if clears(found["value"], bar) and not has_harmless_name(text, found.start("value")):
                yield Span(*found.span("value"), kind)


def secrets_in_pasted_terminal(text: str) -> Iterator[Span]:
    """What follows each prompt whose command prints a secret, up to the next prompt."""
    prompts = _prompts(text)
    if not prompts:
        return
    ends = [*(prompt.start() for prompt in prompts[1:]), len(text)]
    for prompt, end in zip(prompts, ends, strict=False):
        if reveals_secret(prompt["command"]):
            yield from revealed_secrets(text, prompt.end(), end)


def _prompts(text: str) -> list[re.Match[str]]:
    """The first on each line, in order."""
    found: list[re.Match[str]] = []
    for sign, pattern in _PROMPTS.items():
        if sign in text:
            found += pattern.finditer(text)
    if len(found) < 2:
        return found
    by_line_end: dict[int, re.Match[str]] = {}
    for prompt in sorted(found, key=re.Match.start):
        by_line_end.setdefault(prompt.end(), prompt)
    return list(by_line_end.values())


@lru_cache(maxsize=4096)
def _line_reveals_secret(line: str) -> bool:
    commands = list(shell.commands(line))
    in_scripts = [inner for outer in commands if outer.script for inner in shell.commands(outer.script)]
    return any(map(_reveals_secret, commands + in_scripts))


def _reveals_secret(command: shell.Command) -> bool:
    if is_secret_file(command.output) or command.words in (["env"], ["printenv"]):
        return True
    invocation = command.invocation
    program, *arguments = invocation or [""]
    if _PRINTS_SECRET.match(" ".join(invocation)):
        return True
    operands = [argument for argument in arguments if not argument.startswith("-") and "=" not in argument]
    if program in _SHOWS_FILES:
        files = operands[1:] if program in _TAKES_A_PATTERN else operands
        return any(map(is_secret_file, files))
    if program in ("echo", "printf"):
        return any(map(_names_secret, _VARIABLE.findall(" ".join(arguments))))
    if program in _ABOUT_CODE:
        return False
    return any(_names_secret(operand) for operand in operands[:3] if _SUBCOMMAND.fullmatch(operand))


def _names_secret(name: str) -> bool:
    if len(name) > 80:
        return False
    is_plural = not {"secrets", "passwords"}.isdisjoint(words(name))
    return is_plural or (meaning_of(name) or Meaning.HINT) > Meaning.HINT
