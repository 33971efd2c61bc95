"""A question or a task: the time and the kind of record that it asks for, and the statements that bear on it."""

from datetime import timedelta

from brain_server.memory import scoring
from brain_server.memory.knowledge import Knowledge
from brain_server.memory.scoring import Match
from brain_server.memory.statements import Part, Scope, Statement, login_name, order
from brain_server.memory.terms import SLIGHT, any_of, terms
from brain_server.search.timewords import Period, period
from brain_server.store.records import StoredRecord
from brain_sync.format import times

_BY_WORDS = 60  # records that are scored
_BY_AGE = 60  # more, the newest, which may say the same in other words
_MOST_SHOWN = 20
_MOST_TASKS = 3
_MOST_LISTED = 200

_IS_A_QUESTION = any_of(r"^(?:what|which|who|when|where|why|how|is|are|do|does|can|should)")
_ORDER = any_of(r"""
    (?:in )?(?:what|which) (?:order|sequence) | in (?:the )?(?:order|sequence)(?! to) | chronolog\w+ | timeline
    (?:order|sequence) (?:of|in which) | (?:earliest|oldest) first | (?:sorted|ordered) by (?:date|time) | over time
    (?:first|start) to (?:last|finish) | history of | before or after | one after (?:the other|another) | step by step
    (?:came|happened|was done|did we do) (?:first|before|after|next|last) | walk me through
""")
_DEAD_ENDS = Part.FAILED | Part.NOTE
_PREFERENCES = Part.FACT
_KINDS = {
    Part.DECISION: any_of("(?:key |main )?deci(?:de|ded|sions?)"),
    Part.RULE: any_of("rules | conventions | guidelines | follow"),
    _DEAD_ENDS: any_of("dead ends? | what (?:has )?failed | did(?: not|n't) work | ruled out"),
    Part.QUESTION: any_of("(?:open|unanswered) questions?"),
    _PREFERENCES: any_of("preferences?"),
}


class Question:
    """`subject` is what is left without its time words. It is empty if only a period or a kind is asked for."""

    def __init__(self, knowledge: Knowledge, text: str, *, is_task: bool = False) -> None:
        self._knowledge = knowledge
        self.is_task = is_task
        self.in_order = bool(_ORDER.search(text))
        self.period = _period_in(text, knowledge)
        rest = _ORDER.sub(" ", self.period.rest if self.period else text)
        self._sought = knowledge.sought(rest)
        self._authors = self._authors_in(rest)
        self._kind = next((parts for parts in _KINDS if self._asks_only_for(parts, rest)), None)
        self.subject = rest if not self._kind and self._has_subject(rest) else ""

        # Time words may be incidental ("the limit today"), or part of the subject ("the freeze in March").
        if self.period and self.subject and not self._matching(self._scope(Part.ANY), closely=False):
            self._sought = knowledge.sought(_ORDER.sub(" ", text))
            self._within_period = False
        else:
            self._within_period = self.period is not None
        self.is_by_time = self.in_order or self._within_period

    @property
    def is_about_the_past(self) -> bool:
        """Whether what was true then is wanted, and not only what is true now."""
        if self.period and self._within_period:
            return self.in_order or self.period.until < self._knowledge.now
        return self.in_order

    def statements(self, parts: Part = Part.ANY, *, closely: bool = True) -> list[Statement]:
        """Best first. Replaced ones are among them, and lead to what took their place."""
        if (self.is_by_time or self._kind) and not self.subject:
            return self._listed(self._scope(self._kind or parts))
        undated = Scope(self._knowledge.projects, parts)
        if not self._within_period:
            return self._matching(undated, closely=closely)
        found = self._matching(self._scope(parts), closely=closely)
        if _KINDS[Part.DECISION].search(self.subject):  # it asks what was decided just then
            return found
        # A fact that was written earlier may well hold in that time.
        lasting = self._matching(undated._replace(parts=Part.LASTING), closely=closely)
        return list(dict.fromkeys([*found, *lasting]))

    def tasks(self, found: list[Statement]) -> list[StoredRecord]:
        """The latest checkpoint of each task that is the one described, or close to it."""
        knowledge = self._knowledge
        shares: dict[StoredRecord, float] = {}
        for checkpoint in (statement.record for statement in found if statement.record.kind == "checkpoint"):
            parts = knowledge.records.statements(checkpoint, Part.TASK | Part.STATE | Part.NEXT)
            share = self._sought.coverage(frozenset().union(*(statement.terms for statement in parts)))
            latest = knowledge.tasks.latest(checkpoint)
            shares[latest] = max(shares.get(latest, 0), share)
        least = max(scoring.SAME_TASK, scoring.SHARE_OF_THE_BEST * max(shares.values(), default=0))
        best = sorted(shares, key=lambda latest: (shares[latest], order(latest)), reverse=True)
        return [latest for latest in best[:_MOST_TASKS] if shares[latest] >= least]

    def _scope(self, parts: Part) -> Scope:
        if self.period:
            return Scope(self._knowledge.projects, parts, self.period.since, self.period.until)
        return Scope(self._knowledge.projects, parts)

    def _matching(self, scope: Scope, *, closely: bool) -> list[Statement]:
        records = self._knowledge.records
        candidates = records.best(self._sought.weights, scope, _BY_WORDS)
        if closely:
            candidates += [statement for each in records.sets for statement in each.newest(scope, _BY_AGE)]
        matches = self._sought.matches(candidates, closely=closely)
        is_a_question = "?" in self._sought.text or _IS_A_QUESTION.match(self._sought.text)
        chosen = [] if self.is_task or self.in_order else self._answering(matches)
        is_a_list_of_topics = not is_a_question and all(match.coverage < 1 / 2 for match in chosen)
        if self.is_task or self.in_order or is_a_list_of_topics:
            chosen = [match for match in matches if match.bears]
        return [match.statement for match in chosen[:_MOST_SHOWN]]

    def _answering(self, matches: list[Match]) -> list[Match]:
        """To share a question's topic is not enough."""
        strong = [match for match in matches[: 2 * _MOST_SHOWN] if match.score >= scoring.ANSWERS]
        strong = [match for match in strong if not self._sought.is_about_another(match.statement)]
        strong = [match for match in strong if not self._sought.misses_the_point(match)]
        return [match for match in strong if match.score >= scoring.SHARE_OF_THE_BEST * strong[0].score]

    def _authors_in(self, text: str) -> set[str]:
        snapshots = self._knowledge.records.shared.snapshots(self._knowledge.projects)
        said = terms(text)
        authors = {author for snapshot in snapshots for author in snapshot.authors}
        return {author for author in authors if said & terms(login_name(author))}

    def _asks_only_for(self, parts: Part, text: str) -> bool:
        """As "what did Ana decide?" does for decisions."""
        cue = _KINDS[parts]
        return bool(cue.search(text)) and not self._has_subject(cue.sub(" ", text))

    def _has_subject(self, text: str) -> bool:
        return bool(terms(text) - SLIGHT - terms(" ".join(map(login_name, self._authors))))

    def _listed(self, scope: Scope) -> list[Statement]:
        records = self._knowledge.records
        found = (records.own if self._kind is _PREFERENCES else records.shared).newest(scope, _MOST_LISTED)
        if self._kind == _DEAD_ENDS:
            found = [statement for statement in found if statement.is_dead_end]
        if self._authors:
            found = [statement for statement in found if statement.record.author in self._authors]
        return found


def _period_in(text: str, knowledge: Knowledge) -> Period | None:
    """Days begin when the reader's do."""
    ahead = knowledge.zone.utcoffset(times.to_datetime(knowledge.now).replace(tzinfo=None)) or timedelta()
    offset = int(ahead.total_seconds()) * times.SECOND
    found = period(text, knowledge.now + offset)
    if not found:
        return None
    return Period(max(found.since - offset, 0), found.until - offset, found.rest)
