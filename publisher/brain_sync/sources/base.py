"""What a reader of one agent's chats provides. Readers only read: no redaction, Git or network."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from brain_sync.format.edits import Edit
from brain_sync.format.sessions import Role, Status


@dataclass(slots=True)
class Entry:
    """One message, thought, tool call or tool result, as plain text that is not JSON-escaped."""

    role: Role
    text: str
    at: int | None = None  # milliseconds; only a time that the client wrote, as it helps identify the entry
    id: str | None = None  # the client's own, unique in the session; else time, role and occurrence serve
    tool: str = ""  # the tool's name, on its call and on its result
    call: str = ""  # the client's id of the tool call, on the call and on its result
    status: Status = ""  # on a result: the tool failed, or was not allowed to run
    known_as: Role | None = None  # with no `id`: the role under which an earlier reader had it stored
    command: str = ""  # the command line of a shell call, or of a run that the person typed with `!`
    exit_code: int | None = None  # on a command's result, where the client wrote it
    # On a call: what it asks for, which happened unless its result failed or was refused.
    # On a result: what the client saw change besides.
    edits: tuple[Edit, ...] = ()
    undone: bool = False  # the person took this turn back

    def recast(self, role: Role) -> None:
        """Correct the role, and keep the identity that the entry had under the old one."""
        self.known_as = self.known_as or self.role
        self.role = role


@dataclass(frozen=True, slots=True)
class Touch:
    """The entry just before this read or edited a file."""

    path: str  # absolute, where the reader can tell
    edited: bool


class Place(NamedTuple):
    """Somewhere that a session ran. Either part is empty if the transcript does not give it."""

    folder: str
    origin: str = ""  # a Git remote saved in the transcript


@dataclass(slots=True)
class Chat:
    """One session. The fields down to `opening` are known at once; the rest, when `events` ends."""

    uuid: str
    cwd: str | None
    origin: str | None = None  # a Git remote saved in the transcript
    is_subagent: bool = False
    parent_uuid: str | None = None
    forked_from: str | None = None
    opening: str = ""  # stands for its first turn, for a client whose forks copy that and name no original
    events: Iterator[Entry | Touch] = field(default_factory=lambda: iter(()))
    started_at: int | None = None  # stands in for entries that have no time
    ended_at: int | None = None
    title: str | None = None  # the client's own; without one the first prompt serves
    branch: str | None = None
    model: str | None = None
    parent_call: str | None = None  # for a subagent: the `Entry.call` in its parent that started it
    places: set[Place] = field(default_factory=set)  # everywhere that it ran, `cwd` included
    # The client deletes the turns that are undone. So an entry that was published earlier and is missing now,
    # although later ones are there, was undone.
    erases_undone: bool = False
    # A caller may set this before it reads `events`. A reader that can carry on later calls it once, when every
    # event so far is final and those still to come may change as the file grows.
    on_bookmark: Callable[["Bookmark"], None] | None = None

    def __post_init__(self) -> None:
        self.ran_in(self.cwd, self.origin)

    def ran_in(self, folder: str | None, origin: str | None = None) -> None:
        """Add to `places`."""
        if folder or origin:
            self.places.add(Place(folder or "", origin or ""))


class Damage(Counter[str]):
    """Counts what could not be read, by kind: `line`, `row` or `file`."""


class Bookmark(Protocol):
    """A place in a transcript, with all that its reader knew there. It can be read from once."""

    def holds(self) -> bool:
        """Whether the file has only grown since."""

    def read(self, damage: Damage) -> Iterator[Chat]:
        """As `Transcript.read`, but the first chat's events start here."""


class Transcript(Protocol):
    """A file, or part of a database, that holds sessions. It is pickled to reach a worker process."""

    @property
    def key(self) -> str:
        """Names it on this machine, and in a report that it could not be read."""

    @property
    def stamp(self) -> str:
        """Changes whenever reading it would give something new."""

    @property
    def archived(self) -> bool: ...

    def read(self, damage: Damage) -> Iterator[Chat]:
        """Yield its sessions. Each one's `events` is read to the end, or not at all, before the next.

        Raises:
            OSError, sqlite3.Error: It cannot be read now. Damage inside it is counted, not raised.
        """


class Source(Protocol):
    """One agent product. A module satisfies this."""

    NAME: str  # as `--source` takes it, and as sessions are filed
    LABEL: str  # as people know the product
    VERSION: int  # raise it when the reader's output changes, so that files are read again
    FOLDER_VARIABLES: tuple[str, ...]  # the environment variables that name its folders
    OTHER_VARIABLES: tuple[str, ...]  # the others that its reader heeds

    def folders(self) -> list[Path]:
        """Where its chats are, or would be: the folders to watch."""

    def memory_folders(self, checkout: Path) -> list[Path]:
        """Where the agent keeps Markdown notes of its own about that checkout. They may not exist."""

    def discover(self, damage: Damage) -> Iterator[Transcript]:
        """List its transcripts, opening as little as possible."""
