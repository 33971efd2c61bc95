import os

import pytest


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """An empty home folder, with no variable that leads a reader out of it."""
    for name in list(os.environ):
        if name.startswith(
            ("CLAUDE_", "CODEX_", "CURSOR_", "GEMINI_", "OPENCODE_", "XDG_", "WSL_", "APPDATA")
        ):
            monkeypatch.delenv(name)
    folder = tmp_path / "home"
    folder.mkdir(exist_ok=True)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("USERPROFILE", str(folder))
    return folder
