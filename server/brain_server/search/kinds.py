"""The kinds of document that an index holds. To add one, list it in KINDS, and make it in documents.py."""

from dataclasses import dataclass

from brain_server.search import words
from brain_server.search.places import PROSE_ROLES
from brain_server.search.query import Term
from brain_sync.format.sessions import Role

LAYOUT = 10  # raise it when the same store would be indexed differently
PHRASE_WORDS = 8  # how much of a phrase is looked up; a document runs this far into the text that follows it


@dataclass(frozen=True, eq=False)
class DocumentKind:
    """Each kind has its own index, so that BM25 compares a length with others of its kind."""

    name: str
    roles: frozenset[Role]
    analyzer: words.Analyzer
    positions: bool = True

    def spelling(self, term: Term) -> str:
        """The term as this kind's index holds it."""
        return term.word if self.analyzer is words.EXACT else term.stem

    def phrase_words(self, text: str) -> tuple[list[str], bool]:
        """The words to look up for a phrase, and whether they must follow each other."""
        tokens = self.analyzer.analyze(words.spaced(text))[:PHRASE_WORDS]
        are_adjacent = len(tokens) > 1 and self.positions and not words.UNSPACED_RUN.search(text)
        return tokens, are_adjacent


# Passages of what people and agents said.
PROSE = DocumentKind("prose", PROSE_ROLES | {Role.THINKING}, words.STEMMED)
# Pieces of all the other entries.
TOOLS = DocumentKind("tools", frozenset(Role) - PROSE.roles, words.EXACT)
# The prose of a stretch of a session as one document, for questions whose words are spread over a talk.
CHAPTERS = DocumentKind("chapters", PROSE.roles, words.TELLING, positions=False)
# Entries that edit files. Their words are hashes of the files' names and of the lines that they change.
EDITS = DocumentKind("edits", frozenset(Role), words.EXACT, positions=False)
# Lines of commands' output that look like errors, each with how its run ended.
FAILURES = DocumentKind("failures", frozenset(Role), words.EXACT, positions=False)
# Runs of a project's own commands, each with how it ended.
COMMANDS = DocumentKind("commands", frozenset(Role), words.EXACT, positions=False)

KINDS = (PROSE, TOOLS, CHAPTERS, EDITS, FAILURES, COMMANDS)
