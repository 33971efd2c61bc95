"""The MCP tools, one to a file. `toolkit.py` says how to write one."""

import importlib
import pkgutil

from brain_server.tools.toolkit import DECLARED, Tool


def all_tools() -> dict[str, Tool]:
    """Every tool that a module of this package declares, by name."""
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return dict(sorted(DECLARED.items()))
