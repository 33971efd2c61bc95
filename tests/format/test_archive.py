import pytest
from hypothesis import given
from hypothesis import strategies as st

from brain_sync.format import times
from brain_sync.format.archive import open_archive, write_archive
from brain_sync.format.errors import InvalidError
from tests.support.sessions import archived


@given(st.lists(st.lists(st.text(), min_size=1, max_size=5), max_size=4), st.booleans())
def test_an_archive_gives_back_what_went_in(tmp_path_factory, chats, plain):
    sessions, texts = [], {}
    for number, chat in enumerate(chats):
        session, bodies = archived(f"session-{number}", chat)
        sessions.append(session)
        texts |= bodies
    path = tmp_path_factory.mktemp("archive") / "a.zip"
    with path.open("wb") as file:
        write_archive(file, sessions, texts.values(), plain=plain)
    with open_archive(path) as archive:
        assert list(archive.sessions()) == sessions
        assert dict(archive.bodies()) == texts


@given(st.integers(0, times.LATEST))
def test_a_moment_survives_being_written_out(moment):
    assert times.parse(times.iso(moment), "since") == moment


@pytest.mark.parametrize(
    "spelling", ["2026-03-04", "2026/03/04", "20260304", " 2026-03-04t01:00+01:00", "2026-03-04 00:00z"]
)
def test_dates_are_read_in_ordinary_spellings(spelling):
    assert times.iso(times.parse(spelling, "since")) == "2026-03-04T00:00:00.000Z"


def test_an_ambiguous_date_is_refused_with_an_example():
    with pytest.raises(InvalidError, match=r"until must be an ISO date.*2026-03-04"):
        times.parse("03/04/2026", "until")
