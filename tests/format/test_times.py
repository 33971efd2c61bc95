"""How this machine names its time zone."""

import os
import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("setting", "name"),
    [
        ("KST-9", "+0900"),
        ("Asia/Seoul", "Asia/Seoul +0900"),
        (":/usr/share/zoneinfo/Asia/Seoul", "Asia/Seoul +0900"),
    ],
)
def test_a_zone_is_named_where_it_has_a_name(setting, name):
    code = "from brain_sync.format import times; print(times.zone_name())"
    printed = subprocess.check_output(
        [sys.executable, "-c", code], env=os.environ | {"TZ": setting}, text=True
    )
    assert printed.strip() == name
