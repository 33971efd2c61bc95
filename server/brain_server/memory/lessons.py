"""What people said in sessions, from which an agent writes lessons, and the check of a lesson's quotation."""

import re
import string
from collections.abc import Iterator
from itertools import islice

from brain_server.memory.transcripts import is_evidence, is_real_request
from brain_server.store.quotations import Quotation
from brain_server.store.sessions import Filters, Sessions, StoredEntry, StoredSession
from brain_sync.format.errors import InvalidError
from brain_sync.format.sessions import Role

_SHORTEST_QUOTE = 4  # characters, without white space
_LONGEST_QUOTE = 1_000

# Agents retype capitals and quotation marks. One character stands for one, so that places in a text are kept.
_PLAINLY = str.maketrans(string.ascii_uppercase + "‘’“”", string.ascii_lowercase + "''\"\"")
_INK = re.compile(r"\S")


def undistilled(project: str) -> Filters:
    """The chats of a project that hold entries which nobody has read through `distill`."""
    return Filters(project, include_subagents=False, include_documents=False, only_undistilled=True)


def is_own_words(entry: StoredEntry) -> bool:
    """Whether a person typed it and it says something, as "go on" or a bare slash command does not."""
    return entry.role is Role.USER and is_evidence(entry) and is_real_request(entry)


def quotation_in(sessions: Sessions, session: StoredSession, quote: str) -> Quotation:
    """The place where a session has these words, in the session's own spelling. Raises if it has none."""
    wanted = _squeezed(quote.strip().strip("…"))
    if len(wanted) < _SHORTEST_QUOTE:
        raise InvalidError("quote is too short to check. Copy the words that the lesson rests on.")
    if len(wanted) > _LONGEST_QUOTE:
        raise InvalidError(
            f"quote is over {_LONGEST_QUOTE:,} characters. Copy only the sentence that the lesson rests on."
        )
    for entry in filter(is_evidence, _people_first(sessions, session)):
        start = _squeezed(entry.text).find(wanted)
        if start >= 0:
            characters = list(islice(_INK.finditer(entry.text), start, start + len(wanted)))
            words = entry.text[characters[0].start() : characters[-1].end()]
            return Quotation(
                session=session.public_id,
                seq=entry.seq,
                text=" ".join(words.split()),
                role=entry.role,
                person=session.owner,
                at=entry.at,
            )
    raise InvalidError(
        f"Session {session.public_id} does not have the quoted words, so the lesson was not stored. "
        "Copy one unbroken stretch exactly, typos included, from `distill` or `read_session`."
    )


def _people_first(sessions: Sessions, session: StoredSession) -> Iterator[StoredEntry]:
    """An agent often repeats what it was told, and the words are then the person's."""
    yield from sessions.entries_of_role([session.id], Role.USER)
    yield from (entry for entry in sessions.stream(session) if entry.role is not Role.USER)


def _squeezed(text: str) -> str:
    return "".join(text.translate(_PLAINLY).split())
