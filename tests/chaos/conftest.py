import sys
from collections import Counter

import pytest

_COUNTS = Counter()


@pytest.fixture
def counts():
    """What was done and checked, printed at the end of the run."""
    if sys.platform != "linux":
        pytest.skip("the chaos tier finds and limits processes as Linux does")
    return _COUNTS


def pytest_terminal_summary(terminalreporter):
    if _COUNTS:
        terminalreporter.section("chaos")
    for name, number in sorted(_COUNTS.items()):
        terminalreporter.line(f"{number:>10,}  {name}")
