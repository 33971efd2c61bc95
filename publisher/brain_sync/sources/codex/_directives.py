"""Lines such as `::git-push{cwd="/w/app" branch="fix"}`, with which a reply tells Codex Desktop what it did."""

import re
from typing import NamedTuple

_DIRECTIVE = re.compile(r"(?<!\S)::(git-[a-z-]{1,30})\{([^{}\n]{0,4000})\}")
_ATTRIBUTE = re.compile(r'\b(\w{1,30})="([^"]*+)"')


class Directive(NamedTuple):
    folder: str
    branch: str
    url: str  # of a pull request


def split_directives(reply: str) -> tuple[str, list[Directive]]:
    """The reply as the person sees it, and its directives. The link of a pull request stays."""
    if "::git-" not in reply:
        return reply, []
    directives = []
    for found in _DIRECTIVE.finditer(reply):
        attributes = dict(_ATTRIBUTE.findall(found[2]))
        directives.append(Directive(*(attributes.get(name, "") for name in ("cwd", "branch", "url"))))
    words = _DIRECTIVE.sub("", reply).rstrip()
    links = [directive.url for directive in directives if directive.url not in words]
    return "\n\n".join(filter(None, [words, *links])) or reply, directives
