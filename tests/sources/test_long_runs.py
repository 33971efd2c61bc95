"""Long runs of text pass through every pattern. One that backtracks would not finish."""

import random

import pytest

from brain_sync.format.flattened import edits_in
from brain_sync.format.sessions import Role
from brain_sync.format.titles import Opening
from brain_sync.sources._events import conversation
from brain_sync.sources._render import result_text
from brain_sync.sources.base import Chat, Entry
from brain_sync.sources.claude import _prompts as claude_prompts
from brain_sync.sources.claude._refusals import outcome
from brain_sync.sources.codex import _prompts as codex_prompts
from brain_sync.sources.codex._tools import Tools
from brain_sync.sources.cursor import _prompts as cursor_prompts
from brain_sync.sources.cursor._text import text_messages

PIECES = [
    *" \n\\\"'<>#*a1_/{",
    "<a_b ",
    "<system-reminder ",
    "</a>",
    "hi, ",
    "You are a ",
    "cat ",
    "<<E\n",
    "cd a; ",
]
PIECES += [
    "*** Add File: a\n",
    "@@\n",
    "\nedits:\n  a",
    '\\"',
    'key" ',
    "[Thinking]\n",
    "a.\n",
    "## My request:\n",
]


@pytest.mark.parametrize("piece", PIECES)
def test_a_long_run_is_read_like_any_text(piece):
    seeded = random.Random(piece)
    text = seeded.choice(PIECES) + piece * (60_000 // len(piece)) + seeded.choice(PIECES)

    (*_, reply) = conversation([Entry(Role.USER, text), Entry(Role.ASSISTANT, "Done")])
    assert reply.text == "Done"
    opening = Opening()
    for role in (Role.SYSTEM, Role.SUMMARY, Role.USER):
        opening.add(role, text)
    assert opening.title(text)
    for tool in ("Edit", "MultiEdit", "Bash", "apply_patch", "fileChange"):
        assert all(edit.path in text for edit in edits_in(Role.TOOL_CALL, tool, f"{tool}\n{text}"))
    for words in (claude_prompts.human_words, codex_prompts.request, cursor_prompts.human_words, result_text):
        assert len(words(text)) <= len(text)
    assert outcome(text, "Bash", "2.0.5").status == "failed"
    assert (
        Tools(Chat("", None))
        .call({"type": "custom_tool_call", "name": "exec", "input": text}, None, None)
        .tool
        == "exec"
    )
    assert list(text_messages(["assistant:", "[Thinking]", *text.split("\n")]))[-1]["role"] == "assistant"
