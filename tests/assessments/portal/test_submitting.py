import io

import pytest
from django.utils import timezone

from assessments.diffs.parser import MAX_BYTES
from assessments.models.assessment import default_reflection
from assessments.models.enrollment import Enrollment
from tests.assessments.portal.visiting import form_ids, post, visit

DIFF = b"""diff --git a/bucket.py b/bucket.py
new file mode 100644
--- /dev/null
+++ b/bucket.py
@@ -0,0 +1 @@
+tokens = 10
"""


def upload(enrollment, diff, **answers):
    files = {} if diff is None else {"diff": io.BytesIO(diff)}
    return post(enrollment, files | answers, "submit/")


def test_an_upload_is_kept_with_its_reflection_and_gets_a_receipt(candidate):
    page = upload(candidate, DIFF, next_steps="Add <b>jitter</b>.")
    kept = candidate.submissions.get()
    assert (candidate.state, bytes(kept.diff), kept.late) == ("submitted", DIFF, False)
    assert kept.reflection == {"next_steps": "Add <b>jitter</b>."}
    assert "bucket.py" in page.text
    assert "<b>jitter" not in page.text
    assert "We received your solution" in visit(candidate).text


def test_a_late_upload_is_kept_and_marked(candidate):
    Enrollment.objects.update(deadline=timezone.now())
    assert "marked late" in visit(candidate, "submit/").text
    upload(candidate, DIFF)
    assert candidate.submissions.get().late


@pytest.mark.parametrize(
    ("diff", "cause"),
    [(None, "Choose the diff"), (b"", "is empty"), (DIFF + b"+" * MAX_BYTES, "limit")],
    ids=["missing", "empty", "too large"],
)
def test_a_refused_upload_names_the_cause_and_keeps_the_answers(candidate, diff, cause):
    page = upload(candidate, diff, **{default_reflection()[0]: "Buckets beat windows."})
    assert (page.status_code, candidate.state) == (400, "started")
    assert cause in page.context["problem"]
    assert "Buckets beat windows." in page.text


def test_nothing_can_be_submitted_before_start(invited):
    assert form_ids(visit(invited, "submit/")) == []
    assert upload(invited, DIFF).status_code == 409
