"""`ask` and `distill`: the two commands that use a chat model of your own."""

from collections.abc import Iterator
from typing import Annotated

import typer

from brain_sync.chat.answers import Answer, answer
from brain_sync.chat.lessons import Proposal, propose
from brain_sync.chat.model import ChatModel
from brain_sync.cli.options import EndpointOption, JsonOption, duration, print_json
from brain_sync.cli.visit import (
    EverywhereOption,
    RepositoryOption,
    Visit,
    WordsArgument,
    typed_text,
    visiting,
)
from brain_sync.format.errors import BrainError, InvalidError
from brain_sync.format.replies import Briefing, Signal
from brain_sync.format.text import NOTICE, count, one_line
from brain_sync.format.times import SECOND
from brain_sync.terminal import choose, confirm, say, warn

_Budget = Annotated[int, typer.Option(metavar="TOKENS", help="How much the model is given to read at once.")]
_Timeout = Annotated[str, typer.Option(metavar="TIME", help="How long to wait for each of its replies.")]
_Yes = Annotated[bool, typer.Option("--yes", "-y", help="Consent to a model that is not on this machine.")]

# Ollama's usual window is 4,096 tokens, and it drops what does not fit without a word.
_USUAL_BUDGET = 2000
_USUAL_TIMEOUT = "5m"
_SAID_CHARS = 500


def ask(
    words: WordsArgument,
    repository: RepositoryOption = None,
    everywhere: EverywhereOption = False,
    budget: _Budget = _USUAL_BUDGET,
    timeout: _Timeout = _USUAL_TIMEOUT,
    yes: _Yes = False,
    endpoint: EndpointOption = None,
    as_json: JsonOption = False,
) -> None:
    """Answer a question in prose from `recall`'s evidence, with the chat model at BRAIN_CHAT_URL.

    BRAIN_CHAT_MODEL names the model, and BRAIN_CHAT_KEY is its key if it needs one.
    """
    model = _agreed_model(timeout, yes)
    question = typed_text(words)
    with visiting(endpoint, [""] if everywhere else repository, anywhere=True) as here:
        evidence = here.brain.recall(question, project=here.project, budget=budget)
    if Signal.NO_RECORD in evidence.signals:
        found = Answer("Nothing on record covers this, so the model was not asked.")
    else:
        found = answer(question, evidence.markdown, model)
    if as_json:
        print_json(found)
    elif Signal.NO_RECORD in evidence.signals:
        say(found.answer)
    else:
        say("\n".join(_answer_lines(found)))


def distill(
    repository: RepositoryOption = None,
    budget: _Budget = _USUAL_BUDGET,
    timeout: _Timeout = _USUAL_TIMEOUT,
    keep_unread: Annotated[
        bool, typer.Option("--keep-unread", help="Leave each page for others to distil too.")
    ] = False,
    yes: _Yes = False,
    endpoint: EndpointOption = None,
) -> None:
    """Have the chat model at BRAIN_CHAT_URL propose lessons from what people typed, and accept or decline each.

    A page that you finish is marked as read for the whole team.
    """
    model = _agreed_model(timeout, yes)
    with visiting(endpoint, repository) as here:
        if here.hello.access.access_level == "read":
            raise InvalidError(
                "Distilling stores lessons, which needs append access. Ask this Brain's admin."
            )
        distilling = _Distilling(here, model, budget, marks_pages=not keep_unread)
        try:
            distilling.run()
        finally:
            say(f"\n{distilling.outcome}")


def _agreed_model(timeout: str, yes: bool) -> ChatModel:
    model = ChatModel.from_environment(duration(timeout, "--timeout") / SECOND)
    if model.is_loopback or yes:
        return model
    warn(
        f"The chat model at {model.url} is not on this machine. It would be sent parts of your team's chats."
    )
    if not confirm("Send them there?"):
        raise BrainError("Nothing was sent.")
    return model


def _answer_lines(found: Answer) -> Iterator[str]:
    yield f"{NOTICE} Your chat model wrote this from what `brain-sync recall` shows.\n"
    yield found.answer + "\n"
    if found.is_cut:
        yield "The model ran out of tokens before it had finished."
    for source in found.citations:
        yield f"[{source.id}] {source.url}".rstrip()
    if not found.citations:
        yield "It cites none of the evidence, so check it before you rely on it."
    if found.dropped_citations:
        yield f"Dropped {count(found.dropped_citations, 'citation')} that the evidence does not have."


class _Distilling:
    def __init__(self, here: Visit, model: ChatModel, budget: int, *, marks_pages: bool) -> None:
        self._brain = here.brain
        self._project = here.project
        self._model = model
        self._budget = budget
        self._marks_pages = marks_pages
        self._stored = 0
        self._marked = 0

    @property
    def outcome(self) -> str:
        return f"Stored {count(self._stored, 'lesson')}, and marked {count(self._marked, 'page')} as read."

    def run(self) -> None:
        page = self._page()
        number = 1
        while Signal.NO_RECORD not in page.signals:
            say(f"The model is reading page {number} of what people said in {self._project}.")
            if not self._review(page):
                return
            if self._marks_pages:
                page = self._page(done=page.anchor)
                self._marked += 1
            elif page.next_cursor:
                page = self._page(cursor=page.next_cursor)
            else:
                return
            number += 1
        say(
            f"Nothing that people said in {self._project} is left to distil. `brain-sync manual` has the lessons."
        )

    def _page(self, cursor: str | None = None, done: str | None = None) -> Briefing:
        return self._brain.distill(self._project, cursor=cursor, done=done, budget=self._budget)

    def _review(self, page: Briefing) -> bool:
        """False if the person stops before the page is finished."""
        proposals = propose(page.markdown, self._model)
        if proposals.unfounded:
            say(f"Dropped {count(proposals.unfounded, 'proposal')} with a quotation that nobody typed.")
        if proposals.unfounded and not proposals.founded and self._marks_pages:
            self._marks_pages = False  # a mark covers every page before its own
            say("The model misread this page, so it and those after it stay unread for the team.")
        for proposal in proposals.founded:
            say("\n".join(_proposal_lines(proposal)))
            choice = choose("Store it?", "yes", "no", "quit")
            if choice == "yes":
                self._store(proposal)
            elif choice != "no":
                return False
        return True

    def _store(self, proposal: Proposal) -> None:
        lesson = proposal.lesson
        try:
            receipt = self._brain.remember(
                lesson.text,
                kind=lesson.kind,
                project=self._project,
                session_id=proposal.session_id,
                quote=lesson.quote,
                agent=self._model.name,
            )
        except InvalidError as error:  # the server checks the quotation against the session itself
            say(f"Not stored: {error}")
            return
        self._stored += receipt.outcome != "duplicate"
        say(f"{receipt.outcome.capitalize()}: {receipt.record_id}")


def _proposal_lines(proposal: Proposal) -> Iterator[str]:
    lesson = proposal.lesson
    yield f"\n{lesson.kind.capitalize()}: {lesson.text}"
    yield f"  Quoting {proposal.session_id}: “{lesson.quote}”"
    if proposal.said != lesson.quote:
        yield f"  From: “{one_line(proposal.said, _SAID_CHARS)}”"
