"""Finding the parent of an editor's chat that does not name one."""

from functools import lru_cache
from pathlib import Path

from brain_sync.sources._sqlite import reading, text
from brain_sync.sources._values import moment, string, strings
from brain_sync.sources.cursor._state import COMPOSER, State

TASK_PREFIX = "task-"  # then the id of the call that started it

_LISTS_CHILDREN = """AND (instr(value, 'ComposerIds":["') OR instr(value, 'ComposerIds": ["'))"""


def find_parent(state: State, path: Path, version: str, chat_id: str) -> str:
    parent = _listed_parents(path, version).get(chat_id, "")
    if parent or not chat_id.startswith(TASK_PREFIX):
        return parent
    created = _creation_times(path, version)
    born = created.get(chat_id, 0)
    # The parent is most likely the last chat that began before it.
    nearest = sorted(created, key=lambda chat: (created[chat] > born, -created[chat]))
    call_id = chat_id.removeprefix(TASK_PREFIX)
    return next((chat for chat in nearest if chat != chat_id and _made_call(state, chat, call_id)), "")


@lru_cache(maxsize=1)
def _listed_parents(path: Path, _version: str) -> dict[str, str]:
    parents = {}
    with reading(path) as database:
        state = State(database)
        for (key,) in state.select("key", COMPOSER, _LISTS_CHILDREN):
            chat = text(key).removeprefix(COMPOSER)
            data = state.record(text(key))
            children = strings(data, "subagentComposerIds") + strings(data, "subComposerIds")
            parents.update({child: chat for child in children if child != chat})
    return parents


@lru_cache(maxsize=1)
def _creation_times(path: Path, _version: str) -> dict[str, int]:
    with reading(path) as database:
        composers = State(database).records_under(COMPOSER)
        return {key.removeprefix(COMPOSER): moment(data.get("createdAt")) or 0 for key, data in composers}


def _made_call(state: State, chat: str, call_id: str) -> bool:
    start = call_id.partition("\n")[0].encode(errors="replace")  # a newline is escaped in the stored JSON
    rows = state.select("key", f"bubbleId:{chat}:", "AND instr(CAST(value AS BLOB), ?)", start)
    calls = (string(state.record(text(key)), "toolFormerData", "toolCallId") for (key,) in rows)
    return any(call_id in (call, call.partition("\n")[0]) for call in calls)
