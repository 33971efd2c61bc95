"""Real OpenSearch nodes on loopback. `tests/cluster/install` fetches the program."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import httpx

from tests.support.waiting import eventually, free_port

PREFIX = Path(__file__).parents[2] / ".cache" / "opensearch"
HOME = PREFIX / "libexec" / "opensearch"
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


def is_installed():
    return (HOME / "plugins").is_dir()


class Node:
    """With no `leader` it is a cluster of its own, which others can join."""

    def __init__(self, leader=None, heap="512m", java=QUICK_START):
        self.port = free_port()
        self.transport = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.folder = Path(tempfile.mkdtemp(prefix="brain-node-"))
        self.http = httpx.Client(base_url=self.url, trust_env=False, timeout=120)
        settings = {
            "node.name": self.folder.name,
            "node.roles": ["data"] if leader else ["cluster_manager", "data"],
            "node.attr.zone": "a",
            "network.host": "127.0.0.1",
            "http.port": self.port,
            "transport.port": self.transport,
            "discovery.seed_hosts": [f"127.0.0.1:{(leader or self).transport}"],
            "cluster.initial_cluster_manager_nodes": [(leader or self).folder.name],
            "cluster.routing.allocation.disk.threshold_enabled": False,
            "path.data": str(self.folder / "data"),
            "path.logs": str(self.folder / "logs"),
        }
        config = shutil.copytree(HOME / "config", self.folder / "config")
        (config / "opensearch.yml").write_text(json.dumps(settings))
        options = [
            f"-Xms{heap}",
            f"-Xmx{heap}",
            *java.split(),
            f"-javaagent:{HOME}/agent/opensearch-agent.jar",
        ]
        options += ["--add-opens=java.base/java.nio=ALL-UNNAMED", f"-Djava.io.tmpdir={self.folder}"]
        (config / "jvm.options").write_text("\n".join(options))
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        for path in [self.folder, *self.folder.rglob("*")] if self._user else ():
            shutil.chown(path, self._user)

    def start(self):
        environment = {
            "PATH": os.environ["PATH"],
            "OPENSEARCH_JAVA_HOME": str(PREFIX / "lib" / "jvm"),
            "OPENSEARCH_PATH_CONF": str(self.folder / "config"),
            "OPENSEARCH_TMPDIR": str(self.folder),
        }
        with (self.folder / "output").open("ab") as log:
            self.process = subprocess.Popen(
                [HOME / "bin" / "opensearch"], env=environment, user=self._user, stdout=log, stderr=log
            )
        eventually(self._answers, 600)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "output").read_text()
        try:
            return self.http.get("/_cluster/health?wait_for_status=yellow&timeout=1s").is_success
        except httpx.TransportError:
            return False

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
        self.http.close()
        shutil.rmtree(self.folder)
