"""What a command line says of a run: whether it starts tests, and whose exit status it gives."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from assessments.transcript.shell_writes import Step, shell_steps

MAX_SHELL_DEPTH = 3
MAX_NAME_CHARS = 100

_SHELL = re.compile(r"(?:ba|z|da)?sh|pwsh|powershell|cmd")
_SCRIPT_FLAG = re.compile(r"-[a-z]{0,4}c|-Command|/[cC]")
# Words that only say how the real program is started.
_LAUNCHER = re.compile(
    r"\w++=.*|-.*|[\d.]++[smh]?|env|time|g?timeout|sudo|nice|nohup|exec|run|x|dlx|npx|bunx|pnpx"
    r"|uvx?|pipx|poetry|pipenv|pdm|hatch|pixi|conda|bundle|coverage|c8|nyc|cross-env|dotenv|direnv"
    r"|xvfb-run|python[\d.]*+|py|ruby|java|(?:ba|z)?sh|php|do|then|else|if|[!{.]|spring|sail",
    re.DOTALL,
)
# Options after which comes a package, a folder or a setting, and only then the program.
_TAKES_VALUE = re.compile(r"--(?:with|extra|group|directory|project|python|env-file)|-[WXn]|-cp")
# Any number of words may stand between one of these and the program that it starts.
_CONTAINER = re.compile(r"(?:docker|podman)(?:-compose)?|kubectl|devcontainer|nix")
_TEST_PROGRAM = re.compile(
    r"pytest(?:-3)?|py\.test|unittest|doctest|nose2|tox|nox|jest|vitest|mocha|ava|jasmine|tape?"
    r"|rspec|phpunit|pest|paratest|ctest|bats|gotestsum|ginkgo"
)
_TEST_FILE = re.compile(
    r"(?:run[_-]?)?tests?\.(?:py|sh)|test_\w++\.(?:py|rb)|\w*_test\.(?:py|rb)|run[_-]?tests"
    r"|\w{1,60}_tests?|org\.junit\.[\w.]++"
)
# These take a task's name first, and the rest take any number of them.
_ONE_TASK = re.compile(
    r"npm|pnpm|yarn|bun|deno|go|cargo|dotnet|mix|swift|rails|manage\.py|django-admin|django|artisan"
    r"|playwright|flutter|dart|composer|stack|bazel|meson|ng|lein|hatch|pdm"
)
_MANY_TASKS = re.compile(r"mvnw?|gradlew?|make|just|mise|task|poe|sbt|rake|turbo|nx|lerna|zig")
_BEFORE_TASK = re.compile(r"[-+].*|run|run-script|task|exec|x|workspaces?", re.DOTALL)
_TASK_OPTION = re.compile(r"-[CFwx]|--(?:filter|prefix|dir|cwd|workspace|exclude-task)|workspace")
_TEST_TASK = re.compile(
    r"(?:[\w:/.-]*[:/])?tests?(?:[:_-][\w:-]++)?|[\w:]*[a-z]Test|nextest|spec|jest|vitest|mocha"
)
# What follows "test" in the name of a task that runs none.
_OTHER_TASK = re.compile(r"[:_-](?:compile|build|lint|types|typecheck|setup|clean|prepare)$")
# How Gradle begins the name of one, as in "assembleAndroidTest".
_OTHER_GRADLE_TASK = re.compile(r"clean|(?:compile|assemble|package|lint|install)[A-Z]")
_NOT_RUNNING = {
    *("install", "add", "list", "--version", "--help", "-h", "--collect-only", "--co", "--no-run"),
    *("--list", "-list", "--listTests", "--list-tests", "--dry-run", "--init", "--fixtures"),
    *("-DskipTests", "-DskipTests=true", "-Dmaven.test.skip=true", "--show-only", "--markers"),
}
_OTHER_ENVIRONMENT = re.compile(r"lint|docs|format|fmt|mypy|typing|type|ruff|flake8|build")
# These show text that is already there, so a summary that they print is of no new run.
_READERS = {
    *("cat", "head", "tail", "less", "more", "bat", "nl", "sed", "awk", "grep", "egrep", "rg"),
    *("cut", "sort", "uniq", "tr", "wc", "tee", "jq", "diff", "ls", "find", "xargs", "tree"),
    *("echo", "printf", "git", "gh", "glab", "curl", "wget", "type", "Get-Content", "strings"),
    *("cd", "pwd", "sleep", "true", "export", "source", "set", "test", "[", "for", "done", "fi"),
}
_SAVED_TEXT = re.compile(r"[^\s-].{0,300}\.(?:log|out|output|txt|md|rst)")
_QUIET = re.compile(r"-q++|--quiet|--silent|--(?:test-)?reporter=dot")
_SEARCHES = {"grep", "egrep", "rg", "awk", "Select-String", "findstr"}
_LINE_COUNT = re.compile(r"(?:-n ?|--lines[= ]|-)(\d{1,9})")
_KEEPS_FAILURES = re.compile(r"fail|result|tests run", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class CommandLine:
    names_tests: bool
    # The name of each word, without its folder.
    names: frozenset[str]
    is_declared: bool
    # One runner is called by its own name, so no script stands between it and the exit status.
    is_direct: bool
    only_reads: bool
    # It shows a log or a document that it did not write, which may hold an old run's summary.
    shows_saved_text: bool
    # A runner is told to go through the tests without running them.
    is_dry_run: bool
    # How many steps run tests, and should each print a summary.
    test_steps: int
    # No other step could have failed in the tests' place.
    is_alone: bool
    # A status of zero means that every step that runs tests gave zero.
    success_is_of_tests: bool
    # The last step runs tests, so once they have started, any other status is theirs too.
    ends_with_tests: bool
    # How many lines of the output are kept, from its start and from its end.
    head_lines: int
    tail_lines: int
    is_searched: bool
    # The output passes through a search that may drop a failure and keep a pass.
    search_hides_failures: bool
    # The code is put aside or switched, so the tests may run on another version of it.
    switches_code: bool
    # The runner is told to print little or nothing, or its output goes to a file.
    is_quiet: bool


def read_command(command: str, *, declared: bool = False) -> CommandLine:
    steps = list(_steps(command, MAX_SHELL_DEPTH))
    programs = [_test_program(step.words) for step in steps]
    if declared and steps and not any(programs):
        programs[max((i for i, s in enumerate(steps) if not _only_reads(s.words)), default=0)] = "?"
    tested = [index for index, program in enumerate(programs) if program]
    filters = list(_filters(steps, set(tested or range(len(steps)))))
    searches = [words for words in filters if words[0] in _SEARCHES or words[:2] == ["sed", "-n"]]
    passes_status = {"&&", "|"} if any("pipefail" in step.words for step in steps) else {"&&"}
    in_background = bool(steps) and steps[-1].then == "&"
    return CommandLine(
        names_tests=bool(tested) or declared,
        names=frozenset(_name(word) for step in steps for word in step.words),
        is_declared=declared,
        is_direct=len(tested) == 1 and _is_runner(programs[tested[0]]),
        only_reads=bool(steps) and all(_only_reads(step.words) for step in steps),
        shows_saved_text=_shows_saved_text(steps),
        is_dry_run=any("--dry-run" in step.words and "rspec" in step.words for step in steps),
        test_steps=sum(steps[index].then not in ("&&", "||") for index in tested),
        is_alone=sum(step.program != "cd" for step in steps) == 1,
        success_is_of_tests=bool(tested)
        and not in_background
        and all(step.then in passes_status for step in steps[tested[0] : -1])
        and not (tested[0] and steps[tested[0] - 1].then == "||"),
        ends_with_tests=bool(programs and programs[-1]) and not in_background,
        head_lines=_kept_lines(filters, "head"),
        tail_lines=_kept_lines(filters, "tail"),
        is_searched=bool(searches),
        search_hides_failures=any(map(_hides_failures, searches)),
        is_quiet=any(
            steps[index].outputs or any(map(_QUIET.fullmatch, steps[index].words))
            for index in tested
        ),
        switches_code=any(
            step.words[:2] == ["git", "stash"] and not {"pop", "apply", "list"} & set(step.words)
            for step in steps[: tested[-1] if tested else -1]
        ),
    )


def runs_tests(command: str) -> bool:
    """Whether the command line alone shows a test run. The output may show one too."""
    return read_command(command).names_tests


def _steps(command: str, depth: int) -> Iterator[Step]:
    """A script that is handed to a shell is replaced by its own steps."""
    for step in shell_steps(command):
        if depth and (inner := list(_steps(_script(step), depth - 1))):
            yield from inner[:-1]
            yield replace(inner[-1], then=step.then)
        elif step.words:
            yield step


def _script(step: Step) -> str:
    words = [] if step.program in _READERS else step.words
    for shell, flag, script in zip(words, words[1:], words[2:], strict=False):
        if _SHELL.fullmatch(_name(shell)) and _SCRIPT_FLAG.fullmatch(flag):
            return script
    return ""


def _test_program(words: list[str]) -> str:
    """The program with which a step runs tests, or an empty string."""
    if _NOT_RUNNING.intersection(words):
        return ""
    contained, has_test_flag = False, "--test" in words
    for index, word in enumerate(words):
        program = _name(word)
        if program in ("tox", "nox") and _OTHER_ENVIRONMENT.search(" ".join(words[index:])):
            return ""
        is_value = bool(index and _TAKES_VALUE.fullmatch(words[index - 1]))
        if _TEST_PROGRAM.fullmatch(program) or (_TEST_FILE.fullmatch(program) and not is_value):
            return program
        if program in ("node", "tsx") and has_test_flag:
            return program
        if program == "go" and "-c" in words[index:]:
            return ""
        if _ONE_TASK.fullmatch(program) or _MANY_TASKS.fullmatch(program):
            return program if _names_test_task(program, words[index + 1 :]) else ""
        if program in _READERS or program in ("pip", "which", "logs", "build"):
            break
        contained = contained or bool(_CONTAINER.fullmatch(program))
        if not (contained or is_value or _LAUNCHER.fullmatch(word) or _LAUNCHER.fullmatch(program)):
            break
    return ""


def _is_runner(program: str) -> bool:
    return program in ("go", "cargo", "dotnet", "mix", "node") or bool(
        _TEST_PROGRAM.fullmatch(program)
    )


def _names_test_task(program: str, arguments: list[str]) -> bool:
    for before, word in pairwise(["", *arguments]):
        if _TASK_OPTION.fullmatch(before) or _BEFORE_TASK.fullmatch(word) or word == "playwright":
            continue
        if _TEST_PROGRAM.fullmatch(word) or _is_test_task(word):
            return True
        if _ONE_TASK.fullmatch(program):
            return (program, word) == ("npm", "t")
    return False


def _is_test_task(word: str) -> bool:
    if len(word) > MAX_NAME_CHARS or _OTHER_TASK.search(word) or _OTHER_GRADLE_TASK.match(word):
        return False
    return bool(_TEST_TASK.fullmatch(word))


def _only_reads(words: list[str]) -> bool:
    words = words[1:] if words[0] in ("do", "then", "else", "if") else words
    if words[:2] in (["git", "commit"], ["git", "push"]):
        # Their hooks may run the tests.
        return False
    return not words or _name(words[0]) in _READERS or "logs" in words[1:3]


def _shows_saved_text(steps: list[Step]) -> bool:
    others = [step for step in steps if not _only_reads(step.words)]
    written = {path for step in steps for path in step.outputs}
    written.update(word for step in others for word in step.words)
    return any(
        _SAVED_TEXT.fullmatch(word) and word not in written
        for step in steps
        if step.program in ("cat", "head", "tail", "sed", "grep", "rg") and not step.outputs
        for word in step.arguments[1:]
    )


def _filters(steps: list[Step], sources: set[int]) -> Iterator[list[str]]:
    """The steps through which the output of these ones is piped."""
    piped = False
    for index, step in enumerate(steps):
        if piped:
            yield step.words
        piped = step.then == "|" and (piped or index in sources)


def _kept_lines(filters: list[list[str]], program: str) -> int:
    """How many lines `head` or `tail` keeps. Zero if it counts in some other way."""
    given = [" ".join(words[1:]) for words in filters if words[0] == program]
    counts = (_LINE_COUNT.fullmatch(arguments or "-10") for arguments in given)
    return min((int(count[1]) if count else 0 for count in counts), default=sys.maxsize)


def _hides_failures(search: list[str]) -> bool:
    inverted = any(word.startswith("-v") for word in search)
    return inverted == bool(_KEEPS_FAILURES.search(" ".join(search)))


def _name(word: str) -> str:
    name = word.replace("\\", "/").rpartition("/")[2][:MAX_NAME_CHARS]
    return name.removesuffix(".exe").removesuffix(".bat").removesuffix(".cmd")
