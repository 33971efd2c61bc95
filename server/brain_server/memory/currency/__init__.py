"""Which records still stand. This is the only part of Brain that reads English; docs/currency.md explains it.

A text is split into `clauses`, which make `claims`, and `compare` relates two claims. `plans` and `failures` read
what is called off and what did not work. `judging` turns all that into a verdict on two statements, and `standing`
applies it to each statement's `neighbours`. `questions` and `approaches` read what a caller asks.
"""

from brain_server.memory.currency.failures import gave_up, states_dead_end
from brain_server.memory.currency.judging import Effect, Judge, Verdict, calls_something_off, is_dead_end
from brain_server.memory.currency.standing import Currency

__all__ = [
    "Currency",
    "Effect",
    "Judge",
    "Verdict",
    "calls_something_off",
    "gave_up",
    "is_dead_end",
    "states_dead_end",
]
