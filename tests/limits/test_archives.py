"""An archive that is damaged, forged, out of scope or too large is refused by name, and publishes nothing."""

import io
import json
import random
import struct
import zipfile
from itertools import repeat

import pytest
import zstandard

from brain_sync.format import protocol
from brain_sync.format.sessions import MAX_ENTRY_BYTES, FileRef, body_digest
from tests.support.uploads import archive, pack, session, upload, upload_headers

MIB = 1 << 20
GOOD = {"good": ["a sound question", "a sound answer"]}


def refusal(server, data, status=400):
    ana = server.caller("ana")
    before = ana.sessions()
    response = upload(ana, data)
    assert response.status_code == status, response.text
    assert ana.sessions() == before
    assert not list((server.data / "uploads").iterdir())
    return response.json()["error"]


def members(data=None):
    with zipfile.ZipFile(io.BytesIO(data or archive(GOOD, plain=True))) as bundle:
        return {name: bundle.read(name) for name in bundle.namelist()}


def zipped(files, codec="deflate"):
    """A file is bytes, or an iterable of them."""
    target = io.BytesIO()
    method = {"deflate": zipfile.ZIP_DEFLATED, "zstd": zipfile.ZIP_STORED, "bzip2": zipfile.ZIP_BZIP2}[codec]
    with zipfile.ZipFile(target, "w", method, compresslevel=1) as bundle:
        for name, content in files.items():
            is_packed = codec == "zstd" and name.endswith(".jsonl")
            with bundle.open(f"{name}.zst" if is_packed else name, "w", force_zip64=True) as member:
                sink = zstandard.ZstdCompressor(1).stream_writer(member) if is_packed else member
                for block in [content] if isinstance(content, bytes) else content:
                    sink.write(block)
                sink.close()
    return target.getvalue()


def with_manifest(files, **changes):
    return files | {"manifest.json": json.dumps(json.loads(files["manifest.json"]) | changes).encode()}


@pytest.mark.parametrize("name", ["sessions.jsonl", "bodies.jsonl"])
@pytest.mark.parametrize(("codec", "mebibytes"), [("deflate", 64), ("zstd", 1024)])
def test_a_bomb_with_no_line_break_is_refused(usual, name, codec, mebibytes):
    bomb = zipped(members() | {name: repeat(b"0" * MIB, mebibytes)}, codec)
    assert "limit of 20 MiB" in refusal(usual, bomb, 413)


@pytest.mark.parametrize("codec", ["deflate", "zstd"])
def test_a_bomb_of_valid_texts_stops_at_the_unpacked_limit(strict, codec):
    texts = [f"{number}{'a' * (MIB - 10)}" for number in range(20)]
    bomb = zipped(members(archive({"bomb": texts}, plain=True)), codec)
    assert "4 MiB (BRAIN_MAX_UNPACKED_BYTES)" in refusal(strict, bomb, 413)


def test_a_bomb_in_an_upload_s_form_stops_at_the_unpacked_limit(strict):
    bomb = archive({"bomb": [f"{number}{'a' * (MIB - 10)}" for number in range(20)]})
    assert "4 MiB (BRAIN_MAX_UNPACKED_BYTES)" in refusal(strict, bomb, 413)


@pytest.mark.parametrize(
    ("length", "text", "status", "reason"),
    [
        (1 << 30, b"text", 413, "limit of 1 MiB"),
        (5, b"text", 400, "cut short"),
        (1, b"\xff", 400, "damaged"),
        (9, b"a forgery", 400, "no session uses"),
    ],
)
def test_a_text_that_is_not_what_its_upload_says_is_refused(usual, length, text, status, reason):
    files = members(archive({"sized": ["text"]}))
    files["bodies.bin.zst"] = zstandard.compress(length.to_bytes(4) + text)
    assert reason in refusal(usual, zipped(files), status)


def test_a_bomb_of_file_names_is_refused_before_it_fills_memory(usual):
    heavy = session("heavy", ["text"])
    heavy.line.files = [FileRef(f"{number:0990}", True, 0) for number in range(7_000)]
    files = with_manifest(members(pack([heavy], ["text"], plain=True)), sessions=200, entries=200)
    bomb = zipped(files | {"sessions.jsonl": repeat(files["sessions.jsonl"], 200)}, "zstd")
    assert "list of sessions is over the limit" in refusal(usual, bomb, 413)


def test_a_manifest_that_is_a_bomb_is_refused(usual):
    assert "damaged" in refusal(usual, zipped(members() | {"manifest.json": repeat(b" " * MIB, 64)}))


def test_a_zstd_frame_that_asks_for_a_huge_window_is_refused(usual):
    files = members(archive(GOOD))
    files["sessions.jsonl.zst"] = b"\x28\xb5\x2f\xfd\x00\xa0" + b"\x09\x00\x00x"  # 1 GiB, for one byte
    assert "too much memory" in refusal(usual, zipped(files))


def test_a_compression_that_cannot_be_read_in_bounded_steps_is_refused(usual):
    assert "compression" in refusal(usual, zipped(members(), "bzip2"))


def test_too_many_entries_are_refused(strict):
    data = archive({"long": [f"entry {number}" for number in range(101)]})
    assert "100 entries (BRAIN_MAX_ARCHIVE_ENTRIES)" in refusal(strict, data, 413)


def test_a_manifest_cannot_understate_its_entries(strict):
    files = members(archive({"long": [f"entry {number}" for number in range(101)]}, plain=True))
    assert "more entries than" in refusal(strict, zipped(with_manifest(files, entries=1, bodies=1)))


def test_an_oversized_archive_is_refused(strict):
    assert "(BRAIN_MAX_ARCHIVE_BYTES)" in refusal(strict, bytes(400_001), 413)


@pytest.mark.parametrize("name", ["../escaped", "../../escaped", "{folder}/escaped", "..\\escaped"])
def test_a_member_with_an_escaping_path_is_refused_and_never_written(usual, name):
    data = zipped(members() | {name.format(folder=usual.folder): b"text"})
    assert "other files" in refusal(usual, data)
    assert not list(usual.folder.rglob("*escaped"))


def test_a_huge_directory_is_refused_unread(usual):
    data = zipped(members())
    start, end = data.index(b"PK\x01\x02"), data.rindex(b"PK\x05\x06")
    directory = data[start:end] * 200_000
    ending = struct.pack("<4s4H2LH", b"PK\x05\x06", 0, 0, 3, 3, len(directory), start, 0)
    assert "directory is far too large" in refusal(usual, data[:start] + directory + ending)


@pytest.mark.parametrize("name", ["manifest.json", "sessions.jsonl", "bodies.jsonl"])
@pytest.mark.parametrize("opening", [b"[", b'{"a":'])
def test_deep_nesting_is_refused(usual, name, opening):
    assert "damaged" in refusal(usual, zipped(members() | {name: b'{"unknown":' + opening * 100_000}))


def test_an_archive_inside_an_archive_is_not_opened(usual):
    assert "no manifest.json" in refusal(usual, zipped({"inner.zip": archive(GOOD)}))


@pytest.mark.parametrize("data", [b"", b"PK", archive(GOOD)[:-30]], ids=["empty", "stub", "cut"])
def test_what_is_not_a_whole_zip_is_refused(usual, data):
    assert "damaged" in refusal(usual, data)


def test_an_archive_from_a_newer_format_asks_for_an_upgrade(usual):
    assert "Upgrade" in refusal(usual, zipped(with_manifest(members(), version=99)))


def test_one_wrong_hash_keeps_out_the_sound_sessions_too(usual):
    files = members(archive(GOOD | {"bad": ["the original"]}, plain=True))
    files["bodies.jsonl"] = files["bodies.jsonl"].replace(b"the original", b"a forgery")
    assert "does not match its hash" in refusal(usual, zipped(files))


def test_an_archive_that_changed_on_the_way_is_refused(usual):
    data = archive(GOOD)
    headers = upload_headers(data) | {protocol.DIGEST_HEADER: "0" * 64}
    response = usual.caller("ana").http.post(protocol.UPLOAD, content=data, headers=headers)
    assert (response.status_code, "SHA-256" in response.text) == (400, True)


def test_a_hash_neither_confirms_nor_unlocks_another_person_s_text(usual):
    private, unknown = "what only ben wrote", "what nobody wrote"
    assert upload(usual.caller("ben"), archive({"bens": [private]})).is_success
    digests = [body_digest(text.encode()) for text in (private, unknown)]
    asked = usual.caller("ana").http.post(protocol.MISSING_BODIES, json={"digests": digests})
    assert asked.json() == {"digests": digests}
    held, absent = (refusal(usual, pack([session("forged", [text])], [])) for text in (private, unknown))
    assert held == absent
    assert "nor your own sessions hold" in held


@pytest.mark.parametrize(
    "repository",
    ["github.com/acme/other", "github.com/acme/widget/../other", "github.com/acme/widget2", "local:/src", ""],
)
def test_one_session_out_of_scope_keeps_out_the_whole_archive(usual, repository):
    data = pack([session("good", ["text"]), session("stray", ["text"], repository=repository)], ["text"])
    assert "does not take" in refusal(usual, data, 403)


def test_every_repository_that_a_session_ran_in_must_be_in_scope(usual):
    data = archive(GOOD, plain=True, other_repositories=("github.com/acme/other",))
    assert "does not take" in refusal(usual, data, 403)
    hiding = with_manifest(members(data), repositories=["github.com/acme/widget"])
    assert "does not name" in refusal(usual, zipped(hiding))


def test_a_manifest_cannot_hide_a_repository(usual):
    files = members(archive(GOOD, plain=True, repository="github.com/acme/other"))
    data = zipped(with_manifest(files, repositories=["github.com/acme/widget"]))
    assert "does not name" in refusal(usual, data)


def test_an_entry_at_the_limit_is_stored_and_one_byte_more_is_refused(usual):
    ana, text = usual.caller("ana"), "word " * (MAX_ENTRY_BYTES // 5) + "x" * (MAX_ENTRY_BYTES % 5)
    assert "limit of 1 MiB" in refusal(usual, archive({"over": [text + "x"]}), 413)
    assert upload(ana, archive({"full": [text]})).is_success
    assert ana.texts({"sessionId": "full"}) == [text]


def test_the_oddest_valid_fields_are_stored_on_either_database(server):
    chance, ana = random.Random(1), server.caller("ana")

    def wide(length):
        return "".join(chr(chance.randrange(0x20000, 0x2A000)) for _ in range(length))

    labels = dict.fromkeys(("title", "branch", "model", "parent_uuid", "forked_from"), wide(300))
    odd = session(wide(300), ["inside \0 a nul", ""], **labels)
    odd.line.files, odd.entries[0].tool = [FileRef(wide(1000), True, 0)], "nul\0tool"
    response = upload(ana, pack([odd], ["inside \0 a nul", ""]))
    assert response.is_success, response.text
    ana.settle()
    assert len(ana.search("inside", file=odd.line.files[0].path)) == 1
