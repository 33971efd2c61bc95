"""What the embedding model adds to word evidence. With no model, every answer here is "no opinion"."""

from collections.abc import Sequence

from brain_server.search.embedding import Embedder

_SYNONYMS = 1.3  # single words must be closer than a typical paraphrase, since opposites are close too
_EMBEDDED_CHARS = 600


class Meaning:
    def __init__(self, embedder: Embedder | None) -> None:
        self._embedder = embedder

    def closeness(self, text: str, others: Sequence[str]) -> list[float] | None:
        """For each of the others, 0 if it is unrelated and 1 if it is a paraphrase."""
        if not self._embedder or not others:
            return None
        vectors = self._embedder.encode([one[:_EMBEDDED_CHARS] for one in (text, *others)])
        closeness: list[float] = self._embedder.closeness(vectors[1:] @ vectors[0]).clip(0, 1.2).tolist()
        return closeness

    def synonyms(self, words: Sequence[str], others: Sequence[str]) -> list[list[str]]:
        """For each word, those of the others that mean much the same."""
        embedder = self._embedder
        if not embedder or not words or not others:
            return [[] for _ in words]
        close = embedder.closeness(embedder.encode(words) @ embedder.encode(others).T) >= _SYNONYMS
        return [
            [others[n] for n in row.nonzero()[0] if embedder.knows(word) and embedder.knows(others[n])]
            for word, row in zip(words, close, strict=True)
        ]

    def is_jargon(self, word: str) -> bool:
        return self._embedder is not None and word.isalpha() and not self._embedder.knows(word)

    def alike(self, word: str, other: str) -> bool:
        return bool(self.synonyms([word], [other])[0])
