from datetime import timedelta
from uuid import uuid4

import pytest
from django.utils import timezone

from assessments.submission.submit import submit
from assessments.workspace.last_run import last_run_words
from tests.assessments.review.test_last_edit_tested import CODE, EDIT, FAIL, PASS, diff_of, write
from tests.assessments.review.working import work


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([EDIT], ""),
        ([EDIT, PASS, write("README.md")], "last seen passed"),
        ([EDIT, PASS, write("b.py")], "last seen passed, then the code changed"),
        ([EDIT, FAIL, write("b.py")], "last seen failed, then the code changed"),
    ],
)
def test_a_result_is_qualified_by_later_edits(candidate, steps, words):
    work(candidate, "Go", *steps)
    assert last_run_words(candidate) == words


def test_a_later_run_of_their_own_is_the_last(candidate):
    work(candidate, "Go", EDIT, FAIL, write("b.py"))
    at = timezone.now() + timedelta(days=1)
    candidate.own_test_runs.create(
        id=uuid4(), command="pytest", started_at=at, ended_at=at, exit_code=0, verdict="passed"
    )
    assert last_run_words(candidate) == "then their own run passed"


def test_a_pass_does_not_vouch_for_another_submission(candidate):
    work(candidate, "Go", EDIT, PASS)
    submit(candidate, diff=diff_of({"a.py": CODE + "raise SystemExit('added by hand')\n"}))
    assert last_run_words(candidate) == "last seen passed, but the submission differs"
