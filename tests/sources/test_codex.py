import json
import sqlite3
from contextlib import closing

import pytest
import zstandard

from brain_sync.format.edits import Edit
from brain_sync.sources import codex
from brain_sync.sources.base import Damage, Place, Touch
from tests.sources.stores import jsonl, read_all, read_one, read_transcript, write

A, B, C = (f"019cb813-5280-7000-8000-00000000000{n}" for n in "abc")
PATCH = "*** Begin Patch\n*** Update File: a.py\n*** Move to: b.py\n*** End Patch"


def line(kind, payload):
    return {"timestamp": "2026-03-04T09:00:00.000Z", "type": kind, "payload": payload}


def meta(thread=A, **fields):
    return line("session_meta", {"id": thread, "cwd": "/w/app", "source": "cli", **fields})


def child_meta(**fields):
    return meta(B, source={"subagent": {"thread_spawn": {"parent_thread_id": A}}}, **fields)


def item(kind, **fields):
    return line("response_item", {"type": kind, **fields})


def event(kind, **fields):
    return line("event_msg", {"type": kind, **fields})


def message(role, *texts, **fields):
    return item(
        "message", role=role, content=[{"type": "input_text", "text": text} for text in texts], **fields
    )


def turn(name):
    prompt = f"Ask {name}"
    twin = event("user_message", message=prompt)
    return [
        event("task_started", turn_id=name),
        message("user", prompt),
        twin,
        message("assistant", f"Did {name}"),
    ]


def numbered(records, start=0):
    return [{**record, "ordinal": ordinal} for ordinal, record in enumerate(records, start)]


@pytest.fixture
def rollout(home):
    def save(name, *records, suffix=".jsonl", folder="sessions/2026/03/04"):
        return write(home / ".codex" / folder / f"rollout-2026-03-04T09-00-00-{name}{suffix}", *records)

    return save


def catalog(path, **row):
    path.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(f"CREATE TABLE threads ({', '.join(row)})")
        database.execute(f"INSERT INTO threads VALUES ({', '.join('?' * len(row))})", list(row.values()))


def test_a_thread_has_its_origin_without_credentials_and_its_last_model(rollout):
    git = {"branch": "fix", "repository_url": "https://me:hunter2@example.com/acme/app.git"}
    models = [line("turn_context", {"model": model}) for model in ("old", "new")]
    rollout(A, meta(git=git), *turn("one"), *models, event("thread_name_updated", thread_name="Cogs"))
    chat = read_one().chat
    assert (chat.origin, chat.branch, chat.model, chat.title) == (
        "https://example.com/acme/app.git",
        "fix",
        "new",
        "Cogs",
    )


def test_the_first_generation_is_one_json_document(home):
    shell = item(
        "function_call", name="shell", call_id="c", arguments='{"command":["ls"],"workdir":"/w/app"}'
    )
    items = [record["payload"] for record in (message("user", "Go"), shell)]
    document = json.dumps({"session": {"id": A}, "items": items}, indent=2).encode()
    write(home / ".codex" / "sessions" / f"rollout-2025-04-17-{A}.json", b"\xef\xbb\xbf", document)
    read = read_one()
    assert (read.chat.uuid, read.chat.cwd) == (A, "/w/app")
    assert read.said == [("user", "Go"), ("tool_call", "shell\ncommand: ls\nworkdir: /w/app")]


def test_a_twin_shows_which_text_was_typed(rollout):
    pasted = "<skill>What is this?</skill>"
    twin = event("user_message", message=pasted)
    rollout(
        A,
        meta(),
        message("user", "Unheard-of notice", pasted),
        twin,
        message("user", "Go on"),
        message("assistant", "Ok"),
    )
    assert read_one().said == [
        ("system", "Unheard-of notice"),
        ("user", pasted),
        ("system", "Go on"),
        ("assistant", "Ok"),
    ]


def test_a_prompt_whose_twin_is_damaged_or_not_yet_written_is_still_the_persons(rollout):
    rollout(
        A,
        meta(),
        *turn("one"),
        message("user", "Two"),
        b"{torn\n",
        message("assistant", "Ok"),
        message("user", "Three"),
    )
    assert read_one().texts("user") == ["Ask one", "Two", "Three"]


def test_the_kinds_of_blocks_decide_before_their_looks(rollout):
    kinds = {"content_item_kinds": ["hooks.context", "user.text"]}
    rollout(
        A,
        meta(),
        message("user", "Plain", "<skill>mine</skill>", internal_chat_message_metadata_passthrough=kinds),
    )
    assert read_one().said == [("system", "Plain"), ("user", "<skill>mine</skill>")]


def test_editor_context_and_images_are_taken_out_of_a_prompt(rollout):
    prompt = message(
        "user",
        "<image name=[Image #1]>",
        "</image>",
        "# Files mentioned by the user:\n## a.py\n## My request:\nFix it",
    )
    prompt["payload"]["content"].append({"type": "input_image", "image_url": "data:image/png;base64,AAAA"})
    rollout(A, meta(), prompt)
    assert read_one().said == [("user", "Fix it\n[image]")]


def test_a_summary_is_kept_once_and_its_replacement_history_never(rollout):
    summary = "Another language model started on this. It oiled the cog."
    compacted = line("compacted", {"message": summary, "replacement_history": [turn("one")[1]["payload"]]})
    rollout(A, meta(), *turn("one"), compacted, message("user", summary), line("compacted", {"message": ""}))
    assert read_one().said == [("user", "Ask one"), ("assistant", "Did one"), ("summary", summary)]


def test_every_kind_of_call_is_plain_text_with_no_payload(rollout):
    blocks = json.dumps([{"type": "text", "text": "a\nb"}, {"type": "image", "data": "A" * 200}])
    rollout(
        A,
        meta(),
        item(
            "function_call",
            name="search",
            namespace="mcp__brain__",
            call_id="c1",
            arguments='{"query":"a\\nb"}',
        ),
        item("function_call_output", call_id="c1", output=f"Wall time: 1\nOutput:\n{blocks}"),
        item("custom_tool_call", name="exec", call_id="c2", input='await tools.run({cmd:"a\\nb"})'),
        item(
            "function_call", name="spawn_agent", call_id="c3", arguments='{"message":"gAAAAABsealedsealed"}'
        ),
        item("local_shell_call", call_id="c4", action={"command": ["ls", "-a"]}),
        item("function_call_output", call_id="c4", output='{"output":"no\\n","metadata":{"exit_code":2}}'),
        item("web_search_call", action={"query": "cogs"}),
        item("image_generation_call", id="c5", revised_prompt="A cog", result="A" * 200),
    )
    assert [(entry.tool, entry.text) for entry in read_one().entries] == [
        ("mcp__brain__search", "mcp__brain__search\nquery: a\nb"),
        ("mcp__brain__search", "Wall time: 1\nOutput:\na\nb\n[image]"),
        ("exec", 'exec\nawait tools.run({cmd:"a\nb"})'),
        ("spawn_agent", "spawn_agent\nmessage: [encrypted]"),
        ("local_shell", "local_shell\ncommand: ls -a"),
        ("local_shell", "Exit code: 2\nno\n"),
        ("web_search", "web_search\nquery: cogs"),
        ("image_generation", "image_generation\nA cog"),
    ]


@pytest.mark.parametrize(
    ("output", "edited"), [("Success. Updated", ["/w/app/a.py", "/w/app/b.py"]), ("patch rejected", [])]
)
@pytest.mark.parametrize("given", [PATCH, json.dumps({"command": ["apply_patch", PATCH]})])
def test_only_a_patch_that_applied_edits_files(rollout, given, output, edited):
    call = item("function_call", name="apply_patch", call_id="c", arguments=given)
    rollout(A, meta(), call, item("function_call_output", call_id="c", output=output))
    assert read_one().touches == [Touch(path, True) for path in edited]


def test_events_report_the_files_of_a_script(rollout):
    reports = [
        {"type": "FileChange", "status": "completed", "changes": {"/w/a.py": {"type": "add"}}},
        {"type": "FileChange", "status": "declined", "changes": {"/w/b.py": {"type": "add"}}},
        {
            "type": "CommandExecution",
            "cwd": "file:///c%3A/my%20app",
            "parsed_cmd": [{"type": "read", "path": "c.py"}],
        },
    ]
    rollout(A, meta(), *turn("one"), *(event("item_completed", item=report) for report in reports))
    assert read_one().touches == [Touch("/w/a.py", True), Touch("c:\\my app\\c.py", False)]


def test_entries_keep_their_identity_through_a_migration(rollout):
    call = item("function_call", name="ls", call_id="c", arguments="{}")
    rollout(A, meta(), *turn("one"), call)
    before = read_one().entries
    twin = event(
        "item_completed", item={"type": "UserMessage", "content": [{"type": "text", "text": "Ask one"}]}
    )
    rollout(
        A,
        *numbered(
            [
                meta(),
                message("user", "Ask one", id="m1"),
                twin,
                message("assistant", "Did one", id="m2"),
                call,
            ]
        ),
    )
    assert read_one().entries == before


@pytest.mark.parametrize("source", [{"subagent": {"other": "guardian"}}, {"internal": "titles"}])
def test_reviewers_and_housekeeping_are_not_sessions(rollout, source):
    rollout(A, meta(source=source), *turn("one"))
    assert read_all() == {}


@pytest.mark.parametrize("mark", [None, 6, 99])
def test_a_subagent_drops_the_turns_it_copied(rollout, mark):
    rollout(A, meta(), *turn("one"))
    rollout(
        B, *numbered([child_meta(subagent_history_start_ordinal=mark), meta(), *turn("one"), *turn("two")])
    )
    child = read_all()[B]
    assert (child.chat.parent_uuid, child.said) == (A, [("system", "Ask two"), ("assistant", "Did two")])


def test_a_subagent_whose_parent_is_gone_drops_the_turns_older_than_itself(rollout):
    later = C.replace("5280", "5281")
    rollout(B, child_meta(), meta(), *turn(A), *turn(C), *turn(later))
    read = read_one()
    assert (read.texts("assistant"), read.chat.title) == ([f"Did {C}", f"Did {later}"], f"Ask {C}")


def test_turns_with_other_ids_are_inherited_if_they_were_stamped_with_the_header(rollout):
    own = [{**record, "timestamp": "2026-03-04T09:00:03.000Z"} for record in turn("two") + turn("three")]
    rollout(B, child_meta(), meta(), *turn("one"), *own)
    assert read_one().texts("assistant") == ["Did two", "Did three"]


def test_a_fork_is_a_session_with_its_copied_prefix(rollout):
    rollout(A, meta(), *turn("one"))
    rollout(B, meta(B, forked_from_id=A), meta(), *turn("one"), *turn("two"))
    fork = read_all()[B]
    assert (fork.chat.is_subagent, fork.chat.forked_from, fork.texts("user")) == (
        False,
        A,
        ["Ask one", "Ask two"],
    )


def test_a_chain_of_bases_is_followed_through_reverts_and_archives(rollout):
    first = jsonl(*numbered([meta(), *turn("one"), *turn("undone")]))
    rollout(A, zstandard.compress(first), suffix=".jsonl.zst", folder="archived_sessions")
    reverted = meta(history_base={"thread_id": A, "end_ordinal_exclusive": 5})
    rollout(f"{A}_{B}", *numbered([reverted, *turn("two"), *turn("later")], 5))
    fork = meta(C, forked_from_id=A, history_base={"thread_id": B, "end_ordinal_exclusive": 10})
    rollout(C, *numbered([fork, *turn("three")], 10))
    assert {uuid: read.texts("user") for uuid, read in read_all().items()} == {
        A: ["Ask one", "Ask undone", "Ask two", "Ask later"],
        C: ["Ask one", "Ask two", "Ask three"],
    }
    assert read_all()[A].undone == ["Ask undone", "Did undone"]


def test_a_base_without_ordinals_is_cut_by_bytes_and_a_circle_ends(rollout):
    kept = jsonl(meta(history_base={"thread_id": B}), *turn("one"))
    rollout(A, kept, *turn("later"))
    rollout(B, meta(B, history_base={"thread_id": A, "end_byte_offset": len(kept)}), *turn("two"))
    assert read_all()[B].texts("user") == ["Ask one", "Ask two"]


def test_a_subagent_does_not_follow_a_base_into_its_parent(rollout):
    rollout(A, meta(), *turn("one"))
    rollout(B, child_meta(history_base={"thread_id": A}), *turn("two"))
    assert read_all()[B].texts("assistant") == ["Did two"]


def test_the_newest_catalog_names_the_current_file_and_the_title(rollout, home):
    current = rollout(f"{A}_{B}", meta(), *turn("current"))
    rollout(f"{A}_{C}", meta(), *turn("other"))
    (home / ".codex" / "config.toml").write_text('sqlite_home = "db"')
    catalog(home / ".codex/db/state_9.sqlite", id=A, name="Old")
    catalog(home / ".codex/db/state_10.sqlite", id=A, name="Named", rollout_path=str(current))
    read = read_one()
    assert (read.chat.title, read.texts("user")) == ("Named", ["Ask current"])


def test_renaming_a_thread_changes_its_stamp(rollout, home):
    rollout(A, meta(), *turn("one"))
    (before,) = codex.discover(Damage())
    write(
        home / ".codex/session_index.jsonl", *({"id": A, "thread_name": name} for name in ("First", "Last"))
    )
    (after,) = codex.discover(Damage())
    assert (before.stamp != after.stamp, read_one().chat.title) == (True, "Last")


def test_a_ruined_catalog_or_header_costs_only_itself(rollout, home):
    rollout(B, b'{"type":"session_me\n', meta(), line("turn_context", {"cwd": "/w/b"}), *turn("one"))
    write(home / ".codex/state_5.sqlite", b"not a database" * 100)
    damage = Damage()
    chat = read_one(damage).chat
    assert (chat.uuid, chat.cwd, damage) == (B, "/w/b", {"file": 1, "line": 1})


def test_a_file_compressed_after_it_was_listed_is_still_read(rollout):
    path = rollout(A, meta(), *turn("one"))
    (transcript,) = codex.discover(Damage())
    rollout(A, zstandard.compress(path.read_bytes()), suffix=".jsonl.zst")
    path.unlink()
    assert [read.texts("user") for read in read_transcript(transcript, Damage())] == [["Ask one"]]


def test_codex_home_moves_the_store_and_archived_threads_say_so(home, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(home / "elsewhere"))
    write(
        home / "elsewhere/archived_sessions" / f"rollout-2026-03-04T09-00-00-{A}.jsonl", meta(), *turn("one")
    )
    assert [transcript.archived for transcript in codex.discover(Damage())] == [True]


def test_other_attachments_are_never_sessions(home):
    said = {"item": {"type": "agentMessage", "text": "Private"}}
    write(home / ".codex/attachments/sidechats/notes.jsonl", {"cwd": "/w/app"}, said)
    write(home / ".codex/attachments/pasted.jsonl", {"format": "brain-sidechat/1", "cwd": "/w/app"}, said)
    assert read_all() == {}


@pytest.mark.parametrize(
    ("output", "status"),
    [
        ("", ""),
        ("Process exited with code 0\nOutput:\nExit code: 1\nrejected by user", ""),
        ("Wall time: 1 seconds\nProcess exited with code 2\nOutput:\n", "failed"),
        ("Wall time: 1 seconds\nOutput:\nExit code: 1\nOutput:\n", "failed"),
        ('{"output": "no", "metadata": {"exit_code": 1}}', "failed"),
        ("exec command rejected by user", "refused"),
    ],
)
def test_a_result_says_how_its_call_ended(rollout, output, status):
    command = json.dumps({"cmd": "cat > a.py <<E\nx\nE"})
    call = item("function_call", name="exec_command", call_id="c1", arguments=command)
    rollout(A, meta(), *[call, item("function_call_output", call_id="c1", output=output)] * 2)
    read = read_one()
    assert (read.outcomes, bool(read.touches)) == ([("c1", status), ("c1#2", status)], not status)


def test_an_answer_to_a_question_is_the_persons(rollout):
    output = json.dumps({"answers": {"oil": {"answers": ["Linseed", "user_note: thinly"]}}})
    call = item("function_call", name="request_user_input", call_id="c1", arguments="{}")
    rollout(A, meta(), call, item("function_call_output", call_id="c1", output=output))
    assert read_one().texts("user") == ["Answered: Linseed\nAnswered: thinly"]


def test_an_imported_chat_is_a_session_once_it_is_continued(rollout):
    rollout(A, meta(), *turn("external-import-turn-1"), *turn("own"))
    assert len(read_one().texts("user")) == 2


def exchange(call_id, name, arguments, output, *between):
    if isinstance(arguments, str):
        call = item("custom_tool_call", name=name, call_id=call_id, input=arguments)
    else:
        call = item("function_call", name=name, call_id=call_id, arguments=json.dumps(arguments))
    return [call, *between, item("function_call_output", call_id=call_id, output=output)]


def test_a_rollback_undoes_the_last_turns_that_still_stand(rollout):
    back = event("thread_rolled_back", num_turns=1)
    context = message("user", "<environment_context>x</environment_context>")
    rollout(A, meta(), *turn("one"), *turn("two"), *turn("three"), context, back, back, *turn("four"))
    assert read_one().undone == ["Ask two", "Did two", "Ask three", "Did three"]


def test_a_polls_failure_belongs_to_its_command(rollout):
    started = exchange("c1", "exec_command", {"cmd": "make"}, "Process running with session ID 7\nOutput:\n")
    polled = exchange("c2", "write_stdin", {"session_id": 7}, "Process exited with code 2\nOutput:\nNo rule")
    rollout(A, meta(), *started, *polled)
    assert read_one().runs == [("make", None, ""), ("make", 2, "failed")]


@pytest.mark.parametrize(
    ("printing", "printed", "exit_code"),
    [
        ("text(r)", '{"chunk_id":"a","wall_time_seconds":0.2,"exit_code":101,"output":""}', 101),
        ("text(r)", '{"chunk_id":"a","wall_time_seconds":0.2,"exit_code":0,"output":"exit_code: 1"}', 0),
        ("text(`EXIT=${r.exit_code}`)", "EXIT=1", 1),
        ("text(`${r.output}\\nexit=${r.exit_code}`)", "exit=127", 127),
        ("text(r.output)", '{"exit_code":1} EXIT=1', None),
    ],
)
def test_a_scripts_command_ends_as_the_script_reports(rollout, printing, printed, exit_code):
    script = f'const r = await tools.exec_command({{cmd:"echo \\"a\\"",workdir:"/w/lib"}}); {printing}'
    rollout(A, meta(), *exchange("c", "exec", script, f"Script completed\nOutput:\n{printed}"))
    read = read_one()
    assert read.runs == [('echo "a"', exit_code, "failed" if exit_code else "")]
    assert read.folders == {"/w/app", "/w/lib"}


def test_a_script_is_followed_through_its_waits_and_polls(rollout):
    whole = '{"chunk_id":"a","wall_time_seconds":1,%s}'
    rollout(
        A,
        meta(),
        *exchange(
            "c1", "exec", "text(await tools.exec_command({cmd:'make'}))", "Script running with cell ID 4"
        ),
        *exchange("c2", "wait", {"cell_id": "4"}, whole % '"session_id":7'),
        *exchange("c3", "exec", "text(await tools.write_stdin({session_id:7}))", whole % '"exit_code":2'),
    )
    assert read_one().runs == [("make", None, ""), ("make", None, ""), ("make", 2, "failed")]


def test_a_scripts_patch_counts_although_the_script_then_fails(rollout):
    changes = {"/w/a.py": {"type": "update", "unified_diff": "@@\n-a\n+b\n"}}
    patched = event("patch_apply_end", call_id="exec-1", success=True, changes=changes)
    rollout(A, meta(), *exchange("c", "exec", "await tools.apply_patch(p); boom()", "Script failed", patched))
    (_, result) = read_one().entries
    assert (result.status, result.edits) == ("failed", (Edit("/w/a.py", "a", "b"),))


@pytest.mark.parametrize(
    ("outcome", "status"),
    [({"Ok": {"isError": True}}, "failed"), ({"Err": "down"}, "failed"), ({"Ok": {}}, "")],
)
def test_an_mcp_call_ends_as_its_event_says(rollout, outcome, status):
    ended = event("mcp_tool_call_end", call_id="c", result=outcome)
    rollout(A, meta(), *exchange("c", "mcp__forge__open", {}, "403", ended))
    assert read_one().outcomes == [("c", status)]


def test_directives_name_the_branch_and_are_not_shown(rollout):
    directives = (
        '::git-stage{cwd="/w/app"} ::git-create-pr{cwd="/w/app" branch="oil" url="https://x/1" isDraft=false}'
    )
    elsewhere = '::git-push{cwd="/w/lib" branch="other"}'
    rollout(A, meta(), message("assistant", f"Opened.\n\n{directives}\n{elsewhere}"))
    read = read_one()
    assert (read.chat.branch, read.texts("assistant")) == ("oil", ["Opened.\n\nhttps://x/1"])


def test_later_turns_and_headers_add_places(rollout):
    again = meta(cwd="/w/pay", git={"repository_url": "https://me:pw@host/a/pay.git"})
    rollout(A, meta(), *turn("one"), line("turn_context", {"cwd": "/w/diary"}), again)
    assert read_one().chat.places == {
        Place("/w/app"),
        Place("/w/diary"),
        Place("/w/pay", "https://host/a/pay.git"),
    }


def test_a_command_that_the_person_typed_is_a_run(rollout):
    notice = (
        "<user_shell_command>\n<command>\nmake\n</command>\n<result>\nExit code: 2\nOutput:\nNo\n</result>"
    )
    rollout(A, meta(), message("user", notice))
    read = read_one()
    assert (read.texts("user"), read.runs) == (["!make"], [("make", 2, "failed")])
