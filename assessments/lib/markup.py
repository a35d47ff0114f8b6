"""Markdown and code as HTML. The text is hostile: no raw HTML, no images, no inline styles."""

import functools
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.token import STANDARD_TYPES
from pygments.util import ClassNotFound

# Past these sizes text is shown plain, since lexers and parsers can be slow on crafted input.
MAX_HIGHLIGHTED_CHARS = 100_000
MAX_HIGHLIGHTED_LINE_CHARS = 1000
MAX_MARKDOWN_CHARS = 200_000


def render_markdown(text: str, *, typed: bool = False) -> SafeString:
    """People paste code without fences, so `typed` text keeps indentation and backslashes."""
    if len(text) > MAX_MARKDOWN_CHARS:
        return mark_safe(f'<pre tabindex="0">{escape(text)}</pre>')
    return SafeString((_typed if typed else _markdown).render(text))


def highlight_lines(lines: Sequence[str], path: str) -> list[SafeString]:
    """One piece of HTML for each line, coloured by the language that the path suggests."""
    name = PurePosixPath(path)
    return _highlight(lines, _lexer_for_file(f"file{name.suffix}" if name.suffix else name.name))


def _highlight(lines: Sequence[str], lexer: Lexer | None) -> list[SafeString]:
    source = "\n".join(lines)
    too_long = len(source) > MAX_HIGHLIGHTED_CHARS or any(
        len(line) > MAX_HIGHLIGHTED_LINE_CHARS for line in lines
    )
    if lexer is None or too_long:
        return [escape(line) for line in lines]
    rendered = [""]
    for _, kind, value in lexer.get_tokens_unprocessed(source + "\n"):
        css = STANDARD_TYPES.get(kind, "")
        for index, piece in enumerate(value.split("\n")):
            if index:
                rendered.append("")
            coloured = css and piece.strip()
            rendered[-1] += (
                f'<span class="t-{css}">{escape(piece)}</span>' if coloured else escape(piece)
            )
    if len(rendered) != len(lines) + 1:
        return [escape(line) for line in lines]
    return [mark_safe(line) for line in rendered[:-1]]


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


_markdown = _parser()
_typed = _parser("newline", "escape", "entity", "reference", "lheading")
