"""What a person sees before anything leaves their machine. Secrets appear by kind, never by value."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from msgspec import Struct

from brain_sync.config import Job
from brain_sync.format import times
from brain_sync.format.protocol import Hello
from brain_sync.format.redaction import Redactor
from brain_sync.format.text import count, one_line, size
from brain_sync.publish.archives import total_secrets
from brain_sync.publish.audiences import readers_of, restricted_among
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
    also_ran_here: int = 0  # sessions of other repositories, which only this one's readers will see
    readers: list[str] | None = None  # who alone, beside admins, can read it; None if it is not restricted


class Skipped(_Json):
    reason: str
    sessions: int
    where: dict[str, int]


class SuggestedMap(_Json):
    flag: str
    sessions: int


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
    is_documents: bool = False
    older_copies: list[str] = []
    suggested_maps: list[SuggestedMap] = []
    # Of what is already published. Each counts by the place or the repository that is the cause.
    withdrawn: dict[str, int] = {}
    closed: dict[str, int] = {}
    widened: dict[str, int] = {}

    def __str__(self) -> str:
        return "\n".join(f"{label:<14}{text}" for label, text in self._rows())

    @property
    def _noun(self) -> str:
        return "document" if self.is_documents else "session"

    def _rows(self) -> Iterator[tuple[str, str]]:
        sections = {
            "Scope": [", ".join(self.scope) or ("the files named" if self.is_documents else "everything")],
            "Filters": [", ".join(self.filters)] if self.filters else [],
            "Repositories": [
                line for repository in self.repositories for line in self._described(repository)
            ],
            "Sources": [_tally(self.sources) or "none"],
            f"{self._noun.capitalize()}s": [self._amount()],
            "Secrets": [self._secrets()],
            "Branches": self._branches(),
            "Visible to": [self._audience(), *self._exceptions()],
            "Widens": self._widened(),
            "Closes": self._closed(),
            "Withdraws": self._withdrawn(),
            "Skipped": self._left_behind(),
            "Suggested": self._suggestions(),
        }
        for label, lines in sections.items():
            for number, line in enumerate(lines):
                yield "" if number else label, line

    def _described(self, repository: RepositoryPreview) -> Iterator[str]:
        dates = " to ".join(dict.fromkeys(map(_day, (repository.first_at, repository.last_at))))
        amounts = [count(repository.sessions, self._noun)] if repository.sessions else []
        if repository.also_ran_here:
            amounts.append(f"{repository.also_ran_here:,} of another repository that also ran here")
        yield f"{_line(repository.name)}: {' and '.join(amounts)}, {dates}"
        for indirect in repository.indirect[:_MOST_NAMED]:
            yield f"  {indirect.sessions:,} in {_line(indirect.folder)}, {indirect.basis}"
        if more := repository.indirect[_MOST_NAMED:]:
            ways = "; ".join(dict.fromkeys(indirect.basis for indirect in more))
            yield f"  and {count(len(more), 'more folder')}, {ways} (--json lists them)"

    def _amount(self) -> str:
        subagents = f" ({count(self.subagents, 'subagent')})" if self.subagents else ""
        return f"{self.sessions:,}{subagents}, {count(self.entries, 'entry', 'entries')}, {size(self.bytes)}"

    def _secrets(self) -> str:
        if not self.secrets:
            return "none found"
        return f"{sum(self.secrets.values()):,} removed: {_tally(self.secrets)}"

    def _branches(self) -> Iterator[str]:
        for name, branches in self.merged_branches.items():
            yield f"{_line(name)}: the names and dates of {count(len(branches), 'merged branch', 'merged branches')}"

    def _exceptions(self) -> Iterator[str]:
        for repository in self.repositories:
            if repository.readers is not None:
                readers = f"{', '.join(repository.readers)} and " if repository.readers else ""
                yield f"  except {_line(repository.name)}: only {_line(readers + 'admins', 2000)}"

    def _widened(self) -> Iterator[str]:
        for name, number in self.widened.items():
            yield f"{count(number, 'published ' + self._noun)}: will be seen by people who may not read {_line(name)}"

    def _closed(self) -> Iterator[str]:
        for name, number in self.closed.items():
            yield f"{count(number, 'published session')}: also ran in {_line(name)}, so only its readers keep access"

    def _withdrawn(self) -> Iterator[str]:
        for because, number in self.withdrawn.items():
            if self.is_documents:
                yield f"{_line(because)}, which has been deleted or renamed"
            else:
                yield f"{count(number, 'published session')}: also ran in {_line(because)}, which is not in scope"

    def _suggestions(self) -> Iterator[str]:
        for suggested in self.suggested_maps[:_MOST_NAMED]:
            yield f"{_line(suggested.flag, 2000)} would take {count(suggested.sessions, 'skipped session')}"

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
        for title in self.older_copies:
            yield f"{_line(title)}: older than its published text (--republish replaces that even so)"
        yield from (count(number, f"damaged {kind}") for kind, number in self.damaged.items())
        yield from (f"unreadable: {_line(key)} ({_line(why)})" for key, why in self.unreadable.items())


def preview(plan: Plan, job: Job, hello: Hello | None) -> Preview:
    """`hello` is None in a dry run."""
    redact = Redactor().redact  # folders' names are shown, and end up in logs
    by_repository: dict[str, list[Planned]] = {name: [] for name in plan.repositories}
    for session in plan.sessions:
        for name in session.header.repositories:
            by_repository[name].append(session)
    narrowed_by = [name for closing in plan.narrowings.values() for name in closing.repositories]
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
        is_documents=plan.is_documents,
        older_copies=plan.older_copies,
        suggested_maps=[SuggestedMap(redact(guess.flag), guess.sessions) for guess in plan.suggestions],
        withdrawn=dict(Counter(redact(withdrawal.because) for withdrawal in plan.withdrawals.values())),
        closed=dict(Counter(restricted_among(narrowed_by, hello))) if hello else {},
        widened=dict(Counter(name for names in plan.widenings.values() for name in names)),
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
    """`sessions` are all that ran there, whether or not they belong to it."""
    own = [session for session in sessions if session.header.repository == name]
    plain = (Basis.ORIGIN, Basis.FOLDER)
    indirect = Counter((session.folder, session.basis) for session in own if session.basis not in plain)
    return RepositoryPreview(
        name=name,
        sessions=len(own),
        first_at=times.iso(min(session.header.started_at for session in sessions)),
        last_at=times.iso(max(session.header.ended_at for session in sessions)),
        indirect=[Indirect(redact(folder), basis, number) for (folder, basis), number in indirect.items()],
        also_ran_here=len(sessions) - len(own),
        readers=readers_of(name, hello) if hello else None,
    )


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
        names[report.repository].update(merge.branch for merge in report.merged if merge.stands)
    return {repository: sorted(branches) for repository, branches in names.items() if branches}


def _day(moment: str) -> str:
    return times.local_day(times.parse(moment, "A date"))


def _tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{_line(name)} {number:,}" for name, number in counts.items())


def _line(text: str, width: int = 300) -> str:
    """A name with a line break in it could pass for a row of the preview."""
    return one_line(text, width)
