"""The sentences of transcripts that bear on a question, or that tell of a proposed approach failing."""

from brain_server.memory import dead_ends
from brain_server.memory.language.failures import gave_up, refers_back, reports_failure
from brain_server.memory.language.question import is_about_a_twin
from brain_server.memory.language.terms import terms
from brain_server.memory.meaning import Meaning
from brain_server.memory.relevance import Inquiry
from brain_server.memory.transcripts import Passage, Transcripts, windows
from brain_server.store.sessions import Filters
from brain_sync.format.sessions import Role

_MOST = 4
_SAME_APPROACH = dead_ends.SAME_APPROACH + 0.1  # nobody chose to record it, so it must fit better
_ON_TOPIC = 0.3
_FAILURE_WORDS = "tried failed reverted"  # lifts entries that tell of a failure above those that do not


def passages(
    transcripts: Transcripts, inquiry: Inquiry, filters: Filters, least: float, outdated: list[frozenset[str]]
) -> list[Passage]:
    """Oldest first. `outdated` has the terms of each replaced value, which a transcript must not bring back."""
    scored = []
    for hit in transcripts.hits(inquiry.text, filters, 6):
        fits = [(_fit(inquiry, text, outdated), -len(text), text) for text in windows(hit.text)]
        fit, _, text = max(fits, default=(0, 0, ""))
        if fit >= least and not is_about_a_twin(inquiry.words, text, terms(text)):
            scored.append((fit, hit._replace(text=text)))
    return sorted(_best(scored), key=lambda passage: passage.entry.at)


def failures(transcripts: Transcripts, meaning: Meaning, inquiry: Inquiry, project: str) -> list[Passage]:
    """Best first, from any repository."""
    hits = transcripts.hits(f"{inquiry.text} {_FAILURE_WORDS}", Filters(), 8)
    hits += transcripts.hits(inquiry.text, Filters(repository=project), 4)
    scored = []
    for hit in {(hit.session.id, hit.entry.seq): hit for hit in hits}.values():
        told = _failures_in(transcripts, inquiry, hit)
        fits = [(round(dead_ends.likeness(meaning, inquiry, text), 1), len(text), text) for text in told[:6]]
        fit, _, text = max(fits, default=(0, 0, ""))
        if fit >= _SAME_APPROACH:
            scored.append((fit, hit._replace(text=text)))
    return _best(scored)


def _failures_in(transcripts: Transcripts, inquiry: Inquiry, hit: Passage) -> list[str]:
    """The verdict may be in the entry itself, or open the next one: "That didn't work"."""
    if inquiry.coverage(inquiry.found_in(terms(hit.text[:6000]))) < _ON_TOPIC:
        return []
    close = [text for text in windows(hit.text, 3) if _fit(inquiry, text, []) >= _ON_TOPIC]
    # A user's "X doesn't work" is most often the problem to be solved, not an approach that failed.
    is_failure = gave_up if hit.entry.role is Role.USER else reports_failure
    told = [text for text in close if is_failure(text) and _fit(inquiry, next(windows(text, 1), ""), [])]
    if told or not close or hit.entry.role is not Role.ASSISTANT:
        return told
    for entry in transcripts.following(hit):
        verdict = next(windows(entry.text, 2), "")
        attempts = (
            close if entry.role is Role.USER else [text for text in close if hit.text.rstrip().endswith(text)]
        )
        if attempts and refers_back(verdict) and reports_failure(verdict):
            attempt = max(attempts, key=lambda text: (_fit(inquiry, text, []), -len(text)))
            return [f"{attempt} […] {list(windows(entry.text, 2))[:2][-1]}"]
    return []


def _fit(inquiry: Inquiry, text: str, outdated: list[frozenset[str]]) -> float:
    said = terms(text)
    if text.endswith("?") or any(value <= said for value in outdated):
        return 0
    return inquiry.coverage(inquiry.found_in(said))


def _best(scored: list[tuple[float, Passage]]) -> list[Passage]:
    ranked = [passage for _, passage in sorted(scored, key=lambda pair: (-pair[0], -pair[1].entry.at))]
    return list({passage.text: passage for passage in ranked}.values())[:_MOST]
