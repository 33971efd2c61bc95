"""Puts what was found in order."""
