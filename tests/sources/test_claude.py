import json
from pathlib import Path

import pytest

from brain_sync.format.edits import Edit
from brain_sync.sources import claude
from brain_sync.sources.base import Damage, Touch
from tests.sources.stores import jsonl, read_all, read_one, write

AT = "2026-03-04T09:00:00.000Z"


def record(kind, uuid, **fields):
    return {"type": kind, "uuid": uuid, "sessionId": "s1", "cwd": "/w/app", "timestamp": AT, **fields}


def user(uuid, content, **fields):
    return record("user", uuid, message={"role": "user", "content": content}, **fields)


def reply(uuid, *content, message=None, model="opus", **fields):
    return record(
        "assistant", uuid, message={"id": message or uuid, "model": model, "content": content}, **fields
    )


def call(call_id, name, **arguments):
    return {"type": "tool_use", "id": call_id, "name": name, "input": arguments}


def result(uuid, call_id, content, details=None, **fields):
    block = {"type": "tool_result", "tool_use_id": call_id, "content": content, **fields}
    return user(uuid, [block], toolUseResult=details)


def queue(operation, content=None):
    return {"type": "queue-operation", "operation": operation, "timestamp": AT, "content": content}


def attached(prompt, mode="prompt"):
    return {
        "type": "attachment",
        "attachment": {"type": "queued_command", "commandMode": mode, "prompt": prompt},
    }


@pytest.fixture
def project(home):
    return home / ".claude" / "projects" / "-w-app"


@pytest.fixture
def session(project):
    def read(*records, damage=None):
        write(project / "s1.jsonl", *records)
        return read_one(damage)

    return read


def test_a_session_has_its_first_folder_and_its_last_branch_and_model(session):
    chat = session(
        {"type": "permission-mode"},
        user("u1", "Go", gitBranch="main"),
        reply("a1", "Done", cwd="/tmp", gitBranch="fix"),
        reply("a2", "Rate limited", model="<synthetic>", gitBranch="HEAD"),
    ).chat
    assert (chat.uuid, chat.cwd, chat.branch, chat.model) == ("s1", "/w/app", "fix", "opus")


@pytest.mark.parametrize(("kept", "title"), [(1, None), (2, "Ours"), (3, "By the model"), (4, "By hand")])
def test_the_best_title_wins(session, kept, title):
    titles = [
        {"type": "summary", "summary": "Another session's", "leafUuid": "elsewhere"},
        {"type": "summary", "summary": "Ours", "leafUuid": "u1"},
        {"type": "ai-title", "aiTitle": "By the model"},
        {"type": "custom-title", "customTitle": "By hand"},
    ]
    assert session(*reversed(titles[:kept]), user("u1", "Go")).chat.title == title


def test_a_bare_command_alone_is_not_a_session(project):
    exited = user("u2", "<local-command-stdout>Bye</local-command-stdout>")
    write(project / "s1.jsonl", user("u1", "<command-name>/exit</command-name>"), exited)
    assert read_all() == {}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("<command-name>/fix</command-name><command-args>the cog</command-args>", "/fix the cog"),
        ("<bash-input>ls -a</bash-input>", "!ls -a"),
        ("<brain-briefing>Old news</brain-briefing>\nCarry on", "Carry on"),
        ("Why is <goal>compile</goal> skipped?", "Why is <goal>compile</goal> skipped?"),
        ("What does <system-reminder> mean?", "What does <system-reminder> mean?"),
        ("Caveat: this is slow", "Caveat: this is slow"),
        ([{"type": "image", "source": {"data": "AAAA"}}, {"type": "text", "text": "See"}], "See\n[image]"),
    ],
)
def test_a_prompt_keeps_only_what_the_person_wrote(session, content, words):
    assert session(user("u1", content)).said == [("user", words)]


@pytest.mark.parametrize(
    "notice",
    [
        user("u2", "<tick>09:00</tick>"),
        user("u2", "<task-notification>done</task-notification>\nRead the output file."),
        user("u2", "[Request interrupted by user]"),
        user("u2", "Wake up", promptSource="system"),
        user("u2", "Finished", origin={"kind": "task-notification"}),
        attached("Finished", mode="task-notification"),
        reply("a2", "Overloaded", isApiErrorMessage=True),
    ],
)
def test_what_the_client_wrote_is_system_text(session, notice):
    assert [role for role, _ in session(user("u1", "Go"), notice).said] == ["user", "system"]


@pytest.mark.parametrize(
    "ending",
    [
        [queue("dequeue"), user("u2", "Skip docs")],
        [queue("remove"), attached("Skip docs")],
        [queue("remove", "Skip docs"), attached([{"type": "text", "text": "Skip docs"}])],
        [attached("Skip docs"), queue("remove")],
        [queue("remove"), user("u2", "Skip docs")],
        [queue("remove")],
        [],
    ],
)
def test_a_queued_prompt_is_one_entry_however_much_of_the_file_exists(session, ending):
    records = [
        user("u1", "Go"),
        queue("enqueue", "Skip docs"),
        reply("a1", "Working"),
        *ending,
        reply("a2", "Ok"),
    ]
    readings = [session(*records[:length]) for length in range(1, len(records) + 1)]
    assert readings[-1].texts("user") == ["Go", "Skip docs"]
    assert len({entry.id for read in readings for entry in read.entries if entry.text == "Skip docs"}) == 1


def test_a_queued_notification_or_a_prompt_taken_back_is_not_the_persons(session):
    notification = queue("enqueue", "<task-notification>done</task-notification>")
    records = [notification, queue("enqueue", "Draft"), queue("remove"), queue("popAll"), reply("a1", "Ok")]
    assert session(user("u1", "Go"), *records).texts("user") == ["Go"]


def test_a_person_repeating_themselves_gives_two_entries(session):
    read = session(
        user("u1", "more"), reply("a1", "ok", parentUuid="u1"), user("u2", "more", parentUuid="a1")
    )
    assert read.texts("user") == ["more", "more"]


def test_growing_copies_of_a_block_give_the_longest_under_the_first_id(session):
    thought = {"type": "thinking", "thinking": "Hm", "signature": "sealed"}
    lines = [reply("a1", thought, "The", message="m"), reply("a2", thought, "The cog", message="m")]
    first = session(lines[0])
    whole = session(*lines)
    assert whole.said == [("thinking", "Hm"), ("assistant", "The cog")]
    assert whole.ids == first.ids


@pytest.mark.parametrize(
    ("text", "kept"), [("The key is ghp_ha", "The key is"), ("It is set.", "It is set.")]
)
def test_an_interrupted_reply_loses_a_word_that_may_be_half_written(session, text, kept):
    read = session(
        user("u1", "Go"),
        reply("a1", {"type": "text", "text": text}),
        user("u2", "[Request interrupted by user]"),
    )
    assert read.texts("assistant") == [kept]


def test_turns_replayed_after_compaction_count_once(session):
    turns = [user("u1", "Go", parentUuid="p"), reply("a1", "Done", parentUuid="u1")]
    replay = [user("u9", "Go", parentUuid="p"), reply("a9", "Done", parentUuid="u9")]
    read = session(*turns, user("c", "Recap", isCompactSummary=True), *replay, *turns)
    assert read.said == [("user", "Go"), ("assistant", "Done"), ("summary", "Recap")]


def test_a_call_is_plain_text_and_its_result_names_the_tool(session):
    arguments = {"query": 'two\n"lines"', "options": json.dumps({"body": "a\nb", "exact": True})}
    found = "Found\n\n<system-reminder>Be careful</system-reminder>\n"
    read = session(reply("a1", call("t1", "mcp__brain__search", **arguments)), result("r1", "t1", found))
    assert read.said == [
        ("tool_call", 'mcp__brain__search\nquery: two\n"lines"\noptions:\n  body: a\nb\n  exact: true'),
        ("tool_result", "Found"),
    ]
    assert {entry.tool for entry in read.entries} == {"mcp__brain__search"}


def test_only_a_call_that_worked_touches_its_file(session):
    calls = (
        call("t1", "Edit", file_path="src/../a.py"),
        call("t2", "Write", file_path="/b"),
        call("t3", "Read", file_path="/c"),
    )
    results = (
        result("r1", "t1", "ok"),
        result("r2", "t2", "denied", is_error=True),
        result("r3", "t3", "text"),
    )
    assert session(reply("a1", *calls), *results).touches == [Touch("/w/app/a.py", True), Touch("/c", False)]


@pytest.mark.parametrize(
    "wording", ["following reason for the rejection:  ", "how to proceed, the user said:\n"]
)
def test_the_reason_for_a_rejection_is_the_persons(session, wording):
    refusal = result("r1", "t1", f"The user doesn't want to proceed. {wording}Keep the name", is_error=True)
    read = session(reply("a1", call("t1", "Edit", file_path="/a")), refusal)
    assert [role for role, text in read.said if "Keep the name" in text] == ["user"]
    assert read.touches == []


def test_an_answer_is_the_persons_and_keeps_its_question(session):
    options = [{"label": "Blue", "description": "Like the gate"}, {"label": "Red"}, {"label": "Green"}]
    asked = call("t1", "AskUserQuestion", questions=[{"question": "Which?", "options": options}])
    answered = result("r1", "t1", 'User has answered: "Which?"="Blue"', {"answers": {"Which?": "Blue"}})
    *_, notice, answer = session(reply("a1", asked), answered).entries
    assert (notice.text, answer.role, answer.tool) == ("The user answered.", "user", "answer")
    assert answer.text == "Asked: Which?\nAnswered: Blue\nBlue means: Like the gate\nTurned down: Red; Green"


def test_spilled_output_is_read_only_from_the_sessions_own_folder(session, project, home):
    write(project / "s1" / "tool-results" / "b1.txt", b"all of it")
    private = write(home / "private.txt", b"private")
    (project / "s1" / "tool-results" / "link.txt").symlink_to(private)
    paths = [
        r"C:\moved\tool-results\b1.txt",
        private,
        "../../../../../private.txt",
        "/x/link.txt",
        "/gone.txt",
    ]
    previews = [
        f"<persisted-output>\nFull output saved to: {path}\n\nstart\n</persisted-output>" for path in paths
    ]
    read = session(*(result(f"r{n}", f"t{n}", preview) for n, preview in enumerate(previews)))
    assert read.texts("tool_result") == ["all of it", *previews[1:]]


def test_inline_sidechains_are_separated_by_their_chains(project):
    def side(make, uuid, text, parent):
        return make(uuid, text, isSidechain=True, parentUuid=parent)

    write(
        project / "s1.jsonl",
        user("u1", "Split it"),
        side(user, "n1", "North", None),
        side(user, "e1", "East", None),
        side(reply, "n2", "Cold", "n1"),
        side(reply, "e2", "Dry", "e1"),
        side(reply, "e4", "Windy", "lost"),
        side(user, "w1", "Warmup", None),
        side(reply, "w2", "Ready", "w1"),
        reply("a1", "Both done"),
    )
    sessions = read_all()
    assert {uuid: read.said for uuid, read in sessions.items()} == {
        "s1": [("user", "Split it"), ("assistant", "Both done")],
        "n1@s1": [("system", "North"), ("assistant", "Cold")],
        "e1@s1": [("system", "East"), ("assistant", "Dry"), ("assistant", "Windy")],
    }
    assert sessions["n1@s1"].chat.parent_uuid == "s1"


def test_warm_ups_are_not_sessions(project):
    write(project / "agent-1.jsonl", user("u1", "Warmup"), reply("a1", call("t1", "Bash", command="ls")))
    write(project / "agent-2.jsonl", reply("a1", "Hello! I am ready to help."))
    assert read_all() == {}


def test_subagents_with_one_id_under_two_parents_stay_apart(project):
    for parent in ("s1", "s2"):
        write(project / parent / "subagents" / "agent-a1.jsonl", reply("a1", f"For {parent}"))
    write(project / "s2/subagents/agent-b2.jsonl", reply("b1", "Deeper"))
    write(project / "s2/subagents/agent-b2.meta.json", {"description": "Dig", "parentAgentId": "a1"})
    chats = {uuid: (read.chat.parent_uuid, read.chat.title) for uuid, read in read_all().items()}
    assert chats == {"a1@s1": ("s1", None), "a1@s2": ("s2", None), "b2@s2": ("a1@s2", "Dig")}


def test_a_subagent_drops_the_history_it_replays(project):
    history = [user("u1", "Go"), reply("a1", "Done")]
    write(project / "s1.jsonl", *history)
    write(project / "s1/subagents/agent-aside_question-7.jsonl", *history, reply("a2", "An aside"))
    assert read_all()["aside_question-7@s1"].said == [("assistant", "An aside")]


def test_a_fork_keeps_its_prefix_under_the_originals_ids(project):
    write(project / "s1.jsonl", user("u1", "Go"))
    write(project / "s2.jsonl", user("u1", "Go"), user("u2", "Other way", sessionId="s2"))
    write(
        project / "s3.jsonl",
        user("x1", "Go", sessionId="s3", forkedFrom={"sessionId": "s1", "messageUuid": "u1"}),
    )
    sessions = read_all()
    assert sessions["s1"].ids[0] == sessions["s2"].ids[0] == sessions["s3"].ids[0]
    assert [sessions[uuid].chat.forked_from for uuid in ("s1", "s2", "s3")] == [None, "s1", "s1"]


def test_a_session_that_moved_ran_in_every_folder_that_it_names(project):
    moved = {"type": "relocated", "relocatedCwd": "/w/new"}
    later = [reply("a1", call("t1", "Bash", command="cd ../peek && ls"), cwd="/w/visit")]
    write(project.with_name("-w-new") / "s1.jsonl", user("u1", "Go"), moved, *later)
    chat = read_one().chat
    assert chat.cwd == "/w/app"
    assert {place.folder for place in chat.places} == {"/w/app", "/w/new", "/w/visit", "/w/peek"}


def test_copies_of_a_session_are_read_once(project):
    write(project / "s1.jsonl", user("u1", "Go"), reply("a1", "Done"))
    write(project / "s1.orphaned-17.jsonl", user("u1", "Go"))
    write(project.with_name("-w-old") / "s1.jsonl", user("u1", "Go"))
    assert len(read_one().entries) == 2


def test_odd_characters_do_not_break_a_record(session):
    raw = json.dumps(user("u1", "one\u2028two é"), ensure_ascii=False).encode() + b"\n"
    damage = Damage()
    read = session(raw, b"\r\n", user("u2", "half \ud83d pair"), damage=damage)
    assert read.texts("user") == ["one\u2028two é", "half \ud83d pair"]
    assert not damage


def test_a_whole_record_glued_to_a_torn_one_survives_wherever_the_tear_is(session):
    torn = jsonl(reply("a0", call("t1", "Edit", edits=[{"old": '{"a'}])))[:-2]
    for length in range(1, len(torn)):
        damage = Damage()
        read = session(user("u1", "Go"), torn[:length], reply("a1", "Done"), damage=damage)
        assert (read.said, damage) == ([("user", "Go"), ("assistant", "Done")], {"line": 1})


def test_two_whole_records_on_one_line_both_survive(session):
    assert session(jsonl(user("u1", "Go"))[:-1], b"\0\0", reply("a1", "Done")).said == [
        ("user", "Go"),
        ("assistant", "Done"),
    ]


def test_a_line_still_being_written_is_not_damage(session):
    damage = Damage()
    assert session(user("u1", "Go"), b'{"type":"assist', damage=damage).said == [("user", "Go")]
    assert not damage


def test_an_overlong_line_costs_only_itself(session, monkeypatch):
    monkeypatch.setattr("brain_sync.sources._json.MAX_LINE_BYTES", 1000)
    damage = Damage()
    assert session(user("u1", "x" * 200_000), user("u2", "Go"), damage=damage).said == [("user", "Go")]
    assert damage == {"line": 1}


@pytest.mark.parametrize(
    ("variable", "root"),
    [
        ("CLAUDE_CONFIG_DIR", "elsewhere"),
        ("XDG_CONFIG_HOME", "elsewhere/claude"),
        (None, ".config/claude"),
        (None, "Library/Application Support/Claude/local-agent-mode-sessions/a/b/c/.claude"),
    ],
)
def test_every_root_is_searched(home, monkeypatch, variable, root):
    if variable:
        monkeypatch.setenv(variable, str(home / "elsewhere"))
    write(home / root / "projects" / "C--w-app" / "s1.jsonl", user("u1", "Go", cwd="C:\\w\\app"))
    assert read_one().chat.cwd == "C:\\w\\app"


def test_a_file_that_cannot_be_examined_costs_only_itself(project):
    write(project / "s1.jsonl", user("u1", "Go"))
    (project / "gone.jsonl").symlink_to(project / "nothing")
    (project / "loop.jsonl").symlink_to(project / "loop.jsonl")
    damage = Damage()
    assert [transcript.key for transcript in claude.discover(damage)] == [str(project / "s1.jsonl")]
    assert damage == {"file": 1}


REFUSED = "The user doesn't want to proceed with this tool use."


def test_a_session_that_starts_from_a_plan_has_it_as_a_summary_and_the_remark_as_a_prompt(session):
    text = (
        "Implement the following plan:\n\n# Oil\n\nIf you need specific details from before exiting plan mode,"
        " read /x.jsonl\n\nUser feedback on this plan: gently"
    )
    read = session(user("u1", text, planContent="# Oil"))
    assert (read.said, read.ids) == ([("summary", "# Oil"), ("user", "gently")], ["u1:0", "u1:0:said"])


@pytest.mark.parametrize("quoted", ["", "\n\n## Approved Plan (edited by user):\n# Oil"])
def test_an_approved_plan_is_stored_once_and_a_rejected_one_stays_in_its_call(session, quoted):
    read = session(
        reply("a1", call("c1", "ExitPlanMode", plan="# Paint")),
        result("u1", "c1", f"{REFUSED} To tell you how to proceed, the user said:\nOil it", is_error=True),
        reply("a2", call("c2", "ExitPlanMode", plan="# Oil")),
        result("u2", "c2", f"User has approved your plan.{quoted}"),
    )
    assert read.texts("tool_call") == ["ExitPlanMode\nplan: # Paint", "ExitPlanMode"]
    assert read.said[-2:] == [("tool_result", "User has approved your plan."), ("summary", "# Oil")]
    assert (read.texts("user"), read.ids[-1], read.entries[-1].tool) == (["Oil it"], "u2:0", "plan")


@pytest.mark.parametrize(
    ("error", "version", "status", "said"),
    [
        ("Exit code 1\nthe user said: no", "2.1.0", "failed", []),
        ("Please install it first", "2.1.0", "failed", []),
        ("cp: we cannot", "2.0.5", "failed", []),
        ("Wait, use the other folder", "2.0.5", "refused", ["Wait, use the other folder"]),
        ("This command requires approval", "2.1.0", "refused", []),
        (REFUSED, "2.1.0", "refused", []),
        (f"{REFUSED} the user said:\nThe user wants to clarify these questions.", "2.1.0", "refused", []),
        (
            f"{REFUSED} the user said:\nNo\n\nNote: The user's next message may contain a correction",
            "",
            "refused",
            ["No"],
        ),
    ],
)
def test_an_error_is_a_failure_or_a_refusal_and_edits_nothing(session, error, version, status, said):
    read = session(
        reply("a1", call("c1", "Bash", command="cat > a.py <<E\nx\nE")),
        result("u1", "c1", error, is_error=True) | {"version": version},
    )
    assert (read.outcomes, read.texts("user"), read.touches) == ([("c1", status)], said, [])


@pytest.mark.parametrize(
    ("command", "paths"), [("sed -i s/5/9/ *.py", ["/w/app/a.py", "/b.py"]), ("git pull", [])]
)
def test_the_files_that_a_command_changed_are_edits_unless_git_brought_them(session, command, paths):
    files = [{"filePath": "/w/app/a.py", "hunks": [{"lines": ["-CAP = 5", "+CAP = 9"]}]}]
    details = {"bashEditDiff": {"files": files, "changedFiles": ["/w/app/a.py", "/b.py"]}}
    read = session(reply("a1", call("c1", "Bash", command=command)), result("u1", "c1", "", details))
    assert (read.outcomes, read.touches) == ([("c1", "")], [Touch(path, edited=True) for path in paths])
    assert ("+CAP = 9" in read.entries[-1].text) == bool(paths)


def test_a_subagent_is_traced_to_its_call_and_titled_by_it(project):
    write(project / "s1.jsonl", reply("a1", call("c1", "Task", description="Gate survey", prompt="Look")))
    write(project / "agent-x.jsonl", user("u1", "Look", isSidechain=True), reply("a2", "Seen"))
    chat = read_all()["x@s1"].chat
    assert (chat.parent_call, chat.title) == ("c1", "Gate survey")


def chained(*records):
    """Each follows the one before, unless it names its parent. They are a second apart."""
    parents = [None, *(record["uuid"] for record in records)]
    return [
        {"parentUuid": parents[n], **record, "timestamp": f"2026-03-04T09:00:{n:02}.000Z"}
        for n, record in enumerate(records)
    ]


REDIS = [
    user("u2", "Use Redis"),
    reply("a2", call("t1", "Write", file_path="redis.py", content="x")),
    result("r2", "t1", "Written"),
]


def test_a_rewound_branch_is_undone_and_edits_no_file(session):
    hook = record("attachment", "h1", parentUuid="a1")
    read = session(
        *chained(user("u1", "Cache it"), reply("a1", "Cached"), *REDIS, hook, user("u3", "Log it"))
    )
    assert [entry.undone for entry in read.entries] == [False, False, True, True, True, False]
    assert read.touches == [Touch("/w/app/redis.py", edited=False)]


def test_the_first_prompt_can_be_rewound_and_a_branch_can_be_taken_up_again(session):
    records = [*REDIS, user("u3", "Use a dict", parentUuid=None), reply("a3", "Done")]
    assert session(*chained(*records)).undone[0] == "Use Redis"
    assert session(*chained(*records, user("u4", "Go on", parentUuid="r2"))).undone == ["Use a dict", "Done"]


def test_parallel_calls_notices_and_lost_links_undo_nothing(session):
    calls = [reply(f"a{n}", call(f"t{n}", "Read"), message="m") for n in (1, 2)]
    results = [{**result(f"r{n}", f"t{n}", "Text"), "parentUuid": f"a{n}"} for n in (1, 2)]
    notice = user("n1", "[Request interrupted by user]", parentUuid="a2")
    later = [user("u2", "More", parentUuid="r2"), user("u3", "Again", parentUuid="lost")]
    assert session(*chained(user("u1", "Go"), *calls, *results, notice, *later)).undone == []


def test_a_rewind_ends_a_bookmark(project):
    records = chained(
        user("u1", "Go"), reply("a1", "Gone"), user("u2", "Redis"), user("u3", "No", parentUuid="a1")
    )
    path = write(project / "s1.jsonl", records[0])
    bookmarks = []
    (transcript,) = claude.discover(Damage())
    chat = next(transcript.read(Damage()))
    chat.on_bookmark = bookmarks.append
    assert len(list(chat.events)) == 1
    write(path, *records[:3])
    assert bookmarks[0].holds()
    write(path, *records)
    assert not bookmarks[0].holds()


def test_a_result_that_was_written_early_follows_its_call(session):
    prompt, asked, answered = REDIS
    read = session(prompt, answered, reply("a0", "Writing"), asked, result("r9", "lost", "Orphan"))
    assert [role for role, _ in read.said] == ["user", "assistant", "tool_call", "tool_result", "tool_result"]
    assert read.touches == [Touch("/w/app/redis.py", edited=True)]


def test_edits_are_exact_whatever_their_text_looks_like(session):
    old = 'a\nnew_string: {"b\\n": 1}\n'
    pairs = [{"old_string": old, "new_string": "c"}, {"old_string": "d", "new_string": ""}]
    read = session(reply("a1", call("t1", "MultiEdit", file_path="a.py", edits=pairs)))
    assert read.edits == [Edit("/w/app/a.py", old, "c"), Edit("/w/app/a.py", "d", "")]


def test_commands_have_their_exit_codes_even_in_the_background(session):
    read = session(
        reply("a1", call("t1", "Bash", command="make"), call("t2", "Bash", command="ls")),
        result("r1", "t1", "Exit code 2\nNo rule", is_error=True),
        result("r2", "t2", "Exit code 1 is a file here"),
        reply("a2", call("t3", "Bash", command="npm test")),
        result("r3", "t3", "Started", {"backgroundTaskId": "b1"}),
        reply("a3", call("t4", "TaskOutput", task_id="b1")),
        result("r4", "t4", "<status>failed</status>\n<exit_code>1</exit_code>"),
    )
    assert read.runs == [
        ("make", 2, "failed"),
        ("ls", 0, ""),
        ("npm test", None, ""),
        ("npm test", 1, "failed"),
    ]


def test_a_command_that_the_person_typed_is_a_run(session):
    output = user("u2", "<bash-stdout>2 failed</bash-stdout><bash-stderr>Oh</bash-stderr>")
    read = session(user("u1", "<bash-input>npm test</bash-input>"), output)
    assert read.said == [("user", "!npm test"), ("tool_result", "2 failed\nOh")]
    assert (read.runs, read.ids) == ([("npm test", None, "")], ["u1:0", "u2:0"])


def test_a_hook_that_stops_a_turn_is_not_the_person(session):
    assert session(user("u1", "Go"), user("u2", "Operation stopped by hook: no")).texts("user") == ["Go"]


def test_memory_files_lie_beside_the_checkouts_chats(project):
    assert project / "memory" in claude.memory_folders(Path("/w/app"))
