"""Markdown from a transcript, which is hostile text: it may not run, fetch, or cost more than its share."""

import re
from collections.abc import Sequence
from time import thread_time

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.ruler import StateBase
from markdown_it.token import Token
from markdown_it.utils import EnvType, OptionsDict
from markupsafe import Markup, escape

from brain_server.web.highlighting import coloured

_WEB_ADDRESS = re.compile(r"https?://[^/\\]", re.IGNORECASE)
_CODE_SPAN = re.compile(r"(`[^`\n]{1,200}`)")
_LINK = re.compile(r"!?\[([^\[\]\n]{1,200})\]\([^\s()\0]{1,500}\)")
_MARKS = re.compile(
    r"""^\#{1,6}\ | ^```\w*$  # a heading's or a fence's
    | (?<![\w/*])\*\*(?=[^\s/*.]) | (?<![\s/*])\*\*(?![\w/*])  # bold's, which are not a glob's or a power's
    """,
    re.MULTILINE | re.VERBOSE,
)
_BOLD = re.compile(r"(?<![\w/*])\*\*([^\W_][^*\n]{0,200})(?<![\s/(])\*\*(?![\w/*])")
_MOST_GROWTH = 8  # times the text, which is where a table of empty cells ends up as plain text
_DEEPEST = 20
_HEADINGS_DEMOTED_BY = 2  # so that the page's own outline stays on top


class _OutOfTimeError(Exception):
    pass


class _Renderer(RendererHTML):
    """Each method is named for the token that it renders."""

    def softbreak(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return "\n" if env["reflow"] else "<br>\n"

    def table_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return '<table tabindex="0">\n'  # so that a keyboard can scroll a wide one

    def link_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return _anchor(str(tokens[idx].attrs["href"]))

    def image(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        token = tokens[idx]
        label = f"[image: {token.content}]" if token.content else "[image]"
        return f"{_anchor(str(token.attrs['src']))}{escape(label)}</a>"

    def fence(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        language = next(iter(tokens[idx].info.split()), "")
        code = coloured(tokens[idx].content, language, env["deadline"])
        return f'<pre tabindex="0"><code>{code}</code></pre>\n'

    code_block = fence

    def heading_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return f"<h{_heading_level(tokens[idx])}>"

    def heading_close(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return f"</h{_heading_level(tokens[idx])}>\n"

    def th_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        # The parser aligns cells with inline styles, which the content security policy forbids.
        token = tokens[idx]
        side = str(token.attrs.get("style", "")).removeprefix("text-align:")
        return f'<{token.tag} class="{side}">' if side in ("center", "right") else f"<{token.tag}>"

    td_open = th_open


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Every link is parsed, so that its label reads well. `_anchor` decides which ones lead anywhere."""
        return True


def _anchor(address: str) -> str:
    """Only web addresses are followed. Any other, such as a file on the author's laptop, is just named."""
    if _WEB_ADDRESS.match(address):
        return f'<a href="{escape(address)}" rel="noopener noreferrer nofollow">'
    return f'<a title="{escape(address[:300])}">'


def _heading_level(token: Token) -> int:
    return min(int(token.tag[1]) + _HEADINGS_DEMOTED_BY, 6)


def _watch_clock(state: StateBase, *_: object) -> bool:
    """A rule that never matches. Unmatched brackets or a vast table take far longer to parse than prose."""
    if thread_time() > state.env["deadline"]:
        raise _OutOfTimeError
    return False


_parser = _Parser("js-default", {"html": False, "maxNesting": _DEEPEST}, renderer_cls=_Renderer)
_parser.disable("reference")  # one long address, cited a thousand times, would make a huge page
_parser.inline.ruler.before("text", "clock", _watch_clock)
# `alt` also has it asked whether each line ends a paragraph, table or list.
_parser.block.ruler.before("table", "clock", _watch_clock, {"alt": ["paragraph", "blockquote", "list"]})


def rendered(text: str, deadline: float, *, reflow: bool = False) -> Markup:
    """As HTML; or as plain text if that is far longer, or the thread's CPU time passes `deadline` first.

    In a chat, the end of a line is meant. A document is wrapped to its editor's width, and needs `reflow`.
    """
    if thread_time() > deadline:
        return _plain(text)
    env = {"deadline": deadline, "reflow": reflow}
    try:
        tokens = _parser.parse(text, env)
    except _OutOfTimeError:
        return _plain(text)
    if any(token.level >= _DEEPEST - 1 for token in tokens):  # the parser has dropped what lies deeper
        return _plain(text)
    html = _parser.renderer.render(tokens, _parser.options, env)
    return Markup(html) if len(html) <= _MOST_GROWTH * len(text) + 500 else _plain(text)


def without_marks(excerpt: str) -> str:
    """A piece of Markdown that is too short to parse, as plain text. Code keeps its ticks and its content."""
    code = _CODE_SPAN.findall(excerpt)
    prose = _CODE_SPAN.sub("\0", excerpt.replace("\0", ""))
    first, *following = _MARKS.sub("", _LINK.sub(r"\1", prose)).split("\0")
    return first + "".join(span + words for span, words in zip(code, following, strict=False))


def without_bold(output: str) -> str:
    """What a program printed, which is seldom Markdown. So only marks that surely make words bold are taken out."""
    return _BOLD.sub(r"\1", output)


def _plain(text: str) -> Markup:
    return Markup('<p class="verbatim">{}</p>').format(text)
