"""Joins the modules of `script/` into the one file that candidates download and can read."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

PACKAGE = "assessments.portal.setup.script."
HEADER = '''#!/usr/bin/env python3
"""Connect one project folder to your Hermes assessment, and submit your work.

It needs git and Python 3.9+, installs nothing, and talks only to the address you give it (and to
the starter's repository, if there is one). It writes .hermes/ and a marked block in .env.local,
and tells git to ignore them. Your own settings and your other projects stay as they are.

Only if the notice that you accepted names them, it sends snapshots of this project while `run`,
`watch` or `test` is running, and adds hooks to your editor's settings for this project.
"""
'''


@cache
def script_source() -> str:
    """Each module after those that it imports, under one list of imports."""
    paths = sorted(Path(__file__).with_name("script").glob("[!_]*.py"))
    sources = {path.stem: path.read_text("utf-8") for path in paths}
    modules = {name: ast.parse(source) for name, source in sources.items()}
    needs: dict[str, list[str]] = {name: [] for name in modules}
    whole: set[str] = set()
    named: dict[str, set[str]] = defaultdict(set)
    for name, module in modules.items():
        for node in _imports(module):
            if isinstance(node, ast.Import):
                whole.add(ast.unparse(node))
            elif (origin := node.module or "").startswith(PACKAGE):
                needs[name].append(origin.removeprefix(PACKAGE))
            else:
                named[origin].update(map(ast.unparse, node.names))
    future, *others = (f"from {m} import {', '.join(sorted(named[m]))}" for m in sorted(named))
    sections = ["\n".join([HEADER, future, "", *sorted(whole), *others])]
    for name in TopologicalSorter(needs).static_order():
        start = max(node.end_lineno or 0 for node in _imports(modules[name]))
        title = f"# ---- {ast.get_docstring(modules[name])}"
        sections.append(f"{title}\n\n" + "\n".join(sources[name].split("\n")[start:]).strip())
    return "\n\n\n".join(sections) + "\n"


def _imports(module: ast.Module) -> Iterator[ast.Import | ast.ImportFrom]:
    return (node for node in module.body if isinstance(node, ast.Import | ast.ImportFrom))
