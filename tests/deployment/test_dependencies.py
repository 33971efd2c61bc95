"""pyproject.toml declares what each half imports, and constraints.txt pins it."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
SERVER = [requirement for extra in PROJECT["optional-dependencies"].values() for requirement in extra]


def names(requirements):
    return {re.match(r"[\w-]+", line)[0].lower().replace("_", "-") for line in requirements} - {"brain-sync"}


def imported(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


@pytest.mark.parametrize(("folder", "extra"), [("publisher", []), ("server", SERVER), ("deploy", SERVER)])
def test_every_import_is_declared(folder, extra):
    declared, providers = names([*PROJECT["dependencies"], *extra]), packages_distributions()
    foreign = set(imported(folder)) - sys.stdlib_module_names - {"brain_sync", "brain_server"}
    assert {module for module in foreign if not names(providers[module]) & declared} == set()


def test_every_dependency_is_pinned():
    pinned = names((ROOT / "constraints.txt").read_text().splitlines())
    assert names([*PROJECT["dependencies"], *SERVER]) <= pinned
