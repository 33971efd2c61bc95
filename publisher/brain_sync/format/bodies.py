"""An entry's body: its text, and then the command and edits that its reader found, as one string.

    text NUL command NUL kind NUL path NUL old NUL new NUL kind ...

One hash and one stored value cover both, so whatever sends, shares, backs up or erases a text does the same
to its structure. The structure mostly repeats the text, which compression removes. No text holds a NUL, and
a body with no structure is just its text.
"""

from collections.abc import Callable
from typing import NamedTuple, get_args, get_type_hints

from brain_sync.format.edits import Edit
from brain_sync.format.sessions import MAX_ENTRY_BYTES
from brain_sync.format.text import storable

MAX_BODY_BYTES = 3 * MAX_ENTRY_BYTES

_SEPARATOR = "\x00"
_FIELDS_PER_EDIT = 4
_EDIT_KINDS = get_args(get_type_hints(Edit)["kind"])


class Body(NamedTuple):
    """All that an entry says."""

    text: str
    command: str = ""
    edits: tuple[Edit, ...] = ()

    @classmethod
    def parse(cls, joined: str) -> "Body":
        """The inverse of `joined`. Fields that make no edit are ignored."""
        if _SEPARATOR not in joined:
            return cls(joined)
        text, command, *fields = joined.split(_SEPARATOR)
        edits = []
        for end in range(_FIELDS_PER_EDIT, len(fields) + 1, _FIELDS_PER_EDIT):
            kind, path, old, new = fields[end - _FIELDS_PER_EDIT : end]
            if kind in _EDIT_KINDS:
                edits.append(Edit._make((path, old, new, kind)))
        return cls(text, command, tuple(edits))

    @property
    def has_structure(self) -> bool:
        """Whether there is more to it than its text."""
        return bool(self.command or self.edits)

    def joined(self) -> str:
        """The one string that is hashed and stored."""
        if not self.has_structure:
            return self.text
        fields = [self.text, self.command]
        for edit in self.edits:
            fields += [edit.kind, edit.path, edit.old, edit.new]
        return _SEPARATOR.join(map(storable, fields))

    def encoded(self) -> bytes:
        """`joined`, as UTF-8 of at most MAX_BODY_BYTES. The text itself must be within MAX_ENTRY_BYTES.

        Edits that are too large keep only their paths, and structure that is still too large is left out.
        """
        whole = self.joined().encode()
        if len(whole) <= MAX_BODY_BYTES:
            return whole
        paths_only = self._replace(edits=tuple(Edit(edit.path, "", "") for edit in self.edits))
        shorter = paths_only.joined().encode()
        if len(shorter) <= MAX_BODY_BYTES:
            return shorter
        return self.text.encode()

    def with_texts(self, change: Callable[[str], str]) -> "Body":
        """A copy with `change` applied to the text, the command, and each edit's path and sides."""

        def changed(text: str) -> str:
            return text and change(text)

        edits = tuple(
            edit._replace(path=changed(edit.path), old=changed(edit.old), new=changed(edit.new))
            for edit in self.edits
        )
        return Body(changed(self.text), changed(self.command), edits)


def text_of(joined: str) -> str:
    """A joined body's text, without its structure."""
    return joined.partition(_SEPARATOR)[0]


def changed_body(joined: str, change: Callable[[str], str]) -> str:
    """Apply `change` to each part of a joined body alone, so that no match can run from one into the next."""
    if _SEPARATOR not in joined:
        return change(joined)
    return Body.parse(joined).with_texts(change).joined()
