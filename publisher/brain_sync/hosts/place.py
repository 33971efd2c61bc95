"""The repository and branch that a person or an agent stands in."""

from pathlib import Path
from typing import NamedTuple

from brain_sync.client.projects import project_for
from brain_sync.format.protocol import Hello
from brain_sync.format.repositories import repository_name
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
        return project_for(self.remotes, self.folder, hello)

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
