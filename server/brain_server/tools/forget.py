"""`forget`: take back a session or a record."""

from brain_server.services.caller_services import Services
from brain_server.tools.toolkit import tool
from brain_sync.format.errors import InvalidError
from brain_sync.format.replies import Receipt


@tool(
    """
    Only when the user asks: take back their session (for good) or record (`undo` restores it, unless
    `erase`).
    """,
    level="append",
    effect="removes",
)
def forget(
    services: Services, session_id: str = "", record_id: str = "", undo: bool = False, erase: bool = False
) -> Receipt:
    if bool(session_id) == bool(record_id):
        raise InvalidError("forget needs either a sessionId or a recordId.")
    if record_id:
        receipt = services.forget_record(record_id, undo=undo, erase=erase)
    elif undo:
        raise InvalidError("Forgetting a session cannot be undone. `undo` works with a recordId.")
    else:
        receipt = services.forget_session(session_id)
    services.audit_record.detail = f"{receipt.outcome} {receipt.session_id or receipt.record_id}"
    return receipt
