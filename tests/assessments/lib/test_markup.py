import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assessments.lib import markup
from assessments.lib.markup import highlight_lines, render_markdown


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script><img src=x onerror=alert(1)>",
        "![pixel](https://example.com/p.png)",
        "[go](javascript:alert(1))",
        '```"><script>\n<script>alert(1)</script>\n```',
        "|a|\n|-:|\n|<iframe>|",
    ],
)
def test_markdown_runs_and_loads_nothing(text):
    assert not re.search(r'<script|<img|<iframe|href="javascript|style=', render_markdown(text))


def test_code_is_highlighted():
    assert '<span class="t-k">def</span>' in render_markdown("```python\ndef f(): ...\n```")


@given(st.lists(st.text(" \t\r\"'<>&#\\ax1(", max_size=20), max_size=6))
def test_highlighting_keeps_every_line_as_it_was(lines):
    shown = [re.sub(r"</?span[^>]*>", "", line) for line in highlight_lines(lines, "a.py")]
    assert "<" not in "".join(shown)
    assert [html.unescape(line) for line in shown] == lines


@pytest.mark.parametrize(
    "text",
    [
        "def f():\n    if x:\n        return 1",
        "Edit __init__.py",
        r"Match \d+\.\d+ in C:\\work, and keep &amp; as it is",
        "[note]: keep",
        "Ran 3 tests\n-----",
    ],
)
def test_typed_text_loses_nothing(text):
    shown = html.unescape(re.sub("<hr />", "-----", render_markdown(text, typed=True)))
    assert re.sub("</?p>", "", shown).strip() == text


@pytest.fixture
def own_allowance(monkeypatch):
    """What a test uses up would otherwise be missing in the next."""
    monkeypatch.setattr(markup, "_allowance", markup._Allowance())


def test_a_table_that_would_swell_is_shown_as_its_text(own_allowance):
    table = "|<b>" * 500 + "\n" + "|-" * 500 + "\n" + "a\n" * 100
    assert render_markdown(table) == f'<pre tabindex="0">{html.escape(table)}</pre>'


def test_code_on_which_the_lexer_backtracks_keeps_every_line(own_allowance):
    lines = ['\\"' * 480] * 30
    shown = [re.sub(r"</?span[^>]*>", "", line) for line in highlight_lines(lines, "a.js")]
    assert [html.unescape(line) for line in shown] == lines
