"""`brain verify` and `brain reindex`."""

from itertools import islice

from brain_server.cli.audited import audited
from brain_server.logs import configure_logging
from brain_server.settings import load_settings
from brain_sync.format.errors import BrainError
from brain_sync.format.text import count
from brain_sync.terminal import say, warn

_MOST_FAULTS = 200


def verify() -> None:
    """Check the database, every text's hash, every reference and every record. The server may be running.

    It names each fault, and exits 1 if there is one.
    """
    from brain_server.admin import verify as verifying

    found = 0
    for fault in islice(verifying.verify(load_settings()), _MOST_FAULTS):
        say(fault)
        found += 1
    if found:
        raise BrainError(
            f"{'Stopped after' if found == _MOST_FAULTS else 'Found'} {count(found, 'fault')}. "
            "Restore a backup with `brain restore`, or forget what is damaged."
        )
    say("No faults: the database, texts, references, sessions and records are sound.")


def reindex() -> None:
    """Rebuild the search index, in this data folder or in the cluster, and wait until it is done.

    A running server does the work, and answers from its old index meanwhile.
    """
    from brain_server.admin import reindex as reindexing
    from brain_server.admin.opening import open_existing

    configure_logging("warning", structured=False)
    settings = load_settings()
    with audited(settings, "reindex"), open_existing(settings) as store:
        warn("Rebuilding the index. It is safe to interrupt: a server finishes the job.")
        model_problem = reindexing.reindex(settings, store)
    say("The index is rebuilt, for keywords only." if model_problem else "The index is rebuilt.")
