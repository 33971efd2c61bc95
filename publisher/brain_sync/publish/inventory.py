"""This machine's transcripts, each read again only when it, or the rules for reading it, have changed."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from brain_sync.config import Job
from brain_sync.publish.progress import progress_bar
from brain_sync.publish.reading import Reader, Resumable, Task, read_all
from brain_sync.publish.spool import Spooled
from brain_sync.publish.state import Seen, SeenChat
from brain_sync.sources import SOURCES
from brain_sync.sources.base import Damage

_VERSION = 3  # raise it when the same chat would be placed or prepared differently


class Inventory:
    """`seen` is what earlier syncs found, and is brought up to date."""

    def __init__(
        self,
        seen: dict[str, Seen],
        make_reader: Callable[..., Reader],
        resumable: Resumable | None,
        *,
        quiet: bool,
    ) -> None:
        self.seen = seen
        self._make_reader = make_reader
        self._resumable = resumable
        self._quiet = quiet
        self.tasks: dict[str, Task] = {}  # by transcript, as are the next two
        self.spooled: dict[str, dict[str, Spooled]] = {}  # and then by uuid
        self.unreadable: dict[str, str] = {}
        self.damage = Damage()

    def discover(self, job: Job, redactor_version: str) -> None:
        """List the transcripts of the job's sources."""
        for source in SOURCES:
            if job.sources and source.NAME not in job.sources:
                continue
            rules = f"{_VERSION} {source.VERSION} {redactor_version} {job.until} {job.delay}"
            for transcript in source.discover(self.damage):
                stamp = f"{transcript.stamp} {rules}"
                self.tasks[transcript.key] = Task(source.NAME, source.VERSION, transcript, stamp)

    def has_changed(self, task: Task) -> bool:
        """Whether it was last read in another state, or never."""
        seen = self.seen.get(task.transcript.key)
        return not seen or seen.stamp != task.stamp

    def read(self, tasks: Sequence[Task]) -> None:
        """Read these transcripts into the spool."""
        readings = read_all(tasks, self._make_reader, self._resumable)
        with progress_bar("Reading and redacting", len(tasks), quiet=self._quiet) as advance:
            for task, reading in zip(tasks, readings, strict=True):
                key = task.transcript.key
                if reading.failure:
                    self.unreadable[key] = reading.failure
                    reading.seen.stamp = ""  # so that the next sync tries again
                self.seen[key] = reading.seen
                self.spooled[key] = reading.spooled
                advance(1)

    def chats(self, task: Task) -> list[SeenChat]:
        """The chats that a transcript held when it was last read."""
        seen = self.seen.get(task.transcript.key)
        return seen.chats if seen else []

    def all_chats(self) -> Iterator[SeenChat]:
        """Every chat that is known, including those of sources that the job leaves out."""
        for seen in self.seen.values():
            yield from seen.chats

    def having(self, tasks: Iterable[Task], test: Callable[[SeenChat], bool]) -> list[Task]:
        """Those of the tasks that have a chat which passes the test."""
        return [task for task in tasks if any(map(test, self.chats(task)))]

    def drop_deleted(self) -> None:
        """Forget the transcripts that were not discovered."""
        for key in self.seen.keys() - self.tasks.keys():
            del self.seen[key]
