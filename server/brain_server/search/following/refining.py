"""Runs the sentence encoder on every core that nothing else wants."""

import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile

from brain_server.search.embedding import SentenceEncoder, quantize

_NICENESS = 10
_MOST_THREADS = 16  # each holds a passage's working memory

THREADS = min(len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1, _MOST_THREADS)
BATCH = 64 * THREADS  # passages to offer at a time: about what a fast machine reads before it must stop


def _be_nice() -> None:
    if sys.platform == "linux":  # elsewhere it would slow the whole process
        os.nice(_NICENESS)


# The encoder lets go of the interpreter, so it needs no process of its own, nor a second copy of the model.
_background = ThreadPoolExecutor(THREADS, "encoder", _be_nice)


def encode_until(
    must_stop: Callable[[], bool], encoder: SentenceEncoder, texts: Sequence[str]
) -> list[bytes]:
    """The 8-bit vectors of the first texts: at least one, and then all that begin before it must stop."""

    def encode(number: int) -> bytes:
        if number > 0 and must_stop():
            return b""
        return quantize(encoder.encode([texts[number]])).tobytes()

    codes = list(_background.map(encode, range(len(texts))))
    return list(takewhile(bool, codes))
