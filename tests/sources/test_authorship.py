"""Whose words a prompt holds, and which plans were approved."""

import pytest

from brain_sync.format.sessions import Role
from brain_sync.sources._events import conversation
from brain_sync.sources.base import Entry

REPLY = ("assistant", "Done")
BLOCK = "<system_instruction>\nRename the branch.\n</system_instruction>"


def read(*said):
    entries = [Entry(Role(role), text, tool="".join(tool)) for role, text, *tool in said]
    return [(entry.role.value, entry.text) for entry in conversation(entries)]


@pytest.mark.parametrize(
    "block",
    [
        BLOCK,
        '<workspace-context kind="x">main</workspace-context>',
        "<acme_brief>\nYou are running in Acme.\n</acme_brief>",
        f"{BLOCK}\n<attached_files>a.png</attached_files>",
    ],
)
@pytest.mark.parametrize("layout", ["{block}\n\nOil it", "Oil it\n\n{block}"])
def test_an_apps_block_is_kept_once_apart_from_the_prompts(block, layout):
    prompt = ("user", layout.format(block=block))
    assert read(prompt, prompt) == [("system", block), ("user", "Oil it"), ("user", "Oil it")]


@pytest.mark.parametrize(
    "prompt",
    [
        "<my-button>Go</my-button> is not centred",
        "<error_log>\nfailed\n</error_log>\nWhy?",
        "<context>The user table</context> Index it",
        "<pasted_content>You are wrong</pasted_content>",
        "What does <system_instruction>x</system_instruction> mean?",
        "<system_instruction> is never closed",
        '{"description": "my own JSON"}',
    ],
)
def test_a_persons_own_markup_stays_theirs(prompt):
    assert read(("user", prompt)) == [("user", prompt)]


@pytest.mark.parametrize("text", [BLOCK, '{"task_id": "b1", "task_type": "local_bash"}', "Tool loaded."])
def test_a_prompt_that_nobody_typed_is_system_text_under_its_old_identity(text):
    entry, _ = conversation([Entry(Role.USER, text), Entry(Role.ASSISTANT, "Done")])
    assert (entry.role, entry.known_as, entry.text) == ("system", "user", text)


@pytest.mark.parametrize(
    "lead",
    [
        "Implement the following plan:",
        "PLEASE IMPLEMENT THIS PLAN:",
        "A previous agent produced the plan below. Go.",
    ],
)
def test_a_prompt_that_carries_a_plan_is_a_summary(lead):
    assert read(("user", f"{lead}\n\n# Oil\nAll of it"), REPLY) == [("summary", "# Oil\nAll of it"), REPLY]


@pytest.mark.parametrize("approval", ["Implement the plan.", "PLEASE IMPLEMENT THIS PLAN:\n# Oil"])
def test_only_the_proposal_that_was_approved_becomes_a_summary(approval):
    first, second = (
        ("assistant", f"<proposed_plan>\n# {name}\n</proposed_plan>") for name in ("Paint", "Oil")
    )
    assert read(first, ("user", "No"), second, ("user", approval)) == [
        ("assistant", "# Paint"),
        ("user", "No"),
        ("summary", "# Oil"),
        ("user", "Implement the plan."),
    ]


def test_cursors_approval_stands_for_the_plan_that_it_refers_to():
    call = ("tool_call", "CreatePlan\nname: Oil\nplan: # Oil\nAll\ntodos:\n  id: a", "CreatePlan")
    approval = "Oil\n\nImplement the plan as specified, it is attached for your reference. Do not edit it."
    assert read(call, ("user", approval))[1:] == [("summary", "# Oil\nAll")]
