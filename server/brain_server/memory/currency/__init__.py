"""Which records still stand. docs/currency.md explains the rules.

A text is cut into `clauses`, which make `claims`, and `compare` relates two claims. `plans` and `failures` read what
is called off and what did not work. `judging` turns all that into a verdict on two statements, and `standing`
applies it to each statement and the few that are closest to it.
"""
