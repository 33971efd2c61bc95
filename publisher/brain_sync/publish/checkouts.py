"""What Git says about a folder."""

import os
import re
import subprocess
from pathlib import Path

from msgspec import Struct

from brain_sync.format.errors import BrainError
from brain_sync.format.repositories import repository_name
from brain_sync.format.text import one_line
from brain_sync.publish.ssh import real_host

_OVER_SSH = re.compile(r"(?:git\+)?ssh(?:\+git)?://|[^/]+:(?!//)")
_ELSEWHERE = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR")  # set when brain-sync runs inside a Git hook
# A partial clone fetches what it lacks unless it is told not to, and has no protocol to do it with.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
_ASIDES = ("warning:", "hint:")


class GitError(BrainError):
    """Git failed, or the folder may not be read. That is never the same as having no answer."""


class Checkout(Struct, frozen=True):
    """Each remote has its names in order of preference: as Git and ssh resolve it, then as it is written."""

    root: str
    origin: tuple[str, ...] = ()
    upstream: tuple[str, ...] = ()


def checkout_root(folder: str) -> str | None:
    """The top of the checkout or worktree that holds an existing folder."""
    path = Path(folder).resolve()
    return next((str(top) for top in (path, *path.parents) if os.path.lexists(top / ".git")), None)


def read_checkout(root: str) -> Checkout:
    found = git(
        root, "config", "--null", "--get-regexp", r"^(remote\.(origin|upstream)\.url|url\..*\.insteadof)$"
    )
    settings = [entry.partition("\n")[::2] for entry in found.split("\0") if entry]
    rewrites = {
        short: key[len("url.") : -len(".insteadof")] for key, short in settings if key.startswith("url.")
    }

    def names(remote: str) -> tuple[str, ...]:
        url = next((value for key, value in settings if key == f"remote.{remote}.url"), "")
        short = max((short for short in rewrites if url.startswith(short)), key=len, default=None)
        resolved = url if short is None else rewrites[short] + url.removeprefix(short)
        return tuple(dict.fromkeys([*remote_names(resolved), *remote_names(url)])) if url else ()

    return Checkout(root, names("origin"), names("upstream"))


def remote_names(url: str) -> tuple[str, ...]:
    if not (name := repository_name(url)) or ":" not in url:  # without one, Git takes it as a path
        return ()
    host, _, path = name.partition("/")
    resolved = repository_name(f"ssh://{real_host(host)}/{path}") if _OVER_SSH.match(url) else None
    return (resolved, name) if resolved and resolved != name else (name,)


def git(folder: str, *arguments: str, stdin: bytes = b"") -> str:
    """Git's output, which is empty where it has no answer.

    Raises:
        GitError: Git failed. It says "no" or "none" with status 1 and no complaint, which is an answer.
    """
    command = ["git", "-c", "safe.directory=*", "-C", folder, *arguments]
    environment = {name: value for name, value in os.environ.items() if name not in _ELSEWHERE} | _OFFLINE
    try:
        done = subprocess.run(command, env=environment, input=stdin, capture_output=True, check=False)
    except FileNotFoundError:
        raise BrainError("brain-sync asks Git which repository a folder is. Install Git.") from None
    complaints = [line for line in os.fsdecode(done.stderr).splitlines() if not line.startswith(_ASIDES)]
    if done.returncode and (done.returncode != 1 or complaints):
        reason = one_line(" ".join(complaints), 300) or f"exit status {done.returncode}"
        raise GitError(f"Git failed in {folder}: {reason}")
    return os.fsdecode(done.stdout)
