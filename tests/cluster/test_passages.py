"""The embedded index's tests of passages, rights and mentions, but for those of its own workings."""

from tests.search.test_passages import *  # noqa: F403

del test_sentence_vectors_outlive_a_rebuild_and_go_with_their_text  # noqa: F821
del test_the_encoder_finds_what_neither_words_nor_static_vectors_did  # noqa: F821
