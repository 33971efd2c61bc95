"""Taking a write while its server is out of reach."""

from brain_sync.client import outbox
from brain_sync.publish import state


def keep_for_later(url: str, write: outbox.Write) -> str:
    """Returns what to tell the writer. What the server said at the last sync stands in for it."""
    if hello := state.SERVERS.load().get(url):
        write.project(hello)  # a repository that it does not take is better refused now
    outbox.keep(url, write, hello.redact_patterns if hello else ())
    return (
        f"The {outbox.KINDS[write.tool]} is kept on this machine, and the next sync sends it with its own time. "
        "There is no need to write it again. `brain-sync status` shows what waits."
    )
