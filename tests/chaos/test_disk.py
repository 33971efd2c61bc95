"""A full disk refuses writes clearly and loses nothing, and Brain carries on by itself once there is room."""

import os
import resource
import subprocess
from contextlib import contextmanager, suppress

import pytest

from tests.chaos import FULL
from tests.chaos.team import Team
from tests.support.processes import workers
from tests.support.servers import ServerProcess

ROOMS = [0, 16, 64, 128, 256, 512, 1024, 2048] if FULL else [0, 256]  # in KiB


@pytest.fixture
def disk(tmp_path):
    """A small file system of its own, or None where one may not be mounted."""
    (folder := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=96m", "tmpfs", folder]
    if os.geteuid() != 0 or subprocess.run(mount, capture_output=True).returncode:
        yield None
    else:
        yield folder
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(disk, room):
    with (disk / "ballast").open("wb", buffering=0) as ballast:
        with suppress(OSError):
            while ballast.write(bytes(1 << 20)):
                pass
        ballast.truncate(ballast.tell() - room)
    yield
    (disk / "ballast").unlink()


@contextmanager
def files_limited(server, room):
    def limit(size):
        for pid in (server.process.pid, *workers(server.process.pid)):
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    limit((server.data / "brain.sqlite-wal").stat().st_size + room)
    yield
    limit(resource.RLIM_INFINITY)


def test_a_full_disk_loses_nothing(disk, serve, model, counts):
    server = serve(ServerProcess, embedding_model=model, **({"data_dir": disk / "data"} if disk else {}))
    team = Team(counts)
    ana = server.caller("ana")
    assert team.publish(ana, team.chats(10, 40))
    for room in ROOMS:
        assert team.publish(ana, team.chats(1, 4))
        known, doomed = team.some(2)
        ana.settle(erasures=True)
        with filled(disk, room << 10) if disk else files_limited(server, room << 10):
            team.forget(ana, doomed)
            while team.publish(ana, refused := team.chats(2, 300)):
                team.note(ana)
            while team.note(ana):
                pass
            assert [session["uuid"] for session in ana.search(f'"{known}x0"')] == [known]
            assert ana.call("stats")
        assert team.publish(ana, refused)
        team.check(server)
        counts["full disks" + ("" if disk else " (as a limit on file size)")] += 1
    assert len([path for path in (server.settings["data_dir"] / "index").iterdir() if path.is_dir()]) == 1
    team.verify(server)
