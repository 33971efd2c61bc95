"""`brain-sync manual --write` changes nothing but what is between its marks."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from brain_sync.cli.marked_files import END, START, MarkedFile
from brain_sync.format.errors import InvalidError
from brain_sync.format.text import NOTICE

PROJECT = "github.com/acme/handbook"
OWN_BYTES = st.lists(
    st.sampled_from([b"# Ours", b"caf\xe9", b"\n", b"\r\n", b"\r", b"```", b"~~~", b" ", b"\x0c"])
).map(b"".join)


def test_the_file_gets_the_rules_without_names_and_keeps_its_link_and_mode(brain, me, cli, monkeypatch):
    monkeypatch.chdir(checkout := me.checkout("handbook", f"https://{PROJECT}"))
    monkeypatch.setenv("BRAIN_MCP_URL", brain.url)
    brain.caller("ben").call("remember", project=PROJECT, kind="rule", text="Every change needs a changeset.")
    (agents := checkout / "AGENTS.md").write_bytes(ours := b"\xef\xbb\xbf# Ours\r\n\r\nKeep this.")
    agents.chmod(0o664)
    (checkout / "CLAUDE.md").symlink_to("AGENTS.md")
    assert "ben@example.com" in cli("manual").out

    assert cli("manual", "--write", "CLAUDE.md").out.startswith("Whoever can read the repository will see")
    written = agents.read_bytes()
    assert written.startswith(ours + b"\r\n\r\n" + START.encode())
    assert written.count(b"\n") == written.count(b"\r\n")
    assert b"needs a changeset" in written
    assert b"ben" not in written
    assert NOTICE.encode() not in written
    assert ((checkout / "CLAUDE.md").is_symlink(), agents.stat().st_mode & 0o777) == (True, 0o664)
    assert "up to date" in cli("manual", "--write", "AGENTS.md").out


@given(st.sampled_from([b"", b"\xef\xbb\xbf"]), OWN_BYTES, OWN_BYTES)
def test_no_byte_outside_the_marks_changes(tmp_path_factory, bom, before, after):
    path = tmp_path_factory.getbasetemp() / "AGENTS.md"
    path.write_bytes(bom + before)
    MarkedFile(path).keep(f"First\n{END}\n  ```")
    first = path.read_bytes()
    assert first.startswith(bom + before)
    after = after.replace(b"```", b"").replace(b"~~~", b"")  # which could make the marks an example
    path.write_bytes(first + after)
    assert MarkedFile(path).keep("Second")
    second = path.read_bytes()
    assert second.partition(START.encode())[0] == first.partition(START.encode())[0]
    assert second.partition(END.encode())[2] == (first + after).partition(END.encode())[2]
    assert b"First" not in second
    assert not MarkedFile(path).keep("Second")


def test_marks_in_a_block_of_code_are_an_example(tmp_path):
    (path := tmp_path / "AGENTS.md").write_text(example := f"```\n{START}\nlike so\n{END}\n```\n")
    MarkedFile(path).keep("Rules")
    assert path.read_text().startswith(example)


@pytest.mark.parametrize(
    "content",
    [
        f"{START}\nMine".encode(),
        f"{END}\n{START}".encode(),
        f"{START}\n{END}\n".encode() * 2,
        "Hi".encode("utf-16"),
    ],
)
def test_a_file_whose_marks_are_unclear_is_refused(tmp_path, content):
    (path := tmp_path / "AGENTS.md").write_bytes(content)
    with pytest.raises(InvalidError, match="Nothing was written"):
        MarkedFile(path)
