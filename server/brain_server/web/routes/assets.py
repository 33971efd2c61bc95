"""Files that do not change: the stylesheet, the script, the icon, and Brain's own wheel."""

from fastapi import APIRouter, Response

from brain_server.web.errors import PageRoute
from brain_server.web.templating import ASSETS, PRIVATE_HEADERS
from brain_server.wheel import WHEEL_PATH, packed_wheel

router = APIRouter(route_class=PageRoute)

# Pages link to these by their hash, so a browser may keep them.
_HEADERS = PRIVATE_HEADERS | {"Cache-Control": "private, max-age=31536000, immutable"}


@router.get("/static/brain.css")
async def stylesheet() -> Response:
    return Response(ASSETS["brain.css"], headers=_HEADERS, media_type="text/css")


@router.get("/static/brain.js")
async def script() -> Response:
    return Response(ASSETS["brain.js"], headers=_HEADERS, media_type="text/javascript")


@router.get("/static/icon.svg")
async def icon() -> Response:
    return Response(ASSETS["icon.svg"], headers=_HEADERS, media_type="image/svg+xml")


@router.api_route(WHEEL_PATH, methods=["GET", "HEAD"])
def wheel() -> Response:
    return Response(packed_wheel(), headers=PRIVATE_HEADERS, media_type="application/zip")
