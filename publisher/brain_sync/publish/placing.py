"""Which repository a session belongs to. It is never guessed from a folder's name."""

from collections.abc import Iterator, Mapping
from enum import StrEnum
from typing import NamedTuple

from brain_sync.config import FolderMap, Job
from brain_sync.format.aliases import Aliases
from brain_sync.format.redaction import Redactor
from brain_sync.format.repositories import EVERYTHING, LOCAL, Scope
from brain_sync.publish.checkouts import Checkout, is_inside, remote_names
from brain_sync.publish.folders import Folders, Known, Sighting


class Basis(StrEnum):
    ORIGIN = "by its origin"
    UPSTREAM = "by its upstream remote, as origin is out of scope"
    TRANSCRIPT = "by the origin saved in the transcript"
    EARLIER = "by the origin that an earlier sync saw, as the folder is gone"
    REUSED = "by the origin that an earlier sync saw, as the folder has another now"
    WORKTREE = "by the checkout that this removed worktree was made from"
    ABOVE = "by the checkout that held this folder"
    MAP = "by --map"
    FOLDER = "by folder, having no origin"


_BASES = {
    Known.TODAY: Basis.ORIGIN,
    Known.BEFORE_REUSE: Basis.REUSED,
    Known.BEFORE_REMOVAL: Basis.EARLIER,
    Known.FROM_ABOVE: Basis.ABOVE,
}


class Placement(NamedTuple):
    repository: str
    basis: Basis
    root: str  # what the session's paths are made relative to
    in_scope: bool
    other_names: tuple[
        str, ...
    ] = ()  # out of scope: what another job may have called it, such as its upstream

    @property
    def names(self) -> tuple[str, ...]:
        """All that the repository may be stored under."""
        return (self.repository, *self.other_names)

    @property
    def is_local(self) -> bool:
        """Whether it is only a folder, which a personal Brain takes."""
        return self.basis is Basis.FOLDER


class Placer:
    """Git is asked once for each checkout, so make a new one to see changes."""

    def __init__(
        self,
        job: Job,
        accepted: Scope,
        aliases: Aliases,
        remembered: Mapping[str, Checkout],
        redactor: Redactor,
        sightings: Mapping[str, list[Sighting]] | None = None,
        saved_maps: Mapping[str, FolderMap] | None = None,
    ) -> None:
        self._job, self._accepted, self._aliases, self._redactor = job, accepted, aliases, redactor
        self._wanted = (
            Scope(tuple(map(aliases.current, job.repositories))) if job.repositories else EVERYTHING
        )
        self.folders = Folders(remembered, sightings or {})
        self._maps = {**(saved_maps or {}), **{folder: FolderMap(name) for folder, name in job.folder_map}}
        self._overridden: set[tuple[str, str]] = set()  # each mapped folder, with an origin that gave way
        self._placed: dict[tuple[str, str, Checkout | None, Known], Placement | None] = {}

    def place(self, cwd: str | None, saved_origin: str | None, *uuids: str) -> Placement | None:
        """None if nothing says which repository it is. `uuids` are the session's own, and its parent's."""
        key = (cwd or "", saved_origin or "", *self.folders.checkout_of(cwd or "", uuids))
        if key not in self._placed:
            self._placed[key] = self._place(*key)
        return self._placed[key]

    def in_scope_at(self, folder: str) -> str:
        """The repository in a folder, or "" if it has none that is in scope."""
        placement = self.place(folder, None)
        return placement.repository if placement and placement.in_scope else ""

    def repositories_in_scope(self) -> set[str]:
        """Those that the job names in full, and those in scope that this machine is known to have had."""
        names = {name for name in self._job.repositories if not name.endswith("*")}
        for checkout in self.folders.remembered.values():
            names.update(checkout.origin, checkout.upstream)
        names.update(placement.repository for placement in self._placed.values() if placement)
        options = (self._option(name, Basis.ORIGIN, "") for name in names)
        return {option.repository for option in options if option.in_scope}

    def new_maps(self) -> dict[str, FolderMap]:
        """The job's own, as they may be kept: overriding no origin but those that the preview showed."""
        return {
            folder: FolderMap(name, tuple(sorted(origin for at, origin in self._overridden if at == folder)))
            for folder, name in self._job.folder_map
        }

    def _place(
        self, cwd: str, saved_origin: str, checkout: Checkout | None, known: Known
    ) -> Placement | None:
        found = list(self._by_git(cwd, remote_names(saved_origin), checkout, known))
        if best := next((option for option in found if option.in_scope), None):
            return best
        if mapped := self._by_map(cwd, found):
            return mapped
        if found:
            return found[0]._replace(other_names=tuple(option.repository for option in found[1:]))
        if not self._job.machine or cwd in self.folders.failures:
            return None
        folder = checkout.main if checkout and _is_removed_worktree(checkout, known) else cwd
        return self._option(LOCAL + self._redactor.redact(folder or "unknown")[:900], Basis.FOLDER, cwd)

    def _by_git(
        self, cwd: str, saved: tuple[str, ...], checkout: Checkout | None, known: Known
    ) -> Iterator[Placement]:
        """The names that it could go by, best first."""
        # What the transcript says was true for this session; the folder may have held another since.
        if checkout and (not saved or not set(saved).isdisjoint((*checkout.origin, *checkout.upstream))):
            basis = Basis.WORKTREE if _is_removed_worktree(checkout, known) else _BASES[known]
            by_upstream = Basis.UPSTREAM if known is Known.TODAY else basis
            origin = checkout.origin if not saved or not set(saved).isdisjoint(checkout.origin) else ()
            yield from (self._option(name, basis, checkout.root) for name in origin)
            yield from (self._option(name, by_upstream, checkout.root) for name in checkout.upstream)
        yield from (
            self._option(name, Basis.TRANSCRIPT, checkout.root if checkout else cwd) for name in saved
        )

    def _by_map(self, cwd: str, found: list[Placement]) -> Placement | None:
        covering = [folder for folder in self._maps if is_inside(cwd, folder)]
        if not covering:
            return None
        folder = max(covering, key=len)
        mapping = self._maps[folder]
        # Mapping a parent folder must not sweep up the other repositories checked out beneath it.
        may_be_a_checkout = found or cwd in self.folders.failures
        if may_be_a_checkout and not is_inside(folder, found[0].root if found else cwd):
            return None
        if found:
            origin = found[0].repository
            if mapping.overrides is not None and origin not in mapping.overrides:  # the folder was reused
                return None
            self._overridden.add((folder, origin))
        return self._option(mapping.repository, Basis.MAP, folder)

    def _option(self, name: str, basis: Basis, root: str) -> Placement:
        current = self._aliases.current(name)
        wanted = any(spelling in self._wanted for spelling in self._aliases.spellings(name))
        return Placement(current, basis, root, wanted and current in self._accepted)


def _is_removed_worktree(checkout: Checkout, known: Known) -> bool:
    return known is Known.BEFORE_REMOVAL and checkout.main not in ("", checkout.root)
