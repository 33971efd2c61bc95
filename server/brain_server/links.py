"""Addresses of pages. All are relative, so they hold behind any proxy; a reply puts `base_url` first."""

from urllib.parse import quote, urlencode


def link(path: str, /, **parameters: object) -> str:
    """Parameters that are empty are left out."""
    given = {name: value for name, value in parameters.items() if value not in (None, "", [])}
    return f"{path}?{urlencode(given, doseq=True, safe='/:@')}" if given else path


def session_link(session_id: str, seq: int | None = None) -> str:
    return f"/sessions/{quote(session_id, safe='')}" + ("" if seq is None else f"?seq={seq}#e{seq}")


def repository_link(name: str) -> str:
    # Not in the path, where a browser or proxy would tidy the `..` or `//` of a `local:` name.
    return link("/repository", name=name)


def record_link(record_id: str) -> str:
    return f"/records/{quote(record_id, safe='')}"
