import pytest

from assessments.diffs.parser import parse_diff
from assessments.submission.removal import remove_passage
from assessments.submission.submit import submit
from tests.assessments.submission.samples import new_file

LINES = ["# a new file mode", "# my diagnosis", "# is private", "x = -1 + 2"]


@pytest.mark.parametrize(
    ("passage", "gone"),
    [
        ("my diagnosis", "diagnosis"),
        ("diagnosis\n# is private", "private"),
        ("+# my diagnosis", "diagnosis"),
        ("new file mode", "file mode"),
    ],
)
def test_the_passage_goes_and_the_diff_still_adds_up(candidate, passage, gone):
    submit(candidate, new_file("notes.py", *LINES), f"I wrote: {passage}")
    assert not remove_passage(candidate, "never written")
    assert remove_passage(candidate, passage)
    submission = candidate.submissions.get()
    (change,) = parse_diff(bytes(submission.diff))
    kept = "\n".join(line.text for line in change.lines)
    assert (change.added, gone in kept, "[removed" in kept) == (4, False, True)
    assert kept.endswith(LINES[-1])
    assert gone not in submission.reflection["notes"]
