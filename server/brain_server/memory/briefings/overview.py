"""Moved to `memory/overview.py`."""

from brain_server.memory.overview import overview

__all__ = ["overview"]
