import os
import re

import pytest

from assessments.lib.bounded import OverBudget, for_files


def answer(function, *arguments, seconds=30, **limits):
    return for_files.run(function, *arguments, seconds=seconds, **limits)[0]


def test_one_child_serves_call_after_call_and_passes_errors_on():
    child = answer(os.getpid)
    with pytest.raises(ValueError, match="invalid literal"):
        answer(int, "x")
    assert answer(os.getpid) == child != os.getpid()


def test_a_match_that_would_never_end_is_stopped():
    with pytest.raises(OverBudget):
        answer(re.findall, "(a+)+b", "a" * 100, seconds=0.05)
    assert answer(int, "7") == 7


@pytest.mark.skipif(os.uname().sysname != "Linux", reason="Only Linux enforces the limit.")
def test_memory_is_limited_for_each_call():
    with pytest.raises(OverBudget):
        answer(bytes, 20 * 2**20, megabytes=10)
    assert len(answer(bytes, 20 * 2**20, megabytes=50)) == 20 * 2**20


def test_a_child_that_dies_is_not_blamed_on_the_input():
    with pytest.raises(ChildProcessError):
        answer(os._exit, 3)
    assert answer(int, "7") == 7
