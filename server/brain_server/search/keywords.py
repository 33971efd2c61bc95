"""Has moved."""

from brain_server.search.embedded.keywords import KINDS

__all__ = ["KINDS"]
