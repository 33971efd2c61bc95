"""Loads the two models, so that nothing ever waits for a download."""

import logging
import threading
from contextlib import suppress
from typing import Generic, Self, TypeVar

from brain_server.search.embedding import Embedder, SentenceEncoder
from brain_server.settings import Settings

logger = logging.getLogger(__name__)

Model = TypeVar("Model", Embedder, SentenceEncoder)

_FIRST_RETRY_SECONDS = 5.0
_LONGEST_RETRY_SECONDS = 900.0
_NO_STATIC = (
    "The embedding model {name} could not be loaded ({reason}), so search uses keywords alone. Brain keeps "
    "trying. Set BRAIN_EMBEDDING_MODEL to a model2vec hub name or folder, or to none."
)
_NO_SENTENCE = (
    "The sentence encoder {name} could not be loaded ({reason}), so ranking is less sharp. Brain keeps "
    "trying. Set BRAIN_SENTENCE_MODEL to the hub name or folder of an ONNX encoder, or to none."
)


class _Loader(Generic[Model]):
    def __init__(self, kind: type[Model], name: str, complaint: str) -> None:
        self._kind: type[Model] = kind
        self._name = name
        self._complaint = complaint
        self.model: Model | None = None
        self.problem: str | None = None
        self.tried = threading.Event()  # it is loaded, is not wanted, or has failed once
        if name.lower() == "none":
            self.tried.set()

    def load_from_disk(self) -> None:
        if not self.tried.is_set():
            with suppress(Exception):  # whatever is wrong, `_keep_trying` meets it again and reports it
                self.model = self._kind(self._name)
                self.tried.set()

    def start(self, stopping: threading.Event) -> None:
        if not self.tried.is_set():
            threading.Thread(target=self._keep_trying, args=(stopping,), name="models", daemon=True).start()

    def _keep_trying(self, stopping: threading.Event) -> None:
        self.load_from_disk()
        wait = _FIRST_RETRY_SECONDS
        while not self.model and not stopping.is_set():
            try:
                self.model = self._kind(self._name, download=True)
                self.problem = None
            except Exception as error:  # noqa: BLE001 (the hub, its client and the file readers share no base)
                level = logging.DEBUG if self.problem else logging.WARNING  # once is enough
                message = str(error).partition("\n")[0][:200]
                reason = f"{type(error).__name__}: {message}"
                self.problem = self._complaint.format(name=self._name, reason=reason)
                logger.log(level, self.problem)
            self.tried.set()
            stopping.wait(wait if self.problem else 0)
            wait = min(2 * wait, _LONGEST_RETRY_SECONDS)


class Models:
    """The static model and the sentence encoder. Each is None until it is loaded, so read it once per use."""

    def __init__(self, static: str = "none", sentence: str = "none") -> None:
        """Each is a hub name, a folder or `none`. Without a static model there is no sentence encoder."""
        self.static_name = None if static.lower() == "none" else static
        self._static = _Loader(Embedder, static, _NO_STATIC)
        self._sentence = _Loader(SentenceEncoder, sentence if self.static_name else "none", _NO_SENTENCE)
        self._stopping = threading.Event()
        self._static.load_from_disk()  # at once, or each restart would set the index's vectors aside
        self._static.start(self._stopping)
        self._sentence.start(self._stopping)

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """The models that the settings name."""
        return cls(settings.embedding_model, settings.sentence_model)

    @property
    def static(self) -> Embedder | None:
        return self._static.model

    @property
    def sentence(self) -> SentenceEncoder | None:
        return self._sentence.model

    @property
    def static_expected(self) -> bool:
        """Whether its first download is still under way."""
        return not self._static.tried.is_set()

    @property
    def sentence_expected(self) -> bool:
        return not self._sentence.tried.is_set()

    @property
    def problem(self) -> str | None:
        """Why a model that was asked for is missing."""
        return " ".join(filter(None, (self._static.problem, self._sentence.problem))) or None

    def wait(self) -> Self:
        """Until each model is loaded or has failed once. Commands and tests do this; a server never does."""
        self._static.tried.wait()
        self._sentence.tried.wait()
        return self

    def close(self) -> None:
        self._stopping.set()
