"""Where brain-sync keeps its own files. Hooks import this on their quick path, so it stays light."""

import os
from collections.abc import Callable
from pathlib import Path

import platformdirs

_APP = "brain-sync"


def config_path() -> Path:
    """The file of what a person has chosen."""
    return _folder("XDG_CONFIG_HOME", platformdirs.user_config_path) / "config.json"


def state_dir() -> Path:
    """The folder of what brain-sync has learned, and of records that wait for their server."""
    return _folder("XDG_STATE_HOME", platformdirs.user_state_path)


def _folder(variable: str, default: Callable[..., Path]) -> Path:
    if base := os.environ.get(variable):
        return Path(base, _APP)
    return default(_APP, appauthor=False)
