"""Stored data as each release wrote it. Every later release must open all of it, so none is ever changed.

A release that changes a format adds its own: `python -m tests.admin.samples NAME`.
"""

import json
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import msgspec

from tests.admin.sites import Site, write_chat

RELEASES = Path(__file__).with_name("releases")
DATABASES = ("brain", "audit")
SCRUBBED = "plum-orchard-4417"
ARCHIVED = ["What does the archive hold?", "Two entries, and 日本語."]


def plain(contents):
    return json.loads(msgspec.json.encode(contents))


def make(folder):
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        site = Site(Path(scratch))
        site.fill().run("scrub", stdin=SCRUBBED)
        with site.store() as store, store.audit.database.write() as connection:
            connection.exec_driver_sql("UPDATE requests SET actor = 'shell:admin'")
        for name in DATABASES:
            with closing(sqlite3.connect(site.data / f"{name}.sqlite")) as connection:
                (folder / f"{name}.sql").write_text("\n".join(connection.iterdump()) + "\n", encoding="utf-8")
        site.run("backup", site.folder / "brain.backup")
        site.run("export", folder / "vault")
        shutil.copyfile(site.folder / "brain.backup", folder / "brain.backup")
        write_chat(folder / "archive.zip", "archived", *ARCHIVED)
        (folder / "contents.json").write_text(json.dumps(plain(site.contents()), indent=1) + "\n")


if __name__ == "__main__":
    make(RELEASES / sys.argv[1])
