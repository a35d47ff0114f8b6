"""Providers, prices and assessments through the staff API."""

import base64

import pytest

from assessments.models.assessment import Assessment
from assessments.models.audit import AuditEntry
from proxy import pricing
from proxy.models import Account, Upstream
from proxy.protocols.messages import Usage
from tests.support.cast import api_for

PROVIDER = {"name": "main", "kind": "openai", "base_url": "https://provider.invalid/v1"}
TASK = {"slug": "cache", "title": "Cache", "brief": "Build one.", "upstreams": ["sample"]}


@pytest.fixture
def api(admin):
    return api_for(admin)


def test_a_providers_key_is_encrypted_and_never_shown(api):
    made = api.post("/api/v1/upstreams/", PROVIDER | {"api_key": "sk-sample-secret"})
    assert (made.status_code, made.json()["has_key"]) == (201, True)
    stored = Upstream.objects.get()
    assert stored.api_key == "sk-sample-secret"
    seen = [made.content, api.get("/api/v1/upstreams/").content, stored.api_key_encrypted]
    assert "sample-secret" not in str([*seen, *AuditEntry.objects.values()])


@pytest.mark.parametrize(
    "wrong",
    [
        {"base_url": "provider.invalid"},
        {"base_url": "file:///etc"},
        {"base_url": "http://user:password@provider.invalid"},
        {"base_url": "http://provider.invalid:99999"},
        {"base_url": "http://provider.invalid/v1/chat/completions"},
        {"kind": "other"},
        {"api_key": "sk-one\ntwo"},
        {"served_models": "gpt-4o"},
        {"apikey": "misspelt"},
    ],
)
def test_a_bad_provider_is_refused_by_field(api, wrong):
    reply = api.post("/api/v1/upstreams/", PROVIDER | wrong)
    assert (reply.status_code, list(reply.json())) == (400, list(wrong))


def test_a_saved_key_does_not_follow_a_provider_to_another_host(api, upstream):
    route = f"/api/v1/upstreams/{upstream.pk}/"
    assert api.patch(route, {"base_url": "https://provider.invalid/v2"}).status_code == 200
    assert api.patch(route, {"base_url": "https://other.invalid/v1"}).status_code == 400
    assert api.patch(route, {"base_url": "https://other.invalid", "api_key": ""}).status_code == 200
    assert Upstream.objects.get().api_key == ""


def test_testing_a_connection(api, provider):
    made = api.post("/api/v1/upstreams/", PROVIDER | {"base_url": provider.url}).json()
    result = api.post(f"/api/v1/upstreams/{made['id']}/test/", {}).json()
    assert (result["ok"], result["models"]) == (True, ["gpt-4o"])


def test_what_is_in_use_cannot_be_deleted(api, upstream, invited):
    reply = api.delete(f"/api/v1/upstreams/{upstream.pk}/")
    assert reply.status_code == 409
    assert "Rate limiter" in reply.json()["detail"]
    assert api.delete("/api/v1/assessments/limiter/").status_code == 409


def test_a_price_is_in_dollars_per_million_tokens(api):
    api.post("/api/v1/prices/", {"model": "house-*", "input_usd": 0.15, "output_usd": 2})
    usage = Usage(input_tokens=1_000_000, output_tokens=500_000)
    assert pricing.prices_at(Upstream(kind="openai")).cost_micros(usage, "house-1") == 1_150_000


def test_an_assessments_defaults_and_null_limits(api, upstream):
    made = api.post("/api/v1/assessments/", TASK | {"budget_usd": 0.1, "max_concurrent": None})
    assert made.status_code == 201
    expected = {"models": ["*"], "budget_usd": 0.1, "model_analysis": False, "max_concurrent": None}
    assert made.json().items() >= (TASK | expected).items()
    assert Assessment.objects.get().budget_micros == 100_000


@pytest.mark.parametrize(
    "wrong",
    [
        {"upstreams": ["missing"]},
        {"upstreams": [{}]},
        {"models": []},
        {"models": [""]},
        {"budget_usd": -1},
        {"budget_usd": "NaN"},
        {"budget_usd": 1e300},
        {"budget_tokens": 10**30},
        {"duration_minutes": 0},
        {"retention_days": -1},
        {"model_aliases": {"a": "b", "b": "c"}},
        {"slug": "limiter"},
        {"slug": "two words"},
    ],
)
def test_a_bad_assessment_is_refused_by_field(api, assessment, wrong):
    reply = api.post("/api/v1/assessments/", TASK | wrong)
    assert (reply.status_code, list(reply.json())) == (400, list(wrong))


def test_a_change_reaches_working_candidates_and_the_audit_log(api, candidate):
    api.patch("/api/v1/assessments/limiter/", {"budget_usd": 5, "models": ["gpt-*"]})
    account = Account.objects.get()
    assert (account.budget_micros, account.allowed_models) == (5_000_000, ["gpt-*"])
    assert AuditEntry.objects.first().detail == "limiter: allowed_models, budget_micros"


def test_a_copy_has_the_terms_and_starter_but_no_candidates(api, reviewer, invited):
    starter = {"file_name": "../my task.zip", "content": base64.b64encode(b"PK\x03\x04").decode()}
    route = "/api/v1/assessments/limiter/"
    assert api.post(route + "starter/", starter | {"content": "AAAA"}).status_code == 400
    assert api.post(route + "starter/", starter).json() == {"file_name": "my-task.zip"}
    original, copy = api.get(route).json(), api.post(route + "copy/").json()
    differing = {name for name in original if original[name] != copy[name]}
    assert differing == {"id", "slug", "title", "created_at"}
    assert not Assessment.objects.get(slug="limiter-2").enrollments.exists()
    assert api.post(route + "copy/").json()["slug"] == "limiter-3"


def test_reviewers_only_read_their_own_assessments(reviewer, outsider):
    theirs = api_for(reviewer)
    assert [a["slug"] for a in theirs.get("/api/v1/assessments/").json()["results"]] == ["limiter"]
    assert theirs.patch("/api/v1/assessments/limiter/", {"title": "Mine"}).status_code == 403
    assert theirs.get("/api/v1/upstreams/").status_code == 403
    assert api_for(outsider).get("/api/v1/assessments/limiter/").status_code == 404
