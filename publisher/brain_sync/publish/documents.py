"""Design notes and runbooks, each published as a session whose entries are its sections."""

import os
from collections.abc import Iterable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from brain_sync.client.projects import project_for
from brain_sync.config import Config, Job
from brain_sync.format.errors import BrainError, InvalidError
from brain_sync.format.protocol import Hello, Stored
from brain_sync.format.redaction import Redactor
from brain_sync.format.repositories import LOCAL
from brain_sync.format.sessions import DOCUMENT, Role
from brain_sync.publish import state
from brain_sync.publish.audiences import StoredSessions, Withdrawal
from brain_sync.publish.checkouts import Checkout, checkout_root, git, read_checkout
from brain_sync.publish.document_ids import PublishedDocuments, file_id
from brain_sync.publish.document_texts import read_document, sections
from brain_sync.publish.exclusions import leave_out_excluded
from brain_sync.publish.plan import Plan, Planned, filed
from brain_sync.publish.preparing import Cutoff, Prepared, Preparer
from brain_sync.publish.revisions import Revisions, is_gone, modified_at, tracked_under
from brain_sync.publish.spool import SpoolReader, SpoolWriter
from brain_sync.sources import SOURCES
from brain_sync.sources.base import Chat, Entry

SUFFIXES = (".md", ".markdown", ".mdx", ".txt", ".rst", ".adoc")  # what is taken from a folder

_VERSION = 1  # raise it when a file would be cut differently


class Selection(NamedTuple):
    """What a person asked `add` to publish."""

    paths: tuple[Path, ...]
    memory_of: Path | None = None  # a folder in the checkout whose agents' own notes are wanted too


class _Document(NamedTuple):
    path: Path
    title: str
    repository: str
    checkout: Checkout | None


class DocumentSurvey:
    """Decides what `add` publishes and withdraws. With `republish`, an older copy replaces a newer."""

    def __init__(
        self, job: Job, hello: Hello | None, spool: Path, stored: StoredSessions, *, republish: bool = False
    ) -> None:
        self._job = job
        self._hello = hello
        self._republish = republish
        self._published = PublishedDocuments(stored, hello)
        redactor = Redactor(hello.redact_patterns if hello else ())
        self._preparer = Preparer(redactor, SpoolWriter(spool), Cutoff())
        self._read_checkout = cache(_checkout)
        self._plan = Plan()
        self._planned: dict[str, Planned] = {}  # by uuid, as a file may be named twice

    def plan(self, selection: Selection, config: Config) -> Plan:
        """A file that was named must be fit to publish. One that was found in a folder is reported and skipped."""
        for named in map(_absolute, selection.paths):
            if named.is_file():
                self._add_file(named)
            else:
                self._add_folder(named)
        if selection.memory_of:
            self._add_memory(selection.memory_of)
        self._preparer.spool.flush()
        self._plan.sessions = list(self._planned.values())
        if self._plan.older_copies:  # then this checkout is behind, and what it lacks may be yet to come
            self._plan.withdrawals.clear()
        leave_out_excluded(self._plan, config)
        return self._plan

    def _add_file(self, path: Path) -> None:
        document = self._document(path, path.parent)
        self._add(document, read_document(path))
        if self._published and document.checkout and not self._stored(document):
            earlier = Revisions(document.checkout, path).earlier_paths()
            self._withdraw_gone(self._document(old, path.parent) for old in earlier)

    def _add_folder(self, folder: Path) -> None:
        """Git removes a folder with its last file, so one that is gone may still have documents to withdraw."""
        checkout = self._checkout_at(folder)
        files = _files_in(folder, asks_git=checkout is not None) if folder.is_dir() else []
        self._add_found(self._document(path, folder.parent) for path in files)
        earlier = _added_from(folder)
        if checkout and self._published:
            earlier |= tracked_under(checkout, folder)
        withdrawn = self._withdraw_gone(self._document(path, folder.parent) for path in earlier - set(files))
        if files or withdrawn:
            return
        if not folder.is_dir():
            raise InvalidError(f"{folder} is not a file or a folder. Check the path.")
        raise InvalidError(
            f"{folder} holds no {', '.join(SUFFIXES)} file that is neither hidden nor ignored by Git. "
            "Name any other text file itself."
        )

    def _add_memory(self, standing_in: Path) -> None:
        checkout = self._checkout_at(standing_in)
        if not checkout:
            raise InvalidError(
                "--agent-memory is for the repository that you stand in. Run it in a checkout."
            )
        repository = self._repository(checkout)
        roots = dict.fromkeys(map(Path, (checkout.root, checkout.main)))  # worktrees share the checkout's
        has_any = False
        for source in SOURCES:
            for folder in [_absolute(folder) for root in roots for folder in source.memory_folders(root)]:
                describe = partial(self._memory_document, folder, source.LABEL, repository)
                files = _files_in(folder, asks_git=False)
                self._add_found(map(describe, files))
                withdrawn = self._withdraw_gone(map(describe, _added_from(folder)))
                has_any = has_any or bool(files or withdrawn)
        if not has_any:
            raise InvalidError(f"No agent on this machine keeps memory files for {checkout.root}.")

    def _document(self, path: Path, titled_from: Path) -> _Document:
        """In a checkout it is titled by its path from the root, and elsewhere from `titled_from`."""
        place = self._read_checkout(checkout_root(str(path.parent))) or Checkout(str(titled_from))
        title = path.relative_to(place.root).as_posix()
        return _Document(path, title, self._repository(place), self._checkout_at(path.parent))

    def _memory_document(self, folder: Path, agent: str, repository: str, path: Path) -> _Document:
        title = f"{agent} memory: {path.relative_to(folder).as_posix()}"
        return _Document(path, title, repository, self._checkout_at(path.parent))

    def _add_found(self, documents: Iterable[_Document]) -> None:
        for document in documents:
            try:
                text = read_document(document.path)
            except BrainError as error:
                self._plan.unreadable[str(document.path)] = str(error).removeprefix(f"{document.path} ")
            else:
                self._add(document, text)

    def _add(self, document: _Document, text: str) -> None:
        title = self._preparer.texts.label(document.title)
        if self._is_older(document, text):
            self._plan.older_copies.append(title)
            return
        uuid = self._published.uuid_for(document.repository, file_id(document.path, document.checkout))
        measure, spooled, _ = self._prepare(uuid, text)
        assert measure  # the text is not blank
        changed_at = modified_at(document.path)
        header = structs.replace(measure.header, title=title, started_at=changed_at, ended_at=changed_at)
        self._planned[uuid] = Planned(
            filed(header, document.repository),
            measure.entries,
            measure.bytes,
            measure.secrets,
            folder=str(document.path),
            spooled=spooled,
        )

    def _withdraw_gone(self, documents: Iterable[_Document]) -> int:
        """Withdraw those of these that are published and have been deleted. Returns how many."""
        withdrawn = 0
        for document in sorted(documents, key=lambda document: document.path):
            stored = self._stored(document)
            if stored and is_gone(document.path, document.checkout) and not self._is_older(document, None):
                self._plan.withdrawals[DOCUMENT, stored.uuid] = Withdrawal(
                    DOCUMENT, stored.uuid, document.title
                )
                withdrawn += 1
        return withdrawn

    def _is_older(self, document: _Document, text: str | None) -> bool:
        """Whether the published text came after this one, or with None after the file's deletion."""
        stored = self._stored(document)
        if not stored or not document.checkout:
            return False
        is_published = partial(self._has_text, stored)
        if text is not None and (self._republish or is_published(text)):
            return False
        return Revisions(document.checkout, document.path).is_older(text, is_published, stored.ended_at)

    def _has_text(self, stored: Stored, text: str) -> bool:
        spooled = self._prepare(stored.uuid, text).spooled
        if not spooled:
            return False
        self._preparer.spool.flush()
        with SpoolReader() as spool:
            return [entry.ref.body for entry in spool.entries(spooled, 0)] == stored.bodies

    def _prepare(self, uuid: str, text: str) -> Prepared:
        entries = (
            Entry(Role.SUMMARY, section, id=str(number)) for number, section in enumerate(sections(text))
        )
        # It is dated afterwards, so that its version does not change when the file is only touched.
        chat = Chat(uuid, None, events=entries, started_at=1, ended_at=1)
        return self._preparer.prepare(chat, DOCUMENT, _VERSION)

    def _stored(self, document: _Document) -> Stored | None:
        return self._published.copy_in(document.repository, file_id(document.path, document.checkout))

    def _checkout_at(self, folder: Path) -> Checkout | None:
        """The one that holds this folder, if it has a history to ask about."""
        checkout = self._read_checkout(checkout_root(str(folder)))
        return checkout if checkout and checkout.main else None

    def _repository(self, checkout: Checkout) -> str:
        if self._job.repositories:
            return self._job.repositories[0]
        remotes = (*checkout.origin, *checkout.upstream)
        if self._hello:
            return project_for(remotes, checkout.root, self._hello)
        return remotes[0] if remotes else LOCAL + checkout.root


def id_of_file(spelling: str) -> str | None:
    """The id of a file that `add` may have published, and that need no longer exist. None if this is no path."""
    path = _absolute(Path(spelling))
    if not (path.is_file() or path.suffix.lower() in SUFFIXES):
        return None
    return file_id(path, _checkout(checkout_root(str(path.parent))))


def _checkout(root: str | None) -> Checkout | None:
    return read_checkout(root) if root else None


def _absolute(path: Path) -> Path:
    """A link to a file keeps its own name and place."""
    path = Path(os.path.abspath(path.expanduser()))  # noqa: PTH100
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def _added_from(folder: Path) -> set[Path]:
    """The files in this folder that this machine has added, whether or not Git knows them."""
    paths = map(Path, state.DOCUMENTS.load().values())
    return {path for path in paths if path.is_relative_to(folder)}


def _files_in(folder: Path, *, asks_git: bool) -> list[Path]:
    """Not what Git ignores, what is hidden, or what a link leads to, as those may be private."""
    if asks_git:
        names = git(str(folder), "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
        found = {folder / name for name in names}
    else:
        found = set(folder.rglob("*"))
    return sorted(
        path
        for path in found
        if path.suffix.lower() in SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and path.is_file()
        and not path.is_symlink()
    )
