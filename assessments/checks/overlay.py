"""The project that a job runs: the candidate's code under the task's tests. Needs no database."""

import json
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

from assessments.checks.paths import is_test, is_test_configuration
from assessments.lib.trees import LINK, Tree

MAX_MANIFEST_BYTES = 1_000_000
# The rest of a package.json, such as "type" and "exports", is part of the solution.
_PACKAGE_TEST_KEYS = ("scripts", "jest", "jest-junit", "mocha")


def is_protected(path: str, protect: Sequence[str] = ()) -> bool:
    """Whether a job has the starter's version of this file, or none, whatever the candidate did."""
    return (
        is_test(path)
        or is_test_configuration(path)
        or any(fnmatchcase(path, glob) for glob in protect)
    )


def job_files(tree: Tree, starter: Tree, hidden: Tree, protect: Sequence[str] = ()) -> Tree:
    """`altered` keeps only the paths for which the job still depends on the candidate's file."""
    restored = [path for path in starter.files if is_protected(path, protect)]
    ours = {
        path: (content, file.mode)
        for source, paths in ((starter, restored), (hidden, None))
        for path, file, content in source.contents(paths)
    }
    folders = {folder for path in ours for folder in _folders_of(path)}

    def is_theirs(path: str) -> bool:
        in_the_way = (
            path in ours or path in folders or not ours.keys().isdisjoint(_folders_of(path))
        )
        return not (in_the_way or is_protected(path, protect))

    theirs = {}
    for path, file, content in tree.contents(filter(is_theirs, tree.files)):
        if path.rpartition("/")[2] != "package.json":
            theirs[path] = (content, file.mode)
        elif file.mode != LINK:
            original = starter.read(path) if path in starter.files else b"{}"
            theirs[path] = (_with_test_keys(content, original), file.mode)
    altered = {path: why for path, why in tree.altered.items() if is_theirs(path)}
    return Tree.of(theirs | ours, altered)


def _folders_of(path: str) -> list[str]:
    return [path[:index] for index, letter in enumerate(path) if letter == "/"]


def _with_test_keys(content: bytes, original: bytes) -> bytes:
    package, starters = _json_object(content), _json_object(original)
    if package is None or starters is None:
        return original
    if all(package.get(key) == starters.get(key) for key in _PACKAGE_TEST_KEYS):
        return content
    rest = {key: value for key, value in package.items() if key not in _PACKAGE_TEST_KEYS}
    kept = {key: starters[key] for key in _PACKAGE_TEST_KEYS if key in starters}
    return json.dumps(rest | kept).encode()


def _json_object(content: bytes) -> dict[str, Any] | None:
    try:
        value = json.loads(content) if len(content) <= MAX_MANIFEST_BYTES else None
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
