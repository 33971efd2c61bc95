"""Plans, which become summaries once a person approves them."""

import re
from collections.abc import Iterable, Iterator

from brain_sync.format.sessions import Role
from brain_sync.sources._markup import inside
from brain_sync.sources.base import Entry, Touch

PLAN = "plan"  # in `Entry.tool`, this tells an approved plan from the other summaries

# A prompt that carries its plan, as Claude Code and Codex word it.
_LEAD = re.compile(
    r"(?:Implement the following plan:|PLEASE IMPLEMENT THIS PLAN:) {0,5}\r?\n"
    r"|A previous agent produced the plan below[^\n]{0,500}\n"
)
_END = "\nIf you need specific details from before exiting plan mode"
_FEEDBACK = "\nUser feedback on this plan:"
# What a button sends to approve the plan before it.
_CODEX_APPROVAL = "Implement the plan."
_CURSOR_APPROVAL = "Implement the plan as specified, it is attached for your reference."
_CURSOR_PLANNERS = ("CreatePlan", "create_plan")
_MAX_HELD = 100


def with_plans(events: Iterable[Entry | Touch]) -> Iterator[Entry | Touch]:
    """The events, with each approved plan as one summary."""
    held: list[Entry | Touch] = []  # from a proposal on, until the person has answered it
    proposal: Entry | None = None
    for event in events:
        if isinstance(event, Entry) and event.role is Role.USER:
            answer = list(_answer(event, proposal))
            yield from held + answer
            held, proposal = [], None
            continue
        if isinstance(event, Entry) and _proposed(event):
            proposal = event
        held.append(event)
        if not proposal or len(held) > _MAX_HELD:
            yield from held
            held, proposal = [], None
    yield from held


def carries_plan(prompt: str) -> bool:
    return _LEAD.match(prompt) is not None


def carried_plan(prompt: Entry) -> Iterator[Entry]:
    """The plan in such a prompt without the client's words round it, then any remark of the person's."""
    lead = _LEAD.match(prompt.text)
    plan, _, feedback = prompt.text[lead.end() if lead else 0 :].partition(_FEEDBACK)
    yield _as_plan(prompt, plan.partition(_END)[0].strip() or prompt.text)
    if feedback := feedback.strip():
        yield Entry(Role.USER, feedback, prompt.at, f"{prompt.id or prompt.at}:said", undone=prompt.undone)


def _answer(prompt: Entry, proposal: Entry | None) -> Iterator[Entry]:
    plan = _proposed(proposal) if proposal else ""
    if proposal and proposal.role is Role.ASSISTANT:
        is_resent = carries_plan(prompt.text) and prompt.text.endswith(plan)
        if is_resent or prompt.text.strip() == _CODEX_APPROVAL:
            _as_plan(
                proposal, proposal.text.replace("<proposed_plan>", "").replace("</proposed_plan>", "").strip()
            )
            prompt.text = _CODEX_APPROVAL
    if plan and _CURSOR_APPROVAL in prompt.text[:500]:
        yield _as_plan(prompt, plan)
    else:
        yield from carried_plan(prompt) if carries_plan(prompt.text) else [prompt]


def _proposed(entry: Entry) -> str:
    if entry.role is Role.ASSISTANT:
        return inside("proposed_plan", entry.text)
    if entry.role is Role.TOOL_CALL and entry.tool in _CURSOR_PLANNERS:
        return entry.text.partition("\nplan: ")[2].partition("\ntodos:")[0].strip()
    return ""


def _as_plan(entry: Entry, plan: str) -> Entry:
    entry.recast(Role.SUMMARY)
    entry.text, entry.tool = plan, PLAN
    return entry
