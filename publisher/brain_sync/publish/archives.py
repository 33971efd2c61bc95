"""A plan as a file that a person can inspect, and back."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from brain_sync.config import replacing
from brain_sync.format.archive import ArchivedSession, SessionLine, open_archive, write_archive
from brain_sync.format.errors import InvalidError
from brain_sync.publish.plan import Plan, Planned
from brain_sync.publish.progress import progress_bar
from brain_sync.publish.spool import Extent, Spooled, SpooledEntry, SpoolReader, SpoolWriter


def default_archive_path() -> Path:
    return Path.home() / "Downloads" / f"agent-chats-export-{datetime.now().astimezone():%Y%m%d-%H%M%S}.zip"


def total_secrets(plan: Plan) -> Counter[str]:
    total = plan.secrets.copy()
    for session in plan.sessions:
        total.update(session.secrets)
    return total


def save_plan(plan: Plan, path: Path) -> None:
    plan.spool(plan.sessions)
    sessions = [(session.header, session.spooled) for session in plan.sessions if session.spooled]
    with SpoolReader() as spool, progress_bar("Writing the archive", len(sessions)) as advance:

        def archived() -> Iterator[ArchivedSession]:
            for header, spooled in sessions:
                refs = [entry.ref for entry in spool.entries(spooled, header.started_at)]
                yield ArchivedSession(SessionLine(header, len(refs), spooled.files), refs)

        def bodies() -> Iterator[bytes]:
            written: set[bytes] = set()
            for header, spooled in sessions:
                for entry in spool.entries(spooled, header.started_at):
                    if (digest := bytes.fromhex(entry.ref.body)) not in written:
                        written.add(digest)
                        yield spool.read(spooled.file, entry.body)
                advance(1)

        try:
            with replacing(path) as file:
                write_archive(file, archived(), bodies(), plain=True, secrets=dict(total_secrets(plan)))
        except OSError as error:
            raise InvalidError(f"Cannot write {path}: {error.strerror}. Choose another --output.") from error


def load_plan(path: Path, spool_folder: Path) -> Plan:
    """The whole archive is checked here, before any part of it is sent."""
    if not path.is_file():
        raise InvalidError(f"There is no archive at {path}. `brain-sync --dry-run` makes one.")
    spool = SpoolWriter(spool_folder)
    with open_archive(path) as archive:
        plan = Plan(secrets=Counter(archive.manifest.secrets))
        bodies = {digest: spool.add(text) for digest, text in archive.bodies()}
        plan.sessions = [_planned(session, bodies, spool) for session in archive.sessions()]
    spool.flush()
    return plan


def _planned(session: ArchivedSession, bodies: dict[str, Extent], spool: SpoolWriter) -> Planned:
    if not all(ref.body in bodies for ref in session.entries):
        raise InvalidError(
            "The archive is damaged: it lacks a text that a session uses. Nothing was published. "
            "Make it again with `brain-sync --dry-run`."
        )
    batch = spool.add_entries([SpooledEntry(ref, bodies[ref.body]) for ref in session.entries])
    size = sum(bodies[ref.body].length for ref in session.entries)
    return Planned(
        session.line.session,
        len(session.entries),
        size,
        spooled=Spooled(str(spool.path), [batch], session.line.files),
    )
