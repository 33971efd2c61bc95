"""A real PostgreSQL on loopback."""

import os
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.support.waiting import free_port


def find_programs():
    """The folder of PostgreSQL's server programs, or None. Debian keeps them off the PATH."""
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True), shutil.which("initdb")]
    return next((Path(path).resolve().parent for path in found if path), None)


class Postgres:
    def __init__(self, *, durable=False):
        self._programs, self.port = find_programs(), free_port()
        self._folder = Path(tempfile.mkdtemp(prefix="brain-postgres-"))
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if self._user:
            shutil.chown(self._folder, self._user)
        self._options = f"-p {self.port} -h 127.0.0.1 -k {self._folder} -c fsync={'on' if durable else 'off'}"
        self._run("initdb", "--auth=trust", "--username=brain", "--encoding=UTF8", "--locale=C", "--no-sync")

    def start(self):
        self._run("pg_ctl", "start", "--wait", "-l", self._folder / "log", "-o", self._options)

    def stop(self, mode="fast"):
        """`immediate` is a crash."""
        self._run("pg_ctl", "stop", "--wait", "-m", mode)

    def new_database(self):
        name = f"brain_{secrets.token_hex(4)}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, name):
        return f"postgresql://brain@127.0.0.1:{self.port}/{name}"

    def _run(self, program, *arguments):
        command = [self._programs / program, *arguments, "-D", self._folder / "data"]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop("immediate")
        shutil.rmtree(self._folder)
