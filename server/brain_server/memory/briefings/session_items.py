"""Moved to `memory/session_items.py`."""

from brain_server.memory.session_items import add_outline, cite_session

__all__ = ["add_outline", "cite_session"]
