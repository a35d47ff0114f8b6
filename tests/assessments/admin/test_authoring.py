"""From the library to the first invitation."""

import pytest
from django.urls import reverse

from assessments import audit
from assessments.authoring import versions
from assessments.enrollment import lifecycle, spend_cap
from assessments.enrollment.enrol import enrol
from assessments.lib.errors import Conflict
from assessments.models.assessment import Assessment
from assessments.models.enrollment import Enrollment, Summary
from assessments.models.outbox import Delivery, Webhook
from assessments.operations import alarms, budgets, readiness
from assessments.providers.upstreams import check_connection, save_upstream
from assessments.review import queue
from assessments.submission.submit import submit
from tests.assessments.portal.visiting import visit
from tests.assessments.privacy.populating import diff_of
from tests.assessments.review.arranging import url
from tests.support.cast import api_for, consent, pages_for, started
from tests.support.forms import Form
from tests.support.words import one_line


@pytest.fixture
def chosen(admin, upstream):
    pages_for(admin).post(reverse("assessment-new"), {"task": "waiting-list"})
    return Assessment.objects.get()


def editor(admin, assessment):
    return Form(
        pages_for(admin).get(reverse("assessment-task-edit", args=[assessment.pk])), "shown"
    )


def problems(assessment):
    return {item.name for item in readiness.checklist(assessment) if item.problem}


def test_a_library_task_arrives_with_safe_defaults(chosen, admin, upstream):
    assert "These tasks are public" in pages_for(admin).get(reverse("assessment-new")).text
    assert (chosen.budget_micros, chosen.record_workspace) == (55_000_000, True)
    assert chosen.upstreams.get() == upstream
    pages_for(admin).post(reverse("assessment-new"), {"task": "waiting-list"})
    assert Assessment.objects.filter(slug="waiting-list-2").exists()


def test_an_assessment_from_nothing_keeps_what_the_form_proposed(admin, upstream):
    page = pages_for(admin).get(reverse("admin:assessments_assessment_add"))
    Form(page, "title").send(title="Sample", slug="sample")
    made = Assessment.objects.get()
    assert (made.budget_micros, made.record_workspace) == (55_000_000, True)
    assert made.upstreams.get() == upstream


def test_an_edit_is_a_new_version_for_those_who_start_later(chosen, admin):
    ada, first = started(chosen, "Ada Sample", "ada@example.com"), versions.latest(chosen)
    assert "Nothing has changed" in editor(admin, chosen).send().text
    added = {"clarifications-10-topic": "Any SMS?", "clarifications-10-answer": "No.\r\nNever."}
    editor(admin, chosen).send(
        **added, **{"clarifications-0-DELETE": "on", "requirements-0-name": "Renamed"}
    )
    second = versions.latest(chosen)
    assert second.clarifications == [
        *first.clarifications[1:],
        {"topic": "Any SMS?", "answer": "No.\nNever."},
    ]
    assert (second.number, second.requirements[0]["name"]) == (2, "Renamed")
    assert (second.brief, second.hidden_id) == (first.brief, first.hidden_id)
    assert versions.version_for(ada) == first


def test_two_editors_lose_nothing(chosen, admin):
    mine, theirs, other = (editor(admin, chosen) for _ in range(3))
    theirs.send(guide="Their guide.", brief="Their brief.")
    other.send(**{"clarifications-0-answer": "Split it."})
    page = mine.send(guide="My guide.")
    assert "Someone changed the guide" in page.text and "My guide." in page.text
    Form(page, "shown").send()
    latest = versions.latest(chosen)
    assert (latest.guide, latest.brief) == ("My guide.", "Their brief.")
    assert latest.clarifications[0]["answer"] == "Split it."


def test_an_assessment_written_in_the_pages_gets_clarifications(assessment, admin, candidate):
    editor(admin, assessment).send(
        **{"clarifications-0-topic": "What is the refill rate?", "clarifications-0-answer": "Ten."}
    )
    later = started(assessment, "Bruno Sample", "bruno@example.com")
    assert ["Ask the product owner" in visit(each).text for each in (candidate, later)] == [
        False,
        True,
    ]


def test_a_trial_is_real_and_counts_nowhere(assessment, admin, reviewer):
    Webhook.objects.create(url="https://hooks.invalid/")
    pages = pages_for(admin)
    page = pages.post(reverse("assessment-try", args=[assessment.pk]), follow=True)
    assert "This is a trial by staff" in page.text
    trial = Enrollment.objects.get()
    assert consent(trial)
    lifecycle.start(trial)
    submit(trial, diff_of("trial"))
    assert "Trial</span>" in pages.get(url("summary", trial)).text
    assert not (queue.waiting(reviewer) or Delivery.objects.exists())
    assert not pages.get(url("cohort", "limiter")).context["rows"]
    assert api_for(admin).get("/api/v1/enrollments/").data["results"] == []
    assert api_for(admin).get("/api/v1/overview/").data["funnel"]["invited"] == 0


def test_the_checklist_follows_what_is_put_right(chosen, admin, upstream, provider):
    untested = f"Provider “{upstream.name}”"
    lasting = {"The task's checks", "Runner", "Product owner", "Mail"}
    assert problems(chosen) == {untested, "Reviewers", *lasting}
    upstream.base_url = provider.url
    save_upstream(upstream, audit.SYSTEM)
    assert check_connection(upstream).ok
    chosen.reviewers.add(admin)
    assert problems(chosen) == lasting
    upstream.api_key = "another-sample-key"
    save_upstream(upstream, audit.SYSTEM)
    assert untested in problems(chosen)


def test_the_greatest_cost_is_shown_before_inviting(assessment, admin, candidate):
    Summary.objects.create(enrollment=candidate, cost_micros=5_000_000)
    given = {"assessment": "limiter", "text": "a@example.com\nb@example.com"}
    assert "this round costs $60" in one_line(
        pages_for(admin).post(reverse("candidate-import"), given).text
    )
    assessment.budget_micros = None
    assert "has no limit" in budgets.greatest_cost(assessment, 2)


def test_the_proposal_follows_the_time_limit_and_the_models(assessment, upstream):
    upstream.base_url = "https://api.openai.com/v1"

    def proposed(minutes, *models):
        assessment.duration_minutes, assessment.allowed_models = minutes, list(models)
        return budgets.proposed_budget(assessment, [upstream])

    assert (proposed(40, "other-*"), proposed(10_000, "other-*")) == (20_000_000, 110_000_000)
    assert proposed(120, "gpt-4o-mini") < proposed(120, "other-*") < proposed(120, "o1-pro")


def test_the_cap_warns_then_stops_only_new_starts(assessment, admin, candidate):
    waiting = enrol(assessment, name="Wen Sample", email="wen@example.com", actor=audit.SYSTEM)
    consent(waiting)
    api_for(admin).patch("/api/v1/assessments/limiter/", {"spend_cap_usd": 10})
    Summary.objects.create(enrollment=candidate, cost_micros=8_000_000)
    assert "At the cap, new starts stop" in pages_for(admin).get("/admin/").text
    Summary.objects.update(cost_micros=10_000_000)
    assert [is_reached for _, is_reached, _ in alarms.cap_warnings()] == [True]
    with pytest.raises(Conflict, match="your clock has not started"):
        lifecycle.start(waiting)
    candidate.account.refresh_from_db()
    assert not candidate.account.closed_reason


@pytest.mark.django_db(transaction=True)
def test_erasing_makes_no_room_under_the_cap(assessment, admin, candidate):
    Summary.objects.create(enrollment=candidate, cost_micros=7_000_000)
    api_for(admin).post(f"/api/v1/enrollments/{candidate.pk}/erase/", {})
    assessment.refresh_from_db()
    assert not Summary.objects.exists() and spend_cap.spent(assessment) == 7_000_000


def test_the_notice_leads_with_a_few_facts_and_all_is_recorded(assessment, invited):
    assessment.rules = "No *other* AI."
    assessment.save()
    page = visit(invited)
    lead = page.text.partition('id="whole-notice"')[0].partition("Before you choose")[2]
    assert lead.count("<li>") == 6 and "No *other* AI." in lead
    consent(invited)
    notice = page.context["notice"]
    assert notice.summary in invited.consent.notice_text
    assert notice.details in invited.consent.notice_text
    Assessment.objects.update(rules="Anything goes.")
    lifecycle.start(invited)
    assert "No *other* AI." in visit(invited).text
