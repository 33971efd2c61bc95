"""The ASGI application: every route, behind one gate."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from anyio import CapacityLimiter
from fastapi import FastAPI
from starlette.routing import Route
from starlette.types import ASGIApp

from brain_server.access.browsers import Browsers
from brain_server.access.gate import Gate
from brain_server.api import probes, sync
from brain_server.api.mcp import McpEndpoint
from brain_server.services.brain import Brain
from brain_server.store.audit import AuditRecord
from brain_server.store.sign_ins import SignIns
from brain_server.web import mount_pages
from brain_server.web.routes.login import render_refusal, sign_in_routes

logger = logging.getLogger("brain_server.requests")


def create_app(brain: Brain) -> ASGIApp:
    """Raises InvalidError if an access setting is wrong."""
    mcp = McpEndpoint(brain.settings)
    metrics = probes.Metrics()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with mcp.sessions.run():
            yield

    def record(request: AuditRecord) -> None:
        brain.audit.record(request)
        metrics.observe(request)
        fields = {"actor": request.actor, "outcome": request.outcome, "ms": request.duration_ms}
        logger.info("%s", request.name, extra={"fields": fields})

    app = FastAPI(lifespan=lifespan, redirect_slashes=False, openapi_url=None)
    app.state.brain = brain
    app.state.metrics = metrics
    app.state.why_not_ready = brain.why_not_ready
    app.state.ingesting = CapacityLimiter(2)  # so that queued archives leave the usual threads to searches
    app.router.routes.append(Route("/mcp", mcp, methods=["POST"]))
    app.include_router(sync.router)
    app.include_router(probes.router)
    mount_pages(app)
    browsers = None
    if brain.settings.auth_mode in ("token", "account"):
        browsers = Browsers(brain.settings, brain.identities, SignIns(brain.store.audit.database))
        app.include_router(sign_in_routes(brain.settings, browsers))
    refusal_page = partial(render_refusal, brain.settings)
    app.add_middleware(Gate, brain.settings, record, brain.identities, browsers, refusal_page)
    app.middleware_stack = app.build_middleware_stack()  # now, so that a wrong access setting stops start-up
    return app
