"""Text to vectors, with two kinds of model that run in this process."""

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from brain_server.search.words import UNSPACED_RUN

Vectors = NDArray[np.float32]

# model2vec puts a model's most telling axes first. The rest would double the memory of a large Brain.
MOST_DIMENSIONS = 256
_MOST_TOKENS = 256  # what MiniLM was trained on
_LETTERS_PER_PIECE = 9  # an ordinary word is one token, and one more for so many letters
_ONNX_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
# The default models are pinned, so that nothing that is pushed to the hub later reaches a server.
REVISIONS = {
    "minishlab/potion-retrieval-32M": "6fc8051fab2a1e0ee76689cf08c853792ac285e7",
    "Xenova/all-MiniLM-L6-v2": "751bff37182d3f1213fa05d7196b954e230abad9",
}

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


class _Calibration(NamedTuple):
    unrelated: float  # the usual cosine of unrelated texts
    scale: float  # how far above it a paraphrase lies
    spread: float  # how widely the cosines of unrelated texts vary


class Encoder(ABC):
    """Any model that turns texts into vectors. `name` is a hub name or a folder."""

    name: str

    @abstractmethod
    def encode(self, texts: Sequence[str]) -> Vectors:
        """One unit vector for each text, so that a dot product is a cosine."""

    @abstractmethod
    def pieces(self, word: str) -> int:
        """How many tokens the model makes of a word; 0 if it cannot read it at all."""

    def knows(self, word: str) -> bool:
        """Whether it is an ordinary word, not a name or code that the model could only spell out."""
        pieces = self.pieces(word)
        if UNSPACED_RUN.fullmatch(word):
            return pieces > 0
        return 0 < pieces <= 1 + len(word) // _LETTERS_PER_PIECE

    def closeness(self, cosines: Vectors) -> Vectors:
        """Cosines on a scale that suits any model: 0 for unrelated texts, 1 for a typical paraphrase."""
        return (cosines - np.float32(self._calibration.unrelated)) / np.float32(self._calibration.scale)

    def chance(self, texts: int) -> float:
        """The closeness that the nearest of so many unrelated texts seldom reaches."""
        deviations = 1.8 + 0.27 * math.log10(texts + 1)
        return deviations * self._calibration.spread / self._calibration.scale

    @cached_property
    def _calibration(self) -> _Calibration:
        originals = self.encode([pair[0] for pair in _PAIRS])
        paraphrases = self.encode([pair[1] for pair in _PAIRS])
        cosines = originals @ paraphrases.T
        unrelated = cosines[~np.eye(len(_PAIRS), dtype=bool)]
        scale = float(np.median(cosines.diagonal()) - unrelated.mean())
        return _Calibration(float(unrelated.mean()), max(scale, 1e-3), float(unrelated.std()))


class Embedder(Encoder):
    """A static model2vec model, which averages a fixed vector for each word. A text takes microseconds."""

    def __init__(self, name: str, *, download: bool = False) -> None:
        from huggingface_hub import snapshot_download  # these are slow to import, and often not needed
        from model2vec import StaticModel

        self.name = name
        folder = name
        if not Path(name).is_dir():
            folder = snapshot_download(
                name,
                revision=REVISIONS.get(name),
                allow_patterns=["*.json", "*.safetensors"],
                local_files_only=not download,
            )
        self._model = StaticModel.from_pretrained(folder, force_download=False, quantize_to="int8")
        self._model.embedding = np.ascontiguousarray(self._model.embedding[:, :MOST_DIMENSIONS])
        # Tells the same model under a new path from a new model under the old name.
        self.fingerprint = np.packbits(self.encode([pair[0] for pair in _PAIRS[:2]]) > 0).tobytes().hex()

    def encode(self, texts: Sequence[str]) -> Vectors:
        """One unit vector for each text; zeros where the model knows none of its words."""
        return np.asarray(self._model.encode(list(texts), normalize=True), np.float32)

    def vocabulary(self) -> Sequence[str]:
        """Every token that it has a vector for."""
        return self._model.tokens

    def pieces(self, word: str) -> int:
        return len(self._model.tokenize([word])[0])


class SentenceEncoder(Encoder):
    """A transformer in ONNX form, which reads words in their context. A passage takes milliseconds."""

    def __init__(self, name: str, *, download: bool = False) -> None:
        import onnxruntime  # these are slow to import, and often not needed
        from tokenizers import Tokenizer

        self.name = name
        self._tokenizer = Tokenizer.from_file(str(_model_file(name, ["tokenizer.json"], download)))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MOST_TOKENS)
        weights = _model_file(name, _ONNX_FILES, download)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # it runs in the caller's thread, at the caller's priority
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        self._inputs = [given.name for given in self._session.get_inputs()]
        with weights.open("rb") as file:
            self.fingerprint = hashlib.file_digest(file, "sha256").hexdigest()[:12]
        # A model of another make must fail here, where Brain can go on without it, and not in every search.
        if self._encode(_PAIRS[0][0]).ndim != 1:
            raise ValueError("its first output is not a vector for each token")

    def encode(self, texts: Sequence[str]) -> Vectors:
        # One at a time: an 8-bit model scales a whole batch together, so a text's vector would vary with
        # its company. On one core a batch is no faster.
        return np.array([self._encode(text) for text in texts], np.float32)

    def pieces(self, word: str) -> int:
        tokens = self._tokenizer.encode(word, add_special_tokens=False).tokens
        if any(token in ("[UNK]", "<unk>") for token in tokens):
            return 0
        return len(tokens)

    def _encode(self, text: str) -> Vectors:
        ids = np.array([self._tokenizer.encode(text[: 16 * _MOST_TOKENS]).ids], np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        outputs = self._session.run(None, {name: feed[name] for name in self._inputs})
        vector: Vectors = outputs[0][0].mean(axis=0)  # of the vectors of the text's tokens
        return vector / np.linalg.norm(vector)


def _model_file(name: str, choices: Sequence[str], download: bool) -> Path:
    """The first of these files that the model has."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import LocalEntryNotFoundError, RemoteEntryNotFoundError

    # A download that fails for want of a network is also reported as a missing local entry.
    missing = RemoteEntryNotFoundError if download else LocalEntryNotFoundError
    for choice in choices:
        if Path(name, choice).is_file():
            return Path(name, choice)
        if not Path(name).is_dir():
            with suppress(missing):
                revision = REVISIONS.get(name)
                return Path(hf_hub_download(name, choice, revision=revision, local_files_only=not download))
    raise FileNotFoundError(f"it has no {' or '.join(choices)}")


def unit_vectors(codes: Sequence[bytes], dimensions: int) -> Vectors:
    """The vectors that some 8-bit ones stand for."""
    vectors = np.frombuffer(b"".join(codes), np.int8).reshape(len(codes), dimensions).astype(np.float32)
    vectors /= np.sqrt(np.vecdot(vectors, vectors))[:, None]
    return vectors


def quantize(vectors: Vectors) -> NDArray[np.int8]:
    """To 8 bits for each axis. It keeps a vector's direction, and not its length."""
    peaks = np.abs(vectors).max(axis=1, keepdims=True, initial=1e-9)
    codes: NDArray[np.int8] = np.rint(vectors * (127 / peaks)).astype(np.int8)
    return codes
