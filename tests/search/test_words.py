import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from brain_server.search import words
from brain_server.search.embedded.matrix import Matrix
from brain_server.search.embedded.vectors import PassageVectors
from brain_server.search.embedding import quantize
from brain_server.search.excerpts import Highlighter
from brain_server.search.filters import IndexFilter
from brain_server.search.query import Query


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("drainBacklog", "drain Backlog"),
        ("parseHTTPResponse2", "parse HTTP Response2"),
        ("Plain WORDS here", ""),
    ],
)
def test_names_are_split_at_their_humps(name, parts):
    assert words.name_parts(f"call {name}()") == parts.split()


@given(st.text("aB →é\u0301ﬁｶ连接池한"))
def test_text_is_indexed_alike_however_it_is_composed_and_with_each_cjk_character(text):
    found = words.EXACT.analyze(words.indexable(text))
    assert set(text) & set("连接池한") <= set(found)
    assert words.spaced(unicodedata.normalize("NFD", text)) == words.spaced(text)


@pytest.mark.parametrize(
    ("query", "text", "shown"),
    [
        ("retries", "we retry it", "retry"),
        ("timing out", "it timed out", "timed"),
        ("backlog", "in drainBacklog today", "Backlog"),
        ("analyze", "ran ANALYZE twice", "ANALYZE"),
        ("http", "the HTTPServer", "HTTP"),
        ("cafe", "the Café menu", "Café"),
        ("连接池", "数据库连接池太小了", "连接"),
        ('"Shares  a pool"', "it shares a\npool", "shares a\npool"),
    ],
)
def test_a_match_is_found_as_the_index_found_it(query, text, shown):
    first = Highlighter(Query.parse(query)).find(text)[0]
    assert text[first.start : first.end] == shown


def test_an_excerpt_goes_to_where_most_of_the_words_are():
    text = "pool " * 300 + "filler " * 500 + "the pool starves the webhook sender" + " filler" * 500
    assert "pool starves the webhook" in Highlighter(Query.parse("webhook pool starves")).excerpt(text, 200)


@given(st.text(max_size=40), st.text(max_size=300))
def test_any_query_gives_an_excerpt_of_any_text(query, text):
    excerpt = Highlighter(Query.parse(query)).excerpt(query + text, 50)
    assert excerpt.strip("…") in query + text
    assert len(excerpt) <= 52


def test_a_session_that_is_indexed_again_and_again_takes_no_more_memory():
    rows, matrix = np.ones((100, 8), np.int64), Matrix()
    for _ in range(50):
        matrix.drop([1])
        matrix.append(PassageVectors(rows, np.ones((100, 64), np.int8)))
    assert matrix.rows == matrix.count(IndexFilter()) == 100


@pytest.mark.parametrize(
    ("phrase", "text", "occurs"),
    [
        ("backlog", "drainBacklog()", True),
        ("server", "the HTTPServer", True),
        ("log", "the backlog", False),
        ("run test", "run tests", False),
        ("run test", "run tests, then RUN\n  TEST", True),
        ("Café", "the cafe\u0301", True),
    ],
)
def test_a_phrase_occurs_as_whole_words_or_parts_of_a_name(phrase, text, occurs):
    assert Query.parse(f'"{phrase}"').accepts(text) is occurs


def test_the_bit_scan_finds_the_nearest_inside_a_filter_across_blocks():
    generator = np.random.default_rng(1)
    vectors = generator.normal(size=(70_000, 100)).astype(np.float32)
    rows = np.stack([np.arange(70_000) % 50 + 1, np.arange(70_000), *[np.ones(70_000, int)] * 6], 1)
    matrix = Matrix()
    matrix.append(PassageVectors(rows, quantize(vectors)))
    query = vectors[69_999] / np.linalg.norm(vectors[69_999])
    assert matrix.nearest(query, IndexFilter(), 1)[0][0].seq == 69_999
    inside = np.flatnonzero(rows[:, 0] == 7)
    best = inside[np.argmax(vectors[inside] @ query / np.linalg.norm(vectors[inside], axis=1))]
    assert matrix.nearest(query, IndexFilter().only([7]), 1)[0][0].seq == best
    matrix.drop([50])
    assert matrix.nearest(query, IndexFilter(), 1)[0][0].session != 50
