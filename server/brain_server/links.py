"""Addresses of pages. All are relative, so they hold behind any proxy; a reply puts `base_url` first."""

from urllib.parse import quote, urlencode


def link(path: str, /, **parameters: object) -> str:
    """Parameters that are empty are left out."""
    given = {name: value for name, value in parameters.items() if value not in (None, "", [])}
    return f"{path}?{urlencode(given, doseq=True, safe='/:@')}" if given else path


def session_link(session_id: str, seq: int | None = None, **parameters: object) -> str:
    address = link(f"/sessions/{quote(session_id, safe='')}", seq=seq, **parameters)
    return address if seq is None else f"{address}#e{seq}"


def repository_link(name: str) -> str:
    # Not in the path, where a browser or proxy would tidy the `..` or `//` of a `local:` name.
    return link("/repository", name=name)


def why_link(repository: str, file: str) -> str:
    return link("/why", repository=repository, file=file)


def name_link(name: str, repository: str = "") -> str:
    return link("/about", name=name, repository=repository)


def record_link(record_id: str) -> str:
    return f"/records/{quote(record_id, safe='')}"
