"""Repository names (`host/path`, lower case), and the scopes that cover them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import unquote

from brain_sync.format.errors import InvalidError
from brain_sync.format.patterns import deferred

LOCAL = "local:"  # names a folder with no origin; only a personal server takes these
PROBE = "doctor.invalid/probe"  # always allowed for records, which only their author then sees
# Work goes on in these after they merge, so a merge closes nothing that was written on them.
LASTING_BRANCHES = (
    *("main", "master", "trunk", "develop", "development", "dev", "next", "integration"),
    *(
        "staging",
        "stage",
        "qa",
        "uat",
        "preprod",
        "production",
        "prod",
        "release",
        "stable",
        "beta",
        "canary",
    ),
)

_URL = deferred(r"[a-z][a-z0-9+.-]*://(?:[^/]*@)?(?P<host>\[[^\]]+\]|[^/:]+)(?::\d*)?[:/]+(?P<path>.+)")
_SCP = deferred(r"(?:[^/]*@)?(?P<host>[^/:@]{2,})(?::\d+/|:/*|/+)(?P<path>.+)")
_HOST = deferred(r"\w[\w.-]*|\[[0-9a-f:]+\]")
_SEGMENT = deferred(r"[\w.~+@%=, -]+")
# These hosts serve ssh, or their pages, under a second name.
_OTHER_NAMES = {
    **dict.fromkeys(
        ("ssh.github.com", "www.github.com", "raw.githubusercontent.com", "github.dev"), "github.com"
    ),
    **dict.fromkeys(("altssh.gitlab.com", "www.gitlab.com"), "gitlab.com"),
    **dict.fromkeys(("altssh.bitbucket.org", "www.bitbucket.org"), "bitbucket.org"),
}
# On these a repository is `owner/name`, and whatever follows is one of its pages.
_FLAT_HOSTS = deferred(r"github\..+|.+\.ghe\.com|bitbucket\.org|codeberg\.org|gitea\.com|git\.sr\.ht")
# Elsewhere groups may nest, so a page is known by what only a page's address has.
_REPOSITORY_OF_PAGE = deferred(
    r"(?:[^/]+/)*?_git/[^/]+"  # Azure DevOps
    r"|.+?(?=/[-+](?:/|$)|\.git/)"  # GitLab, Gitiles and cgit
    r"|[^/]+(?:/[^/]+)+?(?=/(?:(?:pulls?|issues|merge_requests|pull-requests|discussions|pipelines)/\d+"
    r"|commit/[0-9a-f]{7,64}|(?:blob|tree|raw|blame|commits|compare)/[^/]+"
    r"|src/(?:branch|commit|tag)|actions/runs|releases/tag)(?:/|$))"
)
_BITBUCKET_SERVER_PAGE = deferred(r"((?:[^/]+/)?)projects/([^/]+)/repos/([^/]+)(?:/.*)?")
_LONGEST_NAME, _LONGEST_LINK = 500, 2000


def repository_name(spelling: str) -> str | None:
    """The name that any spelling of a Git origin, or a link to one of its pages, gives.

    None for a path or a bare word.
    """
    text = spelling.strip().lower()
    if len(text) > _LONGEST_LINK or text.startswith(("file:", LOCAL)):
        return None
    found = (_URL if "://" in text else _SCP).fullmatch(text)
    if not found or not _HOST.fullmatch(found["host"]):
        return None
    host, path = _OTHER_NAMES.get(found["host"], found["host"]), unquote(re.split(r"[?#]", found["path"])[0])
    segments = [segment for segment in path.lower().split("/") if segment]
    if not all(part.strip(".") for part in segments):
        return None
    segments = _without_page(host, segments).removesuffix(".git").rstrip("/").split("/")
    name = "/".join([host, *segments])
    return name if len(name) <= _LONGEST_NAME and all(map(_SEGMENT.fullmatch, segments)) else None


def _without_page(host: str, segments: list[str]) -> str:
    if _FLAT_HOSTS.fullmatch(host):
        return "/".join(segments[:2])
    path = "/".join(segments)
    if page := _BITBUCKET_SERVER_PAGE.fullmatch(path):
        return page.expand(r"\1scm/\2/\3")  # as it is cloned over HTTPS
    return found[0] if (found := _REPOSITORY_OF_PAGE.match(path)) else path


def scope_pattern(spelling: str) -> str:
    """A repository name, or `host/org/*` for all that lie under an organization."""
    text = spelling.strip()
    wild = text.endswith("/*")
    name = repository_name(text.removesuffix("*") + "x" if wild else text)
    if name is None or (wild and (name.count("/") < 2 or not name.endswith("/x"))):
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
