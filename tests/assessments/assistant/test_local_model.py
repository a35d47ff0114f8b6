import os

import pytest

from assessments.assistant import answering
from assessments.llm import transport
from assessments.models.llm import ModelCall, ModelRole
from proxy.models import Upstream
from tests.assessments.assistant.asking import streamed

pytestmark = pytest.mark.local_model


def test_a_real_model_streams_an_answer_within_the_smallest_context(candidate, monkeypatch):
    if not (url := os.getenv("HERMES_TEST_MODEL_URL")):
        pytest.skip("Start .ci/local-model and set HERMES_TEST_MODEL_URL")
    # On a busy CPU, reading the prompt can outlast a candidate's patience.
    monkeypatch.setattr(answering, "SILENCE_SECONDS", 900)
    monkeypatch.setattr(transport, "ATTEMPT_SECONDS", 900)
    upstream = Upstream.objects.create(name="Local", kind="openai", base_url=url)
    ModelRole.objects.create(
        role="assistant", upstream=upstream, model="local", context_tokens=4000
    )
    *drafts, last = streamed(candidate, "I lost my key. What do I do?")

    assert drafts
    assert "Written by a model" in last["answer"], list(ModelCall.objects.values("error"))
    message = candidate.assistant_messages.get()
    assert message.sources or message.guard or message.unanswered
    assert 0 < ModelCall.objects.earliest("started_at").input_tokens < 3000
