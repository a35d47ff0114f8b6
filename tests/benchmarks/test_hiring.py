"""An admin's work with 10,000 candidates, against the same work with 100."""

import time

import pytest
from django.db import connection

from assessments import audit
from assessments.candidate_import import candidate_list
from assessments.candidate_import.planning import plan_import
from assessments.enrollment import bulk
from assessments.enrollment.enrol import enrol_many
from assessments.models.enrollment import Enrollment
from assessments.models.outbox import Mail
from tests.support.cast import api_for, pages_for

pytestmark = pytest.mark.benchmark


def measure(job):
    """CPU seconds in this process, and queries."""
    queries = []

    def counting(execute, *arguments):
        queries.append(None)
        return execute(*arguments)

    with connection.execute_wrapper(counting):
        began = time.process_time()
        job()
        return time.process_time() - began, len(queries)


def test_ten_thousand_candidates(admin, assessment, settings):
    settings.MAIL_ENABLED = True
    pages, api = pages_for(admin), api_for(admin)
    views = {
        "overview": lambda: pages.get("/admin/").context["funnel"],
        "list": lambda: pages.get("/admin/assessments/enrollment/").context["cl"],
        "search": lambda: pages.get("/admin/assessments/enrollment/?q=sample").context["cl"],
        "api": lambda: api.get("/api/v1/enrollments/?limit=100").json()["results"],
    }

    def import_up_to(count):
        rows = "".join(f"Sample {n},sample{n}@example.com\n" for n in range(count))
        people = candidate_list.read_file(f"Name,Email\n{rows}".encode()).people
        enrol_many(assessment, plan_import(assessment, people).pairs, actor=audit.SYSTEM)

    def measure_views():
        return {name: min(measure(view) for _ in range(3)) for name, view in views.items()}

    import_up_to(100)
    few = measure_views()
    seconds, _ = measure(lambda: import_up_to(10_000))
    assert Enrollment.objects.count() == Mail.objects.count() == 10_000
    print(f"\nimport, with invitations: {seconds:.1f} s of CPU")
    for name, (seconds, queries) in measure_views().items():
        print(f"{name}: {queries} queries, {seconds / few[name][0]:.1f} times the CPU at 100")
        assert queries == few[name][1]
    seconds, _ = measure(lambda: bulk.resend(Enrollment.objects.all(), audit.SYSTEM))
    print(f"resend to all: {seconds:.1f} s of CPU")
