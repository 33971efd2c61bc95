"""Putting users' text into Markdown, front matter and file names so that it stays text."""

import json
import re
import unicodedata
from collections.abc import Mapping

from brain_sync.format.text import one_line, printable

Property = str | int | bool | list[str]

_SLUG_CHARS = 40  # with the folders round it, well inside Windows' 260
_MARKUP = re.compile(r"[\\`*_\[\]<>#|~=$%&!^]|:(?=//)|(?<=www)\.")  # Obsidian's and GitHub's too
_NOT_YAML = re.compile("[\u2028\u2029\ufeff\ufffe\uffff]")
_BACKTICKS = re.compile("`{3,}")
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n.*?\n---[ \t]*\n", re.DOTALL)
_OPENING_FENCE = re.compile(r"^(`{3,})text[ \t]*\n", re.MULTILINE)


def slug(text: str) -> str:
    """Lower-case ASCII, which every file system stores and compares alike. It may be empty."""
    letters = unicodedata.normalize("NFKD", text[: 10 * _SLUG_CHARS]).encode("ascii", "ignore").decode()
    return "-".join(re.findall("[a-z0-9]+", letters.lower()))[:_SLUG_CHARS].strip("-")


def inline(text: str, width: int = 120) -> str:
    """One line in which nothing acts as markup."""
    return _MARKUP.sub(r"\\\g<0>", one_line(printable(text), width))


def block(text: str) -> str:
    """A fence that the text cannot close. Inside one, nothing is a link, an embed, a tag or HTML."""
    fence = "`" * max((len(run) + 1 for run in _BACKTICKS.findall(text)), default=3)
    return f"{fence}text\n{printable(text)}\n{fence}\n"


def front_matter(properties: Mapping[str, Property]) -> str:
    """Empty properties are left out. JSON is YAML, and no value can break out of its quotes."""
    lines = [f"{name}: {_yaml(value)}\n" for name, value in properties.items() if value]
    return f"---\n{''.join(lines)}---\n"


def text_of(page: str) -> str:
    """What a memory's page says: all below its front matter, less the fence that `block` put round it."""
    body = _FRONT_MATTER.sub("", page)
    opening = _OPENING_FENCE.search(body)
    if opening:
        rest = body[opening.end() :]
        closings = list(re.finditer(rf"^{opening[1]}[ \t]*$\n?", rest, re.MULTILINE))
        if closings:
            body = body[: opening.start()] + rest[: closings[-1].start()] + rest[closings[-1].end() :]
    return body.strip()


def _yaml(value: Property) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_yaml, value))}]"
    if isinstance(value, str):
        value = _NOT_YAML.sub("\ufffd", printable(value))
    return json.dumps(value, ensure_ascii=False)
