"""Old names, until their callers have moved."""

from brain_server.memory.currency.claims import claims
from brain_server.memory.currency.judging import is_dead_end
from brain_server.memory.currency.plans import withdrawals

__all__ = ["is_dead_end", "may_announce", "withdrawals"]


def may_announce(text: str) -> bool:
    return any(claim.announced for claim in claims(text))
