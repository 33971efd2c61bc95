"""What earlier syncs learned. Losing it costs time, and the origins of folders that are gone or reused."""

import json
import logging
from typing import Generic, TypeVar

import msgspec
from msgspec import Struct

from brain_sync.config import replacing, state_dir
from brain_sync.format import times
from brain_sync.format.protocol import Hello
from brain_sync.publish.checkouts import Checkout
from brain_sync.publish.folders import Sighting
from brain_sync.publish.merges import Branches
from brain_sync.publish.preparing import Measure

logger = logging.getLogger(__name__)

T = TypeVar("T")


class SeenChat(Struct, array_like=True):
    uuid: str
    cwd: str | None
    origin: str | None  # with no credentials
    is_subagent: bool
    parent_uuid: str
    read: bool = False  # False if it was out of scope, and so only its start was looked at
    measure: Measure | None = None
    held_from: int | None = None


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
SERVERS = _File("servers.json", dict[str, Hello])  # by endpoint: a dry run uses its patterns and aliases
OUTCOMES = _File("outcomes.json", dict[str, Outcome])  # by endpoint


def note_outcome(endpoint: str, failure: str = "") -> None:
    outcomes = OUTCOMES.load()
    outcome = outcomes.setdefault(endpoint, Outcome())
    if failure:
        outcome.last_failure_at, outcome.last_failure = times.now(), failure
    else:
        outcomes[endpoint] = Outcome(last_success_at=times.now())
    OUTCOMES.save(outcomes)
