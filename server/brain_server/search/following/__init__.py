"""Keeps an index, of either kind, in step with the change log of the store."""
