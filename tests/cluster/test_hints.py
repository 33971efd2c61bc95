"""The embedded index's tests of errors, commands and related work."""

from tests.memory.test_hints import *  # noqa: F403
