import pytest
from hypothesis import given
from hypothesis import strategies as st

from brain_server.search.sentences import PASSAGE_CHARS, passages, sentences

PIECES = ["word ", "A sentence. ", "\n", "  ", "?!", "1. ", "猫。", "x" * 500, "many words " * 90]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=60).map("".join)


@pytest.mark.parametrize(
    "expected",
    [
        ["It failed. ", "Why?! ", "Nobody knows"],
        ["Use a pool, e.g. pgbouncer 1.2 vs. none.\n\n", "Done."],
        ["Steps:\n", "1. Stop it.\n", "12. Start it (twice.) ", "Then wait."],
        ["\n\nToo small。", "太小了！", "See a.py"],
    ],
)
def test_sentences_end_where_a_reader_would_end_them(expected):
    text = "".join(expected)
    assert [text[start:end] for start, end in sentences(text)] == expected


@given(TEXTS)
def test_sentences_and_passages_cover_a_text_exactly(text):
    for cut in (sentences, passages):
        assert "".join(text[start:end] for start, end in cut(text)) == (text if text.strip() else "")
    assert all(len(text[start:end].strip()) <= PASSAGE_CHARS * 4 // 3 for start, end in passages(text))


def test_a_passage_is_whole_sentences():
    text = " ".join(f"This is sentence number {n} of a long reply." for n in range(200))
    pieces = [text[start:end].strip() for start, end in passages(text)]
    assert all(piece.startswith("This") and piece.endswith("reply.") for piece in pieces)
    assert all(len(piece) > PASSAGE_CHARS // 4 for piece in pieces)
