"""What the subject of a merge commit says was merged."""

import re
from collections.abc import Collection
from typing import NamedTuple

from brain_sync.format.repositories import repository_name
from brain_sync.publish.history import Commit

_LONGEST = 1000
_INTO = r"(?: into '?(?P<into>[^']+)'?)?"
# As Git and GitLab, GitHub, Gitea and Azure DevOps, and Bitbucket word them.
_FORMS = (
    re.compile(rf"Merge branch '(?P<branch>[^']+)'(?: of (?P<url>\S+))?{_INTO}"),
    re.compile(rf"Merge remote-tracking branch '(?P<remote>[^/']+)/(?P<branch>[^']+)'{_INTO}"),
    re.compile(r"Merge pull request #\d+ from (?P<owner>[^/\s]+)/(?P<branch>\S+)"),
    re.compile(r"Merge pull request .{1,300} from (?P<branch>\S+) (?:in)?to (?P<into>\S+)"),
    re.compile(r"Merged in (?P<branch>\S+) \(pull request #\d+\)"),
)


class Subject(NamedTuple):
    """A merge, as its commit tells it."""

    branch: str
    into: str  # empty if it does not say
    is_foreign: bool  # the branch was someone's fork's, and may only share its name with one of ours


def read_subject(commit: Commit, repositories: Collection[str]) -> Subject | None:
    """`repositories` are the clone's origin and upstream. None if the commit names no merged branch."""
    if len(commit.parents) < 2:
        return None
    for form in _FORMS:
        if found := form.fullmatch(commit.subject[:_LONGEST]):
            parts = found.groupdict("")
            return Subject(parts["branch"], parts.get("into", ""), _is_foreign(parts, repositories))
    return None


def _is_foreign(parts: dict[str, str], repositories: Collection[str]) -> bool:
    if parts.get("owner"):
        return parts["owner"].lower() not in {name.split("/")[1] for name in repositories}
    if parts.get("url"):
        return repository_name(parts["url"]) not in repositories
    return parts.get("remote", "origin") not in ("origin", "upstream")
