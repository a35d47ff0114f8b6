"""Who is stuck, as Overview, the list and a candidate's page tell it."""

import html
import re
import uuid
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from assessments import audit
from assessments.enrollment import adjustments, holders, lifecycle, links
from assessments.enrollment.enrol import enrol
from assessments.models.enrollment import Enrollment
from assessments.operations.stuck import Stuck
from proxy.connection import live
from proxy.gateway import refusals
from proxy.live.documents import Refusal, encode
from proxy.live.store import NoteRefusal, Spend
from proxy.protocols.errors import Rejected
from tests.assessments.admin.test_candidate_pages import LIST
from tests.support.cast import consent, pages_for, started
from tests.support.forms import Form
from tests.support.recording import record_chat
from tests.support.words import one_line

WRONG_MODEL = refusals.model_not_allowed("<b>o9</b>", ["gpt-4o"])
SPENT = Rejected(402, "budget", "Your budget of $20 is spent.")


@pytest.fixture
def pages(admin):
    return pages_for(admin)


def ago(**span):
    return timezone.now() - timedelta(**span)


def change(enrollment, **fields):
    Enrollment.objects.filter(pk=enrollment.pk).update(**fields)
    enrollment.refresh_from_db()


def refuse(enrollment, rejected, times=1):
    note = Refusal(timezone.now(), rejected.status, rejected.reason, rejected.message)
    live().apply([NoteRefusal(str(enrollment.pk), encode(note))] * times)


def said_of(enrollment):
    findings = Stuck(Enrollment.objects.all()).by_candidate()[enrollment.pk]
    return " ".join(f"{each.kind}: {each.text} [{each.remedy}]" for each in findings)


def follow(page, words):
    return page.client.get(html.unescape(re.search(rf'href="([^"]+)">{words}<', page.text)[1]))


def test_not_connected_until_their_own_tool_calls_and_never_if_unrecorded(assessment, invited):
    assert said_of(invited) == ""
    consent(invited)
    change(invited, consented_at=ago(hours=3))
    record_chat(invited, "Reply with OK.", headers={"User-Agent": "hermes-setup"})
    assert "Accepted the notice 3 h ago, and no call from their tool" in said_of(invited)
    record_chat(invited, "Hello", at=ago(hours=2))
    assert said_of(invited) == ""

    assessment.allow_unrecorded = True
    assessment.save()
    unrecorded = enrol(assessment, name="U", email="u@example.com", actor=audit.SYSTEM)
    consent(unrecorded, recorded=False)
    lifecycle.start(unrecorded)
    assert said_of(unrecorded) == ""


def test_there_is_time_to_read_the_brief_and_then_they_are_not_working(pages, candidate):
    def overview():
        seen = pages.get("/admin/").context
        return [group.label for group in seen["stuck"]], seen["working_count"]

    change(candidate, consented_at=ago(hours=3))
    assert overview() == ([], 1)
    change(candidate, started_at=ago(minutes=11))
    assert overview() == (["Not connected"], 0)


def test_someone_whose_calls_are_all_refused_is_not_working(pages, candidate):
    refuse(candidate, WRONG_MODEL)
    overview = pages.get("/admin/")
    assert overview.context["working_count"] == 0
    filtered = pages.get(LIST, {"stuck": "refused"})
    for page in (overview, filtered, pages.get(f"{LIST}{candidate.pk}/change/")):
        assert "&lt;b&gt;o9&lt;/b&gt;&#x27; is not allowed" in page.text
        assert "Allowed models" in follow(page, "Edit their limits").text
    assert not pages.get(LIST, {"stuck": "unconnected"}).context["cl"].result_list
    adjustments.edit(candidate, {"allowed_models": ["*"]}, audit.SYSTEM)
    assert said_of(candidate) == ""


def test_a_refused_side_call_is_not_being_stuck(candidate):
    record_chat(candidate, "Hello", at=ago(minutes=9))
    refuse(candidate, WRONG_MODEL, 2)
    assert said_of(candidate) == ""
    refuse(candidate, WRONG_MODEL)
    assert "No call has been answered for 9 min" in said_of(candidate)
    record_chat(candidate, "Again")
    assert said_of(candidate) == ""


def test_a_spent_budget_is_topped_up_from_the_overview(pages, candidate):
    record_chat(candidate, "Hello", at=ago(minutes=1))
    live().raise_spend(candidate.pk, Spend(20_000_000, 0))
    refuse(candidate, SPENT)
    back = Form(follow(pages.get("/admin/"), "Top up"), "micros").send(micros=10, confirmed="")
    assert "Budget topped up by $10 for 1 candidate. (Ada Quillfeather)" in back.text
    assert (back.context["stuck"], back.context["working_count"]) == ([], 1)


def test_a_budget_of_nothing_is_spent_too(pages, candidate):
    adjustments.edit(candidate, {"budget_micros": 0}, audit.SYSTEM)
    refuse(candidate, SPENT, 3)
    assert "[top_up]" in said_of(candidate)
    assert len(pages.get(f"{LIST}{candidate.pk}/change/").context["refusals"]) == 1


def test_a_providers_errors_are_not_laid_on_the_candidate(candidate):
    record_chat(candidate, "Hello", status=401, outcome="provider_error")
    assert re.search("refused the assessment's account.*providers", said_of(candidate))


@pytest.mark.parametrize(
    ("watched", "called", "said"),
    [
        (40, 1, "called 1 min ago, but the script that takes snapshots last reported 40 min ago"),
        (None, 1, "has never reported"),
        (0, 1, ""),
        (40, 41, ""),  # Both stopped: a break.
    ],
)
def test_snapshots_have_stopped_only_if_calls_go_on(assessment, candidate, watched, called, said):
    assessment.record_workspace = True
    assessment.save()
    agreed = started(assessment, "Sam Sample", "sam@example.com")
    for each in (agreed, candidate):
        change(each, started_at=ago(hours=1))
        each.consents.update(accepted_at=ago(hours=1))
        record_chat(each, "Hello", at=ago(minutes=called))
    if watched is not None:
        span = {"started_at": ago(hours=1), "ended_at": ago(minutes=watched)}
        agreed.watch_periods.create(id=uuid.uuid4(), **span)
    assert said in said_of(agreed) if said else not said_of(agreed)
    assert said_of(candidate) == ""


def test_a_lapsing_invitation_says_what_is_in_the_way(pages, assessment, invited):
    change(invited, invitation_expires_at=ago(hours=-30, minutes=-1))
    assert "lapses in 30 h. It has not reached them by mail" in said_of(invited)
    links.copy_link(invited, audit.SYSTEM)
    assert "they have not answered" in said_of(invited)
    assessment.spend_cap_micros = 0
    assessment.save()
    assert "spending cap. [assessment]" in said_of(invited)
    assessment.spend_cap_micros = None
    assessment.save()
    Form(follow(pages.get(LIST), "Renew"), "select_across").send(confirmed="")
    assert said_of(invited) == ""


def test_reviews_are_listed_by_their_wait(pages, assessment, candidate, other_candidate, outsider):
    lifecycle.mark_submitted(candidate, ago(days=4))
    lifecycle.mark_submitted(other_candidate, ago(days=9))
    candidate.reviewers.add(outsider)
    assert re.search(
        r"Bruno.*Submitted 9 days ago. No reviewer.*Ada.*4 days ago. Waiting for Sample Outsider",
        one_line(pages.get("/admin/").text),
    )
    assert "Sample Outsider" in follow(pages.get("/admin/"), "Assign another").text
    candidate.scorecards.create(reviewer=outsider, submitted_at=timezone.now())
    assert "Has 1 scorecard, and no decision. [decide]" in said_of(candidate)


def test_nothing_is_said_of_those_who_left_or_were_revoked(candidate, other_candidate):
    refuse(candidate, WRONG_MODEL)
    lifecycle.set_revoked(candidate, True, audit.SYSTEM)
    lifecycle.withdraw(other_candidate)
    assert not Stuck(Enrollment.objects.all()).by_candidate()


def test_reviewers_learn_nothing(reviewer, candidate):
    refuse(candidate, WRONG_MODEL)
    theirs = pages_for(reviewer)
    for route in (f"{LIST}?stuck=refused", f"{LIST}{candidate.pk}/change/?action=top_up"):
        assert theirs.get(route).status_code == 403
    assert "is not allowed" not in theirs.get("/admin/", follow=True).text


def test_query_counts_stay_flat_with_every_kind(pages, assessment, reviewer):
    assessment.record_workspace = True
    assessment.save()

    def queries_after_adding(numbers):
        for number in numbers:
            idle, refused, unwatched, done, disputed = (
                started(assessment, "Sample", f"s{number}-{n}@example.com") for n in range(5)
            )
            change(idle, started_at=ago(hours=1))
            refuse(refused, WRONG_MODEL)
            record_chat(refused, "Hello", status=500, outcome="provider_error")
            record_chat(unwatched, "Hello", at=ago(minutes=-10))
            lifecycle.mark_submitted(done)
            links.replace_link(disputed, audit.SYSTEM)
            holders.dispute(disputed)
            lapsing = enrol(
                assessment, name="L", email=f"{idle.pk}@example.com", actor=audit.SYSTEM
            )
            change(lapsing, invitation_expires_at=ago(hours=-1))
        with CaptureQueriesContext(connection) as seen:
            assert len(pages.get("/admin/").context["stuck"]) == 5
            assert pages.get(LIST).text.count('class="finding"') == 6 * (number + 1)
        return len(seen)

    assert queries_after_adding([0]) == queries_after_adding([1, 2])
