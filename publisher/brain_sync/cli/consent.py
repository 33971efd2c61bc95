"""Asking whether a plan may leave the machine, and letting a person look through it first."""

import pydoc
import re
import shlex
import shutil
import sys
from collections.abc import Callable, Sequence

from brain_sync.config import load_config
from brain_sync.format import times
from brain_sync.format.errors import BrainError
from brain_sync.format.text import count, one_line, printable
from brain_sync.publish.contents import redactions, redactions_text, session_text
from brain_sync.publish.exclusions import keep_excluded, leave_out_excluded
from brain_sync.publish.plan import Plan, Planned
from brain_sync.publish.preview import session_preview
from brain_sync.publish.suggestions import Suggestion
from brain_sync.terminal import ask, confirm, require_terminal, warn

_COMMAND = re.compile(r"([a-z]*)\s*(.*)")
_RANGE = re.compile(r"(\d{1,9})(?:-(\d{1,9}))?")
_HELP = """\
  l         list them by title, with a number for each
  r 3       read number 3 as it would be sent
  s         see each removed secret in its line; `s 3` for number 3 alone
  d 3 5-7   drop these, from this sync and from later ones"""


def obtain_consent(plan: Plan, show_preview: Callable[[], None], *, ongoing: bool) -> None:
    """Raises BrainError unless the person agrees. They may first leave sessions out of the plan."""
    require_terminal()
    review = _Review(plan, show_preview)
    while True:
        choices = "[y]es, [N]o"
        if plan.sessions:
            choices += ", or first [l]ist, [r]ead, see [s]ecrets, [d]rop"
        answer = ask(f"\n{_question(plan, ongoing)}\n{choices}:").lower()
        if answer in ("y", "yes"):
            return
        if answer in ("", "n", "no", "q", "quit"):
            raise BrainError("Nothing was published.")
        review.obey(answer)


def offer_maps(suggestions: Sequence[Suggestion]) -> list[Suggestion]:
    """Those that the person takes. Nothing is published or kept until they agree to the new preview."""
    taken = []
    for suggestion in suggestions:
        sessions = count(suggestion.sessions, "skipped session")
        if confirm(
            f"\nTake {sessions} in {one_line(suggestion.folder, 300)} to be {suggestion.repository}'s?"
        ):
            taken.append(suggestion)
    return taken


def _question(plan: Plan, ongoing: bool) -> str:
    things = [plan.counted] if plan.sessions else []
    if ongoing:
        things.append("what is added to these repositories from now on")
    if not things and plan.has_merges:
        things.append("which branches have merged")
    actions = [f"publish {', and '.join(things)}"] if things else []
    if plan.withdrawals:
        actions.append(f"withdraw {len(plan.withdrawals):,}")
    question = ", and ".join(actions) or "tell the server where these published sessions ran"
    return f"{question[0].upper()}{question[1:]}?"


class _Review:
    def __init__(self, plan: Plan, show_preview: Callable[[], None]) -> None:
        self._plan = plan
        self._show_preview = show_preview
        # Newest first. A number keeps its meaning when other sessions are dropped.
        self._numbered = dict(enumerate(reversed(plan.sessions), 1))

    def obey(self, answer: str) -> None:
        command, rest = found.groups() if (found := _COMMAND.fullmatch(answer)) else ("", "")
        if command in ("l", "list"):
            self._list()
            self._offer_to_drop()
        elif command in ("s", "secrets") and not rest:
            self._show_secrets(self._plan.sessions[::-1])
        elif action := self._action(command):
            if not rest:
                self._list()
            if chosen := self._choose(rest or ask("Which? Such as 2, or 2 5-7:")):
                action(chosen)
        else:
            warn(_HELP)

    def _action(self, command: str) -> Callable[[list[Planned]], None] | None:
        actions = {"read": self._read, "secrets": self._show_secrets, "drop": self._drop}
        return next((action for name, action in actions.items() if command in (name, name[0])), None)

    def _list(self) -> None:
        """Never through a pager, which would take the numbers off the screen before one is typed."""
        repositories = {name: one_line(name.rpartition("/")[2], 20) for name in self._plan.repositories}
        width = max(map(len, repositories.values()), default=0)
        for number, session in self._kept().items():
            day = times.local_day(session.header.ended_at)
            repository = repositories[session.header.repository]
            start = f"{number:>4}  {day}  {repository:<{width}}  "
            room = max(shutil.get_terminal_size().columns - len(start), 30)
            warn(start + one_line(session_preview(session).noted_title, room))

    def _offer_to_drop(self) -> None:
        while answer := ask("Leave out which? Such as 2 5-7; r 2 reads one first; Enter for none:").lower():
            if answer[0].isalpha():
                self.obey(answer)
                if answer[0] not in "rs":
                    return
            elif chosen := self._choose(answer):
                self._drop(chosen)
                return

    def _read(self, sessions: list[Planned]) -> None:
        _page("\n\n\n".join(session_text(self._plan, session) for session in sessions))

    def _show_secrets(self, sessions: list[Planned]) -> None:
        numbers = {session.header.uuid: str(number) for number, session in self._kept().items()}
        _page(redactions_text(redactions(self._plan, sessions), numbers))

    def _drop(self, sessions: list[Planned]) -> None:
        keep_excluded(session.header.uuid for session in sessions)  # or the next sync would publish them
        leave_out_excluded(self._plan, load_config())
        self._show_preview()
        uuids = shlex.join(session.header.uuid for session in sessions)
        warn(f"\nDropped, from later syncs too. To undo that: brain-sync exclude --remove {uuids}")

    def _kept(self) -> dict[int, Planned]:
        kept = {id(session) for session in self._plan.sessions}
        return {number: session for number, session in self._numbered.items() if id(session) in kept}

    def _choose(self, answer: str) -> list[Planned]:
        kept = self._kept()
        numbers = set[int]()
        for word in answer.replace(",", " ").split():
            found = _RANGE.fullmatch(word)
            named = {n for n in kept if int(found[1]) <= n <= int(found[2] or found[1])} if found else set()
            if not named:
                warn(f"{word!r} is not a number in the list. `l` shows it.")
                return []
            numbers |= named
        return [kept[number] for number in sorted(numbers)]


def _page(text: str) -> None:
    """Through the person's pager if it is long, unless the output is being kept, as `--json` may be."""
    if text.count("\n") + 4 > shutil.get_terminal_size().lines and sys.stdout.isatty():
        pydoc.pager(printable(text))
    else:
        warn(text)
