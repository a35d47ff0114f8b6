"""File paths as the project knows them, so that they match the submission's."""

import re

_STATED_ROOT = re.compile(
    r"(?:<cwd>|working directory(?: is)?:?\**[ \t]{1,4}\(?|working in the directory: "
    r"|workspace path: |working directory is now '|workspace directories:\**\s{1,8}- )"
    r"((?:/|[A-Za-z]:[\\/])[^\n<>)']{1,300})",
    re.IGNORECASE,
)
_FOLDER_IN_HOME = re.compile(r"(?:(?:[A-Za-z]:)?/(?:home|Users)/[^/]+|/root)/(?!\.)(?:[^/]+/)?")
_DRIVE = re.compile(r"^/?([A-Za-z]):")


def stated_root(text: str) -> str:
    """The working directory that a tool's context names, or an empty string."""
    found = _STATED_ROOT.search(text)
    root = found[1].partition(". ")[0].strip() if found else ""
    return root.replace("\\", "/").rstrip("/.")


def project_path(path: str, root: str) -> str:
    path = path.strip().replace("\\", "/")
    if _DRIVE.match(root):
        # Editors write a drive as C:, c: or /c:.
        root, path = (_DRIVE.sub(lambda drive: f"{drive[1].upper()}:", p) for p in (root, path))
    if root:
        path = path.removeprefix(root + "/")
    elif home := _FOLDER_IN_HOME.match(path):
        # With no stated root, the first folder in the home is the safest guess: it can
        # leave folders in front of the true path, but never cuts any of it off.
        path = path[home.end() :]
    return path.removeprefix("./")
