"""Showing a preview, and asking whether it may leave the machine."""

import re
from collections.abc import Callable

from brain_sync.config import editing_config
from brain_sync.format.errors import BrainError
from brain_sync.format.text import count
from brain_sync.publish.plan import Plan
from brain_sync.publish.preview import session_line, session_list
from brain_sync.publish.survey import EXCLUDED
from brain_sync.terminal import ask, require_terminal, warn

_RANGE = re.compile(r"(\d{1,9})(?:-(\d{1,9}))?")


def obtain_consent(plan: Plan, show_preview: Callable[[], None], *, ongoing: bool) -> None:
    """Raises BrainError unless the person agrees. They may first leave sessions out of the plan."""
    require_terminal()
    while True:
        later = ", and what is added to these repositories from now on" if ongoing else ""
        answer = ask(
            f"Publish {count(len(plan.sessions), 'session')}{later}? [y]es, [N]o, [l]ist and choose:"
        ).lower()
        if answer in ("y", "yes"):
            return
        if answer not in ("l", "list"):
            raise BrainError("Nothing was published.")
        if _leave_some_out(plan):
            show_preview()


def _leave_some_out(plan: Plan) -> bool:
    planned = {session.header.uuid for session in plan.sessions}
    hidden = {session.header.uuid for session in plan.sessions if session.header.parent_uuid in planned}
    sessions = [session for session in session_list(plan) if session.uuid not in hidden]
    for number, session in enumerate(sessions, 1):
        warn(f"{number:>4}  {session_line(session)}")
    while (
        numbers := _numbers(ask("Leave out which? Such as 2 5-7, or Enter for none:"), len(sessions))
    ) is None:
        warn(f"Give numbers from 1 to {len(sessions)}.")
    uuids = {sessions[number - 1].uuid for number in numbers}
    if uuids:
        plan.leave_out(uuids, EXCLUDED)
        with editing_config() as config:  # or the next sync would publish them after all
            config.excluded_sessions += sorted(
                {uuid.lower() for uuid in uuids} - set(config.excluded_sessions)
            )
        warn(
            "They stay out of later syncs too, with their subagents. `brain-sync exclude --remove` undoes that."
        )
    return bool(uuids)


def _numbers(answer: str, most: int) -> set[int] | None:
    numbers: set[int] = set()
    for word in answer.replace(",", " ").split():
        found = _RANGE.fullmatch(word)
        if not found or not 1 <= int(found[1]) <= int(found[2] or found[1]) <= most:
            return None
        numbers.update(range(int(found[1]), int(found[2] or found[1]) + 1))
    return numbers
