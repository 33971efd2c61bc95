"""The laptop side of Brain, and the vocabulary that it shares with the server."""

TYPE_CHECKING = False  # type checkers take it as true, and `typing` need not be imported
if TYPE_CHECKING:
    from brain_sync.client.tools import Client

__all__ = ["Client"]


def __getattr__(name: str) -> "type[Client]":
    """Every hook and worker imports this package, and only some need an HTTP library."""
    if name != "Client":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from brain_sync.client.tools import Client

    return Client
