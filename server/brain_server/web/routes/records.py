"""Records: reading them, putting them right, and taking them back. Only a POST from a form changes one."""

from typing import cast, get_args

from fastapi import APIRouter, Response

from brain_server.links import record_link
from brain_server.memory.corrections import chain_of
from brain_server.store.records import Content, StoredRecord
from brain_server.tools.history import history
from brain_server.web.errors import PageRoute
from brain_server.web.visitor import Posted, Visiting, Visitor
from brain_sync.format.errors import InvalidError
from brain_sync.format.replies import MemoryKind, Receipt, RecordKind

router = APIRouter(route_class=PageRoute)

_LISTED = 30
_AGENT = "browser"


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
    """Replace it with what is true. Settling a conflict is correcting one side with the other's words."""
    old = _to_change(visitor, "remember")
    text = form.get("text", "").replace("\r\n", "\n")
    content = Content(
        text=text, tags=old.content.tags, branch=old.content.branch, supersedes=old.public_id, agent=_AGENT
    )
    kind = (
        old.kind if old.kind in get_args(MemoryKind) else "decision" if old.kind == "checkpoint" else "fact"
    )
    return _changed(visitor, visitor.services.write(kind, old.project, content))


@router.post("/records/{record}/close")
def close(visitor: Visiting, form: Posted) -> Response:
    old = _to_change(visitor, "checkpoint")
    if old.kind != "checkpoint":
        raise InvalidError(f"Only a task can be closed, and this record is a {old.kind}.")
    if not visitor.services.ask(
        chain_of, old.public_id
    ).is_open_task:  # a second click, or it has moved on since
        return visitor.redirect(record_link(old.public_id))
    state = form.get("state", "").strip()
    content = Content(task=old.content.task, state=state, branch=old.content.branch, done=True, agent=_AGENT)
    return _changed(visitor, visitor.services.write("checkpoint", old.project, content))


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
    return _changed(
        visitor, visitor.services.forget_record(visitor.path_text("record"), undo=undo, erase=erase)
    )


def _to_change(visitor: Visitor, tool: str) -> StoredRecord:
    visitor.require_form(tool)
    return visitor.services.record(visitor.path_text("record"))


def _changed(visitor: Visitor, receipt: Receipt) -> Response:
    visitor.record.detail = f"{receipt.outcome} {receipt.record_id}"
    return visitor.redirect(record_link(receipt.record_id or ""))


def _page(visitor: Visitor, template: str) -> Response:
    caller, found = visitor.caller, visitor.services.record(visitor.path_text("record"))
    may_forget = caller.may("admin") or (found.author == caller.actor and caller.may("append"))
    return visitor.page(
        template if may_forget and not found.erased else "record",
        record=found,
        chain=None if found.forgotten else visitor.services.ask(chain_of, found.public_id),
        may_forget=may_forget,
    )
