"""Text as the ideas that it mentions."""

from brain_server.search import words


def terms(text: str) -> frozenset[str]:
    return frozenset(words.stems(text)) - words.STOPWORDS
