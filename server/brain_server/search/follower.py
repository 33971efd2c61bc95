"""Has moved."""

from brain_server.search.following.follower import Follower, rest_after

__all__ = ["Follower", "rest_after"]
