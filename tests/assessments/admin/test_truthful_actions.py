"""What an admin is told was done, beside what was done, and to whom."""

from datetime import timedelta

import pytest
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from assessments import access, audit
from assessments.enrollment import adjustments, bulk, keys, lifecycle, links
from assessments.models.enrollment import Enrollment
from assessments.models.outbox import Mail
from assessments.review.reminders import mail_reviewers
from proxy.connection import live
from tests.assessments.admin.test_candidate_pages import LIST, act
from tests.support.cast import api_for, api_with, consent, pages_for
from tests.support.forms import Form
from tests.support.recording import record_chat
from tests.support.words import one_line

committing = pytest.mark.django_db(transaction=True)


@pytest.fixture
def pages(admin, settings):
    settings.MAIL_ENABLED = True
    return pages_for(admin)


def page_of(pages, enrollment):
    return pages.get(f"{LIST}{enrollment.pk}/change/")


def edit(pages, enrollment, **fields):
    reply = Form(pages.get(reverse("candidate-edit", args=[enrollment.pk])), "email").send(**fields)
    enrollment.refresh_from_db()
    return one_line(reply.text)


def replace_link(pages, enrollment):
    reply = pages.post(reverse("candidate-replace-link", args=[enrollment.pk]), follow=True)
    enrollment.refresh_from_db()
    return one_line(reply.text)


def their_page(enrollment, part=""):
    return Client().get(links.portal_url(enrollment) + part, follow=True)


def invited_addresses():
    waiting = Mail.objects.filter(kind=Mail.INVITATION, status="pending")
    return sorted(waiting.values_list("recipient", flat=True))


@committing
@pytest.mark.parametrize("how", ["leak", "address"])
def test_a_new_link_stops_the_key_and_asks_whose_session_it_is(pages, candidate, how):
    assert live().get("account", str(candidate.pk))
    if how == "leak":
        told = replace_link(pages, candidate)
    else:
        told = edit(pages, candidate, email="ada@example.org")
    assert f"its key have stopped working. The new link is on its way to {candidate.email}" in told
    assert live().get("account", str(candidate.pk)) is None
    assert api_with(candidate.key).get("/api/v1/me/").status_code == 401
    for part in ("", "export/", "transcript/", "data/"):
        shown = their_page(candidate, part)
        assert ("Was this you?" in shown.text, "token bucket" in shown.text) == (True, False)

    deadline = candidate.deadline
    key = Form(shown, "was-me").send().context["key"]
    assert keys.enrollment_for_key(key).deadline == deadline
    assert live().get("account", str(candidate.pk))
    assert "token bucket" in their_page(candidate).text


def test_the_right_person_is_not_left_with_a_strangers_consent(pages, invited):
    consent(invited)
    edit(pages, invited, email="iris@example.org")
    shown = Form(their_page(invited), "was-not-me").send()
    fresh = shown.context["enrollment"]
    assert (fresh.name, fresh.email, fresh.state) == (invited.name, "iris@example.org", "invited")
    assert not fresh.consents.exists()


@committing
def test_only_an_admin_gives_a_new_clock(pages, candidate, reviewer, outsider, work):
    record_chat(candidate, "Words of a stranger")
    lifecycle.extend_time(candidate, 45, audit.SYSTEM)
    candidate.reviewers.add(outsider)
    replace_link(pages, candidate)
    assert "will start you afresh" in Form(their_page(candidate), "was-not-me").send().text
    assert Enrollment.objects.count() == 1
    assert not access.visible_enrollments(reviewer)
    assert Mail.objects.filter(recipient="admin@example.com", subject__contains="someone else")

    question = Form(page_of(pages, candidate), "start-afresh").send()
    fresh = Form(question, "held").send().context["candidate"]
    assert (fresh.email, fresh.state, fresh.extra_minutes) == ("ada@example.com", "invited", 45)
    assert list(fresh.reviewers.all()) == [outsider]
    assert invited_addresses() == ["ada@example.com"]
    assert their_page(candidate).status_code == 404
    work("hermes.retention.requests")
    candidate.refresh_from_db()
    assert (candidate.state, their_page(fresh).status_code) == ("erased", 200)


def test_the_api_starts_afresh_only_someone_whose_link_was_used(admin, invited, candidate):
    def start_afresh(enrollment):
        return api_for(admin).post(f"/api/v1/enrollments/{enrollment.pk}/start-afresh/")

    assert start_afresh(candidate).json().items() >= {"email": candidate.email}.items()
    assert [start_afresh(each).status_code for each in (candidate, invited)] == [409, 409]


def test_a_corrected_address_is_invited_though_the_wrong_one_declined(pages, invited):
    lifecycle.decline(invited)
    assert "not mailed, since they declined" in replace_link(pages, invited)
    assert invited_addresses() == []
    edit(pages, invited, email="iris@example.org")
    assert (invited.state, invited_addresses()) == ("invited", ["iris@example.org"])


def test_a_change_of_letter_case_keeps_link_and_key(pages, candidate):
    link = links.portal_url(candidate)
    assert "stopped" not in edit(pages, candidate, email="Ada@example.com")
    assert (candidate.email, links.portal_url(candidate)) == ("Ada@example.com", link)
    assert keys.enrollment_for_key(candidate.key) == candidate


@pytest.mark.parametrize("swept", [False, True])
def test_extending_a_lapsed_invitation_names_the_remedy(pages, invited, swept):
    Enrollment.objects.update(invitation_expires_at=timezone.now())
    if swept:
        lifecycle.expire_overdue()
    told = act(pages, "extend", invited, minutes=60)
    assert ("Time extended" in told, "Resend invitation” first. (Iris" in told) == (False, True)
    assert invited.extra_minutes == 0


def test_resending_to_all_spares_those_who_finished(pages, invited, candidate, other_candidate):
    lifecycle.mark_submitted(other_candidate)
    Mail.objects.update(status="sent")
    told = act(pages, "resend", invited, candidate, other_candidate)
    assert "Invitation renewed and queued for mailing for 1 candidate. (Iris Invitee)" in told
    assert "Link queued for mailing for 1 candidate. (Ada Quillfeather)" in told
    assert "select only them. (Bruno Marlowe)" in told
    assert "bruno@example.com" not in invited_addresses()


def test_tokens_are_not_dropped_from_a_top_up(pages, candidate):
    assert "no limit in tokens, so nothing" in act(pages, "top_up", candidate, micros=1, tokens=5)
    assert candidate.budget_micros is None


def test_assigning_shows_who_is_assigned_and_says_who_was_removed(
    pages, admin, candidate, reviewer, outsider
):
    candidate.reviewers.add(outsider)
    reviewer.is_active = False
    reviewer.save()
    asking = pages.post(LIST, {"action": "assign", "index": 0, "_selected_action": candidate.pk})
    form = Form(asking, "reviewers")
    assert form.fields["reviewers"] == [str(outsider.pk)]
    assert "Sample Reviewer" not in asking.text
    told = form.send(reviewers=admin.pk, confirmed="").text
    assert "Sample Admin assigned and Sample Outsider removed for 1 candidate" in told
    assert candidate.audit_entries.get(action="reviewers_removed").detail == outsider.email
    given = {"ids": [str(candidate.pk)], "reviewers": [reviewer.email]}
    reply = api_for(admin).post("/api/v1/enrollments/assign/", given, format="json")
    assert "may not sign in" in reply.json()["skipped"][0]["reason"]


def test_a_reviewer_assigned_to_old_work_is_told(pages, candidate, outsider):
    lifecycle.mark_submitted(candidate, timezone.now() - timedelta(days=30))
    act(pages, "assign", candidate, reviewers=outsider.pk)
    mail_reviewers()
    assert Mail.objects.filter(recipient=outsider.email).count() == 1
    assert outsider.email not in [m.recipient for m in page_of(pages, candidate).context["mails"]]


def test_activity_is_in_the_pages_words(pages, candidate):
    adjustments.edit(candidate, {"budget_micros": 5, "requests_per_minute": 9}, audit.SYSTEM)
    lifecycle.extend_time(candidate, 1, audit.SYSTEM)
    for shown in (
        page_of(pages, candidate).text,
        pages.get("/admin/privacy/audit/").text,
    ):
        assert "budget in dollars, requests per minute" in shown
        assert "1 minutes" not in shown


@pytest.mark.parametrize("has_consented", [False, True])
def test_resending_never_shortens_an_invitation(assessment, invited, has_consented, settings):
    settings.MAIL_ENABLED = True
    if has_consented:
        consent(invited)
    promised = invited.invitation_expires_at
    assessment.invitation_days = 1
    assessment.save()
    bulk.resend(Enrollment.objects.all(), audit.SYSTEM)
    assert Enrollment.objects.get().invitation_expires_at == promised
    assert f"start by {promised.day} {promised:%B}" in invited.mails.first().text
