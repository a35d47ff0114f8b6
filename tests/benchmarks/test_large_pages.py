"""Pages that would load or scan everything, each beside the same page at a small size."""

import time
from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from assessments.models.enrollment import Consent, Enrollment
from assessments.privacy.purge import coming_up
from assessments.submission.submit import submit
from tests.assessments.review.arranging import add_finished_candidates, url
from tests.benchmarks.test_review_pages import best_seconds
from tests.support.cast import pages_for
from tests.support.sessions import synthetic_session

pytestmark = pytest.mark.benchmark


def test_what_goes_next_with_22000_candidates_all_due(candidate, reviewer, admin):
    add_finished_candidates(candidate.assessment, reviewer, 22_000)
    agreed = Consent.objects.values().get()
    Consent.objects.bulk_create(
        Consent(**agreed | {"id": None, "enrollment_id": pk})
        for pk in Enrollment.objects.values_list("pk", flat=True)
    )
    Enrollment.objects.update(decided_on=timezone.now() - timedelta(days=170))
    began = time.process_time()
    assert len(coming_up(timezone.now() + timedelta(days=30))) > 22_000
    each_loaded = time.process_time() - began
    (page,) = best_seconds(pages_for(admin), [reverse("privacy-coming-up")], 2)
    print(f"\nWhat goes next: {page:.2f} s; loading each candidate takes {each_loaded:.2f} s")
    assert page < each_loaded / 3


def test_insights_of_a_long_session(candidate, other_candidate, reviewer):
    synthetic_session(candidate, 50), synthetic_session(other_candidate, 5000)
    pages, urls = pages_for(reviewer), [url("insights", e) for e in (candidate, other_candidate)]
    _, first = best_seconds(pages, urls, 1)
    short, long = best_seconds(pages, urls, 5)
    print(f"\nInsights: {short:.3f} s at 50 turns; at 5,000, {first:.3f} s and then {long:.3f} s")
    assert long < 3 * short


def test_a_submission_of_1900_files(candidate, other_candidate, reviewer):
    added = "".join(f"+total_{n} = rate * {n}\n" for n in range(10))
    for enrollment, files in ((candidate, 100), (other_candidate, 1900)):
        header = "--- /dev/null\n+++ b/part_{}.py\n@@ -0,0 +1,10 @@\n"
        submit(enrollment, "".join(header.format(n) + added for n in range(files)), None)
    urls = [url("submission", each) for each in (candidate, other_candidate)]
    few, many = best_seconds(pages_for(reviewer), urls, 3)
    print(f"\nSubmission: {few:.2f} s with 100 files, {many:.2f} s with 1,900")
    assert many < 3 * few
