"""What brain-sync keeps on this machine between runs. Every file is readable by its owner only."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import msgspec
from msgspec import Struct

from brain_sync.folders import config_path as config_path
from brain_sync.folders import state_dir as state_dir
from brain_sync.format.errors import InvalidError


class Job(Struct, frozen=True, rename="camel", omit_defaults=True, kw_only=True):
    """What to publish, and where."""

    endpoint: str = ""
    repositories: tuple[str, ...] = ()  # names or `host/org/*`; empty only with `machine`
    machine: str = ""
    visibility: str = ""  # the label that was agreed to
    sources: tuple[str, ...] = ()  # empty for all
    since: int | None = None
    until: int | None = None
    exclude_subagents: bool = False
    exclude_archived: bool = False
    excluded_sessions: tuple[str, ...] = ()
    folder_map: tuple[tuple[str, str], ...] = ()
    delay: int = 0  # milliseconds

    def repeatable(self) -> "Job":
        """Without its exclusions and maps: `Config` keeps those for all jobs, until they are taken back."""
        return msgspec.structs.replace(self, excluded_sessions=(), folder_map=())


class FolderMap(Struct, frozen=True, omit_defaults=True):
    repository: str
    overrides: tuple[str, ...] | None = None  # the origins that give way to it; None for any


class Config(Struct, rename="camel", omit_defaults=True, kw_only=True):
    endpoint: str = ""
    tokens: dict[str, str] = {}  # by endpoint. Timers and hooks have no shell to get BRAIN_TOKEN from.
    last_job: Job | None = None  # what a bare `brain-sync` offers again
    scheduled_job: Job | None = None  # what the timer may publish without asking
    timer_files: list[str] = []  # the timer's definition and its program: without one, it is dead
    originals: dict[str, str] = {}  # each file that `setup` changed: its first backup, or "" if it was new
    paused: bool = False
    excluded_folders: list[str] = []
    excluded_sessions: list[str] = []
    folder_maps: dict[str, FolderMap] = {}
    hints: dict[str, bool] = {}  # by endpoint: the choice made in `setup`. With none, there are no hints.
    agreed: dict[str, list[str]] = {}  # by endpoint: what was published or named to `setup`; `*` for all
    declined_local: bool = False  # `brain local` offered to connect the agents, and the answer was no

    def __post_init__(self) -> None:
        """The first release kept exclusions and maps in the job, where the next job lost them."""
        for job in filter(None, (self.scheduled_job, self.last_job)):
            self.excluded_sessions = list(dict.fromkeys([*self.excluded_sessions, *job.excluded_sessions]))
            self.folder_maps = {folder: FolderMap(name) for folder, name in job.folder_map} | self.folder_maps
        self.last_job = self.last_job and self.last_job.repeatable()
        self.scheduled_job = self.scheduled_job and self.scheduled_job.repeatable()

    def agree(self, endpoint: str, repositories: Iterable[str]) -> None:
        """Note that text from these repositories may go to this Brain, as hints need."""
        self.agreed[endpoint] = sorted({*self.agreed.get(endpoint, ()), *repositories})

    def agreed_with(self, endpoint: str) -> tuple[str, ...]:
        """The repositories, or `host/org/*`, that this machine has agreed to publish to this Brain."""
        names = set(self.agreed.get(endpoint, ()))
        for job in (self.last_job, self.scheduled_job):
            if job and job.endpoint == endpoint:
                # A publish of `host/org/*` was agreed to only for the repositories in its preview.
                names.update(name for name in job.repositories if not name.endswith("*"))
                if job.machine:
                    names.add("*")
        return tuple(sorted(names))


def load_config() -> Config:
    """A damaged file is an error: carrying on without it would drop the standing exclusions."""
    path = config_path()
    try:
        return msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=Config)
    except FileNotFoundError:
        return Config()
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InvalidError(
            f"{path} cannot be read: {error}. Correct it, or delete it to start afresh."
        ) from None


@contextmanager
def editing_config() -> Iterator[Config]:
    """Load the settings, and save them when the block ends, without losing another process's change."""
    from filelock import FileLock  # hooks only read, and must start fast

    path = config_path()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        config = load_config()
        yield config
        with replacing(path) as file:
            file.write(msgspec.json.format(msgspec.json.encode(config)) + b"\n")


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Write a private file that appears whole or not at all."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.", delete=False) as draft:
        try:
            yield draft
            draft.close()
            Path(draft.name).replace(path)
        finally:
            draft.close()
            Path(draft.name).unlink(missing_ok=True)
