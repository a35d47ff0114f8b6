"""Markdown and code as HTML. The text is hostile: no raw HTML, no images, no inline styles.

Lexers backtrack on crafted input, so `markup` runs these functions under a limit.
"""

import functools
from collections.abc import Sequence
from html import escape
from itertools import pairwise
from pathlib import PurePosixPath
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.token import STANDARD_TYPES
from pygments.util import ClassNotFound

MAX_HIGHLIGHTED_CHARS = 100_000
MAX_HIGHLIGHTED_LINE_CHARS = 1000
# Tables fill in their missing cells, and every use of a reference repeats its address.
MAX_HTML_PER_CHAR = 40


def markdown_html(text: str, typed: bool) -> str | None:
    """None if it would be far larger than the text."""
    html: str = (_typed if typed else _markdown).render(text)
    return html if len(html) <= MAX_HTML_PER_CHAR * len(text) + 1000 else None


def markdown_headings(text: str) -> list[tuple[int, int, str]]:
    """Each one's first line, the line after it, and its words."""
    return [
        (opening.map[0], opening.map[1], content.content[:200])
        for opening, content in pairwise(_blocks.parse(text))
        if opening.type == "heading_open" and opening.map
    ]


def may_highlight(lines: Sequence[str]) -> bool:
    lengths = [len(line) for line in lines]
    size = sum(lengths) + len(lines)
    return 0 < size <= MAX_HIGHLIGHTED_CHARS and max(lengths) <= MAX_HIGHLIGHTED_LINE_CHARS


def file_html(lines: Sequence[str], path: str) -> list[str]:
    name = PurePosixPath(path)
    return _highlight(lines, _lexer_for_file(f"file{name.suffix}" if name.suffix else name.name))


def _highlight(lines: Sequence[str], lexer: Lexer | None) -> list[str]:
    if lexer is None or not may_highlight(lines):
        return [escape(line) for line in lines]
    rendered = [""]
    for _, kind, value in lexer.get_tokens_unprocessed("\n".join(lines) + "\n"):
        css = STANDARD_TYPES.get(kind, "")
        for index, piece in enumerate(value.split("\n")):
            if index:
                rendered.append("")
            coloured = css and piece.strip()
            rendered[-1] += (
                f'<span class="t-{css}">{escape(piece)}</span>' if coloured else escape(piece)
            )
    return rendered[:-1] if len(rendered) == len(lines) + 1 else [escape(line) for line in lines]


@functools.lru_cache(maxsize=256)
def _lexer_for_file(name: str) -> Lexer | None:
    try:
        return get_lexer_for_filename(name)
    except ClassNotFound:
        return None


@functools.lru_cache(maxsize=256)
def _lexer_for_language(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language)
    except ClassNotFound:
        return None


def _code_block(_: RendererHTML, tokens: Sequence[Token], index: int, *__: Any) -> str:
    token = tokens[index]
    lexer = _lexer_for_language(token.info.strip().partition(" ")[0][:40])
    code = "\n".join(_highlight(token.content.removesuffix("\n").split("\n"), lexer))
    return f'<pre tabindex="0"><code>{code}</code></pre>\n'


def _link(renderer: RendererHTML, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    tokens[index].attrSet("rel", "noopener noreferrer nofollow")
    return renderer.renderToken(tokens, index, *rest)


def _cell(renderer: RendererHTML, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    # Alignment comes as a style attribute, which the content policy refuses.
    tokens[index].attrs.pop("style", None)
    return renderer.renderToken(tokens, index, *rest)


def _strong(renderer: RendererHTML, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    # Among programmers, `__init__` is a name.
    return "__" if tokens[index].markup == "__" else renderer.renderToken(tokens, index, *rest)


def _parser(*without: str) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False})
    parser.enable(["table", "strikethrough"]).disable(["image", *without])
    parser.add_render_rule("fence", _code_block)
    parser.add_render_rule("code_block", _code_block)
    parser.add_render_rule("link_open", _link)
    parser.add_render_rule("th_open", _cell)
    parser.add_render_rule("td_open", _cell)
    parser.add_render_rule("strong_open", _strong)
    parser.add_render_rule("strong_close", _strong)
    return parser


_blocks = MarkdownIt("commonmark").disable("inline")
_markdown = _parser()
_typed = _parser("newline", "escape", "entity", "reference", "lheading")
