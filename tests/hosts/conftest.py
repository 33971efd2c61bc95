import io
import shlex
import shutil
import sys
from types import SimpleNamespace

import pytest

from brain_sync.launch import main
from tests.support.laptops import Laptop
from tests.support.servers import Server


@pytest.fixture(scope="session")
def brain(tmp_path_factory):
    """Shared, so a test keeps to a repository or branch of its own."""
    with Server(tmp_path_factory.mktemp("brain"), allowed_repositories="github.com/acme/*") as server:
        yield server


class Programs:
    """The only folder on PATH, so that no test can reach a real agent or service manager."""

    def __init__(self, folder):
        self.folder, self._log = folder, folder / "calls"
        self._log.touch()
        for name in ("git", "sh"):
            (folder / name).symlink_to(shutil.which(name))

    def mock(self, name, script=""):
        path = self.folder / name
        path.write_text(f'#!/bin/sh\necho "{name} $*" >> {shlex.quote(str(self._log))}\n{script}\n')
        path.chmod(0o755)

    @property
    def calls(self):
        return self._log.read_text().splitlines()


@pytest.fixture(autouse=True)
def programs(tmp_path_factory, monkeypatch):
    programs = Programs(tmp_path_factory.mktemp("bin"))
    monkeypatch.setenv("PATH", str(programs.folder))
    return programs


@pytest.fixture
def me(home, monkeypatch):
    monkeypatch.setenv("BRAIN_TOKEN", "ana")
    return Laptop(home, "ana")


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs `brain-sync` in this process. With `answers`, it is at a terminal."""

    def run(*arguments, answers=None):
        stdin = io.StringIO("".join(f"{answer}\n" for answer in answers or ()))
        stdin.isatty = lambda: answers is not None
        monkeypatch.setattr(sys, "stdin", stdin)
        monkeypatch.setattr(sys, "argv", ["brain-sync", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(code=ended.value.code, out=out, err=err)

    return run
