"""What reading a test run costs, as ratios within one run."""

import time

import pytest

from assessments.transcript.test_runs import read_run

pytestmark = pytest.mark.benchmark

PIECES = [
    "tests/test_a.py::test_refill PASSED [ 50%]\n",
    *("1", " ", "\n", "1 passed, ", "[a] ", "\x1b[", "\x1b]", "a:b:", "(1,1)", "=", "'", '\\"'),
    *("1 failed\n", "1 flaky\na › b\n", "a › b\n", "# pass 1\n", "Test run summary: Passed!\n"),
    *("a:1" * 99 + "\n", "Failed to execute goal " + "surefire" * 35 + "\n", "1 pass\n0 fail\n"),
    *("pytest | ", "sh -c ", "docker ", "make ", "tox ", "<<A\n", "; "),
]


def seconds(text):
    began = time.process_time()
    read_run("npm test", text, 1)
    read_run(text, "", 1)
    return time.process_time() - began


@pytest.mark.parametrize("piece", PIECES, ids=lambda piece: ascii(piece[:20]))
def test_cost_is_linear_whatever_is_repeated(piece):
    small, large = (
        min(seconds(piece * (size // len(piece))) for _ in range(2)) for size in (10_000, 100_000)
    )
    print(f"\n{large * 10:.2f} s/MB, {large / small:.1f} times the cost at ten times the size")
    assert large < 25 * small
