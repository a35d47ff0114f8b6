import pytest

from assessments.models.assistant import AssistantSettings
from assessments.models.audit import AuditEntry
from assessments.models.documents import Document
from tests.assessments.assistant.asking import add_document, ask
from tests.support.cast import api_for

URL = "/api/v1/assessments/limiter/assistant/"
PROMPT = "Be terse. Mark refusals #irrelevant, #personal-info or #manipulation."


@pytest.fixture
def own(admin, model, assessment):
    given = {"prompt": PROMPT, "upstream": model.upstream().name, "model": "small"}
    reply = api_for(admin).patch(URL, given | {"api_key": "own-sample-key", "budget_usd": 2.5})
    assert reply.status_code == 200, reply.content
    model.always = lambda seen: "Yes."
    return reply.json()


def test_settings_apply_and_survive_a_change_of_one_field(admin, reviewer, model, own, candidate):
    changed = api_for(admin).patch(URL, {"messages_per_day": 5}).json()
    assert changed == own | {"messages_per_day": 5} == api_for(admin).get(URL).json()
    assert (changed["has_key"], changed["budget_usd"]) == (True, 2.5)
    assert "own-sample-key" not in f"{changed}{list(AuditEntry.objects.values())}"
    assert AuditEntry.objects.filter(action="assistant_changed").count() == 2
    assert api_for(reviewer).get(URL).status_code == 403

    ask(candidate, "Hello")
    [seen] = model.seen
    assert seen.system.startswith(PROMPT)
    assert (seen.body["model"], seen.headers["authorization"]) == ("small", "Bearer own-sample-key")
    assert api_for(admin).patch(URL, {"api_key": ""}).json()["has_key"] is False


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"prompt": "Help with anything."}, "#manipulation"),
        ({"model": "small"}, "Choose the provider"),
        ({"api_key": "sample-key"}, "Choose the provider"),
        ({"upstream": "scripted-openai"}, "Name the model"),
        ({"upstream": "nobody"}, "upstream"),
        ({"messages_per_minute": 0}, "messages_per_minute"),
        ({"budget_usd": None}, "budget_usd"),
        ({"budget": 1}, "no such field"),
    ],
)
def test_bad_settings_are_refused_by_name(admin, model, assessment, given, named):
    model.upstream()
    reply = api_for(admin).patch(URL, given)
    assert (reply.status_code, named in reply.text) == (400, True), reply.text
    assert not AssistantSettings.objects.exists()


def test_a_copied_assessment_keeps_its_assistant_and_documents(admin, assessment, own):
    add_document(assessment, "House rules", "Zig is welcome.", preload=True)
    add_document(None, "For everyone", "Lunch is provided.")
    slug = api_for(admin).post("/api/v1/assessments/limiter/copy/").json()["slug"]

    for name in ("limiter", slug):
        assert api_for(admin).get(f"/api/v1/assessments/{name}/assistant/").json() == own
        [document] = Document.objects.filter(assessment__slug=name)
        assert (document.text, document.preload) == ("Zig is welcome.", True)


@pytest.mark.parametrize(("host", "kept"), [("127.0.0.1", True), ("localhost", False)])
def test_its_key_does_not_follow_a_provider_to_another_host(admin, model, own, host, kept):
    moved = {"base_url": f"{model.url}/v2".replace("127.0.0.1", host), "api_key": "another"}
    reply = api_for(admin).patch(f"/api/v1/upstreams/{model.upstream().pk}/", moved)
    assert reply.status_code == 200, reply.content
    assert api_for(admin).get(URL).json()["has_key"] is kept


def test_a_key_that_cannot_be_decrypted_ends_in_a_search(model, own, candidate):
    AssistantSettings.objects.update(api_key_encrypted="from-another-install")
    assert ask(candidate, "What does 402 mean?")["fallback"] == "model-failed"
    assert not model.seen
