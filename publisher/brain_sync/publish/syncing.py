"""One job against one server: the checks that come first, and a sync that needs nobody to be asked."""

import dataclasses
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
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
from brain_sync.publish.following import Follower
from brain_sync.publish.plan import Plan
from brain_sync.publish.spool import spool_folder
from brain_sync.publish.state import Seen
from brain_sync.publish.survey import Survey
from brain_sync.publish.uploading import Result, Uploader


def greet(connection: Connection, job: Job) -> Hello:
    """Learn the server's terms, and refuse a job that they rule out. This reveals nothing about any session."""
    hello = connection.request("GET", protocol.HELLO, Hello)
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
    servers = state.SERVERS.load()
    if servers.get(job.endpoint) != hello:
        state.SERVERS.save(servers | {job.endpoint: hello})
    return hello


def require_accepted(repositories: list[str], hello: Hello) -> None:
    """A pattern passes if it has anything in common with what the server takes."""
    accepted, aliases = Scope(tuple(hello.access.allowed_repositories)), Aliases(hello.repository_aliases)
    for name in repositories:
        covers = any(known in Scope((name,)) for known in (*accepted.patterns, *aliases.renames))
        if aliases.current(name) not in accepted and not covers:
            raise RefusedError(
                f"This Brain does not take {name}; it takes {accepted}. Nothing was published. "
                "Leave that repository out, or ask the admin to allow it."
            )


def standing(job: Job, plan: Plan, hello: Hello) -> Job:
    """The job as it may be repeated unasked: for the audience and the repositories that were previewed."""
    named = [name for name in job.repositories if not name.endswith("*")]
    repositories = job.repositories if job.machine else tuple(dict.fromkeys([*named, *plan.repositories]))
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
    try:
        results = [uploader.publish(plan, republish=republish, quiet=quiet)]
    except RefusedError:
        # A server does not say which repositories of an organization are closed to this person, until asked.
        if len(plan.repositories) < 2:
            raise
        results = []
        for repository in plan.repositories:
            sessions = [session for session in plan.sessions if session.header.repository == repository]
            with _noting_refusal(plan, repository):
                part = dataclasses.replace(plan, sessions=sessions)
                results.append(uploader.publish(part, republish=republish, quiet=quiet))
    for report in plan.branches:
        with _noting_refusal(plan, report.repository):
            connection.ask(protocol.BRANCHES, report, type(None))
    return Result(*map(sum, zip(*map(msgspec.structs.astuple, results), strict=True)))


@contextmanager
def _noting_refusal(plan: Plan, repository: str) -> Iterator[None]:
    try:
        yield
    except RefusedError as error:
        plan.failures.setdefault(repository, str(error))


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
        survey = Survey(job, load_config(), hello, spool, seen, quiet=True, resumable=resumable)
        plan = survey.plan(only_changed=only_changed)
        if only_changed and not plan.sessions:
            return plan, Result()
        if follower:
            follower.trim(plan, connection, job, spool)
        result = send(connection, hello, job, plan, spool, quiet=True)
        if not only_changed:
            state.TRANSCRIPTS.save(seen)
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
