"""Unicode normalization in linear time."""

import re
import unicodedata
from typing import Literal

# Python sorts a run of combining marks in quadratic time. Unicode's annex 15 allows runs of 30 to
# be set apart by a joiner. The two Japanese sound marks count as letters, and decompose into marks.
_LONG_RUN = re.compile(r"(?:[^\w\0-\u02ff]|[\uff9e\uff9f]){30}(?=[^\0-\u02ff])")
_JOINER = "\u034f"


def normalized(form: Literal["NFC", "NFKC"], text: str) -> str:
    return text if text.isascii() else unicodedata.normalize(form, _LONG_RUN.sub(_set_apart, text))


def _set_apart(run: re.Match[str]) -> str:
    has_marks = any(map(unicodedata.combining, unicodedata.normalize("NFKD", run[0])))
    return run[0] + _JOINER if has_marks else run[0]
