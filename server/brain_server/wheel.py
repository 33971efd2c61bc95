"""This server's own code as a wheel, so that a laptop can always install the version that matches it.

It is packed from the installed files, which needs no build tool, no source checkout and no package index.
"""

import base64
import csv
import hashlib
import io
import zipfile
from collections.abc import Iterator
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import brain_server
import brain_sync

_INSTALLED = distribution("brain-sync")
_STEM = f"brain_sync-{_INSTALLED.version}"
_DIST_INFO = f"{_STEM}.dist-info"
_METADATA_FILES = ("METADATA", "WHEEL", "entry_points.txt", "licenses/LICENSE")

WHEEL_PATH = f"/install/{_STEM}-py3-none-any.whl"


def install_command(base_url: str) -> str:
    """What installs the `brain-sync` that matches the server at this address, over any other version."""
    return f'uv tool install --reinstall "{base_url}{WHEEL_PATH}"'


@cache
def packed_wheel() -> bytes:
    """The same files always give the same bytes."""
    files = dict(_code_files())
    for name in _METADATA_FILES:
        text = _INSTALLED.read_text(name)
        if text is not None:
            files[f"{_DIST_INFO}/{name}"] = text.encode()
    files[f"{_DIST_INFO}/RECORD"] = _record(files)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _code_files() -> Iterator[tuple[str, bytes]]:
    for package in (brain_sync, brain_server):
        folder = Path(package.__path__[0])
        for path in sorted(folder.rglob("*")):
            name = path.relative_to(folder.parent)
            is_stray = any(part.startswith(".") or part == "__pycache__" for part in name.parts)
            if path.is_file() and not is_stray:
                yield name.as_posix(), path.read_bytes()


def _record(files: dict[str, bytes]) -> bytes:
    """A wheel's list of its files, with their hashes and sizes."""
    text = io.StringIO()
    rows = csv.writer(text, lineterminator="\n")
    for name, content in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=")
        rows.writerow([name, f"sha256={digest.decode()}", len(content)])
    rows.writerow([f"{_DIST_INFO}/RECORD", "", ""])
    return text.getvalue().encode()
