"""A hidden repository leaves no trace. These walk every registered tool and route, so a new one is covered."""

import json
import random
import re
from pathlib import Path
from typing import NamedTuple

import msgspec
import pytest
from fastapi.routing import iter_route_contexts

import brain_server
from brain_server.api.mcp import TOOLS
from brain_server.app import create_app
from brain_server.store.audit import AuditFilters
from brain_server.store.records import Content, StoredRecord
from brain_sync.format import protocol, times
from brain_sync.format.bodies import Body
from brain_sync.format.sessions import FileRef
from tests.support.servers import PEOPLE, Server, ToolError, token_settings
from tests.support.uploads import archive, pack, session, upload

OPEN, HIDDEN, FORMERLY = "github.com/acme/site", "github.com/acme/zqpayroll", "github.com/acme/zqwages"
MARK = "zq"  # in every name and text of the hidden repository, and in nothing else
TOPICS = ["bank export", "retry queue", "session cache", "Redis timeout"]
FILES = ["src/export.py", "src/queue.py"]
LINE = "retry_limit = compute_retry_limit(queue)"
ERROR = "LedgerError: the export schema version is unknown to this worker"
WHOLE = 12  # the entries of a chat


class Target(NamedTuple):
    repository: str
    session: str
    record: str
    person: str


NEVER = Target("github.com/acme/zqnowhere", "s_" + "0" * 16, "r_" + "0" * 12, "zqnobody@example.com")


def failing_and_then_passing(mark):
    """Two more rounds of a prompt, a reply, a call and its result."""
    call = Body(f"Bash\ncommand: make check{mark}", command=f"make check{mark}").joined()
    remark = f"The worker's export schema version is stale {mark}."
    return [f"Check it {mark}", "Yes.", call, f"{ERROR} {mark}", f"Go on {mark}", remark, call, "4 passed"]


def pair_runs(made):
    calls = made.entries[2::4]
    for number, (call, result) in enumerate(zip(calls, made.entries[3::4], strict=False), 1):
        call.call = result.call = number
        result.status = "failed" if number == 2 else ""
        result.exit_code = int(number == 2)


def fill(chance, caller, repository, mark):
    """The same topics, files and lines go into both repositories, so that they would match and conflict."""
    sessions, texts = [], []
    for topic in TOPICS:
        chat = [
            f"Fix the {topic} in {chance.choice(FILES)} {mark}",
            f"I tried doubling the {topic} limit, and it failed {mark}. We decided to batch it.",
            f"Write\nfile_path: {FILES[0]}\ncontent: {LINE}",
            f"Done {mark}",
            *failing_and_then_passing(mark),
        ]
        header = {"repository": repository, "title": f"Fix {mark}", "branch": f"{mark}fix"}
        sessions.append(made := session(f"{mark}chat-{chance.getrandbits(32)}", chat, **header))
        made.line.files = [FileRef(FILES[0], True, made.entries[2].key)]
        pair_runs(made)
        for entry in made.entries:  # the hidden sessions wrote the line first
            entry.at -= 60_000 * bool(mark)
        texts += chat
    upload(caller, pack(sessions, texts)).raise_for_status()
    for topic in TOPICS:
        caller.call(
            "checkpoint",
            project=repository,
            task=f"Fix the {topic} {mark}",
            failed=[f"Doubling the {topic} limit failed {mark}"],
            decisions=[f"Batch the {topic} {mark}"],
            files=[chance.choice(FILES)],
            handoffTo=chance.choice(["", "ana@example.com", "kim@example.com"]),
            done=chance.random() < 0.3,
        )
        caller.call("note_progress", project=repository, text=f"The {topic} change is called off {mark}.")
        caller.call("remember", project=repository, text=f"The {topic} is owned by the platform team.")
        text = f"The {topic} limit is {chance.randrange(99)} seconds {mark}."
        record = caller.call("remember", project=repository, text=text, tags=[f"{mark}tag", "limits"])
    return record["recordId"]


def fill_with_sessions_that_move(chance, caller, settle):
    """Each was filed in the open repository at some time, and it or its parent ran in the hidden one.

    Two have lessons, which were written while they were open.
    """

    def send(uuid, topic, length, **header):
        chat = [
            f"Fix the {topic} in {FILES[0]} {MARK}",
            f"I tried doubling the {topic} limit, and it failed {MARK}.",
            f"Write\nfile_path: {FILES[0]}\ncontent: {LINE}",
            f"Done {MARK}",
            *failing_and_then_passing(MARK),
        ][:length]
        made = session(
            uuid, chat, **{"repository": OPEN, "title": f"Fix {MARK}", "branch": f"{MARK}fix"} | header
        )
        made.line.files = [FileRef(FILES[0], True, made.entries[-1].key)]
        pair_runs(made)
        upload(caller, pack([made], chat)).raise_for_status()

    def close(uuid):
        closing = {"source": "claude", "uuid": uuid, "repositories": [chance.choice([HIDDEN, FORMERLY])]}
        caller.http.post(protocol.CLOSE, json={"sessions": [closing]}).raise_for_status()

    left, visited, closed, parent = (f"{MARK}moved-{number}" for number in range(4))
    topics = chance.sample(TOPICS, 4)
    send(left, topics[0], 2, repository=HIDDEN)
    send(visited, topics[1], 3)
    send(closed, topics[2], WHOLE)
    send(f"{parent}-early", topics[3], WHOLE, is_subagent=True, parent_uuid=parent)
    for uuid in (visited, closed):
        lesson = f"Never double the {chance.choice(TOPICS)} limit {MARK}."
        caller.call("remember", kind="rule", text=lesson, sessionId=uuid, quote="I tried doubling")
    settle()  # so that the index has them as open
    moves = [
        lambda: send(left, topics[0], WHOLE, other_repositories=chance.choice([(), (HIDDEN,)])),
        lambda: send(visited, topics[1], WHOLE, other_repositories=(FORMERLY,)),
        lambda: send(visited, topics[1], 3),
        lambda: close(closed),
        lambda: send(parent, topics[3], 2, repository=HIDDEN),
        lambda: send(f"{parent}-late", topics[3], WHOLE, is_subagent=True, parent_uuid=parent),
    ]
    for move in chance.sample(moves, len(moves)):
        move()


def supersede_from_the_hidden_repository(store, record_id):
    """No tool does this now, but what earlier releases stored may."""
    content = Content(text=f"It is 7 seconds {MARK}.", supersedes=record_id)
    now = times.now()
    record = StoredRecord(
        kind="fact",
        project=HIDDEN,
        author="ben@example.com",
        recorded_at=now,
        received_at=now,
        content=content,
    )
    with store.log.write() as write:
        store.records.add(write, record)


def arguments_of(target, topic):
    """A value for any argument or parameter, by its name."""
    asked = f"Did doubling the {topic} limit fail?"
    return {
        **dict.fromkeys(("query", "q", "task", "approach", "text", "prompt"), asked),
        "output": ERROR,
        **dict.fromkeys(("project", "repository"), target.repository),
        **dict.fromkeys(("sessionId", "session"), target.session),
        **dict.fromkeys(("recordId", "record", "supersedes"), target.record),
        "person": target.person,
        "name": target.repository or topic,
        "file": FILES[0],
        "code": LINE,
    }


def tool_replies(caller, target, topic, effect):
    values = arguments_of(target, topic)
    for tool in TOOLS.values():
        fields = msgspec.structs.fields(tool.arguments)
        required = {field.encode_name: values[field.encode_name] for field in fields if field.required}
        optional = [
            field.encode_name for field in fields if not field.required and values.get(field.encode_name)
        ]
        for arguments in [required, *(required | {name: values[name]} for name in optional)]:
            if tool.effect == effect:
                try:
                    reply = json.dumps(caller.call(tool.name, **arguments))
                except ToolError as error:
                    reply = str(error)
                assert "Brain failed" not in reply
                yield f"{tool.name}({', '.join(arguments)})", reply


def route_replies(caller, routes, target, topic, method):
    values = arguments_of(target, topic)
    parameters = {name: values[name] for name in ("q", "name", "repository", "project", "file", "code")}
    for path in sorted({path for path, methods in routes if method in methods}):
        address = path.format_map({name: value or "none" for name, value in values.items()})
        for given in ({}, parameters):
            headers = {"Origin": str(caller.http.base_url), "Accept": "text/html"}
            response = caller.http.request(method, address, params=given, headers=headers)
            assert response.status_code < 500, path
            is_wheel = response.content.startswith(b"PK")  # whose packed bytes spell the mark by chance
            text = "" if is_wheel else response.text
            yield f"{method} {path} {bool(given)}", f"{response.status_code} {text}"


def readings(team, who, target, topic):
    caller = team.server.caller(who)
    return dict(
        [
            *tool_replies(caller, target, topic, "reads"),
            *route_replies(caller, team.routes, target, topic, "GET"),
        ]
    )


def steady(reply):
    """Without what the clock moves."""
    return re.sub(r"\d{4}-\d\d-\d\d[T ][\d:.]+Z?|\d\d:\d\d|just now|\d+ \w+ ago", "", reply)


class Team(NamedTuple):
    server: Server
    routes: list
    hidden: Target
    before: dict
    superseded: str  # an open record that a hidden one names


def countable(server, who):
    """Replies that depend on no ranking, and so must not change by a character."""
    caller = server.caller(who)
    stats = caller.call("stats")
    return {
        "stats": {
            key: stats[key]
            for key in ("sessions", "entries", "records", "people", "repositories", "publishers", "health")
        },
        "vectors": stats["semanticSearch"],
        "browse": caller.call("browse"),
        "history": caller.call("history", limit=100),
        "hello": caller.http.get(protocol.HELLO).json(),
        "manual": steady(caller.call("manual", project=OPEN)["markdown"]),
        "anchor": caller.call("resume", project=OPEN)["anchor"],
        "signals": [
            caller.call("recall", query=f"What is the {topic} limit?")["signals"] for topic in TOPICS
        ],
    }


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def team(request, tmp_path_factory):
    """`ana` is not named for the hidden repository, `kim` is confined to the open one, and `ben` sees both."""
    chance, folder = random.Random(request.param), tmp_path_factory.mktemp("server")
    rules = {
        "restricted": {HIDDEN: ["ben@example.com", "zqeve@example.com"]},
        "confined": {"kim@example.com": [OPEN]},
    }
    (folder / "rights.json").write_text(json.dumps(rules))
    with Server(
        folder,
        database_url=request.getfixturevalue("postgres").new_database()
        if request.param == "postgres"
        else None,
        allowed_repositories=f"github.com/acme/*,{HIDDEN}",
        repository_aliases=f"{FORMERLY}={HIDDEN}",
        rights_file=folder / "rights.json",
        **token_settings(PEOPLE | {"kim": "append", "zqeve": "append"}),
    ) as server:
        ben, eve, root = map(server.caller, ("ben", "zqeve", "root"))
        open_record = fill(chance, ben, OPEN, "")
        ben.call("remember", text="The bank export runs on the waxwing host.")
        root.settle()
        before = {who: countable(server, who) for who in ("ana", "kim")}
        fill(chance, eve, FORMERLY, MARK)
        eve.http.post(protocol.FINISHED, json={"host": "zqlaptop", "version": "1"}).raise_for_status()
        fill_with_sessions_that_move(chance, ben, root.settle)
        record = fill(chance, ben, HIDDEN, MARK)
        supersede_from_the_hidden_repository(server.brain.store, open_record)
        root.settle()
        hidden = Target(HIDDEN, root.sessions(repository=HIDDEN)[0]["sessionId"], record, "zqeve@example.com")
        routes = [
            (route.path, route.methods) for route in iter_route_contexts(create_app(server.brain).routes)
        ]
        yield Team(server, routes, hidden, before, open_record)


on_sqlite = pytest.mark.parametrize("team", ["sqlite"], indirect=True)


@on_sqlite
def test_the_walk_finds_the_repository_for_one_who_may_see_it(team):
    replies = readings(team, "ben", Target("", "", "", ""), TOPICS[0])
    showing = {name.split("(")[0] for name, reply in replies.items() if MARK in reply}
    assert showing >= {"search", "browse", "stats", "recall", "history", "why", "blame", "about", "digest"}
    manual = team.server.caller("ben").call("manual", project=OPEN)["markdown"]
    assert f"make check{MARK}" in manual
    assert f"limit {MARK}" in manual  # a lesson
    assert showing >= {"GET / False", "GET /search True", "GET /digest False"}


@pytest.mark.parametrize("who", ["ana", "kim"])
def test_no_reply_or_page_names_anything_hidden(team, who):
    caller = team.server.caller(who)
    session_id, record_id = caller.sessions()[0]["sessionId"], team.superseded
    targets = [Target("", "", "", ""), Target(OPEN, session_id, record_id, "ben")]
    for target, topic in zip(targets, random.Random(who).sample(TOPICS, 2), strict=True):
        replies = readings(team, who, target, topic)
        assert not [name for name, reply in replies.items() if MARK in reply]
        assert who == "ana" or not [name for name, reply in replies.items() if "waxwing" in reply]


@pytest.mark.parametrize("who", ["ana", "kim"])
def test_no_count_or_status_moves_with_what_is_hidden(team, who):
    assert countable(team.server, who) == team.before[who]


@on_sqlite
@pytest.mark.parametrize(("who", "spelling"), [("ana", HIDDEN), ("ana", "zqpayroll"), ("kim", FORMERLY)])
def test_asked_for_by_name_it_is_as_one_that_never_was(team, who, spelling):
    def replies(target):
        found = readings(team, who, target, TOPICS[0])
        names = "|".join([*map(re.escape, target[1:]), target.repository.split("/")[-1], r"zq(eve|nobody)"])
        return {name: steady(re.sub(names, "", reply)) for name, reply in found.items() if name != "stats()"}

    never = NEVER if "/" in spelling else NEVER._replace(repository="zqnowhere")
    assert replies(team.hidden._replace(repository=spelling)) == replies(never)


@on_sqlite
def test_a_session_that_moved_is_as_one_that_never_was(team):
    def replies(session_id):
        found = readings(team, "ana", Target("", session_id, "", ""), TOPICS[0])
        return {
            name: steady(reply.replace(session_id, "")) for name, reply in found.items() if "ession" in name
        }

    moved = team.server.caller("ben").call("read_session", sessionId=f"{MARK}moved-1")["session"]
    assert moved["repository"] == OPEN
    assert replies(moved["sessionId"]) == replies(NEVER.session)


def test_the_audit_says_which_repositories_a_call_read(team):
    ben, root = team.server.caller("ben"), team.server.caller("root")
    ben.call("read_session", sessionId=team.hidden.session)
    ben.call("recall", query="What is the retry queue limit?", project=HIDDEN)
    ben.http.get(f"/sessions/{team.hidden.session}")
    ben.search("retry queue", repository=OPEN)
    search, page, recall, read = root.call("admin_requests", actor="ben@example.com", limit=4)["requests"]
    assert (search["repositories"], page["repositories"], read["repositories"]) == (
        [OPEN],
        [HIDDEN],
        [HIDDEN],
    )
    assert HIDDEN in recall["repositories"]
    assert recall["query"] == "What is the retry queue limit?"
    for spelling in ("zqpayroll", FORMERLY):
        found = team.server.brain.store.audit.find(
            AuditFilters(actor="ben@example.com", repository=spelling), 3
        )
        assert [record.name for record in found][1:] == ["recall", "read_session"]


def test_a_publisher_learns_who_will_read_only_what_it_may_see(team):
    readers = {
        who: team.server.caller(who).http.get(protocol.HELLO).json()["readers"] for who in ("ana", "ben")
    }
    assert readers == {"ana": {}, "ben": {HIDDEN: ["ben@example.com", "zqeve@example.com"]}}


@on_sqlite
def test_the_command_says_who_sees_what(team):
    def answer(name):
        return json.loads(team.server.command("rights", name, "--json").stdout)[0]

    assert answer("zqpayroll")["readers"] == ["ben@example.com", "root@example.com", "zqeve@example.com"]
    kim = answer("Kim@example.com")
    assert (kim["visible"], kim["hidden"], kim["teamMemories"]) == ([OPEN], [HIDDEN], False)


@pytest.mark.parametrize("who", ["ana", "kim"])
def test_nothing_hidden_can_be_changed_and_no_receipt_tells_of_it(team, who):
    caller, root = team.server.caller(who), team.server.caller("root")

    def held():
        records = root.call("history", project=HIDDEN, limit=100)["records"]
        # That label is a guess from all that the reader sees, the caller's new team-wide memories included.
        return root.sessions(repository=HIDDEN), [record | {"earlierThan": None} for record in records]

    before = held()
    for target in (
        team.hidden,
        team.hidden._replace(repository=FORMERLY),
        team.hidden._replace(repository=OPEN),
    ):
        replies = [
            *tool_replies(caller, target, TOPICS[0], "adds"),
            *tool_replies(caller, target, TOPICS[0], "removes"),
            *route_replies(caller, team.routes, target, TOPICS[0], "POST"),
        ]
        assert not [name for name, reply in replies if MARK in reply.replace(target.repository, "")]
    for name in (HIDDEN, FORMERLY):
        assert upload(caller, archive({"mine": ["Hello", "Hi"]}, repository=name)).status_code == 403
    assert held() == before
    also_hidden = f"The {who} ledger is closed on Fridays."
    root.call("remember", project=HIDDEN, text=also_hidden)
    assert caller.call("remember", project=OPEN, text=also_hidden)["outcome"] == "stored"


def test_tools_and_pages_hold_no_other_way_in():
    """import-linter keeps them from importing the store. This keeps them from reaching it through an object."""
    root = Path(brain_server.__file__).parent
    files = [
        path
        for part in ("api", "web")
        for path in (root / part).rglob("*")
        if path.suffix in (".py", ".html")
    ]
    reaching = re.compile(
        r"state\.brain|\._(brain|view|database)\b|(?<!brain_server)\.store\b|limited_to|\bStore\b"
    )
    assert not [path.name for path in files if reaching.search(path.read_text(encoding="utf-8"))]


@on_sqlite
def test_a_long_run_in_any_argument_gets_an_answer(team):
    """Work that grew with the square of these lengths would outlast the caller's patience."""
    chance, caller = random.Random(12), team.server.caller("kim")
    runs = ["local:" + "/" * 100_000, *(unit * 100_000 for unit in ("\\", "[", "a", " ", "a/", "1."))]
    values = arguments_of(Target(OPEN, "", "", ""), TOPICS[0])
    for tool in TOOLS.values():
        fields = msgspec.structs.fields(tool.arguments)
        required = {field.encode_name: values[field.encode_name] for field in fields if field.required}
        for name in [field.encode_name for field in fields]:
            for run in runs[:1] if name in ("project", "repository") else chance.sample(runs, 1):
                result = caller.rpc("tools/call", {"name": tool.name, "arguments": required | {name: run}})
                text = result["content"][0]["text"]
                assert len(text) < 40_000, (tool.name, name)
                assert "Brain failed" not in text, (tool.name, name)
