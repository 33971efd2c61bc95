"""Moved to `memory/knowledge.py`."""

from brain_server.memory.knowledge import ANCHOR, Knowledge

__all__ = ["ANCHOR", "Knowledge"]
