"""Uploads that are cut off, and publishers that race."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

from brain_sync.format import protocol
from tests.chaos import FULL
from tests.chaos.team import Team, texts
from tests.support.servers import WIDGET, program
from tests.support.uploads import archive, upload_headers
from tests.support.waiting import eventually
from tests.support.wire import Wire


def test_a_cut_upload_publishes_nothing_and_can_be_sent_again(server, counts):
    team = Team(counts)
    ana = server.caller("ana")
    for _ in range(10 if FULL else 2):
        before = ana.sessions()
        chats = team.chats(2, 50, grown=1)
        data = archive(chats)
        for length in (0, team.chance.randrange(len(data)), len(data) - 1):
            with Wire(server) as wire:
                wire.head(protocol.UPLOAD, upload_headers(data), then=data[:length])
                eventually(lambda: list((server.data / "uploads").iterdir()))
            eventually(lambda: not list((server.data / "uploads").iterdir()))
            counts["cut uploads"] += 1
        assert ana.sessions() == before
        assert team.publish(ana, chats)
    team.check(server)


def test_racing_versions_of_a_session_end_as_the_longest_and_a_forget_beats_them_all(server, counts):
    team = Team(counts)
    ana = server.caller("ana")
    with ThreadPoolExecutor(9) as pool:
        for _ in range(10 if FULL else 2):
            assert team.publish(ana, team.chats(3, 10))
            uuids = team.some(3)
            versions = [{uuid: texts(uuid, team.chance.randint(1, 200)) for uuid in uuids} for _ in range(8)]
            for version in versions:
                for uuid, entries in version.items():
                    team.lengths[uuid].add(len(entries))
            racing = [pool.submit(team.publish, ana, version) for version in versions]
            racing.append(pool.submit(team.forget, ana, uuids[0]))
            assert all(racer.result() for racer in racing)
            counts["racing uploads"] += len(versions)
    team.check(server)


def test_several_runs_of_brain_sync_at_once_store_each_entry_once(serve, ana, counts):
    server = serve()
    chats = {ana.chat(*turns): turns for turns in (texts(f"chat{n}", 30) for n in range(10))}
    command = [program("brain-sync"), "--endpoint", server.url, "--repository", WIDGET, "--yes"]
    racers = [
        subprocess.Popen(command, env=ana.environment, stdout=subprocess.DEVNULL)
        for _ in range(6 if FULL else 3)
    ]
    assert {racer.wait(300) for racer in racers} == {0}
    caller = server.caller("ana")
    assert {session["uuid"]: caller.texts(session) for session in caller.sessions()} == chats
    counts["racing runs of brain-sync"] += len(racers)
