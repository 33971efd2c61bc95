import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
# Values that suit a server run by hand, and that a container must not take over.
DOTENV = """\
BRAIN_ALLOWED_REPOSITORIES=github.com/acme/widget
BRAIN_DATA_DIR=./data
BRAIN_HOST=127.0.0.1
BRAIN_PORT=9000
BRAIN_TRUSTED_PROXIES=loopback
POSTGRES_PASSWORD=p@ss/word
TS_AUTHKEY=for-the-sidecar
"""


def _compose_command():
    if standalone := shutil.which("docker-compose"):
        return [standalone]
    plugin = ["docker", "compose"]
    if shutil.which("docker") and not subprocess.run([*plugin, "version"], capture_output=True).returncode:
        return plugin
    return pytest.skip("the Compose tool is not installed")


def _plain(service):
    """Compose 1, which Debian ships, prints ports and volumes as strings, and later ones as mappings."""

    def fields(item, *names):
        return (
            item.removesuffix("/tcp").split(":") if isinstance(item, str) else [str(item[n]) for n in names]
        )

    volumes = [fields(volume, "source", "target") for volume in service.get("volumes", [])]
    return service | {
        "ports": [fields(port, "host_ip", "published", "target") for port in service.get("ports", [])],
        "volumes": {target: source for source, target, *_ in volumes},
        "networks": set(service.get("networks", ["default"])),
    }


@pytest.fixture(scope="session")
def composed(tmp_path_factory):
    """A Compose file's services, as the Compose tool reads them. That needs no Docker engine."""
    command, folder = _compose_command(), tmp_path_factory.mktemp("compose")

    def read(name, dotenv=DOTENV):
        (folder / ".env").write_text(dotenv)
        options = ["--file", ROOT / name, "--project-directory", folder, "config"]
        done = subprocess.run([*command, *options], capture_output=True, text=True)
        if done.returncode or done.stderr:
            raise ValueError(done.stderr)
        return {name: _plain(service) for name, service in yaml.safe_load(done.stdout)["services"].items()}

    return read
