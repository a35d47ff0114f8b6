"""Tells the project's code from notes, tools' settings, generated files and files elsewhere."""

import re

_ELSEWHERE = re.compile(r"[/~%]|\.\./|[A-Za-z]:/")
_TEMPORARY = re.compile(r"(?:/private)?/(?:tmp|var|dev|etc)/[^/]*+$|.*?/AppData/")
_NOT_CODE = re.compile(
    r"""
    [$`]                                    # a shell's variable, which could be anywhere
    | (?:^|/) (?: \.(?:git|github|vscode|idea|claude|codex|cursor|gemini|cline|clinerules|continue
                     |opencode|hermes|venv|tox|next|config|cache)
                | venv | node_modules | __pycache__ | dist | htmlcov ) /
    | (?:^|/) (?: \.\w{1,30}ignore | \.git(?:attributes|keep|modules) | \.editorconfig | \.DS_Store
                | \.(?:cursor|cline)rules | \.aider[^/]*+ | \.env[^/]*+ | \.coverage | \.mcp\.json
                | opencode\.jsonc? | hermes_setup\.py | package-lock\.json | pnpm-lock\.yaml
                | go\.sum | README | LICEN[CS]E | NOTICE | NOTES | TODO | CHANGELOG | AUTHORS ) $
    | \. (?: md | mdc | markdown | rst | adoc | txt | pdf | docx | png | jpe?g | gif | webp | svg
           | log | out | tmp | bak | orig | diff | patch | lock | lockb | pyc ) $
    """,
    re.VERBOSE | re.IGNORECASE,
)
_CODE_AS_TEXT = re.compile(r"(?:^|/)(?:CMakeLists|(?:requirements|constraints)[\w.-]{0,30})\.txt$")


def is_project_code(path: str, *, root_known: bool = True) -> bool:
    """Whether a change to this file can change what the project does. Tests and settings count.

    Paths inside the project are relative. Where its root is not known, an absolute one may be too.
    """
    path = path.replace("\\", "/")
    if _ELSEWHERE.match(path) and (root_known or _TEMPORARY.match(path)):
        return False
    return bool(path) and (not _NOT_CODE.search(path) or bool(_CODE_AS_TEXT.search(path)))
