"""Records: reading them, putting them right, and taking them back. Only a POST from a form changes one."""

from collections.abc import Callable
from http import HTTPStatus
from typing import NamedTuple, cast, get_args

from fastapi import APIRouter, Response
from starlette.datastructures import QueryParams

from brain_server.access.refusals import status_of
from brain_server.links import record_link
from brain_server.memory.corrections import chain_of
from brain_server.memory.writing import StaleError
from brain_server.tools.history import history
from brain_server.web.errors import PageRoute
from brain_server.web.visitor import Posted, Visiting, Visitor
from brain_sync.format.errors import InvalidError, LimitError
from brain_sync.format.replies import Receipt, RecordKind
from brain_sync.format.text import storable

router = APIRouter(route_class=PageRoute)

_LISTED = 30


class _Unsaved(NamedTuple):
    """What a person typed into a form, which they get back if it is refused."""

    statement: str  # the id of what it was to change
    text: str


@router.get("/records")
def records(visitor: Visiting) -> Response:
    name = visitor.repository()
    kind = visitor.text("kind").lower() or "all"
    if kind not in (*get_args(RecordKind), "all"):
        raise InvalidError(f"kind must be one of {', '.join(get_args(RecordKind))}.")
    wanted = cast(RecordKind, kind)
    reply = visitor.services.ask(history, name, kind=wanted, limit=_LISTED, cursor=visitor.text("cursor"))
    return visitor.page("records", name=name, reply=reply)


@router.get("/records/{record}")
def record(visitor: Visiting) -> Response:
    return _page(visitor, "record")


@router.post("/records/{record}/correct")
def correct(visitor: Visiting, form: Posted) -> Response:
    visitor.require_form("remember")
    unsaved = _Unsaved(form.get("statement", ""), _typed(form, "text"))
    version = form.get("version", "")
    return _attempt(
        visitor, lambda: visitor.services.correct(unsaved.statement, version, unsaved.text), unsaved
    )


@router.post("/records/{record}/strike")
def strike(visitor: Visiting, form: Posted) -> Response:
    visitor.require_form("remember")
    statement = form.get("statement", "")
    version = form.get("version", "")
    return _attempt(visitor, lambda: visitor.services.strike(statement, version), stays=True)


@router.post("/records/{record}/settle")
def settle(visitor: Visiting, form: Posted) -> Response:
    visitor.require_form("remember")
    side = form.get("side", "")
    version = form.get("version", "")
    return _attempt(visitor, lambda: visitor.services.settle(side, version))


@router.post("/records/{record}/close")
def close(visitor: Visiting, form: Posted) -> Response:
    visitor.require_form("checkpoint")
    checkpoint = visitor.path_text("record")
    unsaved = _Unsaved(checkpoint, _typed(form, "state"))
    return _attempt(visitor, lambda: visitor.services.close_task(checkpoint, unsaved.text), unsaved)


@router.get("/records/{record}/forget")
def confirm_forgetting(visitor: Visiting) -> Response:
    visitor.caller.require("append", "forgetting")
    return _page(visitor, "forget_record")


@router.post("/records/{record}/forget")
def forget(visitor: Visiting) -> Response:
    return _forget(visitor)


@router.post("/records/{record}/erase")
def erase(visitor: Visiting) -> Response:
    return _forget(visitor, erase=True)


@router.post("/records/{record}/restore")
def restore(visitor: Visiting) -> Response:
    return _forget(visitor, undo=True)


def _forget(visitor: Visitor, *, undo: bool = False, erase: bool = False) -> Response:
    visitor.require_form("forget")
    record_id = visitor.path_text("record")
    receipt = visitor.services.forget_record(record_id, undo=undo, erase=erase)
    visitor.record.detail = f"{receipt.outcome} {receipt.record_id}"
    return visitor.redirect(record_link(record_id))


def _typed(form: QueryParams, name: str) -> str:
    return storable(form.get(name, "")).replace("\r\n", "\n")


def _attempt(
    visitor: Visitor, change: Callable[[], Receipt], unsaved: _Unsaved | None = None, *, stays: bool = False
) -> Response:
    """Go on to the record that the change wrote. If it is refused, show how things stand, and what was typed."""
    try:
        receipt = change()
    except (InvalidError, LimitError) as error:
        status = HTTPStatus.CONFLICT if isinstance(error, StaleError) else status_of(error)
        return _page(visitor, "record", status, str(error), unsaved)
    visitor.record.detail = f"{receipt.outcome} {receipt.record_id}"
    if stays or not receipt.record_id:
        return visitor.redirect(record_link(visitor.path_text("record")))
    return visitor.redirect(record_link(receipt.record_id))


def _page(
    visitor: Visitor, template: str, status: int = 200, problem: str = "", unsaved: _Unsaved | None = None
) -> Response:
    caller = visitor.caller
    found = visitor.services.record(visitor.path_text("record"))
    may_forget = caller.may("admin") or (found.author == caller.actor and caller.may("append"))
    return visitor.page(
        template if may_forget and not found.erased else "record",
        status,
        record=found,
        chain=None if found.forgotten else visitor.services.ask(chain_of, found.public_id),
        may_forget=may_forget,
        problem=problem,
        unsaved=unsaved,
    )
