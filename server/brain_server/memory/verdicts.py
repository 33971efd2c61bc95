"""Which words of sessions a briefing quotes for a question.

The passage that matches a question is most often the attempt. The verdict comes later and shares few of its words:
"no, revert that". So each match is read on, to how its turn ended and what the person said next. What is quoted is
decided by who spoke, what came next and what was edited afterwards, and never by wording. The weights were chosen on
the projects in docs/accuracy.md.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from brain_server.memory.knowledge import Knowledge
from brain_server.memory.quoting import says_little, without_narration
from brain_server.memory.transcripts import Transcript, Turn
from brain_server.search import words
from brain_server.search.lines import changed_lines, is_telling
from brain_server.search.passages import Passage
from brain_server.search.sentences import passages as passage_spans
from brain_server.store.sessions import StoredEntry, StoredSession
from brain_sync.format.sessions import DOCUMENT, Role

CANDIDATES = 40  # passages to ask the index for

# What a quote is worth. Each match is a share of the best passage's score.
_OWN_MATCH = 1.0
_QUESTIONS_WORDS = 1.0  # for holding all of them
_TURNS_MATCH = 0.75
_SESSIONS_MATCH = 0.75
_OPENS_ITS_ENTRY = 0.5  # people and agents put the point first
_IS_LAST_WORD = 0.7
_IS_THINKING = -0.4
_IS_BRIEF_REMARK = -0.3
_SAYS_LITTLE = -0.7  # "yes, try 2"
_CLOSES_THE_SUBJECT = 0.3  # it is in the last of a session's several turns on the subject
_REPLIES_TO_A_MATCH = 1.0  # a person's words, by the match of the turns just before them
_REWRITES_A_MATCH = 0.9  # by the match of the turn whose lines it took out
_DOUBLED_LENGTH = -0.11

_TURNS_READ_ON = 8  # the best so many
_TURNS_WITH_THEIR_REPLY = 2  # of those
_REPLYS_SHARE = 0.8  # of the worth of the turn that it follows, at the least
_CLOSEST_QUOTED = 3
_CLOSESTS_SHARE = 0.8  # of the best worth, at the least
_REQUESTS_AFTER = 2  # how far each is read on
_TURNS_COMPARED = 12  # the best so many, with those that follow them, have their edits compared
_UNMATCHED_SHARE = 0.7  # of the weakest candidate's match, for words that the index did not offer
_SAME_SUBJECT = 0.6  # a turn with this match is on the question's subject
_WORTH_QUOTING = 0.65  # of the best quote's worth
_MOST_FROM_A_TURN = 3
_BRIEF_REMARK_CHARS = 120
_CITATION_CHARS = 90
_REPEATED_WORDS = 0.85  # a quote is a repeat if this share of its words is in another


@dataclass(eq=False)
class Quote:
    """Some whole sentences of one entry."""

    session: StoredSession
    entry: StoredEntry
    turn: Turn | None  # None for a document, and for what was undone
    start: int
    end: int
    match: float
    coverage: float = 0
    worth: float = 0

    @property
    def is_last_word(self) -> bool:
        if self.entry.role is not Role.ASSISTANT or not self.turn or not self.turn.last_word:
            return False
        return self.turn.last_word.seq == self.entry.seq

    @cached_property
    def text(self) -> str:
        text = self.entry.text[self.start : self.end]
        is_remark = self.entry.role in (Role.ASSISTANT, Role.THINKING) and not self.is_last_word
        return without_narration(text) if is_remark else text.strip()

    @property
    def says_little(self) -> bool:
        """Whether it is a few words of a person's, none of which is in the question."""
        return self.entry.role is Role.USER and not self.coverage and says_little(self.text)

    @property
    def size(self) -> int:
        """The characters that it takes in a briefing."""
        return len(self.text) + _CITATION_CHARS


class _Lines(NamedTuple):
    """The lines of code that a turn added and removed."""

    added: set[str]
    removed: set[str]


@dataclass
class Reading:
    """The turns that some passages are part of, and those that came of them."""

    knowledge: Knowledge
    _transcripts: dict[int, Transcript] = field(default_factory=dict)
    _turn_matches: dict[Turn, float] = field(default_factory=dict)  # best first
    _session_matches: dict[int, float] = field(default_factory=dict)
    _replies_to: dict[Turn, list[Turn]] = field(default_factory=dict)
    _rewrites: dict[Turn, list[Turn]] = field(default_factory=dict)
    _edits: dict[Turn, list[StoredEntry]] = field(default_factory=dict)

    def best_quotes(self, passages: list[Passage], room: int) -> list[Quote]:
        """The quotes that are worth most and fit in `room` characters, best first. So are the passages."""
        if not passages:
            return []
        matched = [self._matched(passage, passages[0].score) for passage in passages]
        quotes = [*matched, *self._read_on(matched)]
        self._compare_edits()
        quotes = [quote for quote in quotes if quote.text]
        for quote in quotes:
            quote.worth = self._worth(quote)
        self._raise_rulings(quotes)
        self._raise_replies(quotes)
        _raise_closest(matched[:_CLOSEST_QUOTED], quotes)
        quotes.sort(key=lambda quote: (-quote.worth, quote.entry.order))
        return _joined(_fitting(quotes, room))

    def overrules(self, later: Turn, earlier: Turn) -> bool:
        """Whether a turn rewrote the other's lines, or came back to the subject later in its session."""
        if earlier in self._rewrites.get(later, ()):
            return True
        is_on_subject = self._turn_matches.get(later, 0) >= _SAME_SUBJECT
        return is_on_subject and later.session.id == earlier.session.id and later.order > earlier.order

    def rewriter_of(self, turn: Turn) -> StoredSession | None:
        """The first session to take out lines that a turn had added, which may be its own."""
        rewriters = [later for later, rewritten in self._rewrites.items() if turn in rewritten]
        if any(later.session.id == turn.session.id for later in rewriters):
            return turn.session
        knowledge = self.knowledge
        changes = knowledge.searcher.changed_later(
            knowledge.view, self._edits_of(turn), turn.session.repository
        )
        return changes[0].session if changes else None

    def _edits_of(self, turn: Turn) -> list[StoredEntry]:
        if turn not in self._edits:
            self._edits[turn] = edits_of(self.knowledge, turn)
        return self._edits[turn]

    def _matched(self, passage: Passage, best_score: float) -> Quote:
        session = passage.session
        match = passage.score / best_score
        self._session_matches.setdefault(session.id, match)
        turn = None
        if session.source != DOCUMENT and not passage.entry.undone:
            if session.id not in self._transcripts:
                self._transcripts[session.id] = self.knowledge.transcript(session)
            turn = self._transcripts[session.id].turn_of(passage.entry)
            self._turn_matches.setdefault(turn, match)
        return Quote(session, passage.entry, turn, passage.start, passage.end, match, passage.coverage)

    def _read_on(self, matched: list[Quote]) -> list[Quote]:
        """The opening of each request and last word, in the best turns and in the next few after each."""
        turns = list(islice(self._turn_matches, _TURNS_READ_ON))
        for turn in turns:
            for later in islice(turn.later_requests(), _REQUESTS_AFTER):
                self._replies_to.setdefault(later, []).append(turn)
        offered = {(quote.session.id, quote.entry.seq) for quote in matched if quote.start == 0}
        match = _UNMATCHED_SHARE * matched[-1].match
        quotes = []
        for turn in dict.fromkeys([*turns, *self._replies_to]):
            for entry in filter(None, (turn.request, turn.last_word)):
                if (turn.session.id, entry.seq) not in offered:
                    spans = passage_spans(entry.text)[:1]
                    quotes += [Quote(turn.session, entry, turn, start, end, match) for start, end in spans]
        return quotes

    def _compare_edits(self) -> None:
        turns = dict.fromkeys([*islice(self._turn_matches, _TURNS_COMPARED), *self._replies_to])
        lines = {turn: lines_of(self._edits_of(turn)) for turn in turns}
        for later in turns:
            earlier = (turn for turn in turns if turn.order < later.order)
            self._rewrites[later] = [turn for turn in earlier if lines[turn].added & lines[later].removed]

    def _worth(self, quote: Quote) -> float:
        role = quote.entry.role
        worth = _OWN_MATCH * quote.match + _QUESTIONS_WORDS * quote.coverage
        worth += _SESSIONS_MATCH * self._session_matches[quote.session.id]
        worth += _DOUBLED_LENGTH * math.log2(quote.size / _CITATION_CHARS)
        if quote.start == 0:
            worth += _OPENS_ITS_ENTRY
        if not quote.turn:  # it stands for itself, as a whole turn would
            return worth + _TURNS_MATCH * quote.match + _IS_LAST_WORD
        worth += _TURNS_MATCH * self._best_match([quote.turn])
        worth += _REWRITES_A_MATCH * self._best_match(self._rewrites.get(quote.turn, ()))
        if self._closes_the_subject(quote.turn):
            worth += _CLOSES_THE_SUBJECT
        if quote.says_little:
            worth += _SAYS_LITTLE
        if role is Role.USER and quote.turn.request:
            worth += _REPLIES_TO_A_MATCH * self._best_match(self._replies_to.get(quote.turn, ()))
        elif role is Role.THINKING:
            worth += _IS_THINKING
        elif quote.is_last_word:
            worth += _IS_LAST_WORD
        elif role is Role.ASSISTANT and len(quote.entry.text) < _BRIEF_REMARK_CHARS:
            worth += _IS_BRIEF_REMARK
        return worth

    def _closes_the_subject(self, turn: Turn) -> bool:
        on_subject = [
            other.order
            for other, match in self._turn_matches.items()
            if match >= _SAME_SUBJECT and other.session.id == turn.session.id
        ]
        return len(on_subject) > 1 and turn.order >= max(on_subject)

    def _raise_rulings(self, quotes: list[Quote]) -> None:
        """Where a turn overrules another, the person's words that began it are worth as much as the best of it."""
        for ruling in quotes:
            turn = ruling.turn
            if not turn or ruling.entry != turn.request or ruling.entry.role is not Role.USER or ruling.start:
                continue
            if ruling.says_little and not self._rewrites.get(turn):
                continue
            if any(self.overrules(turn, other) for other in self._turn_matches):
                ruling.worth = max(quote.worth for quote in quotes if quote.turn is turn)

    def _raise_replies(self, quotes: list[Quote]) -> None:
        """The best turns are never quoted without what the person said next, be it only "no, still broken"."""
        for turn in islice(self._turn_matches, _TURNS_WITH_THEIR_REPLY):
            following = next(turn.later_requests(), None)
            if not following or not following.request or following.request.role is not Role.USER:
                continue
            attempt_worth = max((quote.worth for quote in quotes if quote.turn is turn), default=0)
            for reply in quotes:
                if reply.entry == following.request and reply.start == 0:
                    reply.worth = max(reply.worth, _REPLYS_SHARE * attempt_worth)

    def _best_match(self, turns: Iterable[Turn]) -> float:
        return max((self._turn_matches.get(turn, 0) for turn in turns), default=0)


def edits_of(knowledge: Knowledge, turn: Turn) -> list[StoredEntry]:
    """The entries of a turn that changed files."""
    during = knowledge.searcher.edits(knowledge.view, turn.session, turn.started_at, turn.ended_at)
    return list(filter(turn.holds, during))


def lines_of(entries: Iterable[StoredEntry]) -> _Lines:
    """The lines that some entries added and removed in all, less those that any edit could have."""
    added: set[str] = set()
    removed: set[str] = set()
    for entry in entries:
        for edit in entry.edits:
            new_lines, old_lines = changed_lines(edit)
            added |= new_lines
            removed |= old_lines
    return _Lines(added - removed, set(filter(is_telling, removed - added)))


def _raise_closest(closest: list[Quote], quotes: list[Quote]) -> None:
    """The passages that match best are quoted whoever said them, since a remark in mid-turn can be the answer."""
    best_worth = max((quote.worth for quote in quotes), default=0)
    for quote in closest:
        if quote.entry.role is not Role.THINKING:
            quote.worth = max(quote.worth, _CLOSESTS_SHARE * best_worth)


def _fitting(quotes: list[Quote], room: int) -> list[Quote]:
    """The first that fit, without the weak ones and without repeats."""
    chosen: dict[Quote, set[str]] = {}
    for quote in quotes:
        if quote.worth < _WORTH_QUOTING * quotes[0].worth:
            break
        from_its_turn = sum(other.turn is quote.turn for other in chosen) if quote.turn else 0
        if quote.size > room or from_its_turn >= _MOST_FROM_A_TURN:
            continue
        stems = set(words.stems(quote.text))
        if not any(len(stems & other) >= _REPEATED_WORDS * len(stems | other) for other in chosen.values()):
            chosen[quote] = stems
            room -= quote.size
    return list(chosen)


def _joined(quotes: list[Quote]) -> list[Quote]:
    """Those that follow each other in one entry become one, in the place of the better."""
    joined: list[Quote] = []
    for quote in sorted(quotes, key=lambda quote: (quote.session.id, quote.entry.seq, quote.start)):
        last = joined[-1] if joined else None
        if last and last.entry == quote.entry and last.end == quote.start:
            joined[-1] = replace(last, end=quote.end, worth=max(last.worth, quote.worth))
        else:
            joined.append(quote)
    return sorted(joined, key=lambda quote: -quote.worth)
