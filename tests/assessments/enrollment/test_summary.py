import uuid
from datetime import UTC, datetime, timedelta

from assessments.enrollment.summary import refresh_stale_summaries
from assessments.models.enrollment import Summary
from proxy.models import Exchange

NOON = datetime(2030, 1, 1, 12, tzinfo=UTC)


def call(enrollment, second, **fields):
    usual = {"outcome": "completed", "response_time_ms": 2000, "model": "big", "tool": "aider"}
    Exchange.objects.create(
        id=uuid.uuid4(),
        account_id=enrollment.pk,
        started_at=NOON + timedelta(seconds=second),
        **usual | fields,
    )


def test_totals_cover_ended_calls_and_leave_out_idle_time(candidate, other_candidate):
    call(candidate, 0, prompt_length=10, input_tokens=100, output_tokens=5, cost_micros=70)
    call(candidate, 60, prompt_length=30, input_tokens=200, output_tokens=7, model="small")
    call(candidate, 3600, outcome="provider_error", response_time_ms=5000)
    call(candidate, 3700, outcome="pending", response_time_ms=None)

    refresh_stale_summaries()

    summary = Summary.objects.get()
    assert (summary.exchanges, summary.errors, summary.unpriced_exchanges) == (3, 1, 1)
    assert (summary.average_prompt_length, summary.average_response_time_ms) == (20, 3000)
    assert (summary.input_tokens, summary.output_tokens, summary.cost_micros) == (300, 12, 70)
    assert (summary.model_names, summary.tools) == (["big", "small"], ["aider"])
    assert summary.active_seconds == 62 + 5


def test_the_sweep_redoes_only_what_is_stale(candidate, django_assert_num_queries):
    call(candidate, 0)
    refresh_stale_summaries()
    call(candidate, 1)
    refresh_stale_summaries()
    assert Summary.objects.get().exchanges == 2
    with django_assert_num_queries(1):
        refresh_stale_summaries()
