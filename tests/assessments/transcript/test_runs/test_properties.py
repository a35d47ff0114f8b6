"""The reader answers for any input, and its work is bounded."""

import json
import re
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from assessments.transcript.test_runs import Outcome, read_run, runs_tests
from assessments.transcript.test_runs.text import MAX_LINE_CHARS, MAX_OUTPUT_CHARS, plain_lines

RECORDINGS = [
    json.loads(line)
    for file in sorted((Path(__file__).parent / "recorded").glob("*.jsonl"))
    for line in file.read_bytes().splitlines()
]
ENDINGS = sorted({"\n".join(each["output"].split("\n")[-9:]) + "\n" for each in RECORDINGS})
ODD = ["9" * 5000, "²", "٣", "\x00", "\ud83d", "\x1b[", "\x1b]", "\r", " passed", "[a] " * 200]
SHELL = ["pytest", "sh -c ", "'", '"', "\\", " ", "|", "&", ";", "\n", "<<A", "(", ">", "grep", "$"]
COMMANDS = st.lists(st.sampled_from(SHELL) | st.text(max_size=2), max_size=12).map("".join)
LABEL = re.compile(r"[a-z ]{0,30}|(\d+ failed|a suite failed)?(, )?(\d+ passed)?")


@st.composite
def outputs(draw):
    text = "".join(draw(st.lists(st.sampled_from(ENDINGS), max_size=3)))
    for _ in range(draw(st.integers(0, 3))):
        at = draw(st.integers(0, len(text)))
        text = text[:at] + draw(st.sampled_from(ODD) | st.text(max_size=3)) + text[at:]
    return text


@settings(max_examples=300)
@given(COMMANDS, outputs(), st.none() | st.integers(-300, 300), st.booleans())
def test_any_input_gets_an_answer_that_agrees_with_itself(command, output, status, declared):
    run = read_run(command, output, status, declared=declared)
    if run is None:
        assert not (declared or runs_tests(command))
        return
    assert LABEL.fullmatch(run.label) and len(run.label) < 100
    assert min(run.passed_count, run.failed_count) >= 0
    assert run.outcome is Outcome.FAILED or not run.failed_count


@given(st.sampled_from(RECORDINGS), st.integers(1, 999), st.sampled_from(["failed", "errors"]))
def test_a_number_in_a_log_line_or_a_name_changes_nothing(recording, number, word):
    command, output, status = (recording[key] for key in ("command", "output", "exit_status"))
    noise = f"WARNING upload: {number} {word}, 2 passed\n  ✔ {number} {word}\n"
    assert read_run(command, noise + output, status) == read_run(command, "x\n" + output, status)


def test_patterns_see_only_short_lines_and_both_ends_of_a_long_output():
    output = "first\n" + ("x" * 9999 + "\n") * 150 + ("y" * 99 + "\n") * 30_000 + "last"
    text = plain_lines(output)
    assert len(text) < MAX_OUTPUT_CHARS
    assert max(map(len, text.split("\n"))) == MAX_LINE_CHARS
    assert text.startswith("\nfirst\n") and text.endswith("\nlast\n")
