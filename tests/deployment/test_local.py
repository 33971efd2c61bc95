"""`brain local` at a terminal."""

import os
import signal
import stat
import subprocess
from contextlib import contextmanager

import pytest

from brain_sync.local import announced_urls, announcing_local, lending_local
from tests.support.servers import program
from tests.support.waiting import eventually, free_port

pty = pytest.importorskip("pty")


@contextmanager
def asking_to_connect(laptop, data):
    """Yields the keyboard once the question is on the screen, and afterwards presses Ctrl-C."""
    keyboard, terminal = pty.openpty()
    screen = laptop.home / "screen.txt"
    settings = {"BRAIN_EMBEDDING_MODEL": "none", "BRAIN_DATA_DIR": str(data), "BRAIN_PORT": str(free_port())}
    with screen.open("w") as output:
        server = subprocess.Popen(
            [program("brain"), "local"],
            env=laptop.environment | settings,
            stdin=terminal,
            stdout=output,
            stderr=output,
        )
    try:
        eventually(lambda: "Connect them?" in screen.read_text(), 300)
        yield keyboard
    finally:
        server.send_signal(signal.SIGINT)
        server.wait(60)
        os.close(keyboard)
        os.close(terminal)
    assert server.returncode == 0, screen.read_text()


def test_the_demo_leaves_the_address_guarded_as_it_found_it(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    url = "http://127.0.0.1:8788/mcp"
    with lending_local(url):
        pass
    assert announced_urls() == []
    with announcing_local(url):
        pass
    with lending_local(url):
        assert announced_urls() == []
    assert announced_urls() == [url]


def test_it_serves_while_it_offers_to_connect_the_agents_that_it_finds(ana, tmp_path):
    ana.chat("Why does the exporter stall?", "The cursor is never closed.")
    data = tmp_path / "data"
    data.mkdir(mode=0o755)
    screen = ana.home / "screen.txt"
    hooks = ana.home / ".claude" / "settings.json"
    with asking_to_connect(ana, data):
        eventually(lambda: "exporter" in ana.run("search", "exporter", cwd=ana.checkout()).stdout)
        assert "Published" not in screen.read_text()
    assert not hooks.exists()
    assert stat.S_IMODE(data.stat().st_mode) == 0o700

    ana.chat("And the importer?", "It is fine.")
    with asking_to_connect(ana, data) as keyboard:
        os.write(keyboard, b"y\n")
        eventually(lambda: hooks.exists() and "SessionStart" in hooks.read_text())
        eventually(lambda: "Published" in screen.read_text())
