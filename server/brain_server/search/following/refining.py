"""Gives the embedded index's passages their sentence vectors, with the encoder that also reads questions."""

import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from brain_server.search.embedded.sentence_vectors import SentenceVectors
from brain_server.search.embedding import SentenceEncoder, Vectors
from brain_server.search.places import Place, digest_of
from brain_server.store.sessions import Sessions

_NICENESS = 10


def _be_nice() -> None:
    if sys.platform == "linux":  # elsewhere it would slow the whole process
        os.nice(_NICENESS)


# The encoder lets go of the interpreter, so it needs no process of its own, nor a second copy of the model.
_background = ThreadPoolExecutor(1, "encoder", _be_nice)


def refine(
    sessions: Sessions,
    stored: SentenceVectors,
    encoder: SentenceEncoder,
    must_stop: Callable[[], bool],
    places: list[Place],
) -> set[int]:
    """Encode the passages in order, and at least one. Returns the digests that have been dealt with."""
    done = stored.known(encoder, [place.digest for place in places])
    vectors: dict[int, Vectors] = {}
    for place in places:
        if place.digest not in done:
            done.add(place.digest)
            for entry in sessions.entries(place.session, place.seq, 1):
                # If the text has changed since it was indexed, a later step brings the new passage.
                if digest_of(text := entry.text[place.start : place.end].strip()) == place.digest:
                    vectors[place.digest] = _background.submit(encoder.encode, [text]).result()[0]
            if must_stop():
                break
    stored.add(encoder, vectors)
    return done
