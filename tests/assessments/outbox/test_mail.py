"""Mail, from the worker's tasks to a real SMTP server."""

from datetime import timedelta

import msgspec
import pytest
from django.utils import timezone
from django.utils.formats import date_format

from assessments import audit
from assessments.enrollment import adjustments, bulk, invitations, lifecycle, links
from assessments.enrollment.enrol import enrol
from assessments.enrollment.summary import refresh_summary
from assessments.models.enrollment import Enrollment
from assessments.models.outbox import Mail
from assessments.outbox import attempts
from proxy.connection import live
from proxy.live.documents import Trouble
from proxy.live.store import Spend
from tests.assessments.outbox.receivers import closed_port, smtp_receiver
from tests.support.cast import api_for, consent, pages_for, started
from tests.support.recording import record_chat


@pytest.fixture(scope="module")
def smtp():
    with smtp_receiver() as mailbox:
        yield mailbox


@pytest.fixture(autouse=True)
def mailbox(smtp, settings):
    settings.MAIL_ENABLED = True
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", smtp.port
    smtp.messages, smtp.refusal = [], None
    return smtp


@pytest.fixture
def arrivals(work, mailbox):
    """Runs the named sweeps and then the sender. Returns the mail that is new."""

    def run(*sweeps):
        mailbox.messages = []
        work(*(f"hermes.outbox.{name}" for name in (*sweeps, "mail")))
        return mailbox.messages

    return run


def test_an_invitation_carries_a_link_that_the_log_does_not(arrivals, assessment):
    assessment.title = "Cache\nBcc: thief@example.com"
    made = enrol(assessment, name="Zoë O'Sample", email="zoe@example.com", actor=audit.SYSTEM)
    link = links.portal_url(made)
    assert link not in str(Mail.objects.values().get())
    (message,) = arrivals()
    assert (message["To"], message["Bcc"]) == ("zoe@example.com", None)
    assert "Hello Zoë O'Sample," in message.get_content()
    assert link in message.get_content()
    assert arrivals() == []


def test_an_invitation_can_be_left_unsent(arrivals, assessment):
    enrol(assessment, name="Quiet", email="quiet@example.com", actor=audit.SYSTEM, invite=False)
    assert arrivals() == []


def test_a_replaced_link_is_the_only_one_mailed(arrivals, invited):
    invitations.replace_and_send_link(invited, audit.SYSTEM)
    (message,) = arrivals()
    assert links.portal_url(invited) in message.get_content()


def test_resending_renews_the_period_and_sends_one_mail(arrivals, invited, monkeypatch):
    monkeypatch.setattr(bulk, "MAX_AT_ONCE", 0)
    Enrollment.objects.update(invitation_expires_at=timezone.now() + timedelta(hours=1))
    assert bulk.resend(Enrollment.objects.all(), audit.SYSTEM).done == [invited.pk]
    invited.refresh_from_db()
    assert invited.invitation_expires_at > timezone.now() + timedelta(days=13)
    (message,) = arrivals()
    assert date_format(invited.invitation_expires_at, "j F Y") in message.get_content()


def test_no_invitation_leaves_for_someone_revoked_meanwhile(arrivals, invited):
    lifecycle.set_revoked(invited, True, audit.SYSTEM)
    assert arrivals() == []


def test_receipts_go_to_the_candidate_and_nameless_news_to_admins(arrivals, admin, invited):
    arrivals()
    consent(invited)
    (receipt,) = arrivals()
    assert "Who is asking, and why" in receipt.get_content()
    lifecycle.start(invited)
    lifecycle.mark_submitted(invited)
    by_recipient = {message["To"]: message for message in arrivals()}
    assert by_recipient[invited.email]["Subject"] == "We have your submission: Rate limiter"
    assert "Iris" not in by_recipient[admin.email].as_string()
    lifecycle.withdraw(invited)
    assert len(arrivals()) == 2
    lifecycle.undo_withdrawal(invited)
    assert arrivals() == []


def test_one_reminder_goes_to_those_yet_to_start(arrivals, invited, candidate):
    arrivals()
    Mail.objects.update(sent_at=timezone.now() - timedelta(days=12))
    assert arrivals("remind") == []
    Enrollment.objects.update(invitation_expires_at=timezone.now() + timedelta(days=1))
    (reminder,) = arrivals("remind")
    assert (reminder["To"], reminder["Subject"]) == (invited.email, "Reminder: Rate limiter")
    assert links.portal_url(invited) in reminder.get_content()
    assert arrivals("remind") == []


def test_admins_hear_of_a_budget_at_80_percent_once_per_top_up(arrivals, admin, assessment):
    candidate = started(assessment, "Ada", "ada@example.com")
    record_chat(candidate, "Hello")
    refresh_summary(candidate.pk)
    arrivals()

    def subjects_at(dollars):
        live().raise_spend(candidate.pk, Spend(int(dollars * 1e6), 0))
        return [message["Subject"].strip() for message in arrivals("warn")]

    assert subjects_at(15.9) == []
    assert subjects_at(16) == [f"{candidate} has used 80% of their budget in “Rate limiter”"]
    assert subjects_at(19) == []
    adjustments.top_up(candidate, audit.SYSTEM, micros=10_000_000)
    assert subjects_at(20) == []
    assert len(subjects_at(24)) == 1


def test_admins_hear_once_of_a_failing_provider(arrivals, admin, upstream):
    trouble = Trouble("out_of_credit", timezone.now())
    live().put("health", str(upstream.pk), msgspec.json.encode(trouble))
    (alert,) = arrivals("warn")
    assert "out of credit" in alert.get_content()
    assert arrivals("warn") == []


def test_mail_waits_for_a_server_that_is_down(arrivals, admin, invited, settings, mailbox):
    with closed_port() as settings.EMAIL_PORT:
        assert arrivals() == []
    assert pages_for(admin).get("/admin/").context["stuck_mail"] == 1
    settings.EMAIL_PORT = mailbox.port
    assert arrivals() == []
    Mail.objects.update(due_at=timezone.now())
    assert len(arrivals()) == 1


def test_a_refusal_is_shown_and_can_be_retried(arrivals, admin, invited, mailbox):
    mailbox.refusal = "550 No such mailbox"
    arrivals()
    pages, row = pages_for(admin), Mail.objects.get(status="failed")
    assert "No such mailbox" in pages.get("/admin/assessments/mail/?show=stuck").text
    assert "Mail not delivered</span>" in pages.get("/admin/assessments/enrollment/").text
    mailbox.refusal = None
    pages.post("/admin/assessments/mail/", {"action": "retry", "_selected_action": row.pk})
    assert links.portal_url(invited) in arrivals()[0].get_content()
    assert api_for(admin).post(f"/api/v1/mail/{row.pk}/retry/").status_code == 409


def test_retries_end(arrivals, invited, mailbox):
    mailbox.refusal = "451 Try later"
    while Mail.objects.filter(status="pending").update(due_at=timezone.now()):
        arrivals()
    assert Mail.objects.values_list("status", "attempts").get() == (
        "failed",
        len(attempts.RETRY_AFTER) + 1,
    )
