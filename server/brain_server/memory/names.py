"""Names, as text itself marks them: identifiers, paths, tickets and capitalised words. No list is kept."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator

from brain_server.search import words
from brain_server.search.timewords import MONTHS, WEEKDAYS
from brain_sync.format.paths import file_name

_READ_CHARS = 2_000
_SHORTEST_NAME = 3
_WELL_KNOWN = 4  # if some name is in so many sources, those that are in only one are left out

_NAME = re.compile(
    r"""(?<![\w./-])(?:
        (?P<path>(?:[\w.-]{1,60}/){0,12}[\w-]{2,60}(?:\.[\w-]{1,20})?\.[a-z]{1,6}(?![\w(/]))
      | [A-Z][A-Z0-9]{1,9}-\d{1,7}                       # a ticket
      | [A-Za-z][A-Za-z0-9]{0,30}(?:_[A-Za-z0-9]{1,30}){1,6}  # snake_case
      | [A-Za-z][a-z0-9]{0,30}(?:[A-Z]{1,10}[a-z0-9]{0,30}){1,8}  # camelCase, or an acronym
      | (?<=`)[a-z][a-z0-9]{2,30}(?:-[a-z0-9]{1,30}){1,4}(?=`)
      | (?<=[a-z,][ ])[A-Z][a-z]{2,30}                   # capitalised in mid-sentence
    )(?![\w-])""",
    re.VERBOSE,
)
_SIGNS = "+#"  # at its end, these are part of a name: C++ and C# are not C


def key(name: str) -> str:
    """Equal for PgBouncer, pgbouncer and pg_bouncer. Empty if it has no letter or digit."""
    letters = "".join(words.WORD.findall(name)).casefold()
    signs = name[len(name.rstrip(_SIGNS)) :]
    return letters + signs if letters else ""


def spelled_in(name: str) -> re.Pattern[str]:
    """Finds any spelling of the name, as a whole word or as whole parts of an identifier."""
    start = r"(?:(?<![A-Za-z0-9])|(?<![A-Z])(?=[A-Z]))"
    letters = r"[ _./-]?".join(map(re.escape, key(name)))
    end = r"(?![a-z0-9])(?![+#]{1,2}(?![\w+#]))"
    return re.compile(rf"{start}(?i:{letters})s?{end}")


def names_in(text: str) -> Iterator[str]:
    """The names near the start of a text. A path gives its file's name."""
    for found in _NAME.finditer(text[:_READ_CHARS]):
        name = found[0].rpartition("/")[2] if found["path"] else found[0]
        if len(name) >= _SHORTEST_NAME and name.lower() not in (*MONTHS, *WEEKDAYS):
            yield name


def named_with(name: str, texts: Iterable[tuple[Hashable, str]], limit: int) -> list[str]:
    """The names that go with it in the most sources. Each text comes with its session or record."""
    sources: dict[str, set[Hashable]] = defaultdict(set)
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    in_lower_case: Counter[str] = Counter()
    for source, text in texts:
        in_lower_case.update(filter(str.islower, text[:_READ_CHARS].split()))
        for spelling in names_in(text):
            other = key(spelling)
            sources[other].add(source)
            spellings[other][spelling] += 1

    own = {key(name), key(name) + "s", key(file_name(name))}
    # A word that is as often in lower case was capitalised for emphasis, or in a heading.
    others = [other for other in sources.keys() - own if in_lower_case[other] < spellings[other].total()]
    others.sort(key=lambda other: (-len(sources[other]), -spellings[other].total(), other))
    if others and len(sources[others[0]]) >= _WELL_KNOWN:
        others = [other for other in others if len(sources[other]) > 1]
    return [spellings[other].most_common(1)[0][0] for other in others[:limit]]
