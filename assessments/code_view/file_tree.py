"""A project's paths as the rows of a folding tree."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from hashlib import blake2s
from itertools import accumulate
from typing import Literal

from django.utils.crypto import salted_hmac

from assessments.diffs.display import readable
from assessments.masking import Mask

# In a larger project, a folder is drawn only if it holds a change or was asked for.
MAX_DRAWN_WHOLE = 300
# A smaller one has all its folders open.
MAX_OPEN_WHOLE = 25
# What lies deeper is listed in the folder at this depth.
MAX_DEPTH = 24


@dataclass(frozen=True)
class TreeRow:
    """A "folder" row is followed by its contents and an "end"; a "link" is a folder left out."""

    kind: Literal["file", "folder", "link", "end"]
    name: str = ""
    key: str = ""
    is_open: bool = False


def path_key(path: str) -> str:
    """Stands for a path in an address, where the path itself could name the candidate."""
    return blake2s(path.encode(errors="replace"), key=_secret(), digest_size=6).hexdigest()


@cache
def _secret() -> bytes:
    return salted_hmac(__name__, "path", algorithm="sha256").digest()


def find_path(paths: Iterable[str], key: str) -> str | None:
    return next((path for path in paths if path_key(path) == key), None) if key else None


def tree_rows(
    paths: Collection[str], marked: Iterable[str], folder_key: str, mask: Mask
) -> list[TreeRow]:
    """Folders before files. Those above a `marked` path, and the one asked for, are open."""
    asked = find_path((f for path in paths for f in _folders(path)), folder_key)
    opened = {f for path in (*marked, f"{asked}/" if asked else "") for f in _folders(path)}
    rows: list[TreeRow] = []
    inside: list[str] = []
    left_out = None
    for path in sorted(paths, key=_order):
        if left_out and path.startswith(left_out):
            continue
        while inside and not path.startswith(f"{inside[-1]}/"):
            inside.pop()
            rows.append(TreeRow("end"))
        for folder in list(_folders(path))[len(inside) :]:
            if len(paths) > MAX_DRAWN_WHOLE and folder not in opened:
                rows.append(TreeRow("link", _name(folder, mask), path_key(folder)))
                left_out = f"{folder}/"
                break
            is_open = folder in opened or len(paths) <= MAX_OPEN_WHOLE
            rows.append(TreeRow("folder", _name(folder, mask), path_key(folder), is_open))
            inside.append(folder)
        else:
            rows.append(TreeRow("file", _name(path, mask), path_key(path)))
    return rows + [TreeRow("end")] * len(inside)


def _folders(path: str) -> Iterator[str]:
    return accumulate(path.split("/", MAX_DEPTH)[:-1], "{}/{}".format)


def _order(path: str) -> list[tuple[bool, str, str]]:
    *folders, name = path.split("/", MAX_DEPTH)
    return [*((False, each.casefold(), each) for each in folders), (True, name.casefold(), name)]


def _name(path: str, mask: Mask) -> str:
    # Masked whole, since a login is known by the folder above it.
    return readable(mask(path).split("/", MAX_DEPTH)[-1])
