"""The reviewer's pages at size: a long session, and a large cohort."""

import time

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from assessments.submission.submit import submit
from tests.assessments.review.arranging import LIST_PAGES, add_finished_candidates
from tests.support.cast import pages_for
from tests.support.sessions import synthetic_session

pytestmark = pytest.mark.benchmark

DIFF = """\
--- a/limiter/part_1.py
+++ b/limiter/part_1.py
@@ -1 +1 @@
-    pass
+    self.tokens += elapsed * rate_for(1)
"""


def best_seconds(pages, urls, rounds=15):
    """Taken in turn, so that a busy machine weighs on each alike."""
    # SQLite works in this process, so its time is in the CPU's. PostgreSQL's is not.
    clock = time.process_time if connection.vendor == "sqlite" else time.perf_counter
    best = dict.fromkeys(urls, float("inf"))
    for _ in range(rounds):
        for url in urls:
            began = clock()
            assert pages.get(url).status_code == 200
            best[url] = min(best[url], clock() - began)
    return list(best.values())


def test_first_screen_of_5000_turns_costs_at_most_twice_that_of_50(
    candidate, other_candidate, reviewer
):
    short, long = synthetic_session(candidate, 50), synthetic_session(other_candidate, 5000)
    assert len(short) < 60 and len(long) >= 5000
    for enrollment in (candidate, other_candidate):
        submit(enrollment, DIFF, None)
    pages = pages_for(reviewer)
    urls = [
        reverse("review-session", args=[candidate.pk]),
        reverse("review-session", args=[other_candidate.pk]),
        reverse("review-turn", args=[other_candidate.pk, long[2500].pk]),
        reverse("review-facts-part", args=[other_candidate.pk]),
    ]

    small, large, middle, facts = best_seconds(pages, urls)

    sizes = [len(pages.get(url).content) // 1000 for url in urls]
    print(f"\n50 turns: {small * 1000:.0f} ms, {sizes[0]} kB")
    print(f"5,000 turns: {large * 1000:.0f} ms ({large / small:.2f} times), {sizes[1]} kB")
    print(f"Opened in the middle: {middle * 1000:.0f} ms ({middle / small:.2f} times)")
    print(f"Its facts, fetched afterwards: {facts * 1000:.0f} ms")
    assert large <= 2 * small


def test_lists_make_no_more_queries_at_10000_candidates_than_at_10(assessment, reviewer, admin):
    urls = [reverse(name, args=args) for name, args in LIST_PAGES]

    def queries():
        counts = {}
        for user in (reviewer, admin):
            pages = pages_for(user)
            for url in urls:
                with CaptureQueriesContext(connection) as made:
                    assert pages.get(url).status_code == 200
                counts[user.role, url] = len(made)
        return counts

    add_finished_candidates(assessment, reviewer, 10)
    few = queries()
    add_finished_candidates(assessment, reviewer, 9990)
    many = queries()

    print()
    for url, seconds in zip(urls, best_seconds(pages_for(reviewer), urls, 2), strict=True):
        print(f"{url}: {many['reviewer', url]} queries, {seconds * 1000:.0f} ms")
    assert not {page: count for page, count in many.items() if count > few[page]}
