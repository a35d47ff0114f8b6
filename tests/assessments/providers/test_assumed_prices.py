"""From a call at an assumed price, through the worker, to its correction."""

import pytest
from django.template.loader import render_to_string
from django.urls import reverse

from assessments.enrollment import outages
from assessments.enrollment.accounts import sync_assessment
from assessments.enrollment.standing import standing_of
from assessments.providers.prices import correct_assumed_spend
from proxy import accounts, health
from proxy.models import Exchange
from tests.support.cast import api_for, pages_for
from tests.support.gateway import RunningGateway
from tests.support.wire import CHAT
from tests.support.words import one_line

pytestmark = pytest.mark.django_db(transaction=True)

MODEL = "claude-opus-9-1"


@pytest.fixture
def assessment(assessment, upstream, provider):
    upstream.base_url = provider.url
    upstream.save()
    assessment.allowed_models, assessment.budget_micros = [MODEL], 10_000
    assessment.save()
    sync_assessment(assessment)
    return assessment


@pytest.fixture
def call(settings, candidate):
    accounts.reconcile()
    with RunningGateway(settings.LIVE_URL, settings.ENCRYPTION_KEYS) as gateway:
        body, headers = CHAT.request | {"model": MODEL}, {"x-api-key": candidate.key}
        yield lambda: gateway.http.post(CHAT.path, json=body, headers=headers).status_code


def set_price(admin, dollars):
    price = {"model": MODEL, "input_usd": dollars, "output_usd": dollars}
    assert api_for(admin).post("/api/v1/prices/", price, format="json").status_code == 201


def marked_as_assumed(candidate, admin):
    api, listing = api_for(admin), reverse("admin:assessments_enrollment_changelist")
    left = {"enrollment": candidate, "standing": standing_of(candidate), "preview": True}
    return [
        api.get("/api/v1/enrollments/").json()["results"][0]["summary"]["price_assumed"],
        api.get(f"/api/v1/enrollments/{candidate.pk}/").json()["summary"]["price_assumed"],
        "assumed price" in pages_for(admin).get(listing).text,
        "assumed price" in pages_for(admin).get("/admin/assessments/assessment/").text,
        "assumed price" in render_to_string("portal/_left.html", left),
    ]


def test_an_admin_is_warned_before_inviting(assessment, admin):
    def page():
        return one_line(pages_for(admin).get(reverse("admin:assessments_enrollment_add")).text)

    assert f"{MODEL} has no known price, so that of claude-opus-" in page()
    set_price(admin, 1)
    assert "no known price" not in page()


def test_setting_a_price_corrects_the_spend_and_reopens_the_budget(candidate, admin, call, work):
    assert (call(), call()) == (200, 402)
    work("hermes.records.persist")
    assert health.unpriced_models() == [MODEL]
    exchanges = api_for(admin).get(f"/api/v1/enrollments/{candidate.pk}/exchanges/").json()
    assert exchanges["results"][0]["price_assumed"]
    page = reverse("admin:assessments_enrollment_change", args=[candidate.pk])
    assert "at an assumed price" in one_line(pages_for(admin).get(page).text)
    assert marked_as_assumed(candidate, admin) == [True] * 5

    set_price(admin, 1)
    correct_assumed_spend()
    accounts.reconcile()
    candidate.refresh_from_db()
    assert accounts.spend(candidate.account_id).micros == candidate.summary.cost_micros == 1500
    assert health.unpriced_models() == []
    assert "assumed price" not in one_line(pages_for(admin).get(page).text)
    assert marked_as_assumed(candidate, admin) == [False] * 5
    assert [call() for _ in range(7)] == [200] * 6 + [402]


def test_a_call_that_was_on_its_way_is_corrected_too_and_upwards(candidate, admin, call, work):
    call()
    set_price(admin, 1000)
    work("hermes.records.persist", "hermes.prices.correct")
    assert accounts.spend(candidate.account_id).micros == 1_500_000
    assert (Exchange.objects.get().cost_micros, call()) == (1_500_000, 402)


def test_a_rate_limit_inside_a_stream_counts_as_an_outage(candidate, call, work):
    call()
    work("hermes.records.persist")
    for fault, failed in (("rate", True), ("too_long", False)):
        Exchange.objects.update(outcome="provider_error", fault=fault)
        calls = outages._calls([candidate])[candidate.account_id]
        assert any(one.failed for one in calls) == failed
