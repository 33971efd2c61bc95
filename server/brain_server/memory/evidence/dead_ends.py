"""Moved to `memory/dead_ends.py`."""

from brain_server.memory.dead_ends import DeadEnds

__all__ = ["DeadEnds"]
