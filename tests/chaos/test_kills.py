"""SIGKILL at seeded points of each kind of work, of the server or only of its busiest child process."""

import itertools
import os
import random
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import pytest

from brain_server.admin.vault.folder import UNFINISHED
from brain_sync.format import protocol
from tests.admin.sites import Site, tree
from tests.chaos import FULL, KILLS, SEED
from tests.chaos.rewrites import REPOSITORIES, Rewrites
from tests.chaos.team import Team, repeating, settle
from tests.support.processes import children, cpu_ticks, running, workers
from tests.support.servers import ServerProcess, program
from tests.support.uploads import upload_headers
from tests.support.waiting import eventually
from tests.support.wire import Wire

MOST_ENTRIES = 4_000


class Trial:
    """Each phase starts some work and returns a test of whether it is over."""

    def __init__(self, server, team, pool):
        self.server = server
        self.team = team
        self.pool = pool
        self.caller = server.caller("ana")
        self.pending = []
        self.rewritten = Rewrites(team.counts)
        self._kinds = itertools.cycle(self.rewritten.kinds)

    def writes(self):
        end = time.monotonic() + 0.4

        def write():
            while time.monotonic() < end and self.team.note(self.caller):
                self.team.publish(self.caller, self.team.chats(1, 4, grown=1))

        return self._start(write).done

    def rewrites(self):
        end = time.monotonic() + 1.5
        caller = self.server.caller("ben")

        def write():
            while time.monotonic() < end and next(self._kinds)(caller):
                pass

        return self._start(write).done

    def upload(self):
        def dribble(data):
            for start in range(0, len(data), step := len(data) // 20):
                yield data[start : start + step]
                time.sleep(0.02)

        return self._sending(self.team.chats(2, 100, grown=2), dribble).is_set

    def ingestion(self):
        # In full, more than one transaction takes.
        assert self._sending(self.team.chats(12, 720 if FULL else 100, grown=2), lambda data: [data]).wait(
            120
        )
        return self.pending[-1].done

    def indexing(self):
        assert self.team.publish(self.caller, self.team.chats(4, 300, grown=3))
        return lambda: not self.caller.call("stats")["indexLag"]

    def purge(self):
        assert self.team.publish(self.caller, self.team.chats(4, 100))
        assert all(self.team.forget(self.caller, uuid) for uuid in self.team.some(4))
        return lambda: not self.caller.call("stats")["pendingErasures"]

    def rehearse(self, phase):
        """How long it takes here, so that kills can be spread over that time on any machine."""
        is_over = phase()
        started = time.monotonic()
        eventually(is_over, 600)
        seconds = time.monotonic() - started
        self._finish()
        self.thin_out()
        return seconds

    def interrupt(self, phase, seconds, victim):
        """Returns False, having killed nothing, if the work ended first."""
        pid = self.server.process.pid
        family = children(pid)
        ticks = {worker: cpu_ticks(worker) for worker in workers(pid)}
        with repeating(self.pool, partial(self.team.note, self.caller), pause=0.2):
            is_over = phase()
            time.sleep(seconds)
            in_time = not is_over()
            if in_time:
                busiest = max(ticks, key=lambda worker: cpu_ticks(worker) - ticks[worker])
                os.kill(pid if victim == "the server" else busiest, signal.SIGKILL)
        self._finish()
        if in_time and victim == "the server":
            self.server.kill()
            eventually(lambda: not any(map(running, family)))
            self.caller = self.server.start().caller("ana")
        return in_time

    def thin_out(self):
        """Keeps each check quick. What stays is checked again after every later kill."""
        sessions = self.caller.sessions(person="ana")
        if sum(session["entryCount"] for session in sessions) > MOST_ENTRIES:
            large = [session["uuid"] for session in sessions if session["entryCount"] > 100]
            assert all(self.team.forget(self.caller, uuid) for uuid in large)
            settle(self.caller)

    def _start(self, job, *arguments):
        self.pending.append(self.pool.submit(job, *arguments))
        return self.pending[-1]

    def _sending(self, chats, pieces):
        sent = threading.Event()

        def send(data):
            yield from pieces(data)
            sent.set()

        self._start(self.team.publish, self.caller, chats, send)
        return sent

    def _finish(self):
        while self.pending:
            self.pending.pop().result()


def test_nothing_acknowledged_is_lost_to_sigkill(serve, model, counts):
    server = serve(ServerProcess, embedding_model=model, allowed_repositories=REPOSITORIES)
    team = Team(counts)
    with ThreadPoolExecutor() as pool:
        trial = Trial(server, team, pool)
        assert team.publish(trial.caller, team.chats(4, 20))
        # Rewrites come twice, since they are of many kinds.
        phases = [trial.writes, trial.rewrites, trial.upload, trial.ingestion]
        phases += [trial.rewrites, trial.indexing, trial.purge]
        assert all(write(server.caller("ben")) for write in trial.rewritten.kinds * 2)
        lasts = {phase: trial.rehearse(phase) if FULL else 0.1 for phase in phases}
        for number, phase in zip(range(KILLS), itertools.cycle(phases)):
            # The number of phases is no multiple of three, so each meets both.
            victim = "a child" if number % 3 == 0 else "the server"
            while not trial.interrupt(phase, team.chance.uniform(0, lasts[phase]), victim):
                lasts[phase] *= 0.7
            counts[f"kills of {victim} during {phase.__name__}"] += 1
            team.check(server, trial.rewritten)
            trial.thin_out()
    assert team.publish(trial.caller, team.chats(1, 4))
    team.verify(server)


def test_a_scrub_that_is_killed_damages_nothing_and_the_next_finishes_it(tmp_path, counts):
    site = Site(tmp_path)
    chance = random.Random(SEED)
    texts = [f"Host {number} uses tskey-auth-k{number:06}CNTRL-9sWx4LbZ8hTqYc3" for number in range(600)]
    for number in range(max(KILLS // 10, 1)):
        site.publish(f"leaky{number}", *texts, title="Hosts")
        with site.store() as store:
            start = store.log.head().position
            environment = os.environ | {"BRAIN_DATA_DIR": str(site.data)}
            command = [program("brain"), "scrub", "--rules", "--yes"]
            with subprocess.Popen(command, env=environment, cwd=tmp_path, stdout=subprocess.DEVNULL) as scrub:
                eventually(lambda start=start: store.log.head().position > start, 120)
                time.sleep(chance.uniform(0, 0.05))
                scrub.kill()
        counts["kills of a scrub"] += scrub.returncode == -signal.SIGKILL
        site.run("verify")
        site.run("scrub", "--rules", "--yes")
        stored = [entry["text"] for entry in site.contents()["sessions"][-1]["entries"]]
        assert stored == [f"Host {number} uses [REDACTED:tailscale_key]" for number in range(len(texts))]


def test_an_export_to_git_that_is_killed_is_finished_by_the_next(tmp_path, counts):
    site = Site(tmp_path).fill()
    chance = random.Random(SEED)
    vault = tmp_path / "memory"
    environment = os.environ | {f"BRAIN_{name.upper()}": str(value) for name, value in site.given.items()}
    command = [program("brain"), "export", vault, "--git"]

    def export(kill_after):
        """Returns how long it ran once it had begun to write."""
        with subprocess.Popen(command, env=environment, cwd=tmp_path, stdout=subprocess.DEVNULL) as exporting:
            eventually(lambda: (vault / UNFINISHED).exists() or exporting.poll() is not None, 120)
            started = time.monotonic()
            with suppress(subprocess.TimeoutExpired):
                assert exporting.wait(kill_after) == 0
                return time.monotonic() - started
            family = children(exporting.pid)
            exporting.kill()
        eventually(lambda: not any(map(running, family)))
        counts["kills of an export to Git"] += 1
        return kill_after

    def pages(folder):
        return {name: text for name, text in tree(folder).items() if not name.startswith(".git/")}

    seconds = export(kill_after=300)
    for number in range(max(KILLS // 10, 1)):
        regretted = site.remember(f"A regretted claim about host {number}")
        site.run("export", vault, "--git")
        site.retract(regretted, erase=True)
        site.remember(f"Host {number} serves region {number}")
        export(
            kill_after=chance.uniform(0, seconds) * chance.choice([0.02, 1])
        )  # its files are written first

        site.run("export", vault, "--git")
        site.run("export", tmp_path / f"afresh{number}", "--git")
        assert pages(vault) == pages(tmp_path / f"afresh{number}")
        assert not subprocess.check_output(["git", "status", "--porcelain"], cwd=vault)
    subprocess.run(["git", "fsck", "--no-dangling"], cwd=vault, check=True)
    site.run("verify")


@pytest.mark.skipif(not FULL, reason="it waits 15 s, so only the full chaos run has it")
def test_sigterm_does_not_wait_for_ever_on_a_stalled_upload(serve, counts):
    server = serve(ServerProcess, idle_timeout_seconds=600)
    family = children(server.process.pid)
    with Wire(server) as wire:
        wire.head(protocol.UPLOAD, upload_headers(bytes(1000)))
        eventually(lambda: list((server.data / "uploads").iterdir()))
        server.process.terminate()
        status, text = wire.reply()
    assert (status, "try again" in text, server.process.wait(60)) == (503, True, 0)
    eventually(lambda: not any(map(running, family)))
    counts["shutdowns with a stalled upload"] += 1
