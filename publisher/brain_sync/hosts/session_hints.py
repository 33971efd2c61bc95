"""The rules that keep hints few: each is given once in a session, and a session has a cap."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from brain_sync.hosts.events import Event
from brain_sync.hosts.hook_state import Marks, is_resting
from brain_sync.hosts.moments import Kind, Moment

# Each kind has its own, or hints on files would use up the session's before its first failure.
CAPS: dict[Kind, int] = {"prompt": 3, "failure": 4, "file": 3}


class SessionHints:
    """A subagent has a context of its own, and so is told again what its parent was."""

    def __init__(self, event: Event) -> None:
        self.session = Marks(event.session)
        self._marks = Marks(f"{event.session} {event.subagent}") if event.subagent else self.session

    def due(self, moments: list[Moment]) -> list[Moment]:
        """Those that are new, and for which the cap leaves room."""
        if is_resting():
            return []
        return [moment for moment in moments if moment.key not in self._marks and self._has_room(moment.kind)]

    @contextmanager
    def asking(self, moment: Moment) -> Iterator[bool]:
        """False if another hook has taken this moment. One whose request fails may come again."""
        is_ours = self._marks.claim(moment.key)
        try:
            yield is_ours
        except Exception:
            self._marks.release(moment.key)
            raise

    def told(self) -> list[str]:
        """The keys of the evidence that has been shown, for the server to leave out."""
        return self._marks.listed("cited")

    def may_show(self, kind: Kind, cited: Sequence[str]) -> bool:
        """Whether a hint is still new and under the cap, as hooks run side by side. If so, it counts as shown."""
        fresh = [key for key in cited if self._marks.add("cited", key)]
        return bool(fresh) and any(self._marks.claim(place) for place in _places(kind))

    def pass_over(self, moments: list[Moment]) -> None:
        """Let later touches of these files take the quick path, though nothing was asked."""
        for moment in moments:
            if moment.kind == "file":
                self._marks.claim(moment.key)

    def _has_room(self, kind: Kind) -> bool:
        return _places(kind)[-1] not in self._marks


def _places(kind: Kind) -> list[str]:
    return [f"shown {kind} {number}" for number in range(CAPS[kind])]
