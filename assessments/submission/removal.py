"""Takes a passage out of a candidate's submissions, at their request."""

from assessments.diffs.rewriting import rewrite_diff
from assessments.intake import Intake
from assessments.models.enrollment import Enrollment
from proxy.archive.passages import passage_finder
from proxy.archive.rewriting import replace


def remove_passage(enrollment: Enrollment, passage: str) -> bool:
    """True if any version held it. Raises ValueError for a passage of unfit length."""
    find = passage_finder(passage)
    found = False
    for submission in enrollment.submissions.all():
        diff = rewrite_diff(bytes(submission.diff), find, Intake(enrollment).file)
        reflection = {key: replace(text, find(text)) for key, text in submission.reflection.items()}
        if (diff, reflection) != (bytes(submission.diff), submission.reflection):
            submission.diff, submission.reflection = diff, reflection
            submission.save(update_fields=["diff", "reflection"])
            found = True
    return found
