"""What an archive holds of a session: its structure, and none of the secrets that any part of it shows."""

import json

import pytest

from brain_sync.format.archive import open_archive
from brain_sync.format.bodies import Body
from tests.support.laptops import tool_turns
from tests.support.secrets import TOKEN
from tests.support.servers import WIDGET

PASSWORD = "Xk4vTq9zLm2w"


def archived(laptop):
    """The one session's header and bodies."""
    path = laptop.home / "chats.zip"
    done = laptop.run("--dry-run", "--repository", WIDGET, "--output", path)
    assert done.returncode == 0, done.stderr
    with open_archive(path) as archive:
        bodies = {digest: Body.parse(text.decode()) for digest, text in archive.bodies()}
        [session] = archive.sessions()
    return session.line.session, [bodies[ref.body] for ref in session.entries]


def test_commands_and_edits_travel_redacted_and_from_the_repository_s_root(ana):
    edit = {
        "file_path": f"{ana.checkout()}/src/app.py",
        "old_string": "a = 1",
        "new_string": f"a = '{TOKEN}'",
    }
    ana.chat(
        "Go", *tool_turns("Bash", {"command": f"deploy {TOKEN}"}, "Done."), *tool_turns("Edit", edit, "Done.")
    )
    _, bodies = archived(ana)
    assert bodies[1].command == "deploy [REDACTED:github_token]"
    assert bodies[3].edits == (("src/app.py", "a = 1", "a = '[REDACTED:github_token]'", "replace"),)


@pytest.mark.parametrize(
    ("tool", "arguments", "output"),
    [
        ("Bash", {"command": "cat config/master.key"}, "{}"),
        ("Read", {"file_path": "/srv/app/.env"}, "LEDGER={}\nDEBUG=true"),
        ("Write", {"file_path": "/srv/app/config/master.key", "content": "{}"}, "Created."),
    ],
)
def test_a_call_says_that_its_text_is_a_secret(ana, tool, arguments, output):
    key = "9f86d081884c7d659a2feaa0c55ad015"
    arguments = {name: value.format(key) for name, value in arguments.items()}
    ana.chat("Look", *tool_turns(tool, arguments, output.format(key)), ("assistant", f"It is {key}."))
    assert key not in repr(archived(ana))


def test_a_secret_that_is_named_later_leaves_the_earlier_entries_and_the_title(serve, ana):
    server = serve()
    turns = [f"Log in to the ledger with {PASSWORD}", "Done.", "Thanks", "Welcome."]
    session = ana.chat(*turns)
    ana.publish(server)
    ana.chat(*turns, f"So set DB_PASSWORD={PASSWORD}", session=session)
    assert "2 removed" in ana.publish(server).stdout
    reader = server.caller("ben")
    [found] = reader.sessions()
    assert PASSWORD not in repr([found, reader.texts(found)])
    assert PASSWORD not in "".join(path.read_text() for path in (ana.home / ".local").rglob("*.json"))


def test_what_is_marked_private_leaves_the_prompt_its_echo_and_the_title(ana):
    aside = "this is for my stoat appraisal"
    session = ana.chat(f"Fix the report <private>{aside}</private> today", f"You said: {aside}")
    with ana.transcript(session).open("a") as file:
        file.write(json.dumps({"type": "custom-title", "customTitle": "Preparing the stoat review"}) + "\n")
    header, bodies = archived(ana)
    assert header.title.startswith("Fix the report")
    assert "stoat" not in repr([header, bodies])
