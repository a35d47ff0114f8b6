"""How the last recorded test run ended, in the few words that the session's header has room for."""

from itertools import dropwhile

from assessments.models.enrollment import Enrollment
from assessments.review.code_steps import Edit, Run, code_steps
from assessments.review.untested_changes import difference_since
from assessments.transcript.counts import TEST_RAN, scored
from assessments.transcript.test_runs import Outcome

_RESULTS = {Outcome.PASSED: "passed", Outcome.FAILED: "failed"}


def last_run_words(enrollment: Enrollment) -> str:
    """Empty if there was no run, or it gave no result."""
    last = scored(enrollment).filter(TEST_RAN).only("passed").last()
    if last is None or last.passed is None:
        return ""
    words = "last seen passed" if last.passed else "last seen failed"
    steps = list(
        dropwhile(lambda s: isinstance(s, Edit) or s.turn_id != last.pk, code_steps(enrollment))
    )
    for index, step in reversed(list(enumerate(steps))):
        if isinstance(step, Run) and step.turn_id is None and step.outcome in _RESULTS:
            words, steps = f"then their own run {_RESULTS[step.outcome]}", steps[index:]
            break
    if any(isinstance(step, Edit) for step in steps):
        return f"{words}, then the code changed"
    if steps and isinstance(steps[0], Run) and (found := difference_since(enrollment, steps[0])):
        since = "then the code changed" if found.afterwards else "but the submission differs"
        return f"{words}, {since}"
    return words
