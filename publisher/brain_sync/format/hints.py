"""The reply of the `hint` tool, which serves hooks."""

from brain_sync.format.replies import Briefing

MAX_HINT_CHARS = 1_600


class Hint(Briefing, kw_only=True):
    """A short briefing, whose `markdown` is empty when there is nothing worth saying."""

    cited: list[str]  # a key for each piece of evidence, which is the same whenever that is shown
