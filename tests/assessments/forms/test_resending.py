import pytest
from django.contrib.sessions.models import Session
from django.test import Client

from assessments.enrollment import lifecycle
from assessments.enrollment.links import portal_url
from assessments.models.outbox import Webhook
from tests.assessments.review.arranging import score, url
from tests.support.cast import pages_for
from tests.support.forms import Form

PASSWORD = "a sample password"


def signed_in(page):
    return Form(page, "password").send(login="reviewer@example.com", password=PASSWORD)


@pytest.fixture
def scorecard(reviewer, candidate):
    reviewer.set_password(PASSWORD)
    reviewer.save()
    browser = Client(enforce_csrf_checks=True)
    signed_in(browser.get("/accounts/login/"))
    form = Form(browser.get(url("session", candidate)), "was")
    form.fields |= {f"level-{each['key']}": "strong" for each in candidate.assessment.rubric}
    Session.objects.all().delete()
    return form


def test_a_scorecard_outlasts_the_sign_in(scorecard, candidate):
    sign_in = scorecard.send(action="submit", note="Careful work.")
    assert "what you typed is kept" in sign_in.text
    assert "Careful" not in str([each.get_decoded() for each in Session.objects.all()])
    held = signed_in(sign_in)
    assert "Careful work." in held.text
    Form(held, "held").send()
    assert candidate.scorecards.get(submitted_at__isnull=False).note == "Careful work."


def test_it_outlasts_a_new_sign_in_in_another_tab(scorecard, candidate):
    signed_in(scorecard.client.get("/accounts/login/"))
    Form(scorecard.send(action="submit", note="Careful work."), "held").send()
    assert candidate.scorecards.get().note == "Careful work."


def test_another_sites_form_is_not_offered_for_sending(scorecard):
    signed_in(scorecard.client.get("/accounts/login/"))
    forged = scorecard.client.post(
        scorecard.action, scorecard.fields, headers={"Origin": "https://elsewhere.example"}
    )
    assert forged.status_code == 403


def test_a_refused_decision_keeps_its_reason(reviewer, candidate):
    lifecycle.mark_submitted(candidate)
    score(reviewer, candidate)
    form = Form(pages_for(reviewer).get(url("session", candidate)), "decided_on")
    refused = form.send(decision="advance", note="x" * 6000)
    assert Form(refused, "held").fields["note"] == ["x" * 6000]
    Form(refused, "held").send(note="Shorter.")
    candidate.refresh_from_db()
    assert candidate.decision_note == "Shorter."


def test_declining_asks_first(invited):
    question = Form(Client().get(portal_url(invited)), "decline").send()
    invited.refresh_from_db()
    assert (invited.state, "Decline the assessment?" in question.text) == ("invited", True)
    Form(question, "held").send()
    invited.refresh_from_db()
    assert invited.state == "declined"


@pytest.mark.parametrize("what", ["secret/", "replace-link/", "discard-draft"])
def test_what_staff_cannot_undo_asks_first(admin, candidate, what):
    webhook = Webhook.objects.create(url="https://hooks.example.com/")
    candidate.scorecards.create(reviewer=admin)
    page, read = {
        "secret/": (f"/admin/assessments/webhook/{webhook.pk}/change/", Webhook.objects.values),
        "replace-link/": (
            f"/admin/assessments/enrollment/{candidate.pk}/change/",
            type(candidate).objects.values,
        ),
        "discard-draft": (url("session", candidate), candidate.scorecards.values),
    }[what]
    before = list(read())
    question = Form(pages_for(admin).get(page), what).send()
    assert list(read()) == before
    Form(question, "held").send()
    assert list(read()) != before
