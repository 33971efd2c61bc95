import json
import sqlite3
from contextlib import closing

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import MetaData, inspect, select

from brain_server.services.ingester import Ingester
from brain_server.store import migrations
from brain_server.store.database import Database
from brain_server.store.schema import trail, truth
from brain_server.store.sessions import Sessions
from brain_server.store.transcripts import Viewer
from brain_sync.format import times
from brain_sync.format.traffic import OMITTED
from tests.admin.samples import ARCHIVED, DATABASES, RELEASES, SCRUBBED, plain
from tests.admin.sites import ANA, BEN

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


def lay_out(site, release):
    """Give the site the tables and rows that the release left, on whichever database it uses."""
    site.data.mkdir()
    for name in DATABASES:
        with closing(sqlite3.connect(site.data / f"{name}.sqlite")) as connection:
            connection.executescript((release / f"{name}.sql").read_text(encoding="utf-8"))
    if url := site.given["database_url"]:
        with closing(Database.postgres(url)) as database, database.write() as target:
            config = Config(attributes={"connection": target, "parts": ("truth", "trail")})
            config.set_main_option("script_location", migrations.__path__[0])
            for name in DATABASES:
                with closing(Database.draft(site.data / f"{name}.sqlite")) as file, file.snapshot() as source:
                    command.upgrade(config, migrations.revision(source))
                    copy_rows(source, target)


def copy_rows(source, target):
    tables = MetaData()
    tables.reflect(target)
    for name in set(inspect(source).get_table_names()) - {"alembic_version"}:
        table = tables.tables[name]
        columns = [column for column in table.c if str(column) != "requests.id"]  # PostgreSQL numbers these
        for row in source.execute(select(*columns)).mappings():
            target.execute(table.insert(), dict(row))


def test_the_migrations_give_exactly_the_schema(site):
    assert_tables_match_the_schema(site)


def test_every_migration_is_listed():
    found = ScriptDirectory(migrations.__path__[0]).walk_revisions()
    assert tuple(script.revision for script in found) == migrations.REVISIONS[::-1]


@each_release
def test_an_earlier_database_opens_whole(site, release):
    lay_out(site, release)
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


def test_the_first_release_s_traffic_is_hidden_and_its_wrong_clocks_are_set_back(site, other):
    lay_out(site, RELEASES / "0.1.0")
    site.sql("UPDATE entries SET role = 'tool_result', tool = 'mcp__brain__resume' WHERE seq = 1")
    site.sql("UPDATE sessions SET started_at = 2400000000000, ended_at = 2400000000000 WHERE uuid = 'one'")
    site.run("export", site.folder / "vault")
    other.run("import", site.folder / "vault")
    for place in (site, other):
        with place.store() as store:
            session = store.sessions.find("scout")
            seen = [
                Sessions(store.database, store.names, Viewer(person)).transcript(session.id)[1].text
                for person in (ANA, BEN)
            ]
            assert seen == ["In drain()", OMITTED]
            assert store.sessions.find("one").ended_at <= times.now()
    assert not [page for page in (site.folder / "vault").rglob("*.md") if "In drain()" in page.read_text()]


def test_a_restore_replaces_a_brain_that_was_never_migrated(site):
    lay_out(site, release := RELEASES / "0.1.0")
    assert "damaged" not in site.run("restore", release / "brain.backup")
    assert_whole(site, release)
