"""One agent stops halfway, and another picks the task up. It writes real records, so try it on a demo:

brain local --demo
python examples/handoff.py REPOSITORY http://127.0.0.1:8788/mcp
"""

import sys

from brain_sync import Client
from brain_sync.format.errors import BrainError
from brain_sync.format.replies import Signal
from brain_sync.terminal import say

BRANCH = "example/handoff"
TASK = "Stop thumbnail jobs from running out of memory"


def stop_halfway(brain: Client, project: str) -> None:
    brain.checkpoint(
        project,
        TASK,
        state="Reproduced with a 90-megapixel PNG. No fix yet.",
        failed=["Doubling the thumbnail worker's memory limit only delayed the crash"],
        next="Decode images in strips",
        branch=BRANCH,
        handoff_to="night-agent",
        agent="day-agent",
    )


def pick_up(brain: Client, project: str) -> None:
    say(brain.resume(project, branch=BRANCH).markdown)
    evidence = brain.before_you_try("double the thumbnail worker's memory limit", project=project)
    if Signal.TRIED in evidence.signals:
        say("\nMore memory was tried already, so on to the next step.")
    brain.checkpoint(
        project, TASK, state="Images are decoded in strips.", done=True, branch=BRANCH, agent="night-agent"
    )


def main(project: str, endpoint: str | None = None) -> None:
    for agent in (stop_halfway, pick_up):  # they share nothing but the Brain
        with Client(endpoint) as brain:
            agent(brain, project)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    try:
        main(*sys.argv[1:])
    except BrainError as error:
        sys.exit(str(error))
