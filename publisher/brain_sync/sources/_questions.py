"""A person's answer to the agent's question, which means little without that question."""

from collections.abc import Iterable, Sequence

from brain_sync.format.sessions import Role
from brain_sync.sources._values import Record, items, string
from brain_sync.sources.base import Entry

ANSWER = "answer"  # in `Entry.tool`, this tells an answer from the person's other words
ANSWERED = "The user answered."  # stands in the tool's result, so that the answer is stored once


def answered(result: Entry, answers: str) -> str:
    """Take the answers, if there are any, out of the result that held them."""
    if answers:
        result.text = ANSWERED
    return answers


def said_in(result: Entry, words: str, entry_id: str | None = None) -> Entry:
    """The person's words that a tool's result held: an answer, or their reason for refusing the call."""
    return Entry(Role.USER, words, result.at, entry_id, ANSWER if result.text == ANSWERED else "")


def answers_text(answers: Iterable[tuple[Record, Sequence[str]]]) -> str:
    """Each question that was answered, with what the person chose or wrote and what they turned down.

    Every client shapes a question alike: `question`, and `options` that have a `label` and a `description`.
    """
    return "\n\n".join(_answer(question, said) for question, said in answers if any(said))


def _answer(question: Record, said: Sequence[str]) -> str:
    options = _options(question)
    said = [answer for answer in said if answer]
    # Some clients join the labels of several choices.
    chosen = [label for label in options if any(f", {label}, " in f", {answer}, " for answer in said)]
    turned_down = [label for label in options if label not in chosen]
    lines = []
    if asked := string(question, "question"):
        lines.append(f"Asked: {asked}")
    lines += [f"Answered: {answer}" for answer in said]
    lines += [f"{label} means: {options[label]}" for label in chosen if options[label]]
    if turned_down:
        lines.append(f"Turned down: {'; '.join(turned_down)}")
    return "\n".join(lines)


def _options(question: Record) -> dict[str, str]:
    """Each label with its description."""
    options = {}
    for option in items(question, "options"):
        if label := string(option) or string(option, "label"):
            options[label] = string(option, "description")
    return options
