"""No text stalls a pattern. These inputs take a moment if each is linear, and hours if one is quadratic."""

import random

import pytest

from brain_server.search import lines, words
from brain_server.search.documents import pieces_of
from brain_server.search.excerpts import Highlighter
from brain_server.search.kinds import PROSE, TOOLS
from brain_server.search.query import Query
from brain_server.search.sentences import sentences

PIECES = ["a", "A", "aB", "a ", "a_", "_", ".", ")", " ", "\n", '"', "\\", "éa", "猫", "\u0301\u0316"]
_random = random.Random(12)
RUNS = [(piece, _random.choice(PIECES)) for piece in PIECES]


@pytest.mark.parametrize(("piece", "end"), RUNS)
def test_a_long_run_is_cut_indexed_and_searched(piece, end):
    text = f"x {piece * (200_000 // len(piece))}{end}x"
    assert [*sentences(text)][-1][1] == len(text)
    for kind in (PROSE, TOOLS):
        assert pieces_of(text, kind)[-1].end == len(text)
    assert words.spellings(text)
    assert lines.bare(text).startswith("x")
    assert lines.is_telling(f"word {text}")
    for asked in (text[2:10_000], f'"{text[2:9_000]}y"'):
        query = Query.parse(asked)
        assert len(query.runs()) <= 8
        assert set(query.names()) <= set(query.terms)
        assert not (query.phrases and piece != '"' and query.accepts(text))
        assert len(Highlighter(query).excerpt(text, 200)) <= 202
