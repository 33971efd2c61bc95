"""Which records still stand. This is the only part of Brain that reads English; docs/currency.md explains it."""

from brain_server.memory.currency.failures import gave_up, reports_failure, states_dead_end

__all__ = ["gave_up", "reports_failure", "states_dead_end"]
