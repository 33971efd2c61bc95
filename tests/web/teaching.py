"""A repository that has a manual: lessons, commands that work, and an error that every session hits."""

from tests.support.laptops import tool_turns
from tests.support.servers import WIDGET

ERROR = "Quiver error: Could not locate executable thrum in node_modules."
TIMES_HIT = 22  # more than one page lists
RULINGS = {  # each lesson, and the words that it rests on
    "Releases are patch versions.": "we only do patch releases here",
    "No drafts are opened.": "never make draft pull requests",
    "Indent with tabs.": "please always use tabs",
}


def write_lessons(server, laptop):
    """Ana's sessions, which Ben distils."""
    for number in range(TIMES_HIT):
        failed = tool_turns("Bash", {"command": "pnpm lint"}, f"Exit code 1\n{ERROR}\n{ERROR}")
        failed[-1][1][0]["is_error"] = True
        laptop.chat(
            f"Tidy up the module number {number}",
            *failed,
            *tool_turns("Bash", {"command": "pnpm install --frozen-lockfile"}, "Done."),
            *tool_turns("Bash", {"command": "pnpm lint"}, "No problems"),
            at=f"2026-03-{number + 1:02}T09:00:00Z",
        )
    ruled = laptop.chat("Cut a release. Mind: " + ", and ".join(RULINGS.values()), "Understood.")
    laptop.publish(server)
    ben = server.caller("ben")
    ben.settle()
    (session,) = [session["sessionId"] for session in ben.sessions() if session["uuid"] == ruled]
    for lesson, words in RULINGS.items():
        ben.call("remember", project=WIDGET, kind="rule", text=lesson, sessionId=session, quote=words)
