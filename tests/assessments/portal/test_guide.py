from assessments.coding_tools.registry import TOOLS
from assessments.enrollment import lifecycle
from assessments.enrollment.links import portal_url
from assessments.models.assessment import StarterArchive
from assessments.portal.setup.shells import SYSTEMS
from proxy.models import Upstream
from tests.assessments.portal.visiting import visit
from tests.support.cast import api_with, consent, started


def test_every_tool_has_steps_on_every_system(client, assessment):
    for kind in ("anthropic", "gemini"):
        assessment.upstreams.add(Upstream.objects.create(name=kind, kind=kind, base_url="http://a"))
    candidate = started(assessment, "Ada Sample", "ada@example.com")
    address = portal_url(candidate) + "setup/"
    for tool in TOOLS:
        for system in SYSTEMS:
            page = client.get(address, {"tool": tool, "system": system}).text
            assert f"--tool {tool}" in page
            assert ("curl.exe" in page) == (system == "windows")


def test_a_model_outside_the_allowlist_is_refused_and_reaches_no_command(candidate):
    assert "--model qwen3:8b" in visit(candidate, "setup/", model="qwen3:8b").text
    page = visit(candidate, "setup/", model="x; touch y", tool="unknown", system="unknown")
    assert "is not a model of this assessment" in page.text
    assert "touch" not in page.context["guide"].commands["setup"]


def test_cursor_is_given_an_alias_and_warned_of_a_private_address(candidate, assessment):
    assessment.model_aliases = {"hermes-smart": "gpt-5"}
    assessment.save()
    page = visit(candidate, "setup/", tool="cursor").text
    assert "custom model named <code>hermes-smart</code>" in page
    assert "cannot reach the private address" in page


def test_the_starter_is_withheld_until_start(invited, assessment):
    StarterArchive.objects.create(assessment=assessment, file_name='a "kit".zip', data=b"PK")
    api = api_with(consent(invited))
    assert visit(invited, "starter/").status_code == 404
    assert api.get("/api/v1/me/starter/").status_code == 404
    assert api.get("/api/v1/me/").json()["starter"] is None
    lifecycle.start(invited)
    assert visit(invited, "starter/").getvalue() == b"PK"


def test_me_gives_limits_and_addresses_even_after_submitting(candidate, settings):
    me = api_with(candidate.key).get("/api/v1/me/").json()
    assert (me["state"], me["budget_left_usd"], me["budget_left_tokens"]) == ("started", 20, None)
    assert (me["base_urls"], me["models"]) == ({"openai": f"{settings.PUBLIC_URL}/v1"}, ["*"])
    assert me["deadline"].startswith(f"{candidate.deadline:%Y-%m-%dT%H:%M:%S}")
    lifecycle.mark_submitted(candidate)
    assert "You have submitted" in api_with(candidate.key).get("/api/v1/me/").data["closed_reason"]


def test_me_needs_a_candidates_key(client, candidate):
    assert client.get("/api/v1/me/").status_code == 401
    assert api_with(candidate.key[:-1]).get("/api/v1/me/").status_code == 401
