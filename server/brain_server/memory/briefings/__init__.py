"""Each briefing from start to finish: first the records, under the ledger's lock, and then the transcripts."""

import re
from dataclasses import dataclass, replace

from brain_server.access.caller import Caller
from brain_server.memory import relevance
from brain_server.memory.briefings import background, lead, reasons, resume, topics
from brain_server.memory.briefings.citing import Citer, name
from brain_server.memory.briefings.inferred import Inferrer
from brain_server.memory.briefings.page import Line, Page
from brain_server.memory.index import Scope
from brain_server.memory.items import Part
from brain_server.memory.language.terms import terms
from brain_server.memory.ledger import Ledger, View
from brain_server.memory.transcripts import Transcripts
from brain_server.store import Store
from brain_server.store.log import ChangeKind
from brain_server.store.sessions import Filters
from brain_sync.format.errors import InvalidError
from brain_sync.format.paths import file_name
from brain_sync.format.replies import Briefing, Signal

DEFAULT_BUDGET = 4000

_SESSION_PLACE = "sessions"
_ANCHOR = re.compile(r"a_([0-9a-f]+)_(\d{1,15})_(\d{1,15})")


@dataclass(frozen=True)
class Briefer:
    """`project` is already resolved here, and empty for all repositories."""

    store: Store
    ledger: Ledger
    transcripts: Transcripts
    base_url: str

    def resume(
        self,
        caller: Caller,
        project: str,
        *,
        branch: str,
        person: str,
        since: str,
        budget: int,
        exclude_session: str,
    ) -> Briefing:
        page = Page(f"Where work stopped in {name(project, 200)}", budget)
        with self.ledger.view(caller.actor, project) as view:
            anchor, citer = self._anchor(view), Citer(view, page, project)
            records_after, sessions_after = _positions(since, anchor)
            request = lead.Request(project, branch.strip(), self._names(caller, person), records_after)
            checkpoint = lead.choose(view, request)
            resume.show_lead(citer, request, checkpoint)
            page.reserve(_SESSION_PLACE)
            resume.show_other_tasks(citer, request, checkpoint)
            (background.show_new if records_after else background.show_known)(citer, request, checkpoint)
        inferred = Page("", budget, page.signals)
        self._inferrer(inferred, view, project).latest_session(
            self._whose_sessions(request, person, exclude_session),
            exclude_session,
            newer_than=checkpoint.recorded_at if checkpoint else 0,
            after=sessions_after,
            rank=4 if checkpoint and not checkpoint.content.done else 0,
        )
        page.insert(_SESSION_PLACE, inferred)
        if page.is_empty and (records_after or sessions_after):
            page.add("", Line("Nothing has changed since that anchor."))
        return _finish(page, anchor, "Nothing is on record here yet. Leave a `checkpoint` when you stop.")

    def topic(self, caller: Caller, text: str, project: str, budget: int, *, for_task: bool) -> Briefing:
        _require(text, "task" if for_task else "query")
        page = Page("What bears on this task" if for_task else "What is known", budget)
        with self.ledger.view(caller.actor, project) as view:
            anchor, citer = self._anchor(view), Citer(view, page, project)
            topic = topics.read(citer, text)
            (topics.context if for_task else topics.recall)(citer, topic)
        inferrer, filters = self._inferrer(page, view, project), Filters(repository=project)
        if topic.period:
            filters = replace(filters, since=topic.period.since, until=topic.period.until)
        if topic.has_subject:
            inferrer.passages(topic.inquiry, filters, 0.5 if for_task else 0.65, _outdated(citer))
        elif topic.period:
            inferrer.sessions_in(replace(filters, include_subagents=False))
        return _finish(page, anchor, "Nothing on record covers this. `search` looks through whole sessions.")

    def before_you_try(self, caller: Caller, approach: str, project: str) -> Briefing:
        _require(approach, "approach")
        page = Page("Before you try", DEFAULT_BUDGET)
        with self.ledger.view(caller.actor, project) as view:
            anchor, citer = self._anchor(view), Citer(view, page, project)
            inquiry = relevance.inquire(view, approach, Scope(parts=Part.FAILED))
            reasons.before_you_try(citer, inquiry)
        self._inferrer(page, view, project).failures(inquiry)
        return _finish(page, anchor, "No dead end on record looks like this, in any repository.")

    def why(self, caller: Caller, file: str, project: str) -> Briefing:
        _require(file_name(file), "file")
        page = Page("Why this file is as it is", DEFAULT_BUDGET)
        with self.ledger.view(caller.actor, project) as view:
            anchor = self._anchor(view)
            reasons.why(Citer(view, page, project), file)
        self._inferrer(page, view, project).edits(file)
        return _finish(page, anchor, "No record or session touches this file.")

    def _whose_sessions(self, request: lead.Request, person: str, exclude: str) -> Filters:
        """Anyone's, unless a person was asked for who has some."""
        anyone = Filters(repository=request.project, branch=request.branch, include_subagents=False)
        theirs = replace(anyone, person=person)
        return theirs if person and self.transcripts.recent(theirs, exclude, 1) else anyone

    def _anchor(self, view: View) -> str:
        """Not the log's head, which would move when someone else wrote a preference."""
        records = max(shelf.position for shelf in view.shelves)
        return f"a_{view.epoch}_{records}_{self.store.log.latest(ChangeKind.SESSION)}"

    def _names(self, caller: Caller, person: str) -> frozenset[str]:
        spellings = self.store.names.people.spellings(person.strip().casefold() or caller.actor)
        names = {
            *spellings,
            *(spelling.removeprefix("workload:").partition("@")[0] for spelling in spellings),
        }
        return frozenset(names if person.strip() else names | {caller.name.casefold()}) - {""}

    def _inferrer(self, page: Page, view: View, project: str) -> Inferrer:
        return Inferrer(page, self.transcripts, view.meaning, project, self.base_url, view.now)


def _require(text: str, argument: str) -> None:
    if not text.strip():
        raise InvalidError(f"{argument} is empty. Say what you want to know about.")


def _positions(since: str, anchor: str) -> tuple[int, int]:
    """Of records and of sessions. An anchor from another store, or from this one's future, means nothing."""
    given, current = _ANCHOR.fullmatch(since.strip()), _ANCHOR.fullmatch(anchor)
    if (
        not given
        or not current
        or given[1] != current[1]
        or int(given[3]) > int(current[3])
        or int(given[2]) > int(current[2])
    ):
        return 0, 0
    return int(given[2]), int(given[3])


def _outdated(citer: Citer) -> list[frozenset[str]]:
    """For each replaced text, the terms that its replacement lacks: the old value, more or less."""
    found = []
    for finding in citer.ended:
        start, end = finding.span
        spelled = finding.old.text[start:end]
        claims = [claim for claim in finding.old.claims if start <= claim.start < end]
        values = {term for claim in claims for term in claim.choice if not claim.quantities}
        values |= {term for term in terms(spelled) if term[0].isdigit()}
        found.append(frozenset(values).difference(finding.new.terms) or terms(spelled))
    return found


def _finish(page: Page, anchor: str, nothing: str) -> Briefing:
    if page.is_empty:
        page.signals.add(Signal.NO_RECORD)
        page.add("", Line(nothing, rank=0))
    return page.finish(anchor)
