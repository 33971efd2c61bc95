"""What a statement's words say. They are read on demand, since most statements are never looked at closely."""

from functools import lru_cache

from brain_server.memory.language import claims as claim_rules
from brain_server.memory.language import failures, plans
from brain_server.memory.language.terms import chunk_terms, stem
from brain_server.memory.records.statements import Part, Statement

claims = lru_cache(maxsize=8192)(claim_rules.claims)
withdrawals = lru_cache(maxsize=8192)(plans.withdrawals)
may_announce = lru_cache(maxsize=32_768)(claim_rules.may_announce)
_reports_failure = lru_cache(maxsize=32_768)(failures.reports_failure)


def is_dead_end(statement: Statement) -> bool:
    reported = statement.part in Part.ASSERTING and statement.record.kind != "preference"
    return statement.part is Part.FAILED or (reported and _reports_failure(statement.text))


def drop_readings() -> None:
    """After an erasure, so that nothing of the erased text stays in memory."""
    for cache in (claims, withdrawals, may_announce, _reports_failure, stem, chunk_terms):
        cache.cache_clear()
