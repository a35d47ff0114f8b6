"""Work grows in step with the text. Lines of Python are counted here, which no load disturbs.

What happens inside a regular expression is measured in `benchmarks/test_bounded_work.py`.
"""

import random
import sys

import pytest

from tests.support.text_readers import READERS, repeated_input


def lines_run(function, text):
    lines, earlier = 0, sys.gettrace()

    def count(*_):
        nonlocal lines
        lines += 1
        return count

    sys.settrace(count)
    try:
        function(text)
    finally:
        sys.settrace(earlier)
    return lines


@pytest.mark.parametrize("name", READERS)
def test_three_times_the_text_takes_about_three_times_the_work(name):
    chance = random.Random(name)
    for _ in range(6):
        read, text_of, made_of = repeated_input(name, chance)
        read(text_of(400))
        short, long = lines_run(read, text_of(400)), lines_run(read, text_of(1200))
        assert long < 5 * short + 2000, made_of


def test_mentions_inside_a_namesakes_longer_name_are_left_alone():
    find, _ = READERS["mentions"]
    text = "Maria Garcia Lopez met Maria Garcia. " * 3
    assert [span.start for span in find(text)] == [23, 60, 97]
