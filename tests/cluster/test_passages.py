"""The embedded index's tests of passages, rights and mentions, but for those of its own workings."""

from tests.search.test_passages import *  # noqa: F403

del test_sentence_vectors_outlive_a_rebuild_and_go_with_their_text  # noqa: F821
