"""Long runs of the characters that the admin commands' patterns look for."""

from hypothesis import given, settings
from hypothesis import strategies as st

from brain_server.admin.scrub import Secret
from brain_server.admin.vault.markdown import block, front_matter, inline, slug, text_of
from brain_server.store.scrubbed import MARK
from brain_server.store.titles import without_cut_secret
from brain_sync.format.titles import shortened

SECRET = "plum orchard 4417 by the weir"
_PIECES = ["`", "```text\n", "---\n", "\n", " ", "\\", "a", "[REDACTED:", "www.", "plum orc"]
_RUNS = st.lists(st.tuples(st.sampled_from(_PIECES), st.sampled_from([1, 3, 20_000])), max_size=4).map(
    lambda runs: "".join(piece * times for piece, times in runs)
)


@settings(max_examples=40)
@given(_RUNS)
def test_a_page_gives_its_text_back(text):
    assert text_of(front_matter({"id": "r_1"}) + block(text)) == text.strip()
    assert "\n" not in inline(text) + slug(text)


@settings(max_examples=40)
@given(_RUNS, st.integers(0, 90))
def test_a_title_keeps_no_more_of_a_secret_than_a_few_letters(runs, before):
    text = f"{('Log in to the staging host ' * 4)[:before]} {SECRET} {runs} and so on and so forth{'.' * 100}"
    remove = Secret.of(SECRET.encode()).remove_from
    assert MARK in (scrubbed := remove(text))
    assert "orchard" not in without_cut_secret(shortened(text), text, scrubbed).replace(SECRET, MARK)
