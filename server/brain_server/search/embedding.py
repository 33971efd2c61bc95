"""Text to vectors, with a static model2vec model that runs in this process."""

import logging
import math
import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from brain_server.search.words import CJK_RUN

logger = logging.getLogger(__name__)

Vectors = NDArray[np.float32]

PASSAGE_CHARS = 800
# model2vec puts a model's most telling axes first. The rest would double the memory of a large Brain.
MOST_DIMENSIONS = 256
_BREAK = re.compile(r"[.!?。]\s|\n")

# Each pair says one thing twice; different pairs are unrelated. They show what a model's cosines mean.
_PAIRS = (
    (
        "The build fails because a package is missing",
        "compilation breaks since a dependency is not installed",
    ),
    ("Users cannot sign in after the password reset", "login is broken once people change their credentials"),
    ("The page loads slowly on phones", "mobile rendering takes too long"),
    ("Rename the variable so that it is clearer", "give the identifier a more readable name"),
    ("The disk filled up with old log files", "we ran out of storage space from stale logs"),
    ("Add a test for the empty list", "cover the case with no items in the unit tests"),
    ("The invoice shows the wrong currency", "customers are billed in dollars instead of euros"),
    ("Merge the branch and tag a release", "ship a new version from the pull request"),
    ("The button is hidden behind the menu", "a dropdown covers the control in the interface"),
    ("Translate the error messages into French", "localise warning text for another language"),
    ("Emails end up in the spam folder", "our mail is being flagged as junk"),
    ("The meeting moved to Friday afternoon", "the call was rescheduled to the end of the week"),
    ("Resize the pictures before they are uploaded", "shrink images prior to sending them"),
    ("The clock is wrong after daylight saving", "timestamps are off by an hour in summer time"),
    ("Explain how this function works", "describe what the method does"),
    ("The network connection drops at random", "the link to the server disconnects intermittently"),
)


class Embedder:
    def __init__(self, name: str) -> None:
        """Load a hub model or a folder. A model that is already cached needs no network."""
        from model2vec import StaticModel  # slow to import, and unused when the model is `none`

        self.name = name
        self._model = StaticModel.from_pretrained(name, force_download=False, quantize_to="int8")
        self._model.embedding = np.ascontiguousarray(self._model.embedding[:, :MOST_DIMENSIONS])
        self.dimensions = self._model.dim
        # Tells the same model under a new path from a new model under the old name.
        self.fingerprint = np.packbits(self.encode([pair[0] for pair in _PAIRS[:2]]) > 0).tobytes().hex()

    def encode(self, texts: Sequence[str]) -> Vectors:
        """One unit vector for each text; zeros where the model knows none of its words."""
        return np.asarray(self._model.encode(list(texts), normalize=True), np.float32)

    def closeness(self, cosines: Vectors) -> Vectors:
        """Cosines on a scale that suits any model: 0 for unrelated texts, 1 for a typical paraphrase."""
        unrelated, paraphrase, _ = self._calibration
        return (cosines - np.float32(unrelated)) / np.float32(max(paraphrase - unrelated, 1e-3))

    def chance(self, texts: int) -> float:
        """The closeness that the nearest of so many unrelated texts seldom reaches."""
        unrelated, paraphrase, spread = self._calibration
        return (1.8 + 0.27 * math.log10(texts + 1)) * spread / max(paraphrase - unrelated, 1e-3)

    def knows(self, word: str) -> bool:
        """Whether it is an ordinary word, not a name or code that the model could only spell out."""
        pieces = self._model.tokenize([word])[0]
        return bool(pieces) and (len(pieces) <= 1 + len(word) // 9 or bool(CJK_RUN.fullmatch(word)))

    @cached_property
    def _calibration(self) -> tuple[float, float, float]:
        """The cosines of unrelated texts and of paraphrases, and how widely the first are spread."""
        first, second = (self.encode(texts) for texts in zip(*_PAIRS, strict=True))
        cosines, paired = first @ second.T, np.eye(len(_PAIRS), dtype=bool)
        return (
            float(cosines[~paired].mean()),
            float(np.median(cosines[paired])),
            float(cosines[~paired].std()),
        )


def load_embedder(name: str) -> tuple[Embedder | None, str | None]:
    """The model, or None with the reason why it could not be loaded (no reason if it is `none`)."""
    if name.lower() == "none":
        return None, None
    try:
        return Embedder(name), None
    except Exception as error:  # noqa: BLE001 (the hub, its HTTP client and the file readers share no base)
        reason = f"{type(error).__name__}: {str(error).partition(chr(10))[0][:200]}"
        problem = (
            f"The embedding model {name} could not be loaded ({reason}), so search uses keywords alone. "
            "Set BRAIN_EMBEDDING_MODEL to a model2vec hub name or folder, or to none."
        )
        logger.warning(problem)
        return None, problem


def passages(text: str) -> list[tuple[int, str]]:
    """Pieces with their offsets, cut at sentences: one vector for a long text would blur its parts."""
    pieces, start = [], 0
    while (left := len(text) - start) > PASSAGE_CHARS:
        aim = start + left // -(-left // PASSAGE_CHARS)  # equal shares, so that no stub is left over
        found = _BREAK.search(text, aim - PASSAGE_CHARS // 8, aim + PASSAGE_CHARS // 8)
        end = found.end() if found else max(text.rfind(" ", aim - 40, aim) + 1, aim - 40)
        pieces.append((start, text[start:end]))
        start = end
    return [*pieces, (start, text[start:])]


def quantize(vectors: Vectors) -> NDArray[np.int8]:
    peaks = np.abs(vectors).max(axis=1, keepdims=True, initial=1e-9)
    codes: NDArray[np.int8] = np.rint(vectors * (127 / peaks)).astype(np.int8)
    return codes
