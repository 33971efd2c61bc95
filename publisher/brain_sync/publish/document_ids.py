"""The ids of documents, by which a changed file replaces its earlier text."""

import hashlib
import os
from pathlib import Path

from brain_sync.format.aliases import Aliases
from brain_sync.format.protocol import Hello, Stored
from brain_sync.format.sessions import DOCUMENT
from brain_sync.publish.audiences import StoredSessions
from brain_sync.publish.checkouts import Checkout


def file_id(path: Path, checkout: Checkout | None) -> str:
    """The same in every clone and worktree, so that a change made in any of them replaces the old text."""
    if not checkout or not checkout.main:
        return _digest(str(path))
    repository = next(iter(checkout.origin), checkout.main)
    return _digest(f"{repository} {path.relative_to(checkout.root).as_posix()}")


class PublishedDocuments:
    """A person's documents on one server.

    The first repository that a file is added to has it under the file's id. Each other has a copy of its own.
    """

    def __init__(self, stored: StoredSessions, hello: Hello | None) -> None:
        self._by_uuid = {uuid: session for (source, uuid), session in stored.items() if source == DOCUMENT}
        self._aliases = Aliases(hello.repository_aliases if hello else {})

    def __bool__(self) -> bool:
        return bool(self._by_uuid)

    def copy_in(self, repository: str, file: str) -> Stored | None:
        """What this repository has of the file with this id."""
        current = self._aliases.current(repository)
        uuids = [file, *(_digest(f"{file} {name}") for name in self._aliases.spellings(current))]
        copies = [self._by_uuid[uuid] for uuid in uuids if uuid in self._by_uuid]
        return next((copy for copy in copies if copy.repository == current), None)

    def copies(self, file: str) -> list[Stored]:
        """What every repository has of it."""
        repositories = sorted({document.repository for document in self._by_uuid.values()})
        return list(filter(None, (self.copy_in(repository, file) for repository in repositories)))

    def uuid_for(self, repository: str, file: str) -> str:
        """The id to publish it under in this repository."""
        if copy := self.copy_in(repository, file):
            return copy.uuid
        if file in self._by_uuid:
            return _digest(f"{file} {self._aliases.current(repository)}")
        return file


def _digest(name: str) -> str:
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:32]
