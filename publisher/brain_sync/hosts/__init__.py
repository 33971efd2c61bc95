"""Wiring agents to Brain: setup, the timer, hooks, the stdio bridge and the doctor."""
