"""Moved to `memory/transcripts.py`."""

from brain_server.memory.transcripts import Transcript, is_real_request

__all__ = ["Transcript", "is_real_request"]
