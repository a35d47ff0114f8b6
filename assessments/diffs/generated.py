"""Tells files that a program wrote from files that someone worked on."""

import re
from itertools import islice

from assessments.diffs.changes import FileChange

_PATH = re.compile(
    r"""
    (^|/) (node_modules|__pycache__|\.venv|venv|site-packages|dist|\.next|\.tox|htmlcov
           |\.(pytest|mypy|ruff)_cache|[^/]{1,100}\.egg-info) /
    | ^build/
    | (^|/) (package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|packages\.lock\.json
             |go\.sum|\.DS_Store|Thumbs\.db|\.coverage) $
    | (\.(lock|lockb|pyc|pyo|class|o|min\.js|min\.css|js\.map|css\.map|pb\.go)|_pb2\.py) $
    """,
    re.VERBOSE,
)
_BANNER = re.compile(r"^\W{1,20}(@generated\b|Code generated .{0,200}DO NOT EDIT)")
_BANNER_LINES = 5


def is_generated(change: FileChange) -> bool:
    """True for lock files, dependencies, build output and files under a generator's banner."""
    if _PATH.search(change.path):
        return True
    return any(
        line.new_number is not None
        and line.new_number <= _BANNER_LINES
        and _BANNER.match(line.text)
        for line in islice(change.lines, 2 * _BANNER_LINES)
    )
