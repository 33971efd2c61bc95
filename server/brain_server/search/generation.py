"""Has moved."""

from brain_server.search.embedded.folders import LAYOUT, live_generation

__all__ = ["LAYOUT", "live_generation"]
