"""Talking to a Brain server."""
