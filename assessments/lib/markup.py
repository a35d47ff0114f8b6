"""Markdown and code as HTML, or as plain text where that would take too long."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from html import escape
from typing import TypeVar

from django.utils.safestring import SafeString, mark_safe

from assessments.lib import bounded, markup_parsers

logger = logging.getLogger(__name__)

MAX_MARKDOWN_CHARS = 200_000
MAX_SECONDS = 0.75
# About five times what ordinary text takes.
SECONDS_PER_CHAR = 20e-6
# With less left, a try would cost more in starting a new process than it was allowed.
_MIN_SECONDS = 0.3

T = TypeVar("T")


class _Allowance(threading.local):
    """CPU time, shared by a page's texts so that many slow ones cannot each take the most.

    It grows with the text to be shown, and with the time spent on anything else. Once a text
    has used it all, only time fills it again.
    """

    seconds = MAX_SECONDS
    last_used_at = 0.0
    ran_out = False

    def run(self, chars: int, function: Callable[..., T], *arguments: object) -> T | None:
        earned = time.monotonic() - self.last_used_at
        earned += 0 if self.ran_out else chars * SECONDS_PER_CHAR
        self.seconds = min(self.seconds + earned, MAX_SECONDS)
        result, used = None, 0.0
        try:
            if self.seconds >= _MIN_SECONDS:
                result, used = bounded.for_pages.run(function, *arguments, seconds=self.seconds)
                self.ran_out = False
        except bounded.OverBudget:
            used, self.ran_out = self.seconds, True
        except Exception as error:  # The text can still be shown. The error may quote it.
            logger.warning("Text is shown plain after %s.", type(error).__name__)
            used = self.seconds
        self.seconds -= used
        self.last_used_at = time.monotonic()
        return result


_allowance = _Allowance()


def render_markdown(text: str, *, typed: bool = False) -> SafeString:
    """People paste code without fences, so `typed` text keeps indentation and backslashes."""
    html = None
    if len(text) <= MAX_MARKDOWN_CHARS:
        html = _allowance.run(len(text), markup_parsers.markdown_html, str(text), typed)
    if html is None:
        html = f'<pre tabindex="0">{escape(text)}</pre>'
    return mark_safe(html)


def highlight_lines(lines: Sequence[str], path: str) -> list[SafeString]:
    """One piece of HTML for each line, coloured by the language that the path suggests."""
    html = None
    if markup_parsers.may_highlight(lines):
        html = _allowance.run(sum(map(len, lines)), markup_parsers.file_html, lines, path)
    return [mark_safe(line) for line in html or map(escape, lines)]
