"""Moved to `memory/tasks.py`."""

from brain_server.memory.tasks import Progress, names_person

__all__ = ["Progress", "names_person"]
