"""Takes a passage out of a candidate's submissions, at their request."""

from collections.abc import Callable

from assessments.diffs.rewriting import rewrite_diff
from assessments.intake import Intake
from assessments.models.enrollment import Enrollment
from proxy.archive.pacing import paced
from proxy.archive.passages import passage_finder
from proxy.archive.rewriting import replace


def remove_passage(
    enrollment: Enrollment, passage: str, on_found: Callable[[], object] = lambda: None
) -> bool:
    """True if any version held it. Raises ValueError for a passage of unfit length.

    `on_found` is called before the first version changes.
    """
    find = passage_finder(passage)
    found = False
    for submission in paced(enrollment.submissions.all()):
        diff = rewrite_diff(bytes(submission.diff), find, Intake(enrollment).file)
        reflection = {key: replace(text, find(text)) for key, text in submission.reflection.items()}
        if (diff, reflection) != (bytes(submission.diff), submission.reflection):
            if not found:
                on_found()
            enrollment.submissions.filter(pk=submission.pk).update(diff=diff, reflection=reflection)
            found = True
    return found
