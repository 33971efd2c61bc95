"""What goes into a vault that anyone with a clone may read, and the briefings that let them start from it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from brain_server.access.caller import Caller
from brain_server.access.rules import RightsFile
from brain_server.memory import Memory
from brain_server.memory.briefing import Briefing
from brain_server.memory.knowledge import Knowledge
from brain_server.memory.manual import manual_of
from brain_server.memory.markdown import as_file
from brain_server.settings import Settings
from brain_server.store import Store
from brain_server.store.adopting import without_links_to
from brain_server.store.names import Names
from brain_server.store.records import StoredRecord
from brain_server.store.sessions import Filters
from brain_server.tools.manual import MANUAL_BUDGET
from brain_server.tools.resume import resume
from brain_sync.format import times
from brain_sync.format.errors import BrainError, InvalidError
from brain_sync.format.repositories import PROBE

TRANSCRIPTS = "transcripts"
PREFERENCES = "preferences"

_READER = "shell:export"  # who has written nothing, and is named in no rule
_HOW_TO_CORRECT = "Corrections go on the pages under `Records/`."


@dataclass(frozen=True)
class _BriefingFile:
    name: str
    tool: Callable[[Knowledge, str], Briefing]
    budget: int


_BRIEFING_FILES = (
    _BriefingFile("manual.md", manual_of, MANUAL_BUDGET),
    _BriefingFile("brief.md", resume, 150),
    _BriefingFile("working.md", resume, 2_000),
)
BRIEFING_NAMES = tuple(file.name for file in _BRIEFING_FILES)


@dataclass(frozen=True)
class Sharing:
    """What an ordinary member of the team may read, and whatever else was asked for by name."""

    reader: Caller
    names: Names  # limited to the reader's rights
    has_transcripts: bool
    has_preferences: bool

    @classmethod
    def of(cls, settings: Settings, store: Store, included: Sequence[str]) -> "Sharing":
        """Each of `included` is TRANSCRIPTS, PREFERENCES, or a restricted repository in any spelling."""
        parts = {name.strip().lower() for name in included} & {TRANSCRIPTS, PREFERENCES}
        repositories = {_repository(store, name) for name in included if name.strip().lower() not in parts}
        reader = RightsFile(settings).rules.caller(_READER, "", "read")
        reader = replace(reader, rights=replace(reader.rights, excepted=frozenset(repositories)))
        return cls(reader, store.names.limited_to(reader.rights), TRANSCRIPTS in parts, PREFERENCES in parts)

    def shows(self, audience: Sequence[str]) -> bool:
        """Whether a session or record with this audience, under stored names, goes in."""
        return all(map(self.names.is_visible, audience))

    def records_among(self, records: Sequence[StoredRecord]) -> list[StoredRecord]:
        """Those that go in. None of them names one that does not."""
        left_out = {record.public_id for record in records if not self._takes(record)}
        return [without_links_to(left_out, record) for record in records if record.public_id not in left_out]

    def briefings(self, memory: Memory, repository: str, base_url: str) -> Iterator[tuple[str, str]]:
        """Each file's name and text. They are dated by the last work in the repository, not by the clock."""
        knowledge = memory.knowledge(self.reader).of(repository)
        as_of = _last_activity(knowledge)
        for file in _BRIEFING_FILES:
            briefing = file.tool(replace(knowledge, now=as_of), repository)
            markdown = as_file(briefing, base_url, file.budget)
            yield file.name, f"{markdown}\n\nAs of {times.day(as_of)}. {_HOW_TO_CORRECT}\n"

    def _takes(self, record: StoredRecord) -> bool:
        if record.forgotten or record.project == PROBE:
            return False
        if record.kind == "preference" and not self.has_preferences:
            return False
        return self.shows(record.audience)


def _repository(store: Store, spelling: str) -> str:
    try:
        name = store.names.project(spelling)
    except BrainError as error:
        raise InvalidError(f"--include takes {TRANSCRIPTS}, {PREFERENCES} or a repository. {error}") from None
    return store.names.repositories.current(name)


def _last_activity(knowledge: Knowledge) -> int:
    view = knowledge.view
    sessions = view.sessions.browse(Filters(knowledge.project), 1)
    last_recorded_at = view.records.last_recorded_at(knowledge.project)
    return max([last_recorded_at, *(session.ended_at for session in sessions)])
