"""A newcomer follows `/connect` to the letter."""

import html
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.deployment.test_install import ROOT, UV, UV_CACHE
from tests.support.laptops import Laptop

pytestmark = pytest.mark.skipif(not UV, reason="uv is not installed")


def steps_on(page):
    """The page's commands, less those for adding one client by hand."""
    page = re.sub(r"<details.*?</details>", "", page, flags=re.DOTALL)
    return [html.unescape(command) for command in re.findall(r'<pre class="command">(.*?)</pre>', page)]


def test_the_steps_lead_from_an_empty_home_folder_to_a_published_chat(serve, tmp_path):
    server = serve()
    laptop = Laptop(tmp_path / "laptop")
    uuid = laptop.chat("Why does the exporter stall?", "The cursor is never closed.")
    install, token, setup, publish = steps_on(server.caller("ana").http.get("/connect").text)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "uv").symlink_to(UV)
    home = Path(laptop.environment["HOME"])
    environment = laptop.environment | {
        "PATH": os.pathsep.join([str(home / ".local/bin"), str(tmp_path / "bin"), os.defpath]),
        "UV_CACHE_DIR": UV_CACHE,
        "UV_PYTHON": sys._base_executable,
        "UV_CONSTRAINT": str(ROOT / "constraints.txt"),
    }
    environment.pop("BRAIN_TOKEN", None)

    def terminal(*lines):
        script = "\n".join(lines)
        done = subprocess.run(
            ["sh", "-ec", script], env=environment, cwd=home, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr

    # `--yes` stands for the answers that a person would type.
    terminal(install, token.replace("YOUR_TOKEN", "ana"), f"{setup} --yes")
    terminal(f"{publish} --yes")
    assert [session["uuid"] for session in server.caller("ben").sessions()] == [uuid]
    assert "brain" in (home / ".claude.json").read_text()
    terminal(install)  # as an upgrade
