"""Whether Brain is helping, as far as the audit shows. It is counted by repository, and names nobody."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from brain_server.store.audit import HINT, AuditRecord
from brain_sync.format import times

FOLLOWED_WITHIN = times.HOUR


@dataclass
class Helpfulness:
    repository: str  # empty for questions that named none
    hints_asked: int = 0
    hints_shown: int = 0
    hints_followed: int = 0  # by a read of something that the hint cited
    unanswered: Counter[str] = field(default_factory=Counter)  # questions that got `no_record`, as asked


def helpfulness(records: Iterable[AuditRecord], current_name: Callable[[str], str]) -> list[Helpfulness]:
    """From records in order of time. The busiest repository comes first."""
    repositories: dict[str, Helpfulness] = {}
    latest_hints: dict[tuple[str, str], AuditRecord] = {}  # by who got it, and an id that it cited
    followed: set[int] = set()

    def counts_for(record: AuditRecord) -> Helpfulness:
        name = current_name(record.project)
        return repositories.setdefault(name, Helpfulness(name))

    for record in records:
        if record.name == HINT:
            counts_for(record).hints_asked += 1
            if not record.no_record:
                counts_for(record).hints_shown += 1
                latest_hints |= {(record.actor, cited): record for cited in record.cited}
        elif record.hook:
            continue
        elif record.no_record and record.query:
            counts_for(record).unanswered[record.query] += 1
        else:
            for opened in record.cited:
                hint = latest_hints.get((record.actor, opened))
                if hint and hint.id not in followed and record.at - hint.at <= FOLLOWED_WITHIN:
                    followed.add(hint.id)
                    counts_for(hint).hints_followed += 1
    return sorted(repositories.values(), key=lambda counts: -counts.hints_asked - counts.unanswered.total())
