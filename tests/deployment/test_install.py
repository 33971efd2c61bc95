"""Brain installed outside the checkout: as the image does it, from a wheel, and from a Git URL."""

import json
import os
import re
import secrets
import select
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from brain_server.search.embedding import REVISIONS
from tests.support.laptops import Laptop
from tests.support.servers import WIDGET, Caller
from tests.support.waiting import eventually, free_port

ROOT = Path(__file__).parents[2]
UV = shutil.which("uv")
pytestmark = pytest.mark.skipif(not UV, reason="uv is not installed")
# Asked now, while HOME is still the real one, so that nothing is downloaded twice.
UV_CACHE = UV and subprocess.check_output([UV, "cache", "dir"], text=True).strip()
DOCKERFILE = [
    line.split(maxsplit=1)
    for line in (ROOT / "Dockerfile").read_text().replace("\\\n", "").splitlines()
    if line and not line.startswith("#")
]
LOGIN = {"Tailscale-User-Login": "ana@example.com", "Host": "localhost"}


def instructions(name):
    return [arguments for instruction, arguments in DOCKERFILE if instruction == name]


def run(*command, cwd=None):
    environment = os.environ | {"UV_CACHE_DIR": UV_CACHE, "UV_PYTHON": sys._base_executable}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """Only the files that the image is built from."""
    folder, allowed = tmp_path_factory.mktemp("source"), (ROOT / ".dockerignore").read_text().split()
    copied = [line.split() for line in instructions("COPY") if not line.startswith("--from")]
    for name in (name for *names, _ in copied for name in names if not name.startswith("--")):
        assert f"!{name}" in allowed
        (folder / name).parent.mkdir(exist_ok=True)
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, folder / name)
    return folder


class Image:
    """The Dockerfile's own commands and environment, with its paths moved under a scratch folder."""

    def __init__(self, source, root):
        self.root, self.programs = root, root / "opt/brain/bin"
        (install,) = [line for line in instructions("RUN") if line.startswith("uv ")]
        run("sh", "-c", self._moved(install), cwd=source)
        shutil.copy(source / "deploy/healthcheck.py", root / "opt/brain")
        (root / "data").mkdir()
        pairs = [pair.split("=", 1) for line in instructions("ENV") for pair in shlex.split(line)]
        self.environment = {name: self._moved(value).replace("$PATH", os.defpath) for name, value in pairs}
        self.environment |= {"BRAIN_ALLOWED_REPOSITORIES": WIDGET, "HOME": str(root)}

    def healthy(self, settings, prefix=()):
        check = json.loads(self._moved(instructions("HEALTHCHECK")[0].partition("CMD")[2]))
        return not subprocess.run(
            [*prefix, *check], env=self.environment | settings, capture_output=True
        ).returncode

    @contextmanager
    def running(self, settings, prefix=()):
        assert not self.healthy(settings, prefix)
        command = [*prefix, *json.loads(instructions("CMD")[0])]
        with serving(command, self.environment | settings, self.root / "data") as process:
            eventually(lambda: process.poll() is not None or self.healthy(settings, prefix), 300)
            yield

    def _moved(self, text):
        return re.sub(r"/(opt/brain|data)\b", rf"{self.root}/\1", text)


@contextmanager
def serving(command, environment, folder):
    with subprocess.Popen(command, env=environment, cwd=folder) as process:
        try:
            yield process
        finally:
            process.terminate()
    assert process.returncode == 0


@pytest.fixture(scope="module")
def image(source, tmp_path_factory):
    return Image(source, tmp_path_factory.mktemp("image"))


@pytest.fixture
def bridge():
    """A network like Docker's: a container at .2, whose gateway is the host at .1, and a sibling at .3."""
    name, net = f"brain{secrets.token_hex(3)}", f"198.18.{secrets.randbelow(256)}"
    if not (ip := shutil.which("ip")) or subprocess.run([ip, "netns", "add", name]).returncode:
        pytest.skip("a network namespace needs root and iproute2")
    try:
        for step in (
            f"link add {name} type veth peer name eth0 netns {name}",
            f"address add {net}.1/29 dev {name}",
            f"address add {net}.3/29 dev {name}",
            f"link set {name} up",
            f"-n {name} address add {net}.2/29 dev eth0",
            f"-n {name} link set eth0 up",
            f"-n {name} link set lo up",
            f"-n {name} route add default via {net}.1",
        ):
            run(ip, *step.split())
        yield [ip, "netns", "exec", name], net
    finally:
        run(ip, "netns", "delete", name)


def client(url="http://localhost", **transport):
    return httpx.Client(base_url=url, headers=LOGIN, timeout=120, transport=httpx.HTTPTransport(**transport))


def test_the_image_does_not_run_as_root():
    assert instructions("USER") == ["10001:10001"]


def test_the_image_builds_without_buildkit():
    flags = {flag for _, arguments in DOCKERFILE for flag in re.findall(r"^(?:--\S+ )+", arguments)}
    assert not re.search(r"--(chmod|link|mount|parents|exclude)|<<", " ".join([*flags, *instructions("RUN")]))


def test_the_image_hands_out_a_wheel_that_installs(image, tmp_path):
    port = free_port()
    with image.running({"BRAIN_PORT": str(port), "BRAIN_HOST": "127.0.0.1", "BRAIN_EMBEDDING_MODEL": "none"}):
        run(UV, "venv", tmp_path / "venv")
        with client(f"http://127.0.0.1:{port}") as http:
            path = re.search(r"/install/[\w.-]+\.whl", http.get("/connect").text)[0]
        wheel = f"http://127.0.0.1:{port}{path}"
        run(UV, "pip", "install", "--python", tmp_path / "venv", "-c", ROOT / "constraints.txt", wheel)
    assert "setup" in run(tmp_path / "venv/bin/brain-sync", "--help")


def test_the_image_has_the_pinned_versions_and_the_postgres_driver(image):
    pins = {line.split(" ;")[0] for line in (ROOT / "constraints.txt").read_text().splitlines()}
    frozen = run(UV, "pip", "freeze", "--python", image.programs / "python").splitlines()
    assert {line for line in frozen if not line.startswith("brain-sync")} <= pins
    assert any(line.startswith("psycopg==") for line in frozen)


def test_behind_a_bridge_the_image_trusts_the_host_and_no_sibling(image, bridge):
    inside, net = bridge
    with image.running({"BRAIN_TRUSTED_PROXIES": "gateway", "BRAIN_EMBEDDING_MODEL": "none"}, inside):
        with client(f"http://{net}.2:8788", local_address=f"{net}.1") as host:
            assert Caller(host).call("access")["actor"] == "ana@example.com"
        with client(f"http://{net}.2:8788", local_address=f"{net}.3") as sibling:
            assert sibling.get("/").status_code == 403


def test_on_a_socket_the_image_starts_from_its_cached_models_without_asking_the_hub(
    image, model, sentence_model
):
    for (name, revision), files in zip(REVISIONS.items(), (model, sentence_model), strict=True):
        cache = Path(image.environment["HF_HOME"], "hub", f"models--{name.replace('/', '--')}")
        shutil.copytree(files, cache / "snapshots" / revision)
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as hub:
        settings = {
            "BRAIN_SOCKET": f"{folder}/brain.sock",
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.getsockname()[1]}",
        }
        with image.running(settings), client(uds=settings["BRAIN_SOCKET"]) as http:
            Caller(http).settle()
            assert Caller(http).call("stats")["semanticSearch"]["enabled"]
            eventually(lambda: Caller(http).call("stats")["semanticSearch"]["sentenceModel"], 300)
        assert not select.select([hub], [], [], 0)[0]


@pytest.fixture(params=["wheel", "git"])
def package(request, source, tmp_path):
    if request.param == "wheel":
        run(UV, "build", "--wheel", "--out-dir", tmp_path / "dist", source)
        return next((tmp_path / "dist").glob("*.whl")).as_uri()
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (["init"], ["add", "."], [*identity, "commit", "--message", "Release"]):
        run("git", *step, cwd=source)
    return f"git+{source.as_uri()}"


def test_the_light_install_publishes_to_the_full_one(package, tmp_path):
    def install(name, requirement):
        run(UV, "venv", tmp_path / name)
        run(UV, "pip", "install", "--python", tmp_path / name, "-c", ROOT / "constraints.txt", requirement)
        return tmp_path / name / "bin"

    light, full = (
        install("light", f"brain-sync @ {package}"),
        install("full", f"brain-sync[server] @ {package}"),
    )
    names = {line.split("==")[0] for line in run(UV, "pip", "freeze", "--python", light / "python").split()}
    assert "httpx" in names
    assert not names & {
        "fastapi",
        "mcp",
        "model2vec",
        "numpy",
        "sqlalchemy",
        "tantivy",
        "uvicorn",
    }
    told = subprocess.run([light / "brain", "serve"], capture_output=True, text=True)
    assert (told.returncode, "brain-sync[server]" in told.stderr) == (1, True)

    laptop, url = Laptop(tmp_path / "laptop"), f"http://127.0.0.1:{(port := free_port())}"
    uuid = laptop.chat("Why does the exporter stall?", "The cursor is never closed.")
    settings = f"BRAIN_PORT={port}\nBRAIN_AUTH_MODE=none\nBRAIN_EMBEDDING_MODEL=none\n"
    (tmp_path / ".env").write_text(f"{settings}BRAIN_ALLOWED_REPOSITORIES={WIDGET}\n")

    def answers():
        assert process.poll() is None
        with suppress(httpx.TransportError):
            return http.get("/healthz").is_success

    with (
        serving([full / "brain", "serve"], os.environ, tmp_path) as process,
        httpx.Client(base_url=url, timeout=120, trust_env=False) as http,
    ):
        eventually(answers, 300)
        publish = [light / "brain-sync", "--endpoint", url, "--repository", WIDGET, "--yes"]
        subprocess.run(publish, env=laptop.environment, cwd=tmp_path, check=True)
        Caller(http).settle()
        assert [session["uuid"] for session in Caller(http).search("exporter")] == [uuid]
        assert http.get("/").is_success
