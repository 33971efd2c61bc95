import pytest

from brain_sync.sources import FOLDER_VARIABLES, OTHER_VARIABLES


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """An empty home folder, with no variable that leads a reader out of it."""
    for name in (*FOLDER_VARIABLES, *OTHER_VARIABLES):
        monkeypatch.delenv(name, raising=False)
    folder = tmp_path / "home"
    folder.mkdir(exist_ok=True)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("USERPROFILE", str(folder))
    return folder
