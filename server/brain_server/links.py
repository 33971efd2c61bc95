"""Addresses of pages. All are relative, so they hold behind any proxy; a reply puts `base_url` first."""

from urllib.parse import quote, urlencode


def link(path: str, /, **parameters: object) -> str:
    """Parameters that are empty are left out."""
    given = {name: value for name, value in parameters.items() if value not in (None, "", [])}
    return f"{path}?{urlencode(given, doseq=True, safe='/:@')}" if given else path


def session_link(session_id: str, seq: int | None = None, **parameters: object) -> str:
    """To a session, or to the start of one of its entries."""
    address = link(_session_path(session_id), seq=seq, **parameters)
    return address if seq is None else f"{address}#e{seq}"


def place_link(session_id: str, seq: int, **parameters: object) -> str:
    """To a place within an entry: the first match of `find`, the words given as `near`, or a `file`'s diff."""
    return link(_session_path(session_id), seq=seq, **parameters) + "#here"


def repository_link(name: str) -> str:
    # Not in the path, where a browser or proxy would tidy the `..` or `//` of a `local:` name.
    return link("/repository", name=name)


def manual_link(repository: str) -> str:
    return link("/manual", repository=repository)


def failure_link(repository: str, key: str) -> str:
    """By a digest, so that no text of the error lands in a proxy's log."""
    return link("/failure", repository=repository, key=key)


def why_link(repository: str, file: str) -> str:
    return link("/why", repository=repository, file=file)


def name_link(name: str, repository: str = "") -> str:
    return link("/about", name=name, repository=repository)


def record_link(record_id: str) -> str:
    return f"/records/{quote(record_id, safe='')}"


def _session_path(session_id: str) -> str:
    return f"/sessions/{quote(session_id, safe='')}"
