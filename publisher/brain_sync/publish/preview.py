"""What a person sees before anything leaves their machine. Secrets appear by kind, never by value."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from msgspec import Struct

from brain_sync.config import Job
from brain_sync.format import times
from brain_sync.format.aliases import Aliases
from brain_sync.format.protocol import Hello
from brain_sync.format.redaction import Redactor
from brain_sync.format.repositories import Scope
from brain_sync.format.sessions import DOCUMENT
from brain_sync.format.text import count, one_line, size
from brain_sync.publish.archives import total_secrets
from brain_sync.publish.placing import Basis
from brain_sync.publish.plan import Plan, Planned

_MOST_NAMED = 8


class _Json(Struct, rename="camel"):
    pass


class Indirect(_Json):
    """Sessions that were not placed by their folder's own origin."""

    folder: str
    basis: Basis
    sessions: int


class RepositoryPreview(_Json):
    name: str
    sessions: int
    first_at: str
    last_at: str
    indirect: list[Indirect]
    readers: list[str] | None = None  # who alone, beside admins, can read it; None if it is not restricted


class Skipped(_Json):
    reason: str
    sessions: int
    where: dict[str, int]


class SessionPreview(_Json):
    uuid: str
    title: str
    source: str
    repository: str
    ended_at: str
    entries: int
    is_subagent: bool
    secrets: int = 0

    @property
    def noted_title(self) -> str:
        secrets = f"({count(self.secrets, 'secret')}) " if self.secrets else ""
        return f"{'(subagent) ' * self.is_subagent}{secrets}{self.title}"


class Preview(_Json):
    endpoint: str
    person: str
    visibility: str
    visibility_checked: bool
    scope: list[str]
    repositories: list[RepositoryPreview]
    sources: dict[str, int]
    sessions: int
    subagents: int
    entries: int
    bytes: int
    secrets: dict[str, int]
    skipped: list[Skipped]
    damaged: dict[str, int]
    unreadable: dict[str, str]
    filters: list[str] = []
    merged_branches: dict[str, list[str]] = {}  # by repository
    failures: dict[str, str] = {}

    def __str__(self) -> str:
        return "\n".join(f"{label:<14}{text}" for label, text in self._rows())

    def _rows(self) -> Iterator[tuple[str, str]]:
        noun = "document" if DOCUMENT in self.sources else "session"
        yield (
            "Scope",
            ", ".join(self.scope) or ("the files named" if noun == "document" else "everything"),
        )
        if self.filters:
            yield "Filters", ", ".join(self.filters)
        for number, repository in enumerate(self.repositories):
            dates = " to ".join(dict.fromkeys(map(_day, (repository.first_at, repository.last_at))))
            yield (
                "" if number else "Repositories",
                f"{_line(repository.name)}: {count(repository.sessions, noun)}, {dates}",
            )
            for indirect in repository.indirect[:_MOST_NAMED]:
                yield "", f"  {indirect.sessions:,} in {_line(indirect.folder)}, {indirect.basis}"
            if more := repository.indirect[_MOST_NAMED:]:
                ways = "; ".join(dict.fromkeys(indirect.basis for indirect in more))
                yield "", f"  and {count(len(more), 'more folder')}, {ways} (--json lists them)"
        yield "Sources", _tally(self.sources) or "none"
        subagents = f" ({count(self.subagents, 'subagent')})" if self.subagents else ""
        yield (
            f"{noun.capitalize()}s",
            f"{self.sessions:,}{subagents}, {count(self.entries, 'entry', 'entries')}, {size(self.bytes)}",
        )
        yield (
            "Secrets",
            f"{sum(self.secrets.values()):,} removed: {_tally(self.secrets)}"
            if self.secrets
            else "none found",
        )
        for number, (name, branches) in enumerate(self.merged_branches.items()):
            merged = count(len(branches), "merged branch", "merged branches")
            yield "" if number else "Branches", f"{_line(name)}: the names and dates of {merged}"
        yield "Visible to", self._audience()
        for repository in self.repositories:
            if repository.readers is not None:
                readers = f"{', '.join(repository.readers)} and " if repository.readers else ""
                yield "", f"  except {_line(repository.name)}: only {_line(readers + 'admins', 2000)}"
        for number, line in enumerate(self._left_behind()):
            yield "" if number else "Skipped", line

    def _audience(self) -> str:
        if not self.visibility_checked:
            return f"{self.visibility or 'whoever the server admits'} (unchecked: a dry run does not ask the server)"
        return f"{self.visibility}: all who can read {self.endpoint}, under the name {self.person}"

    def _left_behind(self) -> Iterator[str]:
        for skipped in self.skipped:
            yield f"{count(skipped.sessions, 'session')}: {skipped.reason}"
            yield from (
                f"  {n:,} in {_line(where)}" for where, n in list(skipped.where.items())[:_MOST_NAMED]
            )
            if len(skipped.where) > _MOST_NAMED:
                yield f"  and {len(skipped.where) - _MOST_NAMED:,} more places (--json lists them)"
        yield from (count(number, f"damaged {kind}") for kind, number in self.damaged.items())
        yield from (f"unreadable: {_line(key)} ({_line(why)})" for key, why in self.unreadable.items())


def preview(plan: Plan, job: Job, hello: Hello | None) -> Preview:
    """`hello` is None in a dry run."""
    redact = Redactor().redact  # folders' names are shown, and end up in logs
    by_repository: dict[str, list[Planned]] = {name: [] for name in plan.repositories}
    for session in plan.sessions:
        by_repository[session.header.repository].append(session)
    return Preview(
        endpoint=job.endpoint,
        person=job.machine or (hello.access.actor if hello else ""),
        visibility=hello.access.visibility if hello else job.visibility,
        visibility_checked=hello is not None,
        scope=list(job.repositories),
        repositories=[_repository(name, sessions, redact, hello) for name, sessions in by_repository.items()],
        sources=dict(Counter(session.header.source for session in plan.sessions).most_common()),
        sessions=len(plan.sessions),
        subagents=sum(session.header.is_subagent for session in plan.sessions),
        entries=sum(session.entries for session in plan.sessions),
        bytes=sum(session.bytes for session in plan.sessions),
        secrets=dict(total_secrets(plan).most_common()),
        skipped=[
            Skipped(reason, places.total(), {redact(where): n for where, n in places.most_common() if where})
            for reason, places in plan.skipped.items()
        ],
        damaged=dict(+plan.damage),
        unreadable={redact(key): redact(why) for key, why in plan.unreadable.items()},
        filters=list(_filters(job)),
        merged_branches=_merged_branches(plan),
        failures={redact(where): redact(why) for where, why in plan.failures.items()},
    )


def session_list(plan: Plan) -> list[SessionPreview]:
    """Newest first."""
    return [session_preview(session) for session in reversed(plan.sessions)]


def session_preview(session: Planned) -> SessionPreview:
    header = session.header
    return SessionPreview(
        uuid=header.uuid,
        title=one_line(header.title, 100),
        source=header.source,
        repository=header.repository,
        ended_at=times.iso(header.ended_at),
        entries=session.entries,
        is_subagent=header.is_subagent,
        secrets=sum(session.secrets.values()),
    )


def session_line(session: SessionPreview) -> str:
    columns = (f"{session.uuid[:13]:<13}", _day(session.ended_at), f"{session.source:<8}")
    return "  ".join([*columns, _line(session.repository), _line(session.noted_title)])


def _repository(
    name: str, sessions: list[Planned], redact: Callable[[str], str], hello: Hello | None
) -> RepositoryPreview:
    indirect = Counter((s.folder, s.basis) for s in sessions if s.basis not in (Basis.ORIGIN, Basis.FOLDER))
    return RepositoryPreview(
        name=name,
        sessions=len(sessions),
        first_at=times.iso(min(session.header.started_at for session in sessions)),
        last_at=times.iso(max(session.header.ended_at for session in sessions)),
        indirect=[Indirect(redact(folder), basis, number) for (folder, basis), number in indirect.items()],
        readers=_readers(name, hello) if hello else None,
    )


def _readers(repository: str, hello: Hello) -> list[str] | None:
    current = Aliases(hello.repository_aliases).current(repository)
    rules = [pattern for pattern in hello.readers if current in Scope((pattern,))]
    return hello.readers[max(rules, key=lambda rule: (rule == current, len(rule)))] if rules else None


def _filters(job: Job) -> Iterator[str]:
    """A bare `brain-sync` repeats the last job's, so they are not always on the command line."""
    if job.sources:
        yield f"only {' and '.join(job.sources)}"
    for word, moment in (("since", job.since), ("until", job.until)):
        if moment:
            yield f"{word} {times.local_day(moment)} {times.local_time(moment)}"
    if job.exclude_subagents:
        yield "no subagents"
    if job.exclude_archived:
        yield "no archived chats"
    if job.delay:
        yield f"nothing from the last {job.delay / times.MINUTE:g} min"


def _merged_branches(plan: Plan) -> dict[str, list[str]]:
    names: dict[str, set[str]] = defaultdict(set)  # a repository may have several clones
    for report in plan.branches:
        names[report.repository].update(merge.branch for merge in report.merged)
    return {repository: sorted(branches) for repository, branches in names.items() if branches}


def _day(moment: str) -> str:
    return times.local_day(times.parse(moment, "A date"))


def _tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{_line(name)} {number:,}" for name, number in counts.items())


def _line(text: str, width: int = 300) -> str:
    """A name with a line break in it could pass for a row of the preview."""
    return one_line(text, width)
