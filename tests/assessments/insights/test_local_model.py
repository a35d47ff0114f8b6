"""The whole path on a real install and a real, tiny model. It shows nothing about quality."""

import os

import openai
import pytest

from assessments.insights.chunks import stretches
from assessments.insights.deriving import Deriving
from assessments.llm import transport
from assessments.llm.roles import Target, target_for
from assessments.models.llm import ModelCall
from proxy.models import Upstream
from tests.assessments.insights.sample import SESSION, add_turns
from tests.support.install import Install
from tests.support.services import eventually

pytestmark = pytest.mark.local_model

DIFF = "--- a/bucket.py\n+++ b/bucket.py\n@@ -1 +1 @@\n-tokens = 0\n+tokens = 0.5\n"


@pytest.fixture
def url():
    if not os.getenv("HERMES_TEST_MODEL_URL"):
        pytest.skip("Start .ci/local-model and set HERMES_TEST_MODEL_URL")
    return os.environ["HERMES_TEST_MODEL_URL"]


def test_a_session_is_recorded_analysed_and_asked_about(url, tmp_path):
    with Install(tmp_path) as install:
        api, upstream = install.start().api, install.add_upstream(url)
        for role in ("summary", "ask"):
            assigned = {"upstream": upstream, "model": "local", "context_tokens": 4000}
            api.put(f"model-roles/{role}/", json=assigned).raise_for_status()
        slug = install.add_assessment(upstream, model_analysis=True)
        candidate = install.enrol(slug).consent().start()
        own = f"enrollments/{candidate.id}"
        with openai.OpenAI(base_url=f"{install.url}/v1", api_key=candidate.key) as tool:
            messages = [{"role": "user", "content": "Write a test for the expiry case."}]
            tool.chat.completions.create(model="local", messages=messages, max_tokens=20)
        eventually(lambda: len(api.get(f"{own}/transcript/").json()["results"]) == 2)
        install.client(candidate.key).post("me/submission/", json={"diff": DIFF}).raise_for_status()

        def analysed():
            page = api.get(f"{own}/observations/").json()
            return page["analysis"]["state"] in ("done", "failed") and page

        page = eventually(analysed, 900)
        turns = {t["id"]: t["text"] for t in api.get(f"{own}/transcript/").json()["results"]}
        assert (page["analysis"]["state"], page["analysis"]["error"]) == ("done", "")
        for seen in page["results"]:
            assert seen["quote"] in turns[seen["turns"][0]]

        reply = api.post(f"{own}/ask/", json={"question": "Was expiry tested?"}, timeout=900)
        answer = reply.raise_for_status().json()
        assert answer["model"] == "local"
        assert any("expiry case" in excerpt["text"] for excerpt in answer["context"])
        assert set(answer["citations"]) <= set(turns)


def test_the_narrative_is_written_from_checked_observations(url, candidate, monkeypatch):
    """So small a model seldom quotes truly, so the scripted one makes the observations."""
    monkeypatch.setattr(transport, "ATTEMPT_SECONDS", 900)
    deriving = Deriving(candidate, target_for("summary"))
    made = add_turns(candidate, SESSION[1:3])
    (stretch,) = stretches(candidate, deriving.stretch_room, ())
    deriving.observe(stretch)
    local = Upstream(name="local", kind="openai", base_url=url)
    local.api_key = "unused"
    deriving.target = Target(local, "local", 4000)
    deriving.reflect(deriving.batches[0])
    assert ModelCall.objects.filter(model="local", outcome="ok").count() == 1
    for opinion in deriving.opinions():
        assert set() < set(opinion.turn_ids) <= {str(turn.pk) for turn in made}
