"""Old names, until their callers have moved."""

from brain_server.memory.terms import GENERAL, terms

__all__ = ["GENERAL", "terms"]
