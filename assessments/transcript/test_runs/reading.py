"""Decides how a test run ended, from the runners' summaries and the exit status."""

import re
from dataclasses import dataclass
from enum import StrEnum

from assessments.transcript.test_runs import signs
from assessments.transcript.test_runs.commands import CommandLine, read_command
from assessments.transcript.test_runs.runners import RUNNERS
from assessments.transcript.test_runs.summaries import Runner, Summary, find_summaries, whole_lines
from assessments.transcript.test_runs.text import plain_lines

# A shell's statuses for a program that could not be started, and for one that was stopped: by
# `timeout`, or by SIGHUP, SIGINT, SIGKILL or SIGTERM. Some tools negate the signal instead.
_NOT_STARTED = {126, 127}
_STOPPED = {124, 129, 130, 137, 143, -1, -2, -9, -15}
_TRIMMED_LINES = 3
_GOES_ON_AFTER_FAILURE = {"--workspaces", "-ws", "--no-bail"}
_FAILURES = tuple(pattern for runner in RUNNERS for pattern in runner.failures)


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    NOT_RUN = "not_run"
    UNCLEAR = "unclear"

    @property
    def words(self) -> str:
        return {
            Outcome.PASSED: "Tests passed",
            Outcome.FAILED: "Tests failed",
            Outcome.NOT_RUN: "Tests did not run",
            Outcome.UNCLEAR: "Tests: result unclear",
        }[self]


@dataclass(frozen=True, slots=True)
class Run:
    outcome: Outcome
    # The counts, or the reason that there are none. Never text from the output.
    label: str = ""
    passed_count: int = 0
    failed_count: int = 0

    @property
    def passed(self) -> bool | None:
        return {Outcome.PASSED: True, Outcome.FAILED: False}.get(self.outcome)


def read_run(
    command: str, output: str, exit_status: int | None = None, *, declared: bool = False
) -> Run | None:
    """How the tests ended, or None if the command was no test run.

    `declared` says that the person named it as their test command, whatever it looks like.
    """
    line = read_command(command, declared=declared)
    if (line.only_reads or line.shows_saved_text or line.is_dry_run) and not line.names_tests:
        return None
    text = plain_lines(output)
    summaries = _summaries(line, text)
    if not (summaries or line.names_tests or _shows(text, _FAILURES)):
        return None
    if exit_status in _STOPPED and not (summaries and not line.ends_with_tests):
        return Run(Outcome.UNCLEAR, "interrupted")
    if _shows(text, signs.INTERRUPTED) and not (exit_status == 0 and _is_trusted(line, summaries)):
        return Run(Outcome.UNCLEAR, "interrupted")
    if summaries:
        # Tools trim the blank lines at either end, so the output may have been a little longer.
        length = output.count("\n") + _TRIMMED_LINES
        run = _by_summaries(line, text, summaries, exit_status, length)
    else:
        run = _by_status(line, text, exit_status)
    if line.switches_code and run.passed is not None:
        return Run(Outcome.UNCLEAR, "run with changes stashed")
    return run


def _summaries(line: CommandLine, text: str) -> list[Summary]:
    found: list[Summary] = []
    for runner in RUNNERS:
        if not runner.ambiguous:
            found += find_summaries(runner, text)
        elif line.names_tests and not found:
            # Only as the last word: before that, it is something that a test printed.
            ending = "\n".join(["", *text.rsplit("\n", 4)[1:]])
            found += find_summaries(runner, ending)[-1:]
    return sorted(found, key=lambda summary: summary.position)


def _is_trusted(line: CommandLine, summaries: list[Summary]) -> bool:
    """Whether a status of zero is the runner's own, and agrees with its last summary."""
    return line.is_direct and line.success_is_of_tests and bool(_last_passes(summaries))


def _last_passes(summaries: list[Summary]) -> list[Summary]:
    """The last summary that has a verdict, with those of its other suites, if it is a pass."""
    decided = [summary for summary in summaries if summary.succeeded is not None]
    if not (decided and decided[-1].succeeded):
        return []
    runner = decided[-1].runner
    suites = [summary for summary in decided if summary.runner is runner and summary.succeeded]
    return suites if runner.per_suite else suites[-1:]


def _by_summaries(
    line: CommandLine, text: str, summaries: list[Summary], status: int | None, length: int
) -> Run:
    if status == 0 and _is_trusted(line, summaries):
        # Any other summary was printed by a test.
        return _counted(Outcome.PASSED, _last_passes(summaries))
    verdicts = {summary.succeeded for summary in summaries}
    if False in verdicts and status == 0 and line.success_is_of_tests and _last_passes(summaries):
        # Either a test printed the failure, or a script went on after it.
        return Run(Outcome.UNCLEAR)
    if False in verdicts or _shows(text, _FAILURES) or _go_failed(text, summaries):
        run = _counted(Outcome.FAILED, summaries)
        unbuilt = not run.failed_count and _did_not_build(line, text)
        return Run(Outcome.FAILED, "did not compile") if unbuilt else run
    runners = {summary.runner for summary in summaries}
    if True not in verdicts:
        if _did_not_build(line, text):
            return Run(Outcome.FAILED, "did not compile")
        # The last of several suites is often an empty one, and all that `tail` keeps.
        cut = length >= min(line.head_lines, line.tail_lines) or line.is_searched
        if cut and any(runner.per_suite for runner in runners):
            return Run(Outcome.UNCLEAR)
        return Run(Outcome.NOT_RUN, "no tests ran")
    # A coverage limit, a crash after the summary, or another suite that printed none.
    something_failed = (
        (status and line.ends_with_tests)
        or _shows(text, signs.SCRIPT_FAILED)
        or _did_not_build(line, text)
        or (line.test_steps > len(summaries) and not (status == 0 and line.success_is_of_tests))
    )
    doubted = something_failed or any(
        _may_be_incomplete(runner, line, text, status, length) for runner in runners
    )
    return _counted(Outcome.UNCLEAR if doubted else Outcome.PASSED, summaries)


def _may_be_incomplete(
    runner: Runner, line: CommandLine, text: str, status: int | None, length: int
) -> bool:
    """Whether this runner could have had a failure that the output does not hold."""
    lost_start = length >= line.tail_lines
    lost_failures = length >= line.head_lines or line.search_hides_failures
    return bool(
        (runner.per_suite and status in _STOPPED)
        or (lost_failures and (runner.per_suite or runner.in_parts))
        or (lost_start and line.names & _GOES_ON_AFTER_FAILURE)
        or (runner.closing and not _shows(text, runner.closing))
        or (
            runner.opening and (lost_start or line.is_searched) and not _shows(text, runner.opening)
        )
    )


def _did_not_build(line: CommandLine, text: str) -> bool:
    # Rust's linter ends with the compiler's words.
    return "clippy" not in line.names and _shows(text, signs.DID_NOT_BUILD)


def _go_failed(text: str, summaries: list[Summary]) -> bool:
    """After several packages Go prints only this word, which alone could be anyone's."""
    return "\nFAIL\n" in text and any(summary.runner.name == "go test" for summary in summaries)


def _by_status(line: CommandLine, text: str, status: int | None) -> Run:
    if _did_not_build(line, text):
        return Run(Outcome.FAILED, "did not compile")
    if _shows(text, _FAILURES) or text.endswith("\nFAIL\n"):
        return Run(Outcome.FAILED)
    if _shows(text, signs.STILL_RUNNING):
        return Run(Outcome.UNCLEAR)
    if _shows(text, signs.NO_TESTS):
        return Run(Outcome.NOT_RUN, "no tests ran")
    if _shows(text, signs.BUILD_SUCCEEDED) and not (status and line.ends_with_tests):
        return Run(Outcome.PASSED)
    if status == 0 and line.success_is_of_tests and not _shows(text, signs.SCRIPT_FAILED):
        # A script with a test's name may only define tests, or be no test at all.
        shown = line.is_quiet or line.is_declared or signs.WORD_OF_SUCCESS.search(text)
        return Run(Outcome.PASSED if shown else Outcome.UNCLEAR)
    if _shows(text, signs.STOPPED):
        return Run(Outcome.UNCLEAR, "interrupted")
    failed = _shows(text, signs.A_TEST_FAILED)
    if not failed and _could_not_start(line, text, status):
        return Run(Outcome.NOT_RUN, "could not start")
    if not failed and _shows(text, signs.DID_NOT_LOAD):
        return Run(Outcome.FAILED, "did not compile")
    unseen = status == 1 and text == "\n" and line.is_direct and line.is_alone
    if status and line.ends_with_tests and (failed or unseen or line.is_declared):
        return Run(Outcome.FAILED)
    return Run(Outcome.UNCLEAR)


def _could_not_start(line: CommandLine, text: str, status: int | None) -> bool:
    if status in _NOT_STARTED and line.ends_with_tests:
        return True
    found = whole_lines(signs.NOT_FOUND).search(text)
    # A runner that is named outright did start, if it is some other program that is missing.
    if found and (not line.is_direct or line.names & set(re.split(r"[\s:/'\\]", found[0]))):
        return True
    return _shows(text, signs.NOT_STARTED)


def _counted(outcome: Outcome, summaries: list[Summary]) -> Run:
    counted = [summary for summary in summaries if summary.runner.wraps] or summaries
    passed = sum(summary.passed for summary in counted)
    failed = sum(summary.failed for summary in counted)
    counts = [
        f"{count} {word}" for count, word in ((failed, "failed"), (passed, "passed")) if count
    ]
    if outcome is Outcome.FAILED and passed and not failed:
        counts.insert(0, "a suite failed")
    return Run(outcome, ", ".join(counts), passed, failed)


def _shows(text: str, patterns: tuple[str, ...]) -> bool:
    return bool(whole_lines(patterns).search(text))
