"""What real runners printed, as `record.py` saved it."""

import json
import re
from pathlib import Path

import pytest

from assessments.transcript.test_runs import Outcome, read_run

FILES = sorted((Path(__file__).parent / "recorded").glob("*.jsonl"))
RECORDINGS = [json.loads(line) for file in FILES for line in file.read_bytes().splitlines()]
RUNNERS = sorted({recording["runner"] for recording in RECORDINGS})
RIGHT = {
    "passing": Outcome.PASSED,
    "failing": Outcome.FAILED,
    "broken": Outcome.FAILED,
    "empty": Outcome.NOT_RUN,
    "interrupted": Outcome.UNCLEAR,
}
# These leave the summary, or the part of it that would show a failure, out of the output.
NO_SUMMARY = re.compile(r"\| (?:head|grep \^ok)|unittest 2>&1 \| tail -1$")
# With no test to run, one prints nothing, and the other was told to skip them.
SAY_NOTHING = ("test-unit", "maven")


def outcome(recording, **changes):
    given = recording | changes
    run = read_run(given["command"], given["output"], given["exit_status"])
    return run.outcome if run else None


def of(runner):
    return [recording for recording in RECORDINGS if recording["runner"] == runner]


def is_false(recording, found):
    """These two count the test that was interrupted as failed, and say so in their summary."""
    if recording["state"] == "interrupted" and recording["runner"] in ("catch2", "doctest"):
        return found is Outcome.PASSED
    return found not in (RIGHT[recording["state"]], Outcome.UNCLEAR, None)


@pytest.mark.parametrize("runner", RUNNERS)
def test_no_verdict_is_false_with_or_without_the_exit_status(runner):
    for recording in of(runner):
        assert not is_false(recording, outcome(recording)), recording
        # Nothing shows that Go or Cargo was stopped between two suites, or how a script ended.
        if recording["state"] != "interrupted":
            assert not is_false(recording, outcome(recording, exit_status=None)), recording


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_whole_run_gets_its_verdict(runner):
    for recording in of(runner):
        state, command = recording["state"], recording["command"]
        # On a terminal, pnpm shows only the last lines of each package's output.
        if "|" in command or (recording["terminal"] and runner == "workspaces"):
            continue
        if state in ("passing", "failing") or (state == "empty" and runner not in SAY_NOTHING):
            assert outcome(recording) is RIGHT[state], recording


def test_most_runs_that_were_cut_get_their_verdict():
    cut = [
        outcome(recording) is RIGHT[recording["state"]]
        for recording in RECORDINGS
        if recording["state"] in ("passing", "failing")
        and "|" in recording["command"]
        and not NO_SUMMARY.search(recording["command"])
    ]
    assert sum(cut) / len(cut) >= 0.95


@pytest.mark.parametrize("runner", RUNNERS)
@pytest.mark.parametrize("prefix", ["", "web-1  | ", "[test] ", "@a/web:test: ", "#9 1.204 "])
def test_a_summary_marks_a_run_whatever_started_it(runner, prefix):
    for state in ("passing", "failing"):
        recording = next(each for each in of(runner) if each["state"] == state)
        output = "".join(f"{prefix}{line}\r\n" for line in recording["output"].split("\n"))
        assert outcome(recording, command="./ci", output=output, exit_status=None) is RIGHT[state]
        assert outcome(recording, command="cat last.log | tail -n 99") is None


@pytest.mark.parametrize("runner", RUNNERS)
def test_no_tail_of_a_run_that_did_not_pass_reads_as_passed(runner):
    for recording in of(runner):
        if recording["state"] in ("failing", "broken") and "|" not in recording["command"]:
            if re.search(r"; |mise run all", recording["command"]):
                continue  # The failure is not of the last thing that ran.
            lines = recording["output"].splitlines(keepends=True)
            for count in (1, 2, 3, 4, 5, 10, 20):
                command = f"{recording['command']} 2>&1 | tail -n {count}"
                run = read_run(command, "".join(lines[-count:]), 0)
                assert not (run and run.passed), (count, recording)


@pytest.mark.parametrize(
    ("runner", "passing", "failing"),
    [
        *((name, "2 passed", "1 failed, 1 passed") for name in (
            "pytest", "unittest", "django", "vitest", "tape", "deno", "playwright", "cargo",
            "maven", "junit4", "junit5", "testng", "vstest", "rspec", "minitest", "test-unit",
            "phpunit", "googletest", "catch2", "doctest", "workspaces", "nextest",
        )),
        *((name, "3 passed", "1 failed, 2 passed") for name in (
            "node", "jest", "mocha", "jasmine", "bun", "gotestsum", "exunit",
        )),
        ("ava", "2 passed", "1 failed"),
        ("gradle", "", "1 failed, 1 passed"),
        ("ctest", "4 passed", "4 failed"),
        ("go", "", ""),
    ],
)  # fmt: skip
def test_counts_come_from_the_summary_and_not_from_names_or_logs(runner, passing, failing):
    for state, label in (("passing", passing), ("failing", failing)):
        made = next(each for each in of(runner) if each["state"] == state)
        assert read_run(made["command"], made["output"], made["exit_status"]).label == label
