"""The tests that a hidden repository leaves no trace in any tool or page."""

from tests.access.test_hidden import (  # noqa: F401
    team,
    test_no_count_or_status_moves_with_what_is_hidden,
    test_no_reply_or_page_names_anything_hidden,
    test_the_walk_finds_the_repository_for_one_who_may_see_it,
)
