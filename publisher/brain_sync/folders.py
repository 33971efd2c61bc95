"""Where brain-sync keeps its own files. Hooks import this on their quick path, so it stays light."""

import os
import sys
from pathlib import Path

_APP = "brain-sync"


def config_path() -> Path:
    """The file of what a person has chosen."""
    if folder := _xdg_folder("XDG_CONFIG_HOME", ".config"):
        return folder / "config.json"
    from platformdirs import user_config_path

    return user_config_path(_APP, appauthor=False) / "config.json"


def state_dir() -> Path:
    """The folder of what brain-sync has learned, and of records that wait for their server."""
    if folder := _xdg_folder("XDG_STATE_HOME", ".local/state"):
        return folder
    from platformdirs import user_state_path

    return user_state_path(_APP, appauthor=False)


def _xdg_folder(variable: str, default: str) -> Path | None:
    """On Linux, importing platformdirs would take a fifth of the quick path's time."""
    if base := os.environ.get(variable):
        return Path(base, _APP)
    return Path.home() / default / _APP if sys.platform == "linux" else None
