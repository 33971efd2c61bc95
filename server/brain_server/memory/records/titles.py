"""What a task's title comes to, once the wording that agents vary is set aside."""

import re
from typing import NamedTuple

from brain_server.memory.terms import QUALIFIERS, terms

_READ_CHARS = 500
_FILLER = terms("fix finish continue complete implement work add make investigate wrap wip done task plan")
_TICKET = re.compile(
    r"(?<![\w-])(?!(?:UTF|SHA|ISO|RFC|AES|RSA|TLS|HTTP|GPT)-)[A-Z][A-Z0-9]{1,9}-\d{1,7}\b|(?<![\w&])#\d{1,7}\b"
)


class Title(NamedTuple):
    terms: frozenset[str]
    tickets: frozenset[str]

    @classmethod
    def of(cls, text: str) -> "Title":
        text = text[:_READ_CHARS]
        tickets, said = frozenset(_TICKET.findall(text)), terms(_TICKET.sub(" ", text))
        return cls(said - _FILLER or tickets or said or frozenset({text.casefold()}), tickets)

    def is_rewording_of(self, other: "Title", strictness: int = 1) -> bool:
        """One has all the other's words, and `strictness` of those for each that it adds."""
        if not (self.terms < other.terms or other.terms < self.terms):
            return False
        shared, extra = self.terms & other.terms, self.terms ^ other.terms
        if extra & QUALIFIERS or any(term.isdigit() for term in extra):
            return False
        return len(shared) >= max(2, len(extra) * strictness)
