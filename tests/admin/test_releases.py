import json
import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import inspect

from brain_server.services.ingester import Ingester
from brain_server.store import migrations
from brain_server.store.schema import trail, truth
from tests.admin.samples import ARCHIVED, DATABASES, RELEASES, SCRUBBED, plain
from tests.admin.sites import ANA

each_release = pytest.mark.parametrize("release", sorted(RELEASES.iterdir()), ids=lambda path: path.name)


def known_to(earlier, contents):
    """The contents, without the fields that later releases have added."""
    if isinstance(earlier, dict):
        return {name: known_to(value, contents[name]) for name, value in earlier.items()}
    if isinstance(earlier, list):
        return [known_to(*pair) for pair in zip(earlier, contents, strict=True)]
    return contents


def assert_whole(site, release):
    stored = json.loads((release / "contents.json").read_text())
    assert known_to(stored, plain(site.contents())) == stored
    site.run("verify")
    assert SCRUBBED not in site.remember(f"Use {SCRUBBED}").content.text


def assert_tables_match_the_schema(site):
    with site.store() as store:
        audit = store.audit.database
        parts = (
            [(audit, [truth, trail])]
            if audit is store.database
            else [(store.database, [truth]), (audit, [trail])]
        )
        for database, expected in parts:
            with database.read() as connection:
                context = MigrationContext.configure(connection, opts={"compare_server_default": True})
                assert compare_metadata(context, expected) == []
                for table in (table for part in expected for table in part.tables.values()):
                    found = inspect(connection)  # for what Alembic does not compare
                    assert [column["name"] for column in found.get_columns(table.name)] == table.c.keys()
                    key = found.get_pk_constraint(table.name)["constrained_columns"]
                    assert key == table.primary_key.columns.keys()


def test_the_migrations_give_exactly_the_schema(site):
    assert_tables_match_the_schema(site)


def test_every_migration_is_listed():
    found = ScriptDirectory(migrations.__path__[0]).walk_revisions()
    assert tuple(script.revision for script in found) == migrations.REVISIONS[::-1]


@each_release
def test_an_earlier_data_folder_opens_whole(sites, release):
    site = sites()
    site.data.mkdir()
    for name in DATABASES:
        with closing(sqlite3.connect(site.data / f"{name}.sqlite")) as connection:
            connection.executescript((release / f"{name}.sql").read_text(encoding="utf-8"))
    assert_whole(site, release)
    assert_tables_match_the_schema(site)
    assert "scrub" in site.run("audit")


@each_release
def test_an_earlier_backup_restores_whole(site, release):
    site.run("restore", release / "brain.backup")
    assert_whole(site, release)
    assert "scrub" in site.run("audit")


@each_release
def test_an_earlier_export_imports_whole(site, release):
    site.run("import", release / "vault")
    assert_whole(site, release)


@each_release
def test_an_earlier_archive_publishes_whole(site, release):
    archive = site.folder / "archive.zip"
    archive.write_bytes((release / "archive.zip").read_bytes())
    with site.store() as store:
        Ingester(site.settings, store).ingest(archive, ANA)
    (session,) = site.contents()["sessions"]
    assert [entry["text"] for entry in session["entries"]] == ARCHIVED
