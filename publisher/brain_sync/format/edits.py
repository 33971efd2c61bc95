"""One change to a file, as entries carry it."""

from collections import Counter
from typing import Literal, NamedTuple

EditKind = Literal["replace", "write", "delete"]


class Edit(NamedTuple):
    """One change to a file. A move is a deletion and a change.

    `replace` puts `new` where `old` was, and both are empty if only the path is known. `write` makes `new`
    the whole file. `delete` removes the file.
    """

    path: str  # from a reader, absolute where it can tell; once published, from the repository's root
    old: str
    new: str
    kind: EditKind = "replace"

    def added_lines(self) -> list[str]:
        """The lines of `new` that `old` lacks, as written. Blank lines and changes of spacing are none."""
        before = Counter(map(squeezed, self.old.split("\n")))
        added = []
        for line in self.new.split("\n"):
            key = squeezed(line)
            if before[key]:
                before[key] -= 1
            elif key:
                added.append(line.removesuffix("\r"))
        return added


def squeezed(line: str) -> str:
    """The line without any white space, which is what a formatter leaves alone."""
    return "".join(line.split())
