import re
from pathlib import Path

import pytest

from brain_server.settings import Settings, load_settings
from docs import make_reference

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]


def test_the_reference_is_in_step_with_the_code():
    written = make_reference.PATH.read_text(encoding="utf-8")
    assert written == make_reference.reference(), "run `uv run python -m docs.make_reference`"


def test_the_example_settings_exist_and_start_a_server():
    example = ROOT / ".env.example"
    assert {name.lower() for name in re.findall(r"BRAIN_(\w+)=", example.read_text())} <= set(
        Settings.model_fields
    )
    load_settings(_env_file=example).check_for_serving()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.+)", path.read_text(encoding="utf-8"))
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ], anchor
