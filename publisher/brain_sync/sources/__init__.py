"""One reader for each agent. To add one, write a module that satisfies `Source` and list it here."""

from brain_sync.sources import claude, codex, cursor, gemini, opencode
from brain_sync.sources.base import Source

SOURCES: tuple[Source, ...] = (claude, codex, cursor, gemini, opencode)
