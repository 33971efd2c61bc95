"""What Git says about a folder."""

import os
import re
import shlex
import subprocess
from pathlib import Path, PurePath

from msgspec import Struct

from brain_sync.format.errors import BrainError
from brain_sync.format.repositories import repository_name
from brain_sync.format.text import one_line
from brain_sync.publish.ssh import real_host

_OVER_SSH = re.compile(r"(?:git\+)?ssh(?:\+git)?://|[^/]+:(?!//)")
_ELSEWHERE = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR")  # set when brain-sync runs inside a Git hook
# A partial clone fetches what it lacks unless it is told not to, and has no protocol to do it with.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
# A repository's settings can name commands to run, and a folder inside a clone can pose as a repository.
_NO_COMMANDS = ("core.fsmonitor=", f"core.hooksPath={os.devnull}", "safe.bareRepository=explicit")
_ASIDES = ("warning:", "hint:")
_REMOTE_SETTINGS = ("--null", "--get-regexp", r"^(remote\.(origin|upstream)\.url|url\..*\.insteadof)$")


class GitError(BrainError):
    """Git failed, or the folder may not be read. That is never the same as having no answer."""


class UntrustedError(GitError):
    """Another account owns the checkout, and this person has not told Git to trust it."""


class Checkout(Struct, frozen=True):
    """Each remote has its names in order of preference: as Git and ssh resolve it, then as it is written."""

    root: str
    origin: tuple[str, ...] = ()
    upstream: tuple[str, ...] = ()
    main: str = ""  # the checkout that a worktree was made from, or else `root`; empty outside Git
    # These tell it from what may take its place.
    made_at: int = 0
    inode: int = 0
    is_clone: bool = False


def checkout_root(folder: str) -> str | None:
    """The top of the checkout or worktree that holds an existing folder."""
    path = Path(folder).resolve()
    return next((str(top) for top in (path, *path.parents) if _has_git(top)), None)


def is_inside(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies beneath it, as written or with links followed."""
    if not path or not folder or "\0" in path:
        return False
    return any(
        PurePath(spell(path)).is_relative_to(spell(folder)) for spell in (os.path.normpath, os.path.realpath)
    )


def _has_git(folder: Path) -> bool:
    try:
        (folder / ".git").lstat()
    except PermissionError as error:
        raise GitError(f"{folder} cannot be read: {error.strerror}") from None
    except OSError:
        return False
    return True


def read_checkout(root: str) -> Checkout:
    """Describe the checkout or worktree whose top is `root`."""
    try:
        return _read_checkout(root)
    except OSError as error:
        raise GitError(f"{root} cannot be read: {error.strerror}") from None


def _read_checkout(root: str) -> Checkout:
    own, shared = _git_folders(Path(root))
    if not shared.exists():  # a worktree that has outlived its checkout
        return Checkout(root)
    if not (shared / "HEAD").exists():  # sandboxes leave an empty `.git`, which Git looks past
        return Checkout(root, *_remotes(git(root, "config", *_REMOTE_SETTINGS)))

    if shared.name == ".git":
        main = str(shared.parent)
    elif own != shared:  # a worktree of a bare repository
        main = str(shared)
    else:
        main = root
    settings = git(root if own.exists() else main, "config", *_REMOTE_SETTINGS)
    origin, upstream = _remotes(settings)
    # Git ignores the settings of another account's checkout. Read as a plain file, they run nothing.
    # The two owners differ where someone has planted a `.git` in a shared folder, such as /tmp.
    if not origin and shared.stat().st_uid == Path(main).stat().st_uid:
        settings += git(root, "config", "--file", str(shared / "config"), *_REMOTE_SETTINGS)
        origin, upstream = _remotes(settings)

    # Git never touches some of what it starts a repository with.
    first_files = [shared / name for name in ("description", "hooks", "info")]
    made_at = min((path.stat().st_mtime_ns // 1_000_000 for path in first_files if path.exists()), default=0)
    return Checkout(root, origin, upstream, main, made_at, Path(root).stat().st_ino, _is_clone(shared))


def worktrees(main: str) -> list[str]:
    """Those that a checkout lists, whether or not their folders are still there."""
    links = Path(main).glob(".git/worktrees/*/gitdir") if main else ()
    return [str(_linked(link, link.parent).parent) for link in links]


def _git_folders(root: Path) -> tuple[Path, Path]:
    """Where Git keeps what is this worktree's own, and what all the repository's worktrees share."""
    own = _linked(root / ".git", root) if (root / ".git").is_file() else root / ".git"
    return own, own.parents[1] if own.parent.name == "worktrees" and own.name != ".git" else own


def _linked(file: Path, base: Path) -> Path:
    return Path(os.path.realpath(base / os.fsdecode(file.read_bytes()).removeprefix("gitdir:").strip()))


def _is_clone(git_folder: Path) -> bool:
    if not (log := git_folder / "logs" / "HEAD").is_file():
        return False
    with log.open("rb") as lines:
        return b"\tclone: " in lines.readline()


def _remotes(listing: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The names of origin and of upstream, from the output of `git config`."""
    settings = [entry.partition("\n")[::2] for entry in listing.split("\0") if entry]
    rewrites = {
        short: key[len("url.") : -len(".insteadof")] for key, short in settings if key.startswith("url.")
    }

    def names(remote: str) -> tuple[str, ...]:
        url = next((value for key, value in settings if key == f"remote.{remote}.url"), "")
        short = max((short for short in rewrites if url.startswith(short)), key=len, default=None)
        resolved = url if short is None else rewrites[short] + url.removeprefix(short)
        return tuple(dict.fromkeys([*remote_names(resolved), *remote_names(url)])) if url else ()

    return names("origin"), names("upstream")


def remote_names(url: str) -> tuple[str, ...]:
    if not (name := repository_name(url)) or ":" not in url:  # without one, Git takes it as a path
        return ()
    host, _, path = name.partition("/")
    resolved = repository_name(f"ssh://{real_host(host)}/{path}") if _OVER_SSH.match(url) else None
    return (resolved, name) if resolved and resolved != name else (name,)


def git(folder: str, *arguments: str, stdin: bytes = b"") -> str:
    """Git's output, which is empty where it has no answer.

    All of Brain's use of Git goes through here. Use only commands that run no filter or diff driver.

    Raises:
        GitError: Git failed. It says "no" or "none" with status 1 and no complaint, which is an answer.
    """
    settings = [word for setting in _NO_COMMANDS for word in ("-c", setting)]
    command = ["git", *settings, "-C", folder, *arguments]
    environment = {name: value for name, value in os.environ.items() if name not in _ELSEWHERE} | _OFFLINE
    try:
        done = subprocess.run(command, env=environment, input=stdin, capture_output=True, check=False)
    except FileNotFoundError:
        raise BrainError("brain-sync asks Git which repository a folder is. Install Git.") from None
    complaints = [line for line in os.fsdecode(done.stderr).splitlines() if not line.startswith(_ASIDES)]
    if done.returncode and any("safe.directory" in line for line in complaints):
        raise UntrustedError(
            f"Another account owns {folder}, so Git will not work there. If you trust it, run "
            f"`git config --global --add safe.directory {shlex.quote(folder)}`."
        )
    if done.returncode and (done.returncode != 1 or complaints):
        reason = one_line(" ".join(complaints), 300) or f"exit status {done.returncode}"
        raise GitError(f"Git failed in {folder}: {reason}")
    return os.fsdecode(done.stdout)


def git_if_present(folder: str, *arguments: str, stdin: bytes = b"") -> str:
    """As `git`, but empty where a partial clone lacks the files that the answer needs."""
    try:
        return git(folder, *arguments, stdin=stdin)
    except GitError:
        if is_partial(folder):
            return ""
        raise


def is_partial(folder: str) -> bool:
    """Whether this clone leaves some files on its remote until they are needed."""
    return bool(git(folder, "config", "--get-regexp", r"^remote\..*\.promisor$"))
