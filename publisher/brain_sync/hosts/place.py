"""The repository and branch that a person or an agent stands in."""

from pathlib import Path
from typing import NamedTuple

from brain_sync.format.aliases import Aliases
from brain_sync.format.errors import InvalidError, RefusedError
from brain_sync.format.protocol import Hello
from brain_sync.format.repositories import LOCAL, Scope, repository_name
from brain_sync.publish.checkouts import checkout_root, git, read_checkout


class Place(NamedTuple):
    folder: str
    root: str  # the top of the checkout; outside one, the folder
    remotes: tuple[str, ...] = ()  # the names of origin, then of upstream
    branch: str = ""  # empty on a detached head

    @classmethod
    def of(cls, folder: str) -> "Place":
        if not (root := checkout_root(folder)):
            return cls(folder, folder)
        checkout = read_checkout(root)
        branch = git(root, "branch", "--show-current").strip()
        return cls(folder, root, checkout.origin + checkout.upstream, branch)

    def project(self, hello: Hello) -> str:
        """Chosen here, so that a server never hears of a repository that it does not take."""
        accepted, aliases = Scope(tuple(hello.access.allowed_repositories)), Aliases(hello.repository_aliases)
        for name in map(aliases.current, self.remotes):
            if name in accepted:
                return name
        if self.remotes:
            raise RefusedError(
                f"This Brain does not take {self.remotes[0]}; it takes {accepted}. Name one with --repository."
            )
        if hello.access.mode != "personal":
            raise InvalidError(f"{self.folder} has no Git origin. Name a repository with --repository.")
        return LOCAL + self.folder

    def is_in(self, spelling: str) -> bool:
        """Whether a repository, in any spelling or by its short name, is this checkout's."""
        ending = "/" + (repository_name(spelling) or spelling.strip().lower())
        return any(f"/{name}".endswith(ending) for name in self.remotes)

    def relative(self, file: str) -> str:
        """A path as typed here, from the repository's root. One that names nothing here is kept as it is."""
        path, root = Path(self.folder, file), Path(self.root).resolve()
        found = path.parent.resolve() / path.name
        is_here = path.exists() or file.startswith(("./", "../"))
        return found.relative_to(root).as_posix() if is_here and found.is_relative_to(root) else file
