"""The operating systems' user timers: what defines one, and how it is turned on and off."""

import os
import plistlib
import re
import shutil
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from brain_sync.config import state_dir
from brain_sync.format.errors import BrainError
from brain_sync.hosts.program import place_from, run_tool


class Scheduler(Protocol):
    name: str

    def files(self) -> list[Path]: ...

    def contents(self, command: Sequence[str], environment: dict[str, str], seconds: int) -> list[bytes]:
        """One for each of `files`."""

    def check(self) -> None:
        """Raises BrainError if it cannot be used here."""

    def require_running(self) -> None: ...

    def start(self) -> None: ...

    def stop(self) -> None: ...


def scheduler() -> Scheduler:
    return Launchd() if sys.platform == "darwin" else Systemd()


class Systemd:
    name = "systemd"
    _TIMER = "brain-sync.timer"

    def files(self) -> list[Path]:
        folder = (place_from("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd" / "user"
        return [folder / "brain-sync.service", folder / self._TIMER]

    def contents(self, command: Sequence[str], environment: dict[str, str], seconds: int) -> list[bytes]:
        if re.search(
            r"""["'\\$\x00-\x1f\x7f]""", command[0]
        ):  # systemd refuses such a program, however quoted
            command = ["/bin/sh", "-c", 'exec "$0" "$@"', *command]
        service = [
            "[Unit]",
            "Description=Publish agent chats to Brain",
            "",
            "[Service]",
            "Type=oneshot",
            "ExecStart=" + " ".join(_quoted(word).replace("$", "$$") for word in command),
            *(f"Environment={_quoted(f'{name}={value}')}" for name, value in environment.items()),
            "Nice=10",
            "TimeoutStartSec=6h",  # a run that hangs would otherwise hold back every later one
        ]
        timer = [
            "[Unit]",
            "Description=Keep publishing agent chats to Brain",
            "",
            "[Timer]",
            "OnActiveSec=1min",
            f"OnUnitInactiveSec={seconds}s",
            "",
            "[Install]",
            "WantedBy=timers.target",
        ]
        return [os.fsencode("\n".join([*lines, ""])) for lines in (service, timer)]

    def check(self) -> None:
        if not shutil.which("systemctl"):
            raise BrainError("This machine has neither systemd nor launchd.")
        self._ask("show-environment")

    def require_running(self) -> None:
        self._ask("is-active", self._TIMER)

    def start(self) -> None:
        self._ask("daemon-reload")
        self._ask("enable", "--now", self._TIMER)

    def stop(self) -> None:
        self._ask("disable", "--now", self._TIMER)

    def _ask(self, *arguments: str) -> None:
        run_tool(["systemctl", "--user", *arguments])


def _quoted(word: str) -> str:
    escaped = re.sub(r'["\\\x00-\x1f\x7f]', lambda found: f"\\x{ord(found[0]):02x}", word)
    return f'"{escaped.replace("%", "%%")}"'


class Launchd:
    name = "launchd"
    _LABEL = "local.brain-sync"
    _PAUSES = (0.25, 1, 2, 4, 8, 8)  # seconds. After 20, launchd kills a job that has not stopped.

    def files(self) -> list[Path]:
        return [Path.home() / "Library" / "LaunchAgents" / f"{self._LABEL}.plist"]

    def contents(self, command: Sequence[str], environment: dict[str, str], seconds: int) -> list[bytes]:
        agent = {
            "Label": self._LABEL,
            "ProgramArguments": list(command),
            "EnvironmentVariables": environment,
            "StartInterval": seconds,
            "RunAtLoad": True,
            "ProcessType": "Background",
            "StandardErrorPath": str(state_dir().absolute() / "timer.log"),
        }
        return [plistlib.dumps(agent)]

    def check(self) -> None:
        run_tool(["launchctl", "print", self._domain()])

    def require_running(self) -> None:
        run_tool(["launchctl", "print", f"{self._domain()}/{self._LABEL}"])

    def start(self) -> None:
        bootstrap = ["launchctl", "bootstrap", self._domain(), str(self.files()[0])]
        with suppress(BrainError):  # launchd rereads only what is unloaded, and usually nothing is loaded
            self.stop()
            for pause in self._PAUSES:  # it refuses a job until the old one has gone, some time after that
                with suppress(BrainError):
                    run_tool(bootstrap)
                    return
                time.sleep(pause)
        run_tool(bootstrap)

    def stop(self) -> None:
        run_tool(["launchctl", "bootout", f"{self._domain()}/{self._LABEL}"])

    def _domain(self) -> str:
        return f"gui/{os.getuid()}"
