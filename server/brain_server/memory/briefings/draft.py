"""Moved to `memory/draft.py`."""

from brain_server.memory.draft import CHANGED, DISPUTED, Draft, cite, required

__all__ = ["CHANGED", "DISPUTED", "Draft", "cite", "required"]
