"""From a line of code to the session that wrote it, through a real server and publisher."""

import re

import pytest

from tests.memory.test_transcripts import failing
from tests.support.laptops import Laptop, tool_turns
from tests.support.servers import WIDGET, Server

CEILING, FLAG = "RETRY_CEILING_SECONDS = 47", "USE_ALDER_QUEUE = True"


@pytest.fixture(scope="module")
def ben(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lines")
    ana = Laptop(folder / "ana", "ana")

    def edit(old, new):
        arguments = {"file_path": f"{ana.checkout()}/src/limits.py", "old_string": old, "new_string": new}
        return tool_turns("Edit", arguments, "Updated.")

    message = "Switch to the new queue\n\nThe old one drops jobs.\n\nCo-Authored-By: An agent"
    commit = tool_turns("Bash", {"command": f"git commit -am '{message}'"}, "1 file changed")
    for day, (asked, turns) in enumerate(
        [
            ("Try the birch ceiling", failing(edit("# limits", f"# limits\n{CEILING}"))),
            ("Stop the hazel timeouts", edit("# limits", f"# limits\n{CEILING}")),
            ("Add the alder flag", [*edit("# limits", f"# limits\n{FLAG}"), *commit]),
            ("Shorten the rowan wait", edit(CEILING, "RETRY_CEILING_SECONDS = 30")),
        ],
        1,
    ):
        ana.chat(
            asked,
            f"The gateway is the reason ({day}).",
            *turns,
            ("assistant", f"It is in ({day})."),
            at=f"2026-03-0{day}T09:00:00Z",
            branch="limits",
        )
    with Server(folder / "server") as server:
        ana.publish(server)
        ben = server.caller("ben")
        ben.call(
            "checkpoint",
            project=WIDGET,
            task="Limits",
            branch="limits",
            decisions=["Stay under the gateway's 50 s"],
        )
        yield ben


def test_the_session_that_wrote_a_line_leads_and_those_that_changed_it_follow(ben):
    told = ben.call("why", project=WIDGET, file="src/limits.py:3", code=f"    {CEILING.replace(' ', '')}")[
        "markdown"
    ]
    parts = (
        "Written in a session, ana@",
        "hazel timeouts",
        "the reason (2)",
        "It is in (2)",
        "Changed later",
        "rowan wait",
    )
    assert re.search(".*".join(map(re.escape, parts)), told, re.DOTALL), told
    assert re.search(r"/sessions/s_\w+\?seq=2#e2", told)
    assert not re.search("birch|alder", told)


def test_blame_gives_no_credit_for_the_same_line_in_another_file(ben):
    assert ben.call("blame", project=WIDGET, file="app/settings.py", code=FLAG)["runs"] == []


@pytest.mark.parametrize("code", ["MAXIMUM_UPLOAD_BYTES = 9", "}"])
def test_no_session_is_offered_for_a_line_that_none_wrote(ben, code):
    briefing = ben.call("why", project=WIDGET, file="src/limits.py", code=code)
    assert briefing["signals"] == ["no_record"]
    assert "s_" not in briefing["markdown"]


def test_a_diff_gets_the_sessions_and_decisions_behind_it(ben):
    diff = "--- a/src/limits.py\n+++ b/src/limits.py\n@@ -1,2 +1,4 @@\n"
    diff += f" # limits\n-old\n+{CEILING}\n+++ b/not-a-file\n+{FLAG}\n"
    told = ben.call("why", project=WIDGET, code=diff)["markdown"]
    assert all(part in told for part in ("hazel timeouts", "2 of 3 added lines", "gateway's 50 s"))
    assert "Switch to the new queue — The old one drops jobs.”" in told
    assert not re.search("birch|not-a-file", told)


def test_blame_gives_each_run_of_lines_its_session(ben):
    runs = ben.call("blame", project=WIDGET, file="src/limits.py", code=f"import os\n{FLAG}\n{CEILING}\n")[
        "runs"
    ]
    assert [(run["first"], run["session"]["title"]) for run in runs] == [
        (2, "Switch to the new queue"),
        (3, "Stop the hazel timeouts"),
    ]
