"""The embedded index's tests of who wrote a line."""

from tests.search.test_lines import *  # noqa: F403
