"""A person's machine: a home folder with checkouts and Claude Code transcripts, and `brain-sync`."""

import json
import os
import pty
import re
import subprocess
import uuid
from datetime import datetime, timedelta

from tests.support.servers import WIDGET, program

# Variables that would point a program at the real folders of whoever runs it.
PERSONAL = (
    "BRAIN_",
    "CLAUDE_",
    "CODEX_",
    "CURSOR_",
    "GEMINI_",
    "OPENCODE_",
    "COPILOT_",
    "PI_",
    "XDG_",
    "GIT_",
    "APPDATA",
    "LOCALAPPDATA",
)


def tool_turns(name, arguments, output):
    call = f"toolu_{uuid.uuid4().hex}"
    return [
        ("assistant", [{"type": "tool_use", "id": call, "name": name, "input": arguments}]),
        ("user", [{"type": "tool_result", "tool_use_id": call, "content": output}]),
    ]


class Laptop:
    def __init__(self, home, token=""):
        home.mkdir(parents=True, exist_ok=True)
        self.home, self.token = home, token

    @property
    def environment(self):
        shared = {name: value for name, value in os.environ.items() if not name.startswith(PERSONAL)}
        return shared | {"HOME": str(self.home)} | ({"BRAIN_TOKEN": self.token} if self.token else {})

    def checkout(self, name="widget", origin=f"https://{WIDGET}.git", **remotes):
        path = self.home / "src" / name
        if not path.exists():
            subprocess.run(["git", "init", "-q", "-b", "main", path], check=True)
            for remote, url in ({"origin": origin} | remotes).items():
                if url:
                    subprocess.run(["git", "-C", path, "remote", "add", remote, url], check=True)
        return path

    def git(self, folder, *arguments, at=None):
        """`at` dates the commit and the reflog's entry."""
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        dates = {"GIT_AUTHOR_DATE": at, "GIT_COMMITTER_DATE": at} if at else {}
        command = ["git", *identity, "-C", folder, *arguments]
        done = subprocess.run(
            command, env=self.environment | dates, check=True, capture_output=True, text=True
        )
        return done.stdout.strip()

    def chat(
        self,
        *turns,
        session=None,
        cwd=None,
        at="2026-03-04T09:00:00Z",
        branch="main",
        agent=None,
        copy_of=None,
    ):
        """Write a transcript and return its id. A turn is `(role, content)`, or text with roles alternating.

        With `agent` it is that subagent of `session`. With `copy_of` its records have that session's ids.
        """
        session, cwd = session or str(uuid.uuid4()), cwd or self.checkout()
        lines, start = [], datetime.fromisoformat(at)
        for number, turn in enumerate(turns):
            role, content = turn if isinstance(turn, tuple) else (("user", "assistant")[number % 2], turn)
            if role == "assistant" and isinstance(content, str):
                content = [{"type": "text", "text": content}]
            record = {
                "type": role,
                "uuid": str(uuid.uuid5(uuid.NAMESPACE_OID, f"{copy_of or session} {agent} {number}")),
                "sessionId": session,
                "cwd": str(cwd),
                "gitBranch": branch,
                "isSidechain": bool(agent),
                "timestamp": (start + timedelta(seconds=number)).isoformat(),
                "message": {"role": role, "content": content, "model": "claude-sonnet-4-5"},
            }
            lines.append(json.dumps(record | ({"agentId": agent} if agent else {})) + "\n")
        path = self.transcript(session, cwd)
        path = path.with_suffix("") / "subagents" / f"agent-{agent}.jsonl" if agent else path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(lines))
        return session

    def move(self, session, folder, *turns):
        """Claude Code's /cd, and then more turns there. Each is text, with roles alternating."""
        [old] = self.home.glob(f".claude/projects/*/{session}.jsonl")
        lines = old.read_text().splitlines()
        lines.append(json.dumps({"type": "relocated", "sessionId": session, "relocatedCwd": str(folder)}))
        for number, text in enumerate(turns):
            role = ("user", "assistant")[number % 2]
            record = {
                "type": role,
                "uuid": str(uuid.uuid4()),
                "sessionId": session,
                "cwd": str(folder),
                "timestamp": f"2026-03-05T09:00:{len(lines):02}Z",
                "message": {"role": role, "content": [{"type": "text", "text": text}]},
            }
            lines.append(json.dumps(record))
        new = self.transcript(session, folder)
        new.parent.mkdir(exist_ok=True)
        old.write_text("\n".join(lines) + "\n")
        old.rename(new)

    def transcript(self, session, cwd=None):
        slug = re.sub(r"[^A-Za-z0-9]", "-", str(cwd or self.checkout()))[-200:]
        return self.home / ".claude" / "projects" / slug / f"{session}.jsonl"

    def run(self, *arguments, cwd=None, stdin=""):
        command = [program("brain-sync"), *map(str, arguments)]
        return subprocess.run(
            command, env=self.environment, cwd=cwd or self.home, input=stdin, capture_output=True, text=True
        )

    def answer(self, answers, *arguments):
        """Run it at a terminal, where these lines have been typed."""
        keyboard, terminal = pty.openpty()
        try:
            os.write(keyboard, answers.encode())
            command = [program("brain-sync"), *arguments]
            return subprocess.run(
                command, env=self.environment, stdin=terminal, capture_output=True, text=True
            )
        finally:
            os.close(keyboard)
            os.close(terminal)

    def sync(self, server, *arguments):
        return self.run("--endpoint", f"{server.url}/mcp", *arguments)

    def publish(self, server, *arguments):
        """Publish WIDGET, unless the arguments name another scope, and wait until it is searchable."""
        scoped = {"--repository", "--machine", "--archive"} & set(arguments)
        done = self.sync(server, "--yes", *(() if scoped else ("--repository", WIDGET)), *arguments)
        assert done.returncode == 0, done.stderr
        server.caller(self.token).settle()
        return done
