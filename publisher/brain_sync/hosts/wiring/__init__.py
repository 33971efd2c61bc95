"""Putting Brain into other programs' settings, and taking it out again."""
