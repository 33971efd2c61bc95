"""The briefings that a person can ask for: a digest, an answer, a name, and the reasons behind code."""

from datetime import date, timedelta

from fastapi import APIRouter, Response

from brain_server.store.sessions import Filters
from brain_server.tools.about import about
from brain_server.tools.before_you_try import before_you_try
from brain_server.tools.digest import digest
from brain_server.tools.recall import recall
from brain_server.tools.why import why
from brain_server.web import charts, clock
from brain_server.web.briefings import presented
from brain_server.web.errors import PageRoute
from brain_server.web.filters import why_nothing_passes
from brain_server.web.marking import QueryMarker
from brain_server.web.visitor import Context, Visiting, Visitor
from brain_sync.format import times
from brain_sync.format.errors import InvalidError

router = APIRouter(route_class=PageRoute)

_DIGEST_DAYS = 7
_FIRST_DAY = date(1970, 1, 1)
_QUESTIONS = {"recall": recall, "before_you_try": before_you_try}


@router.get("/digest")
def digest_page(visitor: Visiting) -> Response:
    visitor.record.name = "digest"
    return visitor.form_page("digest", lambda: _digest(visitor), name="")


@router.get("/ask")
def ask_page(visitor: Visiting) -> Response:
    question = visitor.text("q")
    tool = visitor.text("tool") or "recall"

    def answer() -> Context:
        name = visitor.repository()
        if tool not in _QUESTIONS:
            raise InvalidError(f"tool must be {' or '.join(_QUESTIONS)}.")
        if not question:
            return {"name": name}
        visitor.record.name = tool
        visitor.services.note_question(question, "question")
        briefing = visitor.services.ask(_QUESTIONS[tool], question, name)
        marked = QueryMarker(question)
        return {"name": name, "marked": marked, "answer": presented(briefing, marked)}

    return visitor.form_page("ask", answer, name="", question=question, tool=tool, answer=None)


@router.get("/about")
def about_page(visitor: Visiting) -> Response:
    subject = visitor.text("name")

    def answer() -> Context:
        name = visitor.repository()
        if not subject:
            return {"name": name}
        visitor.record.name = "about"
        visitor.services.note_question(subject, "name")
        briefing = visitor.services.ask(about, subject, name)
        has_chart = len(briefing.activity) > 2
        return {
            "name": name,
            "subject": briefing.subject or subject,
            "answer": presented(briefing),
            "activity": charts.activity(briefing.activity, visitor.zone) if has_chart else None,
        }

    return visitor.form_page("about", answer, name="", subject=subject, answer=None, activity=None)


@router.get("/why")
def why_page(visitor: Visiting) -> Response:
    file = visitor.text("file")
    code = visitor.text("code").replace("\r\n", "\n")

    def answer() -> Context:
        name = visitor.repository()
        if not file and not code:
            return {"name": name}
        visitor.record.name = "why"
        visitor.text("code", most=visitor.services.settings.max_query_chars)
        if file:  # pasted code stays out of the audit
            visitor.services.note_question(file, "file")
        briefing = visitor.services.ask(why, file=file, code=code, project=name)
        return {"name": name, "answer": presented(briefing)}

    return visitor.form_page("why", answer, name="", file=file, code=code, answer=None)


def _digest(visitor: Visitor) -> Context:
    name = visitor.repository()
    person = visitor.text("person")
    since, until = visitor.period()
    now = times.now()
    last = now if until is None else min(until, now)
    last_day = clock.local(last, visitor.zone).date()
    if since is None:
        first_day = max(last_day - timedelta(_DIGEST_DAYS - 1), _FIRST_DAY)
        since = clock.parse_typed(first_day.isoformat(), "since", visitor.zone)
    first_day = clock.local(since, visitor.zone).date()
    briefing = visitor.services.ask(
        digest,
        name,
        person=person,
        tag=visitor.text("tag"),
        since=times.iso(since),
        until="" if until is None else times.iso(until),
    )
    span = timedelta(max((last_day - first_day).days, 0) + 1)

    def period_from(start: date) -> str:
        return visitor.here(since=max(start, _FIRST_DAY), until=start + span - timedelta(1))

    is_empty = not briefing.repositories
    return {
        "name": name,
        "first": since,
        "last": last,
        "earlier": first_day > _FIRST_DAY and period_from(first_day - span),
        "later": last_day < clock.local(now, visitor.zone).date() and period_from(first_day + span),
        "latest": visitor.latest_activity(name),
        "reasons": why_nothing_passes(visitor.services.sessions, Filters(person=person)) if is_empty else [],
        "answer": presented(briefing),
    }
