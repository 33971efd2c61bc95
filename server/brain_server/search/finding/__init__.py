"""Asks the index for what may answer a question."""
