"""Finds a dependency that a run could not import, in what its toolchain printed."""

import re
from collections.abc import Iterable

# Python and Node name a package by the start of an import.
_BY_FIRST_PART = re.compile(
    r"""
    ModuleNotFoundError:\ No\ module\ named\ '(?P<python>\w{1,100})[.']
    | (?:Cannot\ find\ (?:module|package)|Failed\ to\ (?:resolve\ import|load\ url))
      \ ['"]?(?P<node>@\w[\w.-]{0,100}/[\w.-]{1,100}|\w[\w.-]{0,100})[/'"\ ]
    """,
    re.VERBOSE,
)
# Go and Java start with a domain, which the project's own packages may share with others.
_BY_LAST_PART = re.compile(
    r"""
    (?:no\ required\ module\ provides|module\ providing)\ package\ (?P<go>[\w./~-]{1,200})
    | (?:\]|error:)\ package\ (?P<java>[\w.]{1,200})\ does\ not\ exist
    """,
    re.VERBOSE,
)


def missing_module(texts: Iterable[str], project_paths: Iterable[str]) -> str:
    """The first module that was not found and is no file or folder of the project, or "".

    Give the paths of the reference solution too: a module that the candidate was meant to write
    is their work, and no dependency.
    """
    parts = {part for path in project_paths for part in path.split("/")}
    own = parts | {part.partition(".")[0] for part in parts}
    for text in texts:
        for found in _BY_FIRST_PART.finditer(text):
            if (name := found["python"] or found["node"]) not in own:
                return name
        for found in _BY_LAST_PART.finditer(text):
            name = found["go"] or found["java"]
            if name.rpartition("/" if found["go"] else ".")[2] not in own:
                return name
    return ""
