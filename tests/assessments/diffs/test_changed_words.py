import html
import re

import pytest

from assessments.diffs.changed_words import changed_parts, with_part_marked
from assessments.lib.markup import highlight_lines


@pytest.mark.parametrize(
    ("diff", "changed"),
    [
        (["-if total < limit:", "+if total <= limit:"], ["", "="]),
        ([" x", '-print("a&b", rate)', '+print("a&b", "<i>")'], ["rate", '"<i>"']),
        (["-    return 1", "+    raise ValueError(name)"], []),
        (["-total = 1", "+total = 2", "+total = 3"], []),
    ],
)
def test_the_part_that_differs_is_marked(diff, changed):
    coloured = highlight_lines([line[1:] for line in diff], "a.py")
    found = []
    for number, part in changed_parts(diff).items():
        marked = with_part_marked(coloured[number], part)
        assert html.unescape(re.sub("<[^>]*>", "", marked)) == diff[number][1:]
        found.append(html.unescape("".join(re.findall('"changed">([^<]*)', marked))))
    assert found == changed
