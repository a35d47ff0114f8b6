"""Tokens of observations as a model is given them, against the same ones as the API's JSON."""

import json
import os
import uuid

import httpx
import pytest

from assessments.api.observations import ObservationSerializer
from assessments.insights.model_input import observations_tag
from assessments.models.insights import Observation

pytestmark = [pytest.mark.benchmark, pytest.mark.local_model]

# Model-written samples: a sentence, and its quote.
SAMPLES = [
    ("The candidate asked for open questions before any code.", "list what the brief leaves open"),
    ("The candidate asked for an injected clock to keep tests fast.", "Inject the clock"),
    ("The agent truncated the refill to whole tokens.", "int(elapsed * self.refill_rate)"),
    (
        "The candidate asked for a test of a burst at the boundary.",
        "a burst exactly at the boundary",
    ),
    ("The agent ran the tests, and one of eight failed.", "1 failed, 7 passed"),
    ("The candidate refused an edit that weakened the failing test.", "assert left >= 0"),
    ("The candidate named truncation as the cause of the failure.", "We truncate: half a second"),
    ("The agent kept fractions of a token, and the tests passed.", "8 passed in 0.03s"),
    ("The candidate raised the question of two threads.", "What happens with two threads?"),
    ("The agent put a lock around taking tokens.", "with self._lock:"),
    (
        "The candidate noticed that idle keys are never removed.",
        "Idle keys stay in the dict forever",
    ),
    ("The candidate had the single-process limit documented.", "not work across several processes"),
]


def test_context_against_json():
    url = os.getenv("HERMES_TEST_MODEL_URL")
    if not url:
        pytest.skip("Start .ci/local-model, for its tokeniser, and set HERMES_TEST_MODEL_URL")

    def tokens(text):
        tokenise = url.removesuffix("/v1") + "/tokenize"
        return len(httpx.post(tokenise, json={"content": text}, trust_env=False).json()["tokens"])

    observations = [
        Observation(
            id=uuid.uuid5(uuid.NAMESPACE_OID, text),
            kind="explicit",
            actor="person" if text.startswith("The candidate") else "agent",
            text=text,
            quote=quote,
            turn_ids=[str(uuid.uuid5(uuid.NAMESPACE_OID, quote))],
            model="gpt-4o",
        )
        for text, quote in SAMPLES
    ]
    for observation in observations:
        observation.flag_count = 0
    rows = ObservationSerializer(observations, many=True).data
    context = tokens(observations_tag(enumerate(observations, 1)))
    whole = tokens(json.dumps(rows))
    lean = tokens(json.dumps([{"actor": row["actor"], "text": row["text"]} for row in rows]))
    print(
        f"\nContext {context} tokens; API JSON {whole} ({whole / context:.1f} times); "
        f"JSON of actor and text alone {lean} ({lean / context:.1f} times)"
    )
    assert whole / context >= 8
