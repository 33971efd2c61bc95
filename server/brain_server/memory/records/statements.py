"""Moved to `memory/statements.py`."""

from brain_server.memory.statements import Part, Scope, Statement, newest_first, order, tag_key

__all__ = ["Part", "Scope", "Statement", "newest_first", "order", "tag_key"]
