"""One reader for each agent. To add one, write a package that satisfies `Source` and list it here."""

from brain_sync.sources import claude, codex, copilot, cursor, gemini, opencode, pi, vscode
from brain_sync.sources.base import Source

SOURCES: tuple[Source, ...] = (claude, codex, cursor, gemini, opencode, copilot, vscode, pi)

LABELS = {source.NAME: source.LABEL for source in SOURCES}
NAMES = tuple(LABELS)
FOLDER_VARIABLES = tuple(sorted({name for source in SOURCES for name in source.FOLDER_VARIABLES}))
OTHER_VARIABLES = tuple(sorted({name for source in SOURCES for name in source.OTHER_VARIABLES}))
