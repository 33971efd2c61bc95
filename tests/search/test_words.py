import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from brain_server.search import words
from brain_server.search.embedded.matrix import Matrix
from brain_server.search.embedded.sessions import Selection
from brain_server.search.embedded.vectors import PassageVectors
from brain_server.search.embedding import quantize
from brain_server.search.excerpts import Highlighter
from brain_server.search.filters import IndexFilter
from brain_server.search.places import Place, Voice
from brain_server.search.query import Query
from brain_sync.format.sessions import Role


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


@given(st.sampled_from(["Retries", "Café", "Платежей", "HTTP2"]), st.text("aB →é’Я1"))
def test_a_word_is_indexed_alike_whatever_alphabets_its_neighbours_use(word, neighbours):
    for analyzer in (words.EXACT, words.STEMMED):
        assert analyzer.analyze(f"{word} {neighbours}")[0] == analyzer.analyze(word.lower())[0]


@pytest.mark.parametrize(
    ("query", "text", "shown"),
    [
        ("retries", "we retry it", "retry"),
        ("timing out", "it timed out", "timed"),
        ("backlog", "in drainBacklog today", "Backlog"),
        ("analyze", "ran ANALYZE twice", "ANALYZE"),
        ("http", "the HTTPServer", "HTTP"),
        ("cafe", "the Café menu", "Café"),
        ("istanbul", "in İstanbul", "İstanbul"),
        ("платежи", "в миграции платежей", "платежей"),
        ("ёлка", "две Ёлки", "Ёлки"),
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
    rows, matrix = np.array([Place(1, 0).row(Role.USER, 0)] * 100), Matrix()
    for _ in range(50):
        matrix.drop([1])
        matrix.append(PassageVectors(rows, np.ones((100, 64), np.int8)))
    assert matrix.rows == matrix.count(Selection()) == 100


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


def test_the_bit_scans_find_the_nearest_inside_a_filter_across_blocks():
    def nearest(selection):
        by_static = matrix.nearest(query, IndexFilter(()), selection, 1)[0][0]
        return by_static, matrix.nearest_by_encoder(query, IndexFilter(()), selection, 5)

    vectors = np.random.default_rng(1).normal(size=(70_000, 100)).astype(np.float32)
    places = [Place(number % 50 + 1, number, digest=number) for number in range(70_000)]
    codes, matrix = quantize(vectors), Matrix()
    matrix.append(PassageVectors(np.array([place.row(Role.USER, 0) for place in places]), codes))
    query = vectors[-1] / np.linalg.norm(vectors[-1])
    assert nearest(Selection()) == (places[-1], [])
    while matrix.refine_newest(
        70_000, lambda offered: {at.digest: bytes(codes[at.digest]) for at in offered}
    ):
        pass
    assert nearest(Selection())[1][0] == places[-1]
    inside = np.arange(6, 70_000, 50)
    best = places[inside[np.argmax(vectors[inside] @ query / np.linalg.norm(vectors[inside], axis=1))]]
    by_static, by_encoder = nearest(Selection(np.array([7]), share=0.02))
    assert (by_static, {place.session for place in by_encoder}) == (best, {7})
    matrix.drop([50])
    by_static, by_encoder = nearest(Selection())
    assert places[-1] not in (by_static, *by_encoder)


def test_stored_sentence_vectors_are_taken_up_although_newer_passages_have_none():
    vectors = np.random.default_rng(1).normal(size=(10_000, 100)).astype(np.float32)
    places = [Place(1, number, digest=number + 1) for number in range(10_000)]
    codes, matrix = quantize(vectors), Matrix()
    matrix.append(PassageVectors(np.array([place.row(Role.USER, at=place.seq) for place in places]), codes))
    stored = {place.digest: bytes(codes[place.seq]) for place in places[:5_000]}
    while matrix.recall(lambda digests: {digest: stored[digest] for digest in stored.keys() & digests}):
        pass
    assert matrix.count(Selection(), waiting=True) == 5_000
    assert matrix.nearest_by_encoder(vectors[4_500], IndexFilter(()), Selection(), 1) == [places[4_500]]


@given(*[st.integers(0, 2**bits - 1) for bits in (34, 28, 30, 30, 63)], st.sampled_from(Voice))
def test_a_place_comes_back_from_its_row(session, seq, start, end, digest, voice):
    place = Place(session, seq, start, end, digest, voice)
    assert Place.unpacked(*np.array(place.row(Role.USER, 0), np.int64)[:3].tolist()) == place
