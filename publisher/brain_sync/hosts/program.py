"""How a timer or an agent starts brain-sync: by a path that lasts, and with no shell's environment."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path, PureWindowsPath
from typing import Literal

from brain_sync.format.errors import BrainError
from brain_sync.format.text import one_line
from brain_sync.version import __version__

Shell = Literal["cmd", "powershell", "bash"]

_PLAIN_WORD = re.compile(r"[\w:/.-]+")
_POWERSHELL_QUOTE = re.compile("['\u2018-\u201b]")
_NAME = "brain-sync"
_SCRIPT = f"{_NAME}.exe" if os.name == "nt" else _NAME
_PATIENCE = 60  # seconds

# These locate brain-sync's own files, Git's settings and the certificates to trust.
OUR_PLACES = (
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
)


@dataclass(frozen=True)
class Program:
    command: tuple[str, ...]
    installation: tuple[str, ...] = ()  # what must be run before `command` exists

    @property
    def plan(self) -> list[str]:
        step = f"Install a copy of brain-sync that outlasts uv's cache: {shlex.join(self.installation)}"
        return [step] if self.installation else []

    def ensure(self) -> None:
        if self.installation and not Path(self.command[0]).exists():
            try:
                run_tool(self.installation, seconds=600)
            except BrainError as error:
                raise BrainError(f"{error} Get that command to work, then try again.") from None


def lasting_program() -> Program:
    """This brain-sync, or if it runs from a cache as under uvx, a copy installed from the same source."""
    if not any(map(_is_cached, (Path(sys.prefix, "pyvenv.cfg"), Path(__file__).resolve()))):
        script = Path(sysconfig.get_path("scripts"), _SCRIPT)
        # Without -P, a hook would import modules from whichever repository the agent is in.
        return Program((str(script),) if script.exists() else (sys.executable, "-P", "-m", "brain_sync"))
    source = _source()
    if not (uv := os.environ.get("UV") or shutil.which("uv")):
        raise _needs_installing("uv", "tool", "install", source)
    tools = run_tool((uv, "tool", "dir", "--color", "never")).strip()
    script = Path(tools, _NAME, "Scripts" if os.name == "nt" else "bin", _SCRIPT)
    if not script.exists():
        return Program((str(script),), (uv, "tool", "install", source))
    if run_tool((str(script), "--version")).split()[-1:] != [__version__]:
        raise _needs_installing("uv", "tool", "install", "--force", source)  # it may have extras to keep
    return Program((str(script),))


def _needs_installing(*command: str) -> BrainError:
    return BrainError(
        "This brain-sync runs from a cache, which can be cleaned at any time, so nothing was set up. "
        f"Install it, then try again:\n  {shlex.join(command)}"
    )


def _is_cached(path: Path) -> bool:
    """Caches carry a standard tag. So do uv's ordinary environments, to keep them out of backups."""
    return any(
        (folder / "CACHEDIR.TAG").exists() and not (folder / "pyvenv.cfg").exists() for folder in path.parents
    )


def _source() -> str:
    """The requirement that this copy was installed by (PEP 610). A commit is pinned only if it was asked for."""
    if not (recorded := metadata.distribution(_NAME).read_text("direct_url.json")):
        return f"{_NAME}>={__version__}"
    origin = json.loads(recorded)
    url = origin["url"]
    if control := origin.get("vcs_info"):
        revision = control.get("requested_revision")
        url = f"{control['vcs']}+{url}{f'@{revision}' if revision else ''}"
    if folder := origin.get("subdirectory"):
        url += f"#subdirectory={folder}"
    return f"{_NAME} @ {url}"


def place_from(variable: str) -> Path | None:
    value = os.environ.get(variable, "").strip()
    return Path(value).expanduser().absolute() if value else None


def carried(variables: Iterable[str]) -> dict[str, str]:
    """Those of them that are set, as absolute paths."""
    return {name: str(place) for name in variables if (place := place_from(name))}


def shell_line(command: Sequence[str], environment: dict[str, str], windows_shell: Shell = "cmd") -> str:
    """For `sh`, or on Windows for the shell that is named. Variables are the user's there, not a shell's."""
    if sys.platform != "win32":
        settings = (f"{name}={shlex.quote(value)}" for name, value in environment.items())
        return " ".join([*settings, shlex.join(command)])
    words = [PureWindowsPath(command[0]).as_posix(), *command[1:]]  # every shell takes forward slashes
    if all(map(_PLAIN_WORD.fullmatch, words)):
        return " ".join(words)
    if windows_shell == "powershell":  # without `&`, it takes a quoted program for a string to print
        return " ".join(["&", *("'" + _POWERSHELL_QUOTE.sub(r"\g<0>\g<0>", word) + "'" for word in words)])
    return shlex.join(words) if windows_shell == "bash" else subprocess.list2cmdline(words)


def run_tool(command: Sequence[str], seconds: float = _PATIENCE) -> str:
    """Another program's output. Raises BrainError, with its own words, if it fails."""
    shown = shlex.join([Path(command[0]).name, *command[1:]])
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=seconds,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise BrainError(f"`{shown}` did not finish in {seconds:g} s.") from None
    except OSError as error:
        raise BrainError(f"`{shown}` could not be run: {error.strerror}.") from None
    if done.returncode:
        said = one_line((done.stderr or done.stdout)[-400:], 400) or f"exit code {done.returncode}"
        raise BrainError(f"`{shown}` failed: {said.rstrip('.')}.")
    return done.stdout
