"""Enrolling, importing and managing candidates in the admin."""

from datetime import timedelta

import pytest
from django.contrib.admin.models import LogEntry
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from assessments import audit
from assessments.enrollment import bulk, lifecycle, links
from assessments.enrollment.enrol import enrol_many
from assessments.enrollment.summary import refresh_summary
from assessments.models.audit import AuditEntry
from assessments.models.enrollment import Enrollment
from proxy.connection import live
from proxy.live.store import Spend
from proxy.models import Account
from tests.support.cast import api_for, pages_for, started
from tests.support.recording import record_chat
from tests.support.words import one_line

LIST = "/admin/assessments/enrollment/"


@pytest.fixture
def pages(admin):
    return pages_for(admin)


def act(pages, action, *enrollments, **fields):
    chosen = {"action": action, "_selected_action": [each.pk for each in enrollments]}
    reply = pages.post(LIST, chosen | {"confirmed": ""} | fields, follow=True)
    for each in enrollments:
        each.refresh_from_db()
    return reply.text


def test_an_empty_install_shows_the_next_step(pages, request):
    assert pages.get("/admin/").context["next_step"].label == "Add a provider"
    request.getfixturevalue("upstream")
    assert pages.get("/admin/").context["next_step"].label == "Write an assessment"


def test_the_overview_counts_and_warns(pages, invited, candidate, other_candidate):
    lifecycle.decline(invited)
    for each, micros in ((candidate, 16_000_000), (other_candidate, 15_900_000)):
        record_chat(each, "Hello", cost_micros=micros)
        refresh_summary(each.pk)
        live().raise_spend(each.pk, Spend(micros, 0))
    seen = pages.get("/admin/").context
    assert list(seen["funnel"].values()) == [3, 2, 2, 0, 0]
    assert (seen["working_count"], seen["spending"].candidates_micros) == (2, 31_900_000)
    assert [(use.enrollment, use.text) for use in seen["low_budgets"]] == [
        (candidate, "$16 of $20")
    ]
    assert list(seen["left"]) == [invited]


def test_without_mail_enrolling_shows_the_link(pages, assessment):
    given = {"assessment": "limiter", "name": "Nia <b>Sample</b>", "email": "nia@example.com"}
    reply = pages.post(LIST + "add/", given)
    assert links.enrollment_for_link(reply.context["secret"].split("/")[-2]).link_copied_at
    assert "<b>Sample" not in reply.text + pages.get(LIST).text
    assert "already enrolled" in pages.post(LIST + "add/", given).text


def test_an_import_is_previewed_then_confirmed_once(pages, invited):
    rows = "Email;Name\r\niris@example.com;Iris\r\njose@example.com;José Sample\r\n"
    upload = SimpleUploadedFile("list.csv", rows.encode("cp1252"))
    preview = pages.post(reverse("candidate-import"), {"assessment": "limiter", "file": upload})
    assert "José Sample" in preview.text
    assert Enrollment.objects.count() == 1
    for _ in range(2):
        route = reverse("candidate-import-confirm", args=["limiter"])
        pages.post(route, {"people": preview.context["people"]})
    assert [each.name for each in Enrollment.objects.all()] == [invited.name, "José Sample"]
    assert "arrived damaged" in pages.post(route, {"people": "cut"}, follow=True).text


def test_a_bad_list_names_its_row_and_keeps_what_was_pasted(pages, assessment):
    given = {"assessment": "limiter", "text": "Name,Email\nAl,al@example.com\nBo,bo-at-example"}
    reply = pages.post(reverse("candidate-import"), given)
    assert "Row 3, column B" in reply.text
    assert "al@example.com" in reply.text
    assert not Enrollment.objects.exists()


def test_an_action_asks_first_and_reports_whom_it_passed_over(pages, candidate, other_candidate):
    deadline = candidate.deadline
    lifecycle.mark_submitted(other_candidate)
    asking = pages.post(LIST, {"action": "extend", "index": 0, "_selected_action": candidate.pk})
    assert "Minutes to add" in asking.text
    report = act(pages, "extend", candidate, other_candidate, minutes=30)
    assert candidate.deadline == deadline + timedelta(minutes=30)
    assert "Time extended for 1 candidate." in report
    assert "Passed over 1 candidate: Time cannot be added once a candidate is submitted" in report


def test_select_all_covers_the_filtered_list_up_to_a_limit(
    pages, assessment, candidate, monkeypatch
):
    people = [("P", f"p{n}@example.com") for n in range(3)]
    first, *_ = enrol_many(assessment, people, actor=audit.SYSTEM)
    chosen = {"action": "revoke", "_selected_action": first.pk, "select_across": 1, "confirmed": ""}
    monkeypatch.setattr(bulk, "MAX_AT_ONCE", 3)
    assert "one action takes 3 at most" in pages.post(LIST, chosen, follow=True).text
    pages.post(LIST + "?state__exact=invited", chosen)
    assert list(Enrollment.objects.filter(revoked_at=None)) == [candidate]


def test_top_up_revoke_and_assign(pages, candidate, outsider):
    assert "Give an amount" in act(pages, "top_up", candidate)
    assert "no such budget" in act(pages, "top_up", candidate, tokens=5)
    act(pages, "top_up", candidate, micros="2.50")
    act(pages, "revoke", candidate)
    account = Account.objects.get()
    assert (account.budget_micros, "revoked" in account.closed_reason) == (22_500_000, True)
    act(pages, "reinstate", candidate)
    assert Account.objects.get().closed_reason == ""
    act(pages, "assign", candidate, reviewers=outsider.pk)
    assert api_for(outsider).get(f"/api/v1/enrollments/{candidate.pk}/").status_code == 200


def test_resending_renews_the_lapsed_but_spares_those_who_declined(pages, assessment, invited):
    (lapsed,) = enrol_many(assessment, [("L", "l@example.com")], actor=audit.SYSTEM)
    lifecycle.decline(invited)
    Enrollment.objects.update(invitation_expires_at=timezone.now())
    lifecycle.expire_overdue()
    act(pages, "resend", lapsed, invited)
    assert (lapsed.state, invited.state) == ("invited", "declined")
    act(pages, "resend", invited)
    assert invited.state == "invited"


def test_the_admin_has_no_way_round_the_lifecycle_and_logs_no_name(pages, candidate):
    given = {"name": "Ada Renamed", "email": candidate.email, "state": "reviewed"}
    pages.post(reverse("candidate-edit", args=[candidate.pk]), given | {"max_concurrent": 2})
    pages.post(f"{LIST}{candidate.pk}/change/", given)
    assert pages.post(f"{LIST}{candidate.pk}/delete/", {"post": "yes"}).status_code == 403
    act(pages, "delete_selected", candidate, post="yes")
    assert (candidate.state, candidate.name) == ("started", "Ada Renamed")
    assert (Account.objects.get().max_concurrent, candidate.allowed_models) == (2, None)
    logged = str([*LogEntry.objects.values(), *AuditEntry.objects.values()])
    assert "max_concurrent, name" in logged
    assert "Ada" not in logged
    assert "ada@" not in logged


def test_a_candidate_is_found_by_the_code_that_mail_gives(pages, candidate, other_candidate):
    assert list(pages.get(LIST, {"q": str(candidate)}).context["cl"].result_list) == [candidate]


def test_a_candidates_page_opens_in_every_state(pages, invited, candidate):
    steps = (lifecycle.mark_submitted, lifecycle.withdraw)
    assert "Due to be erased" in pages.get(f"{LIST}{invited.pk}/change/").text
    for step in (*steps, lambda each: lifecycle.mark_erased(each, audit.SYSTEM)):
        step(candidate)
        assert candidate.get_state_display() in pages.get(f"{LIST}{candidate.pk}/change/").text
    assert "Content</dt> <dd> Erased" in one_line(pages.get(f"{LIST}{candidate.pk}/change/").text)


@pytest.mark.parametrize("route", ["/admin/", LIST, "/admin/assessments/assessment/"])
def test_query_counts_stay_flat(pages, assessment, route):
    def queries_after_adding(numbers):
        for number in numbers:
            each = started(assessment, "Sample", f"s{number}@example.com")
            record_chat(each, "Hello")
            refresh_summary(each.pk)
        with CaptureQueriesContext(connection) as seen:
            assert pages.get(route).status_code == 200
        return len(seen)

    assert queries_after_adding([0]) == queries_after_adding(range(1, 4))


def test_reviewers_are_sent_to_their_queue_and_kept_out_of_the_rest(reviewer, upstream, candidate):
    theirs = pages_for(reviewer)
    assert theirs.get("/admin/").url == reverse("review-queue")
    for route in (
        *(LIST, LIST + "add/", f"{LIST}{candidate.pk}/change/", "/admin/assessments/mail/"),
        *(reverse(name) for name in ("candidate-import", "staff-list", "organisation")),
        reverse("candidate-edit", args=[candidate.pk]),
        reverse("candidate-link", args=[candidate.pk]),
        reverse("provider-test", args=[upstream.pk]),
        reverse("staff-edit", args=[reviewer.pk]),
    ):
        assert theirs.post(route).status_code == 403, route


def test_a_candidates_page_leads_to_their_session_and_their_data(pages, candidate):
    shown = pages.get(f"{LIST}{candidate.pk}/change/").text
    for name in ("review-session", "privacy-candidate"):
        assert f'href="{reverse(name, args=[candidate.pk])}"' in shown
