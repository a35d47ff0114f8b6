import pytest

from proxy.protocols.faults import classify, classify_embedded
from tests.support.wire import encode


def coded(code):
    return {"type": "rate_limit_error", "message": "No.", "details": {"error_code": code}}


GEMINI_PER_MINUTE = "You exceeded your current quota, please check your plan and billing details."


@pytest.mark.parametrize(
    ("status", "error", "cause"),
    [
        (429, coded("enforced_spend_limit_reached"), "credit"),
        (429, coded("contract_spend_limit_reached"), "credit"),
        (429, coded("ramp_limit_exceeded"), "rate"),
        (400, coded("organization_on_hold"), "suspended"),
        (400, "anthropic-workspace-id is required when authenticating with this key", "workspace"),
        (429, "Your project has exceeded its monthly spending cap.", "credit"),
        (429, GEMINI_PER_MINUTE, "rate"),
        (400, "API key expired. Please renew the API key.", "key"),
        (403, "Key limit exceeded (total limit)", "credit"),
        (403, "The chosen model requires moderation, and your input was flagged", "filtered"),
        (402, {"message": "No.", "metadata": {"reason": "in_flight_budget_exhausted"}}, "rate"),
        (402, "Insufficient credits", "credit"),
        (429, {"code": "project_spend_limit_exceeded"}, "credit"),
        (429, {"code": "credit_balance_exhausted"}, "credit"),
        (404, {"code": "DeploymentNotFound", "message": "It does not exist."}, "model"),
        (400, {"code": "content_filter", "message": "The response was filtered."}, "filtered"),
        (400, "Input is too long for requested model.", "too_long"),
        (400, "Failed to parse: raise InsufficientFunds('insufficient funds')", "request"),
        (404, "Not found", "route"),
        (529, "Overloaded", "provider"),
    ],
)
def test_the_cause_of_an_error(status, error, cause):
    error = {"message": error} if isinstance(error, str) else error
    assert classify(status, encode({"error": error})).cause == cause


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        ({"code": "rate_limit_exceeded", "message": "Try again in 2s."}, "rate"),
        ({"type": "insufficient_quota", "message": "No."}, "credit"),
        ({"type": "overloaded_error"}, "provider"),
        ({"code": "context_length_exceeded"}, "too_long"),
        ({"code": 429, "status": "RESOURCE_EXHAUSTED"}, "rate"),
        ("It broke", "provider"),
    ],
)
def test_the_cause_of_an_error_in_a_stream(error, cause):
    assert classify_embedded(error).cause == cause
