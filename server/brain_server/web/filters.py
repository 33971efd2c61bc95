"""Why a page with filters is empty. A misspelt name must not look like a search that found nothing."""

from brain_server.store.sessions import Filters, Sessions
from brain_sync.format.text import one_line

_PEOPLE_NAMED = 12


def why_nothing_passes(sessions: Sessions, filters: Filters) -> list[str]:
    """A sentence for each filter that no session passes even on its own."""
    tried_alone = [
        (filters.repository, Filters(repository=filters.repository), "No session is from the repository"),
        (filters.branch, Filters(branch=filters.branch), "No session is on the branch"),
        (filters.file, Filters(file=filters.file), "No session read or edited"),
        (filters.source, Filters(source=filters.source), "No session is from the source"),
    ]
    reasons = [
        f"{words} `{one_line(value, 100)}`."
        for value, alone, words in tried_alone
        if value and not sessions.browse(alone, 1)
    ]
    if filters.person and not sessions.browse(Filters(person=filters.person), 1):
        reasons.insert(0, _unknown_person(sessions, filters.person))
    return reasons


def _unknown_person(sessions: Sessions, spelling: str) -> str:
    logins = sorted(tally.name for tally in sessions.tallies("owner"))
    alike = [login for login in logins if spelling.lower() in login.lower()]
    sentence = f"Nobody called `{one_line(spelling, 100)}` has published a session."
    if alike:
        return f"{sentence} Did you mean {' or '.join(alike[:_PEOPLE_NAMED])}?"
    if len(logins) > _PEOPLE_NAMED:
        return f"{sentence} Those who have include {', '.join(logins[:_PEOPLE_NAMED])}."
    return f"{sentence} Those who have are {', '.join(logins)}." if logins else sentence
