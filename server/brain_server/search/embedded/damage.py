"""Tells a fault in the index's files from a fault in the code that uses them."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from brain_server.search.backend import UnreadableIndexError

logger = logging.getLogger(__name__)


@contextmanager
def reading_files() -> Iterator[None]:
    """Wrap only the calls that read the index. Whatever goes wrong in one starts a check of all of it."""
    try:
        yield
    except BaseException as error:  # Tantivy's panics are not Exceptions
        logger.exception("The index could not be read.")
        raise UnreadableIndexError(
            "The search index is being checked and repaired. Try again shortly."
        ) from error
