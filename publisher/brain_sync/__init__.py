"""The laptop side of Brain, and the vocabulary that it shares with the server."""
