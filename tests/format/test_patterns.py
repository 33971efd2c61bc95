"""Patterns that are compiled on first use."""

import re

import pytest

from brain_sync.format.patterns import deferred


def test_it_is_not_compiled_until_it_is_used():
    pattern = deferred("(")
    with pytest.raises(re.error):
        pattern.search("")


def test_a_deferred_pattern_keeps_its_flags():
    pattern = deferred("a+", re.IGNORECASE)
    assert [pattern.findall("bAab"), pattern.findall("a")] == [["Aa"], ["a"]]
