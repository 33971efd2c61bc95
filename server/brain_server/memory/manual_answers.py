"""Answers from the manual, to questions that share no words with their answer: "known traps", "how do I build?".

The word lists here name the manual's own parts and the jobs that any project has. A question that they do not
fit is answered from records and passages, like any other.
"""

import re

from brain_server.memory import manual, remedies, run_items
from brain_server.memory.briefing import Kind
from brain_server.memory.draft import Draft
from brain_server.memory.quoting import first_words
from brain_server.memory.session_items import cite_session
from brain_server.memory.transcripts import PLAN, is_evidence
from brain_server.search import words
from brain_server.search.finding.commands import Command
from brain_server.store.sessions import Filters
from brain_sync.format.sessions import Role
from brain_sync.format.titles import subject

_COMMANDS_COMPARED = 24
_COMMANDS_FOR_A_JOB = 5
_MOST_COMMANDS = 12
_MOST_FAILURES = 6
_MOST_PLANS = 10
_SESSIONS_READ = 60
_PLAN_CHARS = 200
_QUESTION_CHARS = 300  # a longer text is a task or an error, whatever words it has


def _stems(text: str) -> frozenset[str]:
    return frozenset(words.TELLING.analyze(words.indexable(text)))


_RULES = _stems("conventions rules guidelines standards norms practices policies style etiquette")
_TRAPS = _stems("traps pitfalls gotchas footguns caveats quirks mistakes failures errors problems issues")
_DECISIONS = _stems("decisions decided choices")
_OPEN = _stems("open unfinished pending outstanding")
_COMMANDS = _stems("commands scripts")
_EVERYTHING = _stems("manual onboarding newcomer")
# These leave a question about a whole part. Any other word gives it a subject of its own.
_GENERAL = _stems(
    """
    architectural avoid aware best big biggest code codebase coding common current design expected follow frequent
    here house important key know known list main major make made need often people project recurring repo
    repository run see show still taken tasks team tell typical use useful usual watch out work
    """
)

# The words by which a question asks for a job, and those by which a command shows that it does it.
_JOBS = (
    (_stems("tests specs"), _stems("test spec pytest jest vitest rspec tox nextest")),
    (_stems("build rebuild compile"), _stems("build compile make tsc")),
    (
        _stems("lint linter format formatter static checks typecheck"),
        _stems("lint fmt gofmt format vet clippy check typecheck tsc ruff mypy eslint prettier"),
    ),
)
_ASKS_HOW = re.compile(
    r"\bhow (?:do|can|should|to)\b|\bcommands?\b|\b(?:what|which)\b.{0,80}\b(?:run|pass)\b", re.IGNORECASE
)


def add_parts_of_manual(draft: Draft, question: str, rank: int) -> bool:
    """If a question asks for whole parts of the project's manual, add them. Returns whether it does."""
    asked = _asked_about(draft, question)
    if not asked or not asked <= _RULES | _TRAPS | _DECISIONS | _OPEN | _COMMANDS | _EVERYTHING:
        return False

    def is_wanted(part: frozenset[str]) -> bool:
        return not asked.isdisjoint(part | _EVERYTHING)

    if is_wanted(_RULES):
        manual.add_rules(draft, rank)
        manual.add_likely_rulings(draft, rank + 1)
    if is_wanted(_COMMANDS):
        run_items.add_commands(draft, draft.section("Commands that work"), rank, _MOST_COMMANDS)
    if is_wanted(_TRAPS):
        run_items.add_recurring_failures(draft, draft.section("Failures that recur"), rank, _MOST_FAILURES)
        manual.add_dead_ends(draft, rank)
    if is_wanted(_DECISIONS):
        manual.add_decisions(draft, rank)
        manual.add_choices(draft, rank + 1)
        _add_approved_plans(draft, rank + 1)
    if is_wanted(_OPEN):
        manual.add_open(draft, rank)
    if is_wanted(_RULES | _DECISIONS):
        manual.say_what_is_not_distilled(draft)
    return True


def add_commands_for(draft: Draft, question: str, rank: int) -> None:
    """If a question asks how to do a job, add the commands that do it. Of equals, the commonest comes first."""
    asked = _asked_about(draft, question)
    if not asked or not _ASKS_HOW.search(question):
        return
    doing_the_job = frozenset[str]().union(*(doing for asking, doing in _JOBS if asked & asking))

    def fit(command: Command) -> int:
        named = _stems(command.invocation.name) & (asked | doing_the_job)
        return bool(named) + len(_stems(command.text) & asked) if named else 0

    commands = filter(fit, remedies.working_commands(draft.knowledge, _COMMANDS_COMPARED))
    best = sorted(commands, key=lambda command: (command.keeps_failing, -fit(command)))
    for command in best[:_COMMANDS_FOR_A_JOB]:
        run_items.add_command(draft, draft.section("Commands that work"), command, rank)


def _asked_about(draft: Draft, question: str) -> frozenset[str]:
    """The stems of a question that say what it is about. Without a project there is no manual, and so none."""
    project = draft.knowledge.project
    if not project or len(question) > _QUESTION_CHARS:
        return frozenset()
    return _stems(question) - _GENERAL - _stems(project)


def _add_approved_plans(draft: Draft, rank: int) -> None:
    """The last plan of each of the largest recent sessions. Approving one is a decision that nobody records."""
    sessions = draft.knowledge.view.sessions
    chats = Filters(draft.knowledge.project, include_subagents=False, include_documents=False)
    recent = {session.id: session for session in sessions.browse(chats, _SESSIONS_READ)}
    summaries = filter(is_evidence, sessions.entries_of_role(recent, Role.SUMMARY))
    plans = {entry.session_id: entry for entry in summaries if entry.tool == PLAN}
    largest = sorted(plans.values(), key=lambda plan: -recent[plan.session_id].entry_count)[:_MOST_PLANS]
    section = draft.section("Approved plans, newest first")
    section.more = len(plans) - len(largest)
    for plan in sorted(largest, key=lambda plan: -plan.at):
        source = cite_session(draft, recent[plan.session_id], plan.seq, plan.at)
        heading = subject(plan.text).partition("\n")[0]
        section.add("Plan", first_words(heading, _PLAN_CHARS), source, rank, Kind.MARKDOWN)
