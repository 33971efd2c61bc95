"""Plans, which become summaries once a person approves them."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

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
_PLAN_TAG = re.compile("</?proposed_plan>")
_MAX_HELD = 100


class _Proposal(NamedTuple):
    entry: Entry
    plan: str


def with_plans(events: Iterable[Entry | Touch]) -> Iterator[Entry | Touch]:
    """The events, with each approved plan as one summary."""
    held: list[Entry | Touch] = []  # from a proposal on, until the person has answered it
    proposal: _Proposal | None = None
    for event in events:
        if isinstance(event, Entry) and event.role is Role.USER:
            held += _answer(event, proposal)
            proposal = None
        else:
            proposal = _proposal_in(event) or proposal
            held.append(event)
        if not proposal or len(held) > _MAX_HELD:
            yield from held
            held = []
            proposal = None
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


def _answer(prompt: Entry, proposal: _Proposal | None) -> Iterator[Entry]:
    """The prompt as it is stored. If it approves the proposal, one of the two becomes the plan."""
    if proposal and _approves_reply(prompt.text, proposal):
        _as_plan(proposal.entry, proposal.entry.text)
        prompt.text = _CODEX_APPROVAL
    if proposal and _CURSOR_APPROVAL in prompt.text[:500]:
        yield _as_plan(prompt, proposal.plan)
    elif carries_plan(prompt.text):
        yield from carried_plan(prompt)
    else:
        yield prompt


def _approves_reply(prompt: str, proposal: _Proposal) -> bool:
    if proposal.entry.role is not Role.ASSISTANT:
        return False
    is_resent = carries_plan(prompt) and prompt.endswith(proposal.plan)
    return is_resent or prompt.strip() == _CODEX_APPROVAL


def _proposal_in(event: Entry | Touch) -> _Proposal | None:
    """A reply that proposes a plan loses the tags round it, which the client does not show either."""
    if not isinstance(event, Entry):
        return None
    plan = ""
    if event.role is Role.TOOL_CALL and event.tool in _CURSOR_PLANNERS:
        plan = event.text.partition("\nplan: ")[2].partition("\ntodos:")[0].strip()
    elif event.role is Role.ASSISTANT:
        plan = inside("proposed_plan", event.text)
        if plan:
            event.text = _PLAN_TAG.sub("", event.text).strip()
    return _Proposal(event, plan) if plan else None


def _as_plan(entry: Entry, plan: str) -> Entry:
    entry.recast(Role.SUMMARY)
    entry.text = plan
    entry.tool = PLAN
    return entry
