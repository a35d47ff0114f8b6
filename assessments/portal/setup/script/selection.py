"""Which files are left out of a snapshot or a submission, and why."""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from assessments.portal.setup.script.files import Json
from assessments.portal.setup.script.terminal import printable

# Folders that hold nothing written by hand, wherever they are.
INSTALLED = {
    **dict.fromkeys(("node_modules", "bower_components", ".pnpm-store"), "dependencies"),
    **dict.fromkeys((".venv", ".tox", ".nox", ".gradle", ".terraform"), "dependencies"),
    **dict.fromkeys(("__pycache__", ".pytest_cache", ".mypy_cache"), "build_output"),
    **dict.fromkeys((".ruff_cache", ".next", ".nuxt", ".svelte-kit", ".turbo"), "build_output"),
    **dict.fromkeys((".parcel-cache", ".dart_tool", "__MACOSX"), "build_output"),
}
# Names that source folders have too, so they count only beside a build file.
BUILT = {
    **dict.fromkeys(("vendor", "deps", "Pods"), "dependencies"),
    **dict.fromkeys(("build", "_build", "dist", "target", "obj", "htmlcov"), "build_output"),
}
BUILD_FILE = re.compile(
    r"(package|composer)\.json|(pyproject|Cargo)\.toml|setup\.py|go\.mod|pom\.xml|mix\.exs"
    r"|build\.(gradle(\.kts)?|sbt)|CMakeLists\.txt|(Make|Gem|Pod)file|.*\.[cf]sproj"
)
UNSAFE_NAME = re.compile(
    r"[\x00-\x1f\x7f-\x9f\\\ud800-\udfff]|^.:|^.{1025}|(^|/)((\.git|git~1)[. ]*|\.\.?|)(/|$)",
    re.IGNORECASE,
)
REASONS = {
    "dependencies": "dependencies",
    "build_output": "build output",
    "large_file": "too large a file",
    "too_many_files": "too many files",
    "project_too_large": "the project is too large",
    "link": "a link that leaves the project",
    "unreadable": "cannot be read",
    "name": "a name that cannot be stored",
}


def generated_folder(top: Path, folder: str, tracked: bool, guess: bool) -> str:
    """Why this folder is not the candidate's writing, or an empty string."""
    parent, name = posixpath.split(folder)
    if name in INSTALLED:
        return INSTALLED[name]
    if (top / folder / "pyvenv.cfg").exists():
        return "dependencies"
    if guess and name in BUILT and not tracked:
        beside = (path.name for path in (top / parent).glob("*"))
        return BUILT[name] if any(map(BUILD_FILE.fullmatch, beside)) else ""
    return ""


def folders_of(paths: Collection[str]) -> set[str]:
    """Every folder above these files."""
    found: set[str] = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in found:
            found.add(path)
    return found


def outermost(path: str, folders: Collection[str]) -> str:
    """The first of these folders on the way down to the file, or an empty string."""
    end = path.find("/") if folders else -1
    while end != -1 and path[:end] not in folders:
        end = path.find("/", end + 1)
    return "" if end == -1 else path[:end]


def leaves_project(path: str, target: str) -> bool:
    """Whether a link could point outside. After a name, which may be a link, ".." can."""
    parts = [part for part in target.split("/") if part not in ("", ".")]
    ups = parts.count("..")
    if ".." in parts[ups:] or ups > path.count("/"):
        return True
    odd = re.search(r"^/|^.:|[\\\x00\ud800-\udfff]", target, re.DOTALL)
    return bool(odd) or not 0 < len(target.encode()) <= 1024


def refused_files(sizes: dict[str, int], limits: Json) -> dict[str, str]:
    """Take out of `sizes` each file that the server would refuse."""
    left_out = {path: "large_file" for path, size in sizes.items() if size > limits["file_bytes"]}
    left_out.update({path: "name" for path in sizes if UNSAFE_NAME.search(path)})
    for path in left_out:
        del sizes[path]
    return left_out


def over_limits(sizes: dict[str, int], original: Collection[str], limits: Json) -> dict[str, str]:
    """Take files out of `sizes` until the project fits, sparing the `original` ones if it can."""
    left_out = {}
    if (excess := len(sizes) - limits["files"]) > 0:
        # Whole folders go, the fullest first: a dump of data, before the source beside it.
        new_folders = folders_of(sizes) - folders_of(original)
        groups = {path: outermost(path, new_folders) or path for path in sizes}
        counts = Counter(groups.values())
        for group in sorted(counts, key=lambda name: (name in original, -counts[name], name)):
            if excess > 0:
                left_out[group if group in sizes else f"{group}/"] = "too_many_files"
                excess -= counts[group]
        for path, group in groups.items():
            if group in left_out or f"{group}/" in left_out:
                del sizes[path]

    if (excess := sum(sizes.values()) - limits["project_bytes"]) > 0:
        for path in sorted(sizes, key=lambda name: (name in original, -sizes[name], name)):
            if excess > 0:
                left_out[path] = "project_too_large"
                excess -= sizes.pop(path)
    return left_out


def describe_left_out(left_out: dict[str, str], shown: int = 8) -> str:
    named = [f"{path} ({REASONS[reason]})" for path, reason in sorted(left_out.items())]
    rest = f", and {len(named) - shown} more" if len(named) > shown else ""
    return printable(", ".join(named[:shown]) + rest)
