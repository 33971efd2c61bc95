"""Installing and removing the timer that runs `brain-sync --scheduled`."""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from brain_sync.config import Config, Job, editing_config, load_config, replacing
from brain_sync.endpoint import find_endpoint
from brain_sync.format.errors import BrainError
from brain_sync.hosts.program import OUR_PLACES, Program, carried, shell_line
from brain_sync.hosts.schedulers import Scheduler, scheduler
from brain_sync.sources import FOLDER_VARIABLES, OTHER_VARIABLES

_NETWORK = [
    spell(f"{kind}_proxy") for kind in ("https", "http", "all", "no") for spell in (str.upper, str.lower)
]
_INSTEAD = (
    "Instead, keep `brain-sync --watch` running, or run `brain-sync schedule --no-timer`, "
    "which prints a command for cron or Task Scheduler."
)


def usable_scheduler() -> Scheduler:
    system = scheduler()
    try:
        system.check()
    except BrainError as error:
        raise BrainError(f"No timer can be installed here. {error} {_INSTEAD}") from None
    return system


@dataclass(frozen=True)
class Timer:
    system: Scheduler | None  # None when the person runs `command_line` by other means
    program: Program
    seconds: int

    @property
    def command_line(self) -> str:
        return shell_line(self._command, _environment())

    @property
    def plan(self) -> list[str]:
        if not self.system:
            return [*self.program.plan, "Save the scope below, for a timer of your own to publish."]
        files = ", ".join(map(str, self.system.files()))
        every = f"{self.seconds / 60:g} min"
        return [*self.program.plan, f"Publish every {every} with a {self.system.name} timer: {files}"]

    def install(self, job: Job) -> None:
        """All of it, or else leave the earlier schedule, if any, as it was."""
        self.program.ensure()
        earlier, files = load_config(), self.system.files() if self.system else []
        before = [path.read_bytes() if path.exists() else None for path in files]
        token = find_endpoint(job.endpoint, earlier).token
        # First, because a timer may fire as soon as it is loaded.
        _save(job, [*map(str, files), self.program.command[0]], token, job.endpoint)
        if not self.system:
            return
        try:
            for path, content in zip(files, self._contents(self.system), strict=True):
                _put(path, content)
            self.system.start()
        except BaseException as error:
            _save(
                earlier.scheduled_job, earlier.timer_files, earlier.tokens.get(job.endpoint, ""), job.endpoint
            )
            _restore(self.system, before)
            if isinstance(error, BrainError | OSError):
                raise BrainError(f"The timer was not installed. {error} {_INSTEAD}") from None
            raise

    @property
    def _command(self) -> list[str]:
        return [*self.program.command, "--scheduled"]

    def _contents(self, system: Scheduler) -> list[bytes]:
        return system.contents(self._command, _environment(), self.seconds)


def remove_timer() -> bool:
    """Whether there was one. The consent goes first, so that a timer that will not stop publishes nothing."""
    system = scheduler()
    with editing_config() as config:
        existed, config.scheduled_job, config.timer_files = bool(config.scheduled_job), None, []
    if not any(path.exists() for path in system.files()):
        return existed
    try:
        system.stop()
    except BrainError:
        if _is_running(system):
            raise
    for path in system.files():
        path.unlink(missing_ok=True)
    return True


def missing_part(config: Config) -> str:
    """Why the timer cannot run, as far as files show; empty if it can."""
    gone = next((name for name in config.timer_files if not Path(name).exists()), None)
    return f"the timer cannot run, as {gone} is gone. Run `brain-sync schedule` again." if gone else ""


def _is_running(system: Scheduler) -> bool:
    try:
        system.require_running()
    except BrainError:
        return False
    return True


def _environment() -> dict[str, str]:
    """Never a secret: a unit's variables can be listed, so a proxy with a password stays behind."""
    folders = [str(Path(git).absolute().parent)] if (git := shutil.which("git")) else []
    plain = {name: os.environ.get(name, "") for name in (*_NETWORK, *OTHER_VARIABLES)}
    return (
        carried(("HOME", *FOLDER_VARIABLES, *OUR_PLACES))
        | {name: value for name, value in plain.items() if value and "@" not in value}
        | {"PATH": os.pathsep.join(dict.fromkeys([*folders, *os.defpath.split(os.pathsep)]))}
    )


def _save(job: Job | None, files: list[str], token: str, endpoint: str) -> None:
    with editing_config() as config:
        config.scheduled_job, config.timer_files = job, files
        config.tokens = {url: secret for url, secret in (config.tokens | {endpoint: token}).items() if secret}


def _put(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)
    path.chmod(0o644)


def _restore(system: Scheduler, before: list[bytes | None]) -> None:
    """The scheduler has just refused, and may again. That first refusal is the one reported."""
    with suppress(BrainError):
        system.stop()
    for path, content in zip(system.files(), before, strict=True):
        if content is not None:
            _put(path, content)
        elif path.exists():
            path.unlink()
    if all(before):
        with suppress(BrainError):
            system.start()
