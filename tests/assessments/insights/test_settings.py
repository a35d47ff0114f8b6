"""Model roles, prompts and the call log, as an admin meets them."""

import pytest

from assessments.insights import prompts
from assessments.models.llm import ModelCall, ModelRole
from tests.assessments.insights.sample import analyse
from tests.assessments.llm.scripted import Fail
from tests.support.cast import api_for, pages_for

ROLES = "/admin/settings/model-roles/"
PROMPT = "/admin/settings/prompts/insights.observe/"


def test_a_role_is_assigned_read_and_cleared(admin, reviewer, upstream):
    api, url = api_for(admin), "/api/v1/model-roles/judge/"
    sent = {"upstream": "sample", "model": "gpt-4o"}
    assert api_for(reviewer).put(url, sent).status_code == 403
    assert api.put(url, sent | {"context_tokens": 8000}).status_code == 200
    assert api.put(url, sent).json() == sent | {"role": "judge", "context_tokens": 8000}
    assert api.get(url).json() in api.get("/api/v1/model-roles/").json()["results"]
    assert api.delete(url).status_code == 204
    assert api.get(url).status_code == 404


@pytest.mark.parametrize(
    ("role", "change", "status"),
    [
        ("poet", {}, 404),
        ("ask", {"upstream": "nowhere"}, 400),
        ("ask", {"model": ""}, 400),
        ("ask", {"context_tokens": 10}, 400),
        ("embedding", {}, 400),
    ],
)
def test_an_unfit_assignment_is_refused(admin, model, role, change, status):
    sent = {"upstream": model.upstream("anthropic").name, "model": "m"} | change
    assert api_for(admin).put(f"/api/v1/model-roles/{role}/", sent).status_code == status
    assert not ModelRole.objects.filter(model="m").exists()


def test_the_roles_page_saves_tries_and_switches_off(admin, model):
    pages = pages_for(admin)
    form = {"role": "judge", "judge-upstream": model.upstream().pk, "judge-model": "big"}
    form |= {"judge-context_tokens": 9000, "try": ""}
    model.say({"total": 4}, Fail(404, "no such model"))
    assert "its model answers" in pages.post(ROLES, form, follow=True).text
    assert "no such model" in pages.post(ROLES, form, follow=True).text
    assert "required" in pages.post(ROLES, form | {"judge-model": ""}).text
    assert ModelRole.objects.get(role="judge").model == "big"
    pages.post(ROLES, {"role": "judge", "off": ""})
    assert not ModelRole.objects.filter(role="judge").exists()


def test_a_prompt_is_reworded_logged_by_version_and_restored(admin, candidate, turns, model):
    pages = pages_for(admin)
    pages.post(PROMPT, {"text": "Note refusals only."})
    analyse(candidate)
    assert model.seen[0].system.startswith("Note refusals only.")
    log = "/admin/assessments/modelcall/"
    assert "insights.observe v1" in pages.get(log).text
    call = pages.get(f"{log}{ModelCall.objects.get(prompt_version=1).pk}/change/")
    assert (call.status_code, "Token bucket" in call.text) == (200, False)
    page = pages.post(PROMPT, {"text": prompts.OBSERVE.default}, follow=True).text
    assert "Version 2 is in use" in page
    assert "Note refusals only." in page


@pytest.mark.parametrize(
    "url", [ROLES, PROMPT, "/admin/assessments/modelcall/", "/admin/assessments/document/"]
)
def test_reviewers_cannot_open_the_settings(reviewer, url):
    assert pages_for(reviewer).get(url, follow=True).status_code == 403
