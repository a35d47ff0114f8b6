"""What a command line does: whether it runs tests, and which files it writes out."""

import re
import shlex
from collections.abc import Iterator

from assessments.transcript.edits import Edit, patch_edits, replacement, unified_edits

_HEREDOC = re.compile(r"(?<!<)<<-?[ \t]?(['\"]?)(\w{1,40})\1")
_WRITTEN_FILE = re.compile(r"(?:(?<![\d>])>>?|\btee(?: -a)? ) ?['\"]?([^\s'\"<>|;&]+)")
_QUOTED = re.compile(r"'[^'\n]*'|\"[^\"\n]*\"")
_SHELL_SCRIPT = re.compile(rf"\b(?:ba|z)?sh -l?c ({_QUOTED.pattern})")
_SEPARATOR = re.compile(r"[;&|()\n]+")
# Words that only say how the real program is started.
_LAUNCHER = re.compile(
    r"\w+=\S*|-\S*|\d+[sm]?|env|time|timeout|sudo|exec|run|npx|bunx|uvx?|poetry|pipenv|pdm|hatch"
    r"|bundle|coverage|python[\d.]*|py|bash|sh|php|do|then|docker|docker-compose|compose"
)
# Words after which comes a package, folder, container or setting, and only then the program.
_TAKES_VALUE = re.compile(r"--(?:with|extra|group|directory|project|rm)|exec|-[WX]")
_TEST_PROGRAM = re.compile(
    r"pytest|py\.test|unittest|doctest|nose2|tox|nox|jest|vitest|mocha|ava|rspec|phpunit|pest"
    r"|ctest|bats|(?:run[_-]?)?tests?\.(?:py|sh)|test_\w+\.py|\w+_test\.py"
)
_BUILD_PROGRAM = re.compile(
    r"npm|pnpm|yarn|bun|deno|node|go|cargo|dotnet|mvnw?|gradlew?|make|just|mix|swift|sbt|rake"
    r"|rails|manage\.py|django-admin|artisan|playwright|bazel|flutter|dart|composer|zig|stack"
)
_TEST_TARGET = re.compile(r"(?:--)?(?:tests?(?:[:_-][\w:-]+)?|nextest|spec|jest|vitest|mocha)")
_NOT_RUNNING = {"install", "add", "build", "--version", "--help", "--collect-only"}


def runs_tests(command: str) -> bool:
    outside = "\n".join(line for line, _ in _lines_with_heredocs(command))
    outside = _SHELL_SCRIPT.sub(lambda script: f"; {script[1][1:-1]};", outside)
    return any(_is_test(step.split()) for step in _SEPARATOR.split(_QUOTED.sub("''", outside)))


def argv_line(words: list[str]) -> str:
    """A program and its arguments as one would type them."""
    if len(words) == 3 and words[1] in ("-c", "-lc") and words[0].endswith("sh"):
        return words[2]
    if len(words) == 2 and words[0] == "apply_patch":
        return f"apply_patch <<'PATCH'\n{words[1]}\nPATCH"
    return shlex.join(words)


def shell_edits(command: str) -> list[Edit]:
    """Files written or patched from a here-document."""
    edits = []
    for line, body in _lines_with_heredocs(command):
        if not body:
            continue
        if "apply_patch" in line or "applypatch" in line:
            edits += patch_edits("\n".join(body))
        elif re.search(r"\b(?:git apply|patch -)", line):
            edits += unified_edits(body)
        elif re.search(r"\b(?:cat|tee)\b", line):
            written = _WRITTEN_FILE.search(line)
            if written and not written[1].startswith("/dev/"):
                edits.append(Edit(written[1], replacement("", "\n".join(body))))
    return edits


def _is_test(words: list[str]) -> bool:
    if _NOT_RUNNING.intersection(words):
        return False
    for index, word in enumerate(words):
        program = word.rpartition("/")[2]
        if _TEST_PROGRAM.fullmatch(program):
            return True
        if _BUILD_PROGRAM.fullmatch(program):
            return any(_TEST_TARGET.fullmatch(later) for later in words[index + 1 :])
        is_value = index and _TAKES_VALUE.fullmatch(words[index - 1])
        if not (is_value or _LAUNCHER.fullmatch(word) or _LAUNCHER.fullmatch(program)):
            break
    return False


def _lines_with_heredocs(command: str) -> Iterator[tuple[str, list[str]]]:
    lines = iter(command.split("\n"))
    for line in lines:
        body = []
        if heredoc := _HEREDOC.search(line):
            for fed in lines:
                if fed.strip() == heredoc[2]:
                    break
                body.append(fed)
        yield line, body
