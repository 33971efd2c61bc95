"""Archives made by hand and sent by bare HTTP: far quicker than a laptop, and free to break the rules."""

import hashlib
import io

from brain_sync.format import protocol
from brain_sync.format.archive import ArchivedSession, SessionLine, write_archive
from brain_sync.format.sessions import EntryRef, Role, SessionHeader, body_digest, entry_key
from tests.support.servers import WIDGET

START = 1_772_614_800_000
ROLES = (Role.USER, Role.ASSISTANT, Role.TOOL_CALL, Role.TOOL_RESULT)


def session(uuid, texts, **header):
    refs = [
        EntryRef(entry_key(f"{uuid} {seq}"), ROLES[seq % len(ROLES)], START + seq, body_digest(text.encode()))
        for seq, text in enumerate(texts)
    ]
    usual = {"repository": WIDGET, "started_at": START, "ended_at": refs[-1].at, "version": str(len(refs))}
    line = SessionLine(SessionHeader(source="claude", uuid=uuid, **usual | header), len(refs))
    return ArchivedSession(line, refs)


def pack(sessions, texts, *, plain=False):
    file = io.BytesIO()
    write_archive(file, sessions, map(str.encode, dict.fromkeys(texts)), plain=plain)
    return file.getvalue()


def archive(chats, *, plain=False, **header):
    """`chats` gives each session's texts by its uuid."""
    sessions = [session(uuid, texts, **header) for uuid, texts in chats.items()]
    return pack(sessions, [text for texts in chats.values() for text in texts], plain=plain)


def upload_headers(data):
    return {"Content-Length": str(len(data)), protocol.DIGEST_HEADER: hashlib.sha256(data).hexdigest()}


def upload(caller, data, stream=None):
    """`stream` yields the bytes that are really sent."""
    return caller.http.post(protocol.UPLOAD, content=stream or data, headers=upload_headers(data))
