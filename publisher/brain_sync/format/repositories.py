"""Repository names (`host/path`, lower case), and the scopes that cover them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import unquote

from brain_sync.format.errors import InvalidError

LOCAL = "local:"  # names a folder with no origin; only a personal server takes these
PROBE = "doctor.invalid/probe"  # always allowed for records, which only their author then sees

_URL = re.compile(r"[a-z][a-z0-9+.-]*://(?:[^/]*@)?(?P<host>\[[^\]]+\]|[^/:]+)(?::\d*)?[:/]+(?P<path>.+)")
_SCP = re.compile(r"(?:[^/]*@)?(?P<host>[^/:@]{2,})(?::\d+/|:/*|/+)(?P<path>.+)")
_HOST = re.compile(r"\w[\w.-]*|\[[0-9a-f:]+\]")
_SEGMENT = re.compile(r"[\w.~+@%=, -]+")
# These hosts serve ssh under a second name.
_SSH_HOSTS = {
    "ssh.github.com": "github.com",
    "altssh.gitlab.com": "gitlab.com",
    "altssh.bitbucket.org": "bitbucket.org",
}


def repository_name(spelling: str) -> str | None:
    """The name that any spelling of a Git origin gives, or None for a path or a bare word."""
    text = spelling.strip().lower()
    if len(text) > 500 or text.startswith(("file:", LOCAL)):
        return None
    found = (_URL if "://" in text else _SCP).fullmatch(text)
    if not found or not _HOST.fullmatch(found["host"]):
        return None
    path = unquote(re.split(r"[?#]", found["path"])[0]).lower().rstrip("/").removesuffix(".git")
    segments = [segment for segment in path.split("/") if segment]
    if not segments or not all(_SEGMENT.fullmatch(part) and part.strip(".") for part in segments):
        return None
    return "/".join([_SSH_HOSTS.get(found["host"], found["host"]), *segments])


def scope_pattern(spelling: str) -> str:
    """A repository name, or `host/org/*` for all that lie under an organization."""
    text = spelling.strip()
    wild = text.endswith("/*")
    name = repository_name(text.removesuffix("*") + "x" if wild else text)
    if name is None or (wild and name.count("/") < 2):
        raise InvalidError(
            f"{text[:80]!r} is not a repository. Write it like github.com/acme/api or github.com/acme/*."
        )
    return name.removesuffix("x") + "*" if wild else name


@dataclass(frozen=True)
class Scope:
    """A set of repositories. `*` stands for everything, local folders included."""

    patterns: tuple[str, ...]

    @classmethod
    def of(cls, spellings: Iterable[str]) -> "Scope":
        return cls(tuple(dict.fromkeys(map(scope_pattern, spellings))))

    def __contains__(self, name: str) -> bool:
        return any(
            name.startswith(pattern[:-1]) if pattern.endswith("*") else name == pattern
            for pattern in self.patterns
        )

    def __str__(self) -> str:
        return ", ".join(self.patterns)


EVERYTHING = Scope(("*",))
