"""The briefings that a person can ask for: a digest, an answer, a name, and the reasons behind code."""

from fastapi import APIRouter, Response

from brain_server.access.refusals import status_of
from brain_server.web import charts
from brain_server.web.briefings import blocks
from brain_server.web.errors import PageRoute
from brain_server.web.highlighting import QueryMarker
from brain_server.web.visitor import Visiting
from brain_sync.format import times
from brain_sync.format.errors import InvalidError

router = APIRouter(route_class=PageRoute)

_WEEK = 7 * times.DAY


@router.get("/digest")
def digest(visitor: Visiting) -> Response:
    visitor.record.name = "digest"
    name, person, tag = visitor.repository(), visitor.text("person"), visitor.text("tag")
    try:
        since, until = visitor.period()
    except InvalidError as error:  # shown beside the form, where it can be put right
        return visitor.page("digest", status_of(error), name=name, problem=str(error))
    last = min(until or times.LATEST, times.now())
    first = max(last - _WEEK + times.DAY, 0) // times.DAY * times.DAY if since is None else since
    span = max(last - first, 0) // times.DAY * times.DAY + times.DAY
    briefing = visitor.services.digest(
        name, person=person, tag=tag, since=times.iso(first), until=visitor.text("until")
    )

    def moved(start: int) -> str:
        return visitor.here(since=times.day(max(start, 0)), until=times.day(max(start, 0) + span - 1))

    return visitor.page(
        "digest",
        name=name,
        problem="",
        first=first,
        last=last,
        earlier=first > 0 and moved(first - span),
        later=first + span <= times.now() and moved(first + span),
        latest=visitor.latest_activity(name),
        blocks=blocks(briefing),
        signals=briefing.signals,
    )


@router.get("/ask")
def ask(visitor: Visiting) -> Response:
    services, name, question = visitor.services, visitor.repository(), visitor.text("q")
    tools = {"recall": services.recall, "before_you_try": services.before_you_try}
    if (tool := visitor.text("tool") or "recall") not in tools:
        raise InvalidError(f"tool must be {' or '.join(tools)}.")
    if not question:
        return visitor.page("ask", name=name, question="", tool=tool)
    visitor.record.name = tool
    services.note_question(question, "question")
    briefing, marked = tools[tool](question, name), QueryMarker(question)
    return visitor.page(
        "ask",
        name=name,
        question=question,
        tool=tool,
        marked=marked,
        blocks=blocks(briefing, marked),
        signals=briefing.signals,
    )


@router.get("/about")
def about(visitor: Visiting) -> Response:
    name, subject = visitor.repository(), visitor.text("name")
    if not subject:
        return visitor.page("about", name=name, subject="")
    visitor.record.name = "about"
    visitor.services.note_question(subject, "name")
    briefing = visitor.services.about(subject, name)
    return visitor.page(
        "about",
        name=name,
        subject=briefing.subject or subject,
        blocks=blocks(briefing),
        signals=briefing.signals,
        activity=charts.activity(briefing.activity) if len(briefing.activity) > 2 else None,
    )


@router.get("/why")
def why(visitor: Visiting) -> Response:
    name, file = visitor.repository(), visitor.text("file")
    code = visitor.text("code", most=visitor.services.settings.max_query_chars).replace("\r\n", "\n")
    if not file and not code:
        return visitor.page("why", name=name, file="", code="")
    visitor.record.name = "why"
    if file:  # pasted code stays out of the audit
        visitor.services.note_question(file, "file")
    briefing = visitor.services.why(file, name, code=code)
    return visitor.page(
        "why", name=name, file=file, code=code, blocks=blocks(briefing), signals=briefing.signals
    )
