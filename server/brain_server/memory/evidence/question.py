"""Moved to `memory/questions.py`."""

from brain_server.memory.questions import Question

__all__ = ["Question"]
