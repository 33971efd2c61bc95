"""The transcripts under `projects/<slug>/agent-transcripts`, in JSON Lines or plain text."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from brain_sync.sources._disk import WholeFile, children, descendants, files_among
from brain_sync.sources._json import line_records, lines
from brain_sync.sources._values import Record, dig
from brain_sync.sources.base import Chat, Damage
from brain_sync.sources.cursor._chat import Clues
from brain_sync.sources.cursor._folders import from_slug, touched_paths
from brain_sync.sources.cursor._messages import Messages
from brain_sync.sources.cursor._text import SPEAKERS, text_messages


@dataclass
class TranscriptFile(WholeFile):
    chat_id: str
    slug: str
    parent: str

    def read(self, clues: Clues, damage: Damage) -> Iterator[Chat]:
        paths = touched_paths(Messages(Chat("", None)).events(self._messages(Damage())))
        chat = Chat(
            self.chat_id,
            from_slug(self.slug, clues.known_folders, paths),
            is_subagent=bool(self.parent),
            parent_uuid=self.parent or None,
            started_at=self.file.modified_at,
        )
        chat.events = Messages(chat).events(self._messages(damage))
        yield chat

    def _messages(self, damage: Damage) -> Iterator[Record]:
        with Path(self.file.path).open("rb") as stream:
            rest = lines(stream, damage)
            for line in rest:  # the first line that either form could have written tells them apart
                if _decoded(line).rstrip() in SPEAKERS:
                    yield from text_messages(map(_decoded, chain([line], rest)))
                elif records := line_records(line, damage):
                    later = (record for more in rest for record in line_records(more, damage))
                    for record in chain(records, later):
                        yield {"content": dig(record, "message", "content"), **record}


def transcripts(projects: Path, damage: Damage) -> list[TranscriptFile]:
    """Every transcript, the better copies of a chat first."""
    found = []
    for project in children(projects, damage):
        listed = descendants(f"{project.path}/agent-transcripts", damage)
        for file in files_among(listed, (".jsonl", ".txt"), damage):
            path = Path(file.path)
            folder = path.parent
            parent = folder.parent.name if folder.name == "subagents" else ""
            if parent or folder.name in (path.stem, "agent-transcripts"):
                found.append(TranscriptFile(file, path.stem, project.name, parent))
    return sorted(found, key=lambda copy: (not copy.parent, copy.key.endswith(".txt"), -copy.file.size))


def _decoded(line: bytes) -> str:
    return line.decode("utf-8-sig", errors="replace").rstrip("\r\n")
