"""One job against one server: the checks that come first, and a sync that needs nobody to be asked."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import msgspec

from brain_sync.client import outbox
from brain_sync.client.connection import Connection
from brain_sync.config import Job, load_config
from brain_sync.format import protocol
from brain_sync.format.aliases import Aliases
from brain_sync.format.errors import BrainError, RefusedError
from brain_sync.format.protocol import Hello
from brain_sync.format.repositories import Scope
from brain_sync.publish import state
from brain_sync.publish.audiences import StoredSessions
from brain_sync.publish.following import Follower
from brain_sync.publish.plan import Plan
from brain_sync.publish.spool import spool_folder
from brain_sync.publish.state import Seen
from brain_sync.publish.survey import Survey
from brain_sync.publish.uploading import Result, Uploader, as_owner


def greet(connection: Connection, job: Job) -> Hello:
    """Learn the server's terms, and refuse a job that they rule out. This reveals nothing about any session."""
    hello = connection.hello()
    access = hello.access
    if access.access_level == "read":
        raise RefusedError(
            f"{access.actor} has read access, and publishing needs append. Ask this Brain's admin."
        )
    if job.machine and access.mode != "personal":
        raise RefusedError(
            "--machine works only with a personal Brain, and this is a team's. Name a --repository."
        )
    if job.visibility and job.visibility.casefold() != access.visibility.casefold():
        raise RefusedError(
            f"This Brain's visibility is {access.visibility!r}, not {job.visibility!r}. Nothing was published. "
            f"If that audience is right, run brain-sync again with --visibility {access.visibility!r}."
        )
    return hello


def stored_sessions(connection: Connection, job: Job, source: str = "") -> StoredSessions:
    """The publisher's own sessions that the server has. Asking reveals nothing about this machine."""
    params = as_owner(job.machine) | ({"source": source} if source else {})
    listing = connection.request("GET", protocol.STORED, protocol.StoredSessions, params=params)
    return {(session.source, session.uuid): session for session in listing.sessions}


def require_accepted(repositories: list[str], hello: Hello) -> None:
    """A pattern passes if it has anything in common with what the server takes."""
    accepted = Scope(tuple(hello.access.allowed_repositories))
    aliases = Aliases(hello.repository_aliases)
    for name in repositories:
        covers = any(known in Scope((name,)) for known in (*accepted.patterns, *aliases.renames))
        if aliases.current(name) not in accepted and not covers:
            raise RefusedError(
                f"This Brain does not take {name}; it takes {accepted}. Nothing was published. "
                "Leave that repository out, or ask the admin to allow it."
            )


def agreed_repositories(job: Job, plan: Plan) -> list[str]:
    """Those that the person named in full, or saw in the preview. A pattern agrees to no others."""
    named = [name for name in job.repositories if not name.endswith("*")]
    return list(dict.fromkeys([*named, *plan.repositories]))


def standing(job: Job, plan: Plan, hello: Hello) -> Job:
    """The job as it may be repeated unasked: for the audience and the repositories that were previewed."""
    repositories = job.repositories if job.machine else tuple(agreed_repositories(job, plan))
    if not repositories and not job.machine:
        raise BrainError(
            "No session is in those repositories yet, so there is nothing to agree to. "
            "Name each one in full with --repository."
        )
    return msgspec.structs.replace(
        job.repeatable(), repositories=repositories, visibility=hello.access.visibility
    )


def send(
    connection: Connection,
    hello: Hello,
    job: Job,
    plan: Plan,
    spool: Path,
    *,
    republish: bool = False,
    quiet: bool = False,
) -> Result:
    """Call it only with consent. A repository that the server refuses goes in the plan's `failures`."""
    uploader = Uploader(connection, hello, job.machine, spool)
    uploader.close([withdrawal.request for withdrawal in plan.withdrawals.values()])
    narrowings = list(plan.narrowings.values())
    try:
        uploader.close(narrowings)
        uploader.publish(plan, republish=republish, quiet=quiet)
    except RefusedError:
        # A server does not say which repositories of an organization are closed to this person, until asked.
        if len(plan.repositories) < 2 and not narrowings:
            raise
        for closing in narrowings:
            _narrow_or_withdraw(uploader, closing)
        for repositories, part in _by_repositories(plan).items():
            with _noting_refusal(plan, ", ".join(repositories)):
                uploader.publish(part, republish=republish, quiet=quiet)
    for report in plan.branches:
        with _noting_refusal(plan, report.repository):
            connection.ask(protocol.BRANCHES, report, type(None))
    return uploader.result


def _narrow_or_withdraw(uploader: Uploader, closing: protocol.Closing) -> None:
    """A session that ran where its owner may not publish cannot stay published."""
    try:
        uploader.close([closing])
    except RefusedError:
        uploader.close([protocol.Closing(closing.source, closing.uuid, withdraw=True)])


def _by_repositories(plan: Plan) -> dict[tuple[str, ...], Plan]:
    parts: dict[tuple[str, ...], Plan] = defaultdict(lambda: dataclasses.replace(plan, sessions=[]))
    for session in plan.sessions:
        parts[session.header.repositories].sessions.append(session)
    return parts


@contextmanager
def _noting_refusal(plan: Plan, where: str) -> Iterator[None]:
    try:
        yield
    except RefusedError as error:
        plan.failures.setdefault(where, str(error))


def sync_unattended(
    connection: Connection,
    job: Job,
    seen: dict[str, Seen],
    *,
    only_changed: bool = False,
    on_news: Callable[[str], None] = lambda _: None,
    follower: Follower | None = None,
) -> tuple[Plan, Result]:
    """Publish under a consent that was given earlier. The standing exclusions and maps are read afresh.

    The caller reports the plan's `failure`, if it has one.
    """
    if not job.repositories and not job.machine:
        raise BrainError("No repositories were agreed to. Run brain-sync with --repository.")
    with noting_failure(job), ExitStack() as stack:
        hello = greet(connection, job)
        spool = follower.spool(hello) if follower else stack.enter_context(spool_folder())
        if not only_changed and (delivery := outbox.send_waiting(connection, hello)):
            on_news(str(delivery))
        resumable = follower.resumable if follower else None
        stored = partial(stored_sessions, connection, job)
        survey = Survey(
            job, load_config(), hello, spool, seen, stored=stored, quiet=True, resumable=resumable
        )
        plan = survey.plan(only_changed=only_changed)
        if only_changed and not (plan.sessions or plan.withdrawals or plan.narrowings):
            return plan, Result()
        if follower:
            follower.trim(plan, connection, job, spool)
        result = send(connection, hello, job, plan, spool, quiet=True)
        if not only_changed:
            state.save_transcripts(seen)
    # A look at a few files cannot tell that an earlier failure is over.
    if plan.failure or not only_changed:
        state.note_outcome(job.endpoint, plan.failure)
    return plan, result


@contextmanager
def noting_failure(job: Job) -> Iterator[None]:
    """For `brain-sync status`: a timer that fails in silence loses history."""
    try:
        yield
    except (BrainError, OSError) as error:
        state.note_outcome(job.endpoint, str(error))
        raise
