"""Which repository a session belongs to. It is never guessed from a folder's name."""

import os
from collections.abc import Mapping
from enum import StrEnum
from pathlib import PurePath
from typing import NamedTuple

from brain_sync.config import Job
from brain_sync.format.aliases import Aliases
from brain_sync.format.redaction import Redactor
from brain_sync.format.repositories import EVERYTHING, LOCAL, Scope
from brain_sync.publish.checkouts import Checkout, checkout_root, read_checkout, remote_names


class Basis(StrEnum):
    ORIGIN = "by its origin"
    UPSTREAM = "by its upstream remote, as origin is out of scope"
    TRANSCRIPT = "by the origin saved in the transcript, as the folder is gone"
    EARLIER = "by the origin that an earlier sync saw, as the folder is gone"
    MAP = "by --map"
    FOLDER = "by folder, having no origin"


class Placement(NamedTuple):
    repository: str
    basis: Basis
    root: str  # what the session's paths are made relative to
    in_scope: bool


class Placer:
    """Git is asked once for each checkout, so make a new one to see changes."""

    def __init__(
        self,
        job: Job,
        accepted: Scope,
        aliases: Aliases,
        remembered: Mapping[str, Checkout],
        redactor: Redactor,
    ) -> None:
        self._job, self._accepted, self._aliases, self._redactor = job, accepted, aliases, redactor
        self._wanted = (
            Scope(tuple(map(aliases.current, job.repositories))) if job.repositories else EVERYTHING
        )
        self.remembered = dict(remembered)  # by working directory; it grows as folders are seen
        self._checkouts: dict[str, Checkout] = {}
        self._placed: dict[tuple[str | None, str | None], Placement | None] = {}

    def place(self, cwd: str | None, saved_origin: str | None) -> Placement | None:
        """None if nothing says which repository it is."""
        if (cwd, saved_origin) not in self._placed:
            self._placed[cwd, saved_origin] = self._place(cwd or "", saved_origin or "")
        return self._placed[cwd, saved_origin]

    def _place(self, cwd: str, saved_origin: str) -> Placement | None:
        found = self._by_git(cwd, saved_origin)
        mapped = [(folder, name) for folder, name in self._job.folder_map if is_inside(cwd, folder)]
        if mapped and not (found and any(option.in_scope for option in found)):
            folder, name = max(mapped, key=lambda pair: len(pair[0]))
            # Mapping a parent folder must not sweep up the other repositories checked out beneath it.
            if not found or is_inside(folder, found[0].root or cwd):
                return self._option(name, Basis.MAP, folder)
        if found:
            return next((option for option in found if option.in_scope), found[0])
        if self._job.machine:
            return self._option(LOCAL + self._redactor.redact(cwd or "unknown")[:900], Basis.FOLDER, cwd)
        return None

    def _by_git(self, cwd: str, saved_origin: str) -> list[Placement]:
        """The names that it could go by, best first."""
        if os.path.isabs(cwd) and os.path.isdir(cwd):  # noqa: PTH112, PTH117 (these never raise)
            root = checkout_root(cwd)
            if root and root not in self._checkouts:
                self._checkouts[root] = read_checkout(root)
            self.remembered[cwd] = self._checkouts[root] if root else Checkout(cwd)
            return self._options(self.remembered[cwd], Basis.ORIGIN, Basis.UPSTREAM)
        earlier = self.remembered.get(cwd, Checkout(""))
        saved = remote_names(saved_origin)
        options = [self._option(name, Basis.TRANSCRIPT, earlier.root) for name in saved]
        # What the transcript says was true for this session; the folder may have held another since.
        if not saved or set(saved) & set(earlier.origin):
            options += self._options(earlier, Basis.EARLIER, Basis.EARLIER)
        return options

    def _options(self, checkout: Checkout, by_origin: Basis, by_upstream: Basis) -> list[Placement]:
        return [
            *(self._option(name, by_origin, checkout.root) for name in checkout.origin),
            *(self._option(name, by_upstream, checkout.root) for name in checkout.upstream),
        ]

    def _option(self, name: str, basis: Basis, root: str) -> Placement:
        current = self._aliases.current(name)
        wanted = any(spelling in self._wanted for spelling in self._aliases.spellings(name))
        return Placement(current, basis, root, wanted and current in self._accepted)


def is_inside(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies beneath it, as written or with links followed."""
    if not path or not folder or "\0" in path:
        return False
    return any(
        PurePath(spell(path)).is_relative_to(spell(folder)) for spell in (os.path.normpath, os.path.realpath)
    )
