"""The embedded index's tests of searching, but for those of its own workings."""

from tests.search.test_searching import *  # noqa: F403

del test_the_exact_and_the_fast_vector_search_agree, test_a_wide_model_is_cut_to_its_first_axes  # noqa: F821
