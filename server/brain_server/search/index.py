"""Has moved."""

from brain_server.search.embedded.index import Index

__all__ = ["Index"]
