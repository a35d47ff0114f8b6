"""The shape of a runner's entry, and the reading of its summaries into counts."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

_WORDS = {
    "passed": "pass passed passes passing succeeded success successful",
    "failed": "fail failed failing failure failures error errors errored invalid cancelled timed"
    " uncaught unhandled hook hooks aborted",
    "skipped": "skip skips skipped pending pendings excluded ignored todo incomplete omissions"
    " xfailed expected",
    "total": "total run runs test tests example examples spec specs doctest doctests property"
    " properties feature features scenario scenarios",
}
_MEANING = {word: meaning for meaning, words in _WORDS.items() for word in words.split()}
_COUNT = re.compile(r"(?<![\d.])(\d{1,9}) (?:tests? (?=[a-z])|subtests (?=failed))?([a-z]++)")
_FIELD = re.compile(r"\b(expected failure|[a-z]++)(?:s\b)?[:=]? ?(\d{1,9})")


@dataclass(frozen=True, slots=True)
class Runner:
    """Each pattern matches whole lines of `text.plain_lines`.

    A summary's numbers are in named groups: `passed`, `failed`, `skipped` and `total` for one
    number, `counts` for a list like "1 failed, 2 passed", `fields` for one like "Failed: 1", and
    `out_of` for the passes and failures together.
    The groups `ok` and `bad` match a verdict in words, and `none` says that there was no test.
    """

    name: str
    summaries: tuple[str, ...]
    # Lines that fail the run beside its summary, or when that is cut off.
    failures: tuple[str, ...] = ()
    # Its passes count only if one of these is there too.
    closing: tuple[str, ...] = ()
    # Once its output has been cut or filtered, the same holds of these.
    opening: tuple[str, ...] = ()
    # It prints a summary for each suite, so passes alone do not show that the run finished.
    per_suite: bool = False
    # Its passes and its failures are on different lines, so a filter may keep only the passes.
    in_parts: bool = False
    # It starts other runners, and its counts include theirs.
    wraps: bool = False
    # Its summary could be another program's, so it counts only if the command names tests.
    ambiguous: bool = False


class Summary(NamedTuple):
    runner: Runner
    position: int
    passed: int
    failed: int
    # None if no test ran.
    succeeded: bool | None


@cache
def whole_lines(patterns: tuple[str, ...]) -> re.Pattern[str]:
    """Starting with a newline lets the search skip from line to line."""
    either = "|".join(patterns).replace("<N>", r"\d{1,9}")
    return re.compile(rf"\n(?:{either or '(?!)'})(?=\n)")


def find_summaries(runner: Runner, text: str) -> list[Summary]:
    return [
        _summary(runner, found)
        for pattern in runner.summaries
        for found in whole_lines((pattern,)).finditer(text)
    ]


def _summary(runner: Runner, found: re.Match[str]) -> Summary:
    groups = {name: value for name, value in found.groupdict().items() if value is not None}
    listed = [(word, number) for number, word in _COUNT.findall(groups.get("counts", "").lower())]
    listed += _FIELD.findall(groups.get("fields", "").lower())
    counts = Counter({name: int(groups[name]) for name in _WORDS if name in groups})
    for word, number in listed:
        counts[_MEANING.get(word.partition(" ")[0], "")] += int(number)
    failed = counts["failed"]
    if "out_of" in groups:
        failed += max(int(groups["out_of"]) - counts["passed"], 0)
    rest = max(counts["total"] - failed - counts["skipped"], 0)
    passed = counts.get("passed", rest)
    if failed or ("bad" in groups and "none" not in groups):
        return Summary(runner, found.start(), passed, failed, False)
    ran = passed or ("ok" in groups and "none" not in groups)
    return Summary(runner, found.start(), passed, 0, True if ran else None)
