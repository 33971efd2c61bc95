"""What a page's route works with: who asks, what they ask for, and how to answer."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.datastructures import QueryParams

from brain_server.access.refusals import status_of
from brain_server.links import link
from brain_server.services.caller_services import Services
from brain_server.store.sessions import Filters
from brain_server.tools.history import history
from brain_server.web.clock import ZONE_COOKIE, parse_typed, showing_times_in
from brain_server.web.templating import PRIVATE_HEADERS, templates
from brain_server.zones import zone_named
from brain_sync.format import times
from brain_sync.format.errors import InvalidError, LimitError, NotFoundError, RefusedError
from brain_sync.format.text import one_line, storable

_MOST_DIGITS = 15

Context = dict[str, object]  # what a template is given


class Visitor:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.services = Services.of(request)
        self.caller = self.services.caller
        self.record = self.services.audit_record
        self.zone_cookie = request.cookies.get(ZONE_COOKIE, "")[:100]
        self.zone = zone_named(*self.zone_cookie.split("|"))
        self.services.zone = self.zone

    def text(self, name: str, most: int | None = None) -> str:
        """A query parameter, or an empty string."""
        text = storable(self.request.query_params.get(name, "")).strip()
        if most and len(text) > most:
            raise LimitError(f"{name} is over the limit of {most:,} characters. Keep its most telling part.")
        return text

    def path_text(self, name: str) -> str:
        return storable(self.request.path_params[name])

    def number(self, name: str) -> int | None:
        text = self.text(name)
        if not text:
            return None
        if not (text.isascii() and text.isdigit() and len(text) <= _MOST_DIGITS):
            raise InvalidError(f"{name} must be a whole number, not {one_line(text, 40)!r}.")
        return int(text)

    def period(self) -> tuple[int | None, int | None]:
        """`since` and `until`, where they are given."""
        first = self.text("since")
        last = self.text("until")
        since = parse_typed(first, "since", self.zone) if first else None
        until = parse_typed(last, "until", self.zone, end_of_day=True) if last else None
        if since is not None and until is not None and since > until:
            raise InvalidError(
                f"Since ({first}) is later than Until ({last}), so nothing can lie between them. Swap the dates."
            )
        return since, until

    def here(self, **changes: object) -> str:
        """This page's address, with some parameters changed."""
        given = self.request.query_params
        kept = {name: list(filter(None, given.getlist(name))) for name in given}
        return link(self.request.scope["path"], **(kept | changes))

    def repository(self, parameter: str = "repository") -> str:
        """The full name of the one that a parameter spells, or an empty string if it is not given."""
        spelling = self.text(parameter)
        if not spelling:
            return ""
        name = self.services.names.project_to_read(spelling)
        if name not in self.services.names.known_repositories():
            raise NotFoundError(f"Nothing has been shared about {one_line(name, 200)} yet.")
        return name

    def required_repository(self, parameter: str = "repository") -> str:
        """As `repository`, for a page that is about one."""
        name = self.repository(parameter)
        if not name:
            raise InvalidError(f"This page needs a repository, as `?{parameter}=github.com/acme/api`.")
        return name

    def latest_activity(self, repository: str) -> int:
        """The time of its latest session or record, or of any repository's; 0 if there is none."""
        sessions = self.services.sessions.browse(Filters(repository, include_documents=False), 1)
        records = self.services.ask(history, repository, limit=1).records
        written = [times.parse(record.recorded_at, "recordedAt") for record in records]
        return max([*written, *(session.ended_at for session in sessions)], default=0)

    def require_form(self, tool: str) -> None:
        """Admit a change, which the audit lists under the tool that does the same.

        The gate lets a POST that names no origin pass, for programs. A form must show where it is from.
        """
        self.record.name = tool
        self.caller.require("append", "changing what Brain holds")
        headers = self.request.headers
        # An Origin that got past the gate is ours.
        if "origin" not in headers and headers.get("sec-fetch-site") != "same-origin":
            raise RefusedError(
                "This request does not show that it came from one of Brain's pages, so nothing was changed. "
                "Use the button on the page; a program should call the tools."
            )

    def redirect(self, address: str) -> RedirectResponse:
        return RedirectResponse(address, 303, PRIVATE_HEADERS)

    def page(self, template: str, status: int = 200, /, **context: object) -> HTMLResponse:
        with showing_times_in(self.zone):
            html = templates.get_template(f"{template}.html").render(visitor=self, **context)
        return HTMLResponse(html, status, PRIVATE_HEADERS)

    def form_page(self, template: str, fill: Callable[[], Context], /, **form: object) -> HTMLResponse:
        """A page that answers its own form. If there is no answer, the form stays, with the `problem` beside it."""
        try:
            return self.page(template, **{"problem": "", **form, **fill()})
        except (InvalidError, LimitError, NotFoundError, RefusedError) as error:
            if isinstance(error, RefusedError):
                self.record.detail = str(error)
            return self.page(template, status_of(error), problem=str(error), **form)


async def _posted(request: Request) -> QueryParams:
    return QueryParams(await request.body())


Visiting = Annotated[Visitor, Depends(Visitor)]
Posted = Annotated[QueryParams, Depends(_posted)]  # the fields of a form
