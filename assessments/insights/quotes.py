"""Checks that a model's quote is really in the text that it cites."""

import html
import re

from assessments.llm.context import clean

# Fewer letters than this are found in almost any text, and so show nothing.
MIN_LETTERS = 6
MAX_QUOTE_CHARS = 1000
_QUOTE_MARKS = "\"'‘’“”`"
_PLAIN = str.maketrans("‘’“”–—", "''\"\"--")


def find_quote(quote: str, text: str) -> str | None:
    """The quoted words as `text` has them. Spacing, case and styles of quote mark may differ."""
    if len(quote) > MAX_QUOTE_CHARS:
        return None
    text = clean(text)
    # The model read escaped text, and may copy it either way, or wrap it.
    unescaped = html.unescape(quote)
    bare = unescaped.strip().strip(_QUOTE_MARKS).removesuffix("...").strip("…")
    for form in dict.fromkeys((quote, unescaped, bare)):
        words = form.translate(_PLAIN).split()
        pattern = r"\s+".join(map(re.escape, words))
        if words and (found := re.search(pattern, text.translate(_PLAIN), re.IGNORECASE)):
            passage = text[found.start() : found.end()]
            if _letters(passage) >= min(MIN_LETTERS, max(_letters(text), 1)):
                return passage
    return None


def _letters(text: str) -> int:
    return sum(map(str.isalnum, text))
