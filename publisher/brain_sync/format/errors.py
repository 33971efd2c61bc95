"""Failures that a person can act on.

Each message names the cause and the remedy, and is shown as it is, with no traceback.
"""


class BrainError(Exception):
    """The base of every expected failure."""


class InvalidError(BrainError):
    """The input is malformed or contradicts itself."""


class NotFoundError(BrainError):
    """The session or record does not exist, or the caller may not know that it does."""


class RefusedError(BrainError):
    """The caller may not do this."""


class LimitError(BrainError):
    """The input is past a stated limit, which the message names."""


class UnavailableError(BrainError):
    """The server, its database or its disk cannot serve now. Trying again is safe."""


class OutdatedError(UnavailableError):
    """The publisher and the server speak different protocols. Nothing is lost while one of them is upgraded."""
