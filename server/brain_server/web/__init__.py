"""The web pages: thin routes over the same services as the tools, rendered on the server."""

from fastapi import FastAPI

from brain_server.web import errors
from brain_server.web.reader.finding import Finder
from brain_server.web.routes import (
    admin,
    assets,
    briefings,
    home,
    manual,
    reader,
    records,
    repositories,
    search,
    shared,
)


def mount_pages(app: FastAPI) -> None:
    for routes in (home, search, reader, repositories, manual, briefings, records, shared, admin, assets):
        app.include_router(routes.router)
    app.state.finder = Finder()
    errors.install(app)
