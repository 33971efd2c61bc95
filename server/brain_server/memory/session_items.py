"""What sessions add to a briefing. It is marked as inferred, dated, and points at the entry that it quotes."""

from dataclasses import replace
from itertools import count, islice

from brain_server.memory.briefing import Detail, Item, Kind, Section, Source
from brain_server.memory.draft import Draft
from brain_server.memory.quoting import both_ends, first_words, list_of
from brain_server.memory.transcripts import PLAN, Run, Transcript, Turn, is_request
from brain_server.memory.verdicts import Quote, Reading
from brain_server.search.passages import Passage, Passages
from brain_server.store.sessions import StoredEntry, StoredSession
from brain_sync.format.replies import Signal
from brain_sync.format.sessions import DOCUMENT, Role
from brain_sync.format.text import NOTICE, one_line

# How far the evidence that passages bear on a question lies above the bar.
_SURE_MARGIN = 0.05
_NEAR_MARGIN = -0.15
_MOST_NEAR_MISSES = 3

# Characters.
_USUAL_ROOM = 3_900  # for the passages that answer a question
_LEAD_ROOM = 1_900  # of that, for what comes first
_GOAL_CHARS = 1_300
_REQUEST_CHARS = 350
_REPLY_CHARS = 2_000
_SUBSTANTIAL_CHARS = 300  # a shorter reply is mostly "now the tests" or "committed"
_COMMAND_CHARS = 160
_OUTPUT_CHARS = 600
_TITLE_CHARS = 60

# Entries, for the outline of a session.
_READ_BACK = 24
_LAST_REQUESTS = 4
_LAST_REPLIES = 2
_FEW_FILES = 3

_SPEAKERS = {Role.USER: "User", Role.THINKING: "Agent thought", Role.SUMMARY: "Recap"}
_HOW_TO_READ_ON = "To read on, call `read_session` with the id, and the seq as `around`."


def cite_session(draft: Draft, session: StoredSession, seq: int | None = None, at: int = 0) -> Source:
    """The source of something from a session, or from one entry of it. This signals `inferred`."""
    draft.signals.add(Signal.INFERRED)
    details = []
    extras = []
    if session.repository != draft.knowledge.project:
        details.append(Detail("in", session.repository))
    if session.branch:
        extras.append(Detail("on", session.branch))
    if draft.knowledge.places.of_session(session).merged_at is not None:
        extras.append(Detail("merged"))
    when = at or session.ended_at
    return Source(session.owner, when, session.public_id, seq, session.repository, (*details,), (*extras,))


def cite_entry(draft: Draft, session: StoredSession, entry: StoredEntry, *details: Detail) -> Source:
    """The source of an entry's words, where the item's text or heading does not name the session."""
    source = cite_session(draft, session, entry.seq, entry.at)
    title = Detail("from", one_line(session.title, _TITLE_CHARS))
    return replace(source, details=(*source.details, *details), extras=(*source.extras, title))


def speaker(entry: StoredEntry) -> str:
    """A label for whoever's words an entry holds."""
    if entry.tool == PLAN:
        return "Approved plan"
    return _SPEAKERS.get(entry.role, "Agent")


def request_label(entry: StoredEntry, label: str) -> str:
    """The label for a person's request. A plan or a recap that stands in its place is called what it is."""
    return speaker(entry) if entry.role is Role.SUMMARY else label


def kind_of(entry: StoredEntry) -> Kind:
    """People's words are shown as typed, and an agent's as Markdown."""
    return Kind.WORDS if entry.role is Role.USER else Kind.MARKDOWN


class SessionSection:
    """A section for one session's items. Its link opens the session at `seq`."""

    def __init__(
        self, draft: Draft, heading: str, session: StoredSession, seq: int | None, at: int = 0
    ) -> None:
        self._source = cite_session(draft, session, seq, at)
        self.add = draft.section(heading, session.title, self._source).add

    def quote(self, label: str, entry: StoredEntry, text: str, rank: int, kind: Kind | None = None) -> None:
        """Add some of an entry's words."""
        source = replace(self._source, seq=entry.seq, at=entry.at, details=(), extras=())
        self.add(label, text, source, rank, kind or kind_of(entry))

    def quote_start(self, label: str, entry: StoredEntry | None, width: int, rank: int) -> None:
        """Add the start of an entry, if there is one."""
        if entry:
            self.quote(label, entry, first_words(entry.text, width), rank)


# The passages that answer a question


def surely_bears(passages: Passages) -> bool:
    """Whether the best of them are about the question, beyond the doubt that there is near the bar."""
    return passages.margin >= _SURE_MARGIN


def add_passages(draft: Draft, passages: list[Passage], rank: int, budget: int) -> list[Quote]:
    """Add the last word on the matter, and then what led to it. Takes passages best first; returns the quotes.

    A larger `budget` than the usual one buys more of them.
    """
    taken = sum(len(item.text) for section in draft.sections for item in section.items)
    room = max(_USUAL_ROOM, budget) - min(taken, _USUAL_ROOM // 2)
    story = _Story(draft, passages, room, rank)
    story.add("Inferred from sessions, the last word first")
    return story.quotes


def add_near_misses(draft: Draft, passages: Passages, rank: int) -> None:
    """Near the bar it is only a guess that passages do not bear on a question, so a few are shown as doubtful."""
    if passages.margin >= _NEAR_MARGIN:
        story = _Story(draft, passages.found[:_MOST_NEAR_MISSES], _LEAD_ROOM, rank)
        story.add("Nearest in sessions, and perhaps beside the point")


class _Story:
    """Lays quotes out so that whoever reads only the top is not misled by an attempt that was overruled."""

    def __init__(self, draft: Draft, passages: list[Passage], room: int, rank: int) -> None:
        self._draft = draft
        self._reading = Reading(draft.knowledge)
        self._marked: set[Turn] = set()
        self._ranks = count(rank)
        passages = [passage for passage in passages if NOTICE not in passage.entry.text]
        passages = [passage for passage in passages if not draft.brings_back(passage.text, passage.entry.at)]
        quotes = self._reading.best_quotes(passages, room)
        self.quotes = [quote for quote in quotes if not draft.brings_back(quote.text, quote.entry.at)]

    def add(self, heading: str) -> None:
        leading = self._leading()
        section = self._draft.section(heading)
        for quotes in self._by_turn(leading):
            self._add_together(section, quotes)
        rest = [quote for quote in self.quotes if quote not in leading]
        section = self._draft.section("Also in sessions, oldest first")
        for quotes in _by_session(rest):
            self._add_together(section, quotes)
        if self.quotes:
            self._draft.remark(_HOW_TO_READ_ON, next(self._ranks), Kind.HINT)

    def _leading(self) -> list[Quote]:
        leading = []
        room = _LEAD_ROOM
        for quote in self.quotes:
            if room > quote.size // 2 and not quote.entry.undone:
                leading.append(quote)
                room -= quote.size
        return leading

    def _by_turn(self, quotes: list[Quote]) -> list[list[Quote]]:
        """The best turn first, except that a turn comes before any that it overrules."""
        groups: dict[Turn | Quote, list[Quote]] = {}
        for quote in quotes:
            groups.setdefault(quote.turn or quote, []).append(quote)
        ordered: list[Turn | Quote] = []

        def place(key: Turn | Quote) -> None:
            if key not in ordered:
                for other in groups:
                    if self._overrules(other, key):
                        place(other)
                ordered.append(key)

        for key in groups:
            place(key)
        return [groups[key] for key in ordered]

    def _overrules(self, later: Turn | Quote, earlier: Turn | Quote) -> bool:
        return (
            isinstance(later, Turn) and isinstance(earlier, Turn) and self._reading.overrules(later, earlier)
        )

    def _add_together(self, section: Section, quotes: list[Quote]) -> None:
        """Quotes of one session, in the order that they were said, beneath the first of them.

        They are ranked as they are laid out, so that a small budget keeps a ruling ahead of what it overruled.
        """
        first: Item | None = None
        for quote in sorted(quotes, key=lambda quote: (quote.entry.order, quote.start)):
            source = cite_entry(self._draft, quote.session, quote.entry, *self._changed_later(quote))
            item = section.add(
                _label(quote), _text(quote), source, next(self._ranks), kind_of(quote.entry), first
            )
            first = first or item

    def _changed_later(self, quote: Quote) -> list[Detail]:
        """Where the lines that its turn wrote were changed afterwards. That is said once for a turn."""
        turn = quote.turn
        if not turn or turn in self._marked or quote.entry.role is Role.USER:
            return []
        self._marked.add(turn)
        rewriter = self._reading.rewriter_of(turn)
        if not rewriter:
            return []
        if rewriter.id == turn.session.id:
            return [Detail("some of its lines changed later in this session")]
        return [Detail("some of its lines changed later in", rewriter.public_id)]


def _by_session(quotes: list[Quote]) -> list[list[Quote]]:
    groups: dict[int, list[Quote]] = {}
    for quote in sorted(quotes, key=lambda quote: quote.entry.at):
        groups.setdefault(quote.session.id, []).append(quote)
    return list(groups.values())


def _label(quote: Quote) -> str:
    if quote.session.source == DOCUMENT:
        return "Document"
    if quote.entry.undone:
        return f"{speaker(quote.entry)}, in a turn that was undone"
    return "Agent ended with" if quote.is_last_word else speaker(quote.entry)


def _text(quote: Quote) -> str:
    """A passage from the middle of a document's section is given that section's heading."""
    heading = quote.entry.text.partition("\n")[0]
    if quote.session.source == DOCUMENT and quote.start and heading.startswith("#"):
        return f"{heading}\n…\n{quote.text}"
    return quote.text


# Where a session stopped


def add_outline(draft: Draft, transcript: Transcript, rank: int) -> None:
    """Add the goal, the last requests and replies in the order that they were made, and what is left open."""
    section = SessionSection(draft, "Latest session, inferred", transcript.session, None)
    goal = transcript.goal
    if goal:
        label = "Recap" if goal.role is Role.SUMMARY and goal.tool != PLAN else "Goal"
        section.quote_start(label, goal, _GOAL_CHARS, rank)
    else:
        section.add("Goal", transcript.session.title, rank=rank)

    is_unfinished = _is_unfinished(transcript)
    _add_last_exchanges(section, transcript, rank, is_unfinished=is_unfinished)

    failure = _last_failure(transcript, is_unfinished=is_unfinished)
    if failure:
        section.quote("The last run failed", failure.result, _shown(failure), rank + 1, Kind.CODE)
    if is_unfinished:
        section.add("It stopped mid-turn, before the agent's last word", rank=rank + 1)
    edited = transcript.edited_paths()
    if edited:
        section.add("Edited", list_of(edited), rank=rank + (1 if len(edited) <= _FEW_FILES else 3))


def _add_last_exchanges(
    section: SessionSection, transcript: Transcript, rank: int, *, is_unfinished: bool
) -> None:
    asked = islice(transcript.entries((Role.USER, Role.SUMMARY), backwards=True), _READ_BACK)
    requests = [entry for entry in asked if is_request(entry) and entry != transcript.goal][:_LAST_REQUESTS]
    said = list(islice(transcript.entries([Role.ASSISTANT], backwards=True), _READ_BACK))
    substantial = [entry for entry in said if len(entry.text) >= _SUBSTANTIAL_CHARS]
    on_last_edit = [
        entry for edit in transcript.edits()[-1:] if (entry := transcript.turn_at(edit.seq).last_word)
    ]
    reports = [entry for entry in on_last_edit if len(entry.text) >= _SUBSTANTIAL_CHARS] or substantial[:1]
    replies = [*(substantial or said)[:_LAST_REPLIES], *said[:1], *on_last_edit]

    by_order = {entry.order: entry for entry in (*requests, *replies)}
    for _, entry in sorted(by_order.items()):
        if entry in requests:
            lower = 1 if entry is requests[0] else 2
            section.quote_start(request_label(entry, "Then asked"), entry, _REQUEST_CHARS, rank + lower)
            continue
        is_last = entry == said[0]
        label = "Ended with" if is_last and not is_unfinished else "Agent said"
        text = both_ends(entry.text, _REPLY_CHARS) or first_words(entry.text, _REPLY_CHARS)
        lower = 0 if is_last or entry in reports else 2
        section.quote(label, entry, text, rank + lower, Kind.CLOSING)


def _is_unfinished(transcript: Transcript) -> bool:
    """Whether a request or a step of the agent's came after all that the agent said."""
    roles = (Role.USER, Role.ASSISTANT, Role.TOOL_CALL)
    for entry in islice(transcript.entries(roles, backwards=True), _READ_BACK):
        if entry.role is not Role.USER or is_request(entry):
            return entry.role is not Role.ASSISTANT
    return False


def _last_failure(transcript: Transcript, *, is_unfinished: bool) -> Run | None:
    """The last run of tests or a build, or the command at which the session stopped, if that failed."""
    for place, run in enumerate(transcript.last_runs()):
        if run.is_check:
            return run if run.has_failed else None
        if place == 0 and is_unfinished and run.has_failed:
            return run
    return None


def _shown(run: Run) -> str:
    """The command, and the last whole lines of its output."""
    output = run.result.text.strip()
    if len(output) > _OUTPUT_CHARS:
        output = "…\n" + output[-_OUTPUT_CHARS:].split("\n", 1)[-1]
    return f"$ {one_line(run.command, _COMMAND_CHARS)}\n{output}"
