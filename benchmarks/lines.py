"""What `why` for a line takes, and what the index of edited lines costs. `benchmarks.speed` runs this."""

import random
import tempfile
import time
from pathlib import Path
from statistics import quantiles

from brain_server.search.embedded.folders import disk_usage, live_generation
from brain_server.search.embedded.keywords import KeywordWriter, create_keywords
from brain_server.search.kinds import EDITS
from brain_server.search.lines import edit_words
from brain_server.search.places import Place
from brain_server.store.sessions import Filters

ASKED = 100


def report(link, store, index_dir, publishing_seconds):
    sessions = store.sessions.browse(Filters(), None)
    seconds, size = (
        _indexing_seconds(store, sessions),
        disk_usage(index_dir / live_generation(index_dir).name / EDITS.name),
    )
    stored = store.database.size() + disk_usage(index_dir)
    print(
        f"index of edited lines: {seconds:.1f} s ({seconds / publishing_seconds:.1%} of publishing), ", end=""
    )
    print(f"{size >> 20} MB ({size / stored:.1%} of storage)")
    times, traced = [], 0
    for session, edit in _some_edits(store, sessions):
        start = time.perf_counter()
        reply = link.call(
            "why", project=session.repository, file=edit.path, code=max(edit.new.split("\n"), key=len)
        )
        times.append(1000 * (time.perf_counter() - start))
        traced += session.public_id in reply["markdown"]
    print(f"why for a line, p95: {quantiles(times, n=20)[18]:.1f} ms; {traced} of {len(times)} traced")


def _indexing_seconds(store, sessions):
    """The CPU time of building that index alone, less that of reading the entries, which is spent anyway."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:  # a merge may still be ending
        create_keywords(Path(folder), EDITS)
        writer = KeywordWriter(Path(folder), EDITS)
        reading = 0.0
        start = time.process_time()
        for session in sessions:
            before = time.thread_time()
            entries = list(store.sessions.stream(session))
            reading += time.thread_time() - before
            for entry in entries:
                if entry.edits:
                    row = Place(session.id, entry.seq).row(entry.role, entry.at)
                    writer.add(row, edit_words(entry.edits))
        writer.commit()
        return time.process_time() - start - reading


def _some_edits(store, sessions):
    chance = random.Random(1)
    for session in chance.sample(sessions, min(ASKED, len(sessions))):
        entries = store.sessions.stream(session)
        if edits := [edit for entry in entries for edit in entry.edits]:
            yield session, chance.choice(edits)
