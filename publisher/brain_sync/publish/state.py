"""What earlier syncs learned. Losing it costs time, and the origins of folders that are gone or reused."""

import json
import logging
from collections.abc import Collection
from typing import Generic, TypeVar

import msgspec
from msgspec import Struct

from brain_sync.config import replacing, state_dir
from brain_sync.format import times
from brain_sync.publish.checkouts import Checkout
from brain_sync.publish.folders import Sighting
from brain_sync.publish.merges import Branches
from brain_sync.publish.preparing import Measure
from brain_sync.sources.base import Place

logger = logging.getLogger(__name__)

T = TypeVar("T")


class SeenChat(Struct, array_like=True):
    """One session of a transcript."""

    uuid: str
    cwd: str | None
    origin: str | None  # with no credentials
    is_subagent: bool
    parent_uuid: str
    read: bool = False  # False if it began out of scope, and so was not prepared
    measure: Measure | None = None
    held_from: int | None = None
    forked_from: str = ""
    places: list[Place] | None = None  # None unless it was read to its end
    other_checkouts: dict[str, str] = {}  # that its files lie in, each with the repository that it was given
    opening: str = ""

    @property
    def uuids(self) -> tuple[str, str]:
        """Its own id and its parent's, by which earlier syncs know its checkout."""
        return self.uuid, self.parent_uuid

    @property
    def sources(self) -> list[str]:
        """The sessions whose text it shares: its parent, and what it was forked from."""
        return [uuid for uuid in (self.parent_uuid, self.forked_from) if uuid]

    @property
    def start(self) -> Place:
        """Where it began."""
        return Place(self.cwd or "", self.origin or "")

    @property
    def all_places(self) -> list[Place]:
        """Each place that it is known to have run in."""
        if self.places is not None:
            return self.places
        return [self.start] if any(self.start) else []


class Seen(Struct, array_like=True):
    """A transcript as it was last read."""

    stamp: str  # the file's, and those of the rules that it was read by
    chats: list[SeenChat]
    damage: dict[str, int]


class Outcome(Struct, rename="camel"):
    """How publishing to one server has gone."""

    last_success_at: int | None = None
    last_failure_at: int | None = None
    last_failure: str = ""


class _File(Generic[T]):
    """A mapping in one file. Of two syncs that save at once the later wins, which is harmless."""

    def __init__(self, name: str, shape: type[dict[str, T]]) -> None:
        self._name, self._shape = name, shape

    def load(self) -> dict[str, T]:
        path = state_dir() / self._name
        try:
            # `json`, because a folder's name need not be valid Unicode and only it can carry such a name.
            return msgspec.convert(json.loads(path.read_bytes()), self._shape)
        except FileNotFoundError:
            return {}
        except ValueError:
            logger.warning("%s is damaged or from another version, and will be made again.", path)
            return {}

    def save(self, values: dict[str, T]) -> None:
        with replacing(state_dir() / self._name) as file:
            file.write(json.dumps(msgspec.to_builtins(values), separators=(",", ":")).encode())


TRANSCRIPTS = _File("transcripts.json", dict[str, Seen])  # by transcript key
CHECKOUTS = _File("checkouts.json", dict[str, Checkout])  # by working directory
SIGHTINGS = _File("sightings.json", dict[str, list[Sighting]])  # by working directory
BRANCHES = _File("branches.json", dict[str, Branches])  # by checkout
OPENINGS = _File("openings.json", dict[str, list[str]])  # of excluded sessions: the uuids that begin so
OUTCOMES = _File("outcomes.json", dict[str, Outcome])  # by endpoint
DOCUMENTS = _File("documents.json", dict[str, str])  # by uuid: the file that it was last added from
FORGOTTEN = _File("forgotten.json", dict[str, int])  # by uuid: when this machine heard of it


def save_transcripts(seen: dict[str, Seen]) -> None:
    """Save what was read, without the title or the branch of any session that has been forgotten."""
    forgotten = FORGOTTEN.load()
    for transcript in seen.values():
        for chat in transcript.chats:
            if chat.measure and chat.uuid in forgotten:
                chat.measure.header.title = "(forgotten)"
                chat.measure.header.branch = ""
    TRANSCRIPTS.save(seen)


def note_forgotten(uuids: Collection[str]) -> None:
    """Drop the words that this machine's state has of these sessions, now and whenever they are read again."""
    known = FORGOTTEN.load() if uuids else {}
    new = [uuid for uuid in uuids if uuid not in known]
    if new:
        FORGOTTEN.save(known | dict.fromkeys(new, times.now()))
        save_transcripts(TRANSCRIPTS.load())
        note_documents({})


def note_documents(paths: dict[str, str]) -> None:
    """Keep the file that each of these documents was added from, unless the document has been forgotten."""
    forgotten = FORGOTTEN.load()
    known = DOCUMENTS.load() | paths
    DOCUMENTS.save({uuid: path for uuid, path in known.items() if uuid not in forgotten})


def note_outcome(endpoint: str, failure: str = "") -> None:
    """Record a success, or with `failure` what went wrong."""
    outcomes = OUTCOMES.load()
    outcome = outcomes.setdefault(endpoint, Outcome())
    if failure:
        outcome.last_failure_at, outcome.last_failure = times.now(), failure
    else:
        outcomes[endpoint] = Outcome(last_success_at=times.now())
    OUTCOMES.save(outcomes)
