"""The web pages: thin routes over the same services as the tools, rendered on the server with no script."""

from fastapi import FastAPI

from brain_server.web import errors
from brain_server.web.routes import admin, assets, home, reader, repositories, search, shared


def mount_pages(app: FastAPI) -> None:
    for routes in (home, search, reader, repositories, shared, admin, assets):
        app.include_router(routes.router)
    errors.install(app)
