"""Names, as text itself marks them: identifiers, paths, tickets and capitalised words. No list is kept."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator

from brain_server.search import words
from brain_server.search.timewords import MONTHS, WEEKDAYS
from brain_sync.format.paths import file_name

_READ_CHARS = 2_000
_NAME = re.compile(
    r"""(?<![\w./-])(?:
        (?P<path>(?:[\w.-]{1,60}/){0,12}[\w-]{2,60}(?:\.[\w-]{1,20})?\.[a-z]{1,6}(?![\w(/]))
      | [A-Z][A-Z0-9]{1,9}-\d{1,7}                       # a ticket
      | [A-Za-z][A-Za-z0-9]{0,30}(?:_[A-Za-z0-9]{1,30}){1,6}  # snake_case
      | [A-Za-z][a-z0-9]{0,30}(?:[A-Z]{1,10}[a-z0-9]{0,30}){1,8}  # camelCase, or an acronym
      | (?<=`)[a-z][a-z0-9]{2,30}(?:-[a-z0-9]{1,30}){1,4}(?=`)
      | (?P<proper>(?<=[a-z,][ ])[A-Z][a-z]{2,30})          # capitalised in mid-sentence
    )(?![\w-])""",
    re.VERBOSE,
)


def key(name: str) -> str:
    """Equal for PgBouncer, pgbouncer and pg_bouncer."""
    return "".join(words.WORD.findall(name)).casefold()


def spelled_in(name: str) -> re.Pattern[str]:
    """Finds any spelling of the name, as a whole word or as whole parts of an identifier."""
    letters = r"[ _./-]?".join(map(re.escape, key(name)))
    return re.compile(rf"(?:(?<![A-Za-z0-9])|(?<![A-Z])(?=[A-Z]))(?i:{letters})s?(?![a-z0-9])")


def names_in(text: str) -> Iterator[str]:
    for found in _NAME.finditer(text[:_READ_CHARS]):
        name = found[0].rpartition("/")[2] if found["path"] else found[0]
        if len(name) > 2 and name.lower() not in (*MONTHS, *WEEKDAYS):
            yield name


def named_with(name: str, texts: Iterable[tuple[Hashable, str]], limit: int) -> list[str]:
    """The names that go with it in the most sources. Each text comes with its session or record."""
    sources: dict[str, set[Hashable]] = defaultdict(set)
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    plain: Counter[str] = Counter()
    for source, text in texts:
        plain.update(filter(str.islower, text[:_READ_CHARS].split()))
        for other in names_in(text):
            sources[key(other)].add(source)
            spellings[key(other)][other] += 1
    own = {key(name), key(name) + "s", key(file_name(name))}
    # A word that is as often in lower case was capitalised for emphasis, or in a heading.
    others = [one for one in sources if one not in own and plain[one] < spellings[one].total()]
    others.sort(key=lambda one: (-len(sources[one]), -spellings[one].total(), one))
    least = 2 if others and len(sources[others[0]]) > 3 else 1
    return [spellings[one].most_common(1)[0][0] for one in others[:limit] if len(sources[one]) >= least]
