"""Adding a provider, in the admin and through the API. No test here calls a cloud."""

import json

import pytest
from django.urls import reverse

from proxy.models import Upstream
from tests.assessments.outbox.receivers import http_receiver
from tests.support.cast import api_for, pages_for
from tests.support.forms import Form

URL = "/api/v1/upstreams/"
BEDROCK = {"service": "bedrock", "kind": "anthropic", "region": "eu-west-1"}
VERTEX = {"service": "vertex", "kind": "gemini", "project": "sample-project"}
AWS_KEY = json.dumps({"AccessKey": {"AccessKeyId": "SAMPLE", "SecretAccessKey": "s"}}, indent=4)


def add(admin, **fields):
    return api_for(admin).post(URL, {"name": "Cloud"} | fields, format="json")


def test_the_address_follows_the_region_and_the_key_does_not(admin):
    made = add(admin, **BEDROCK, api_key=AWS_KEY).json()
    assert made["base_url"] == "https://bedrock-runtime.eu-west-1.amazonaws.com/anthropic"
    assert (
        Upstream.objects.get().endpoint.operator
        == "Amazon Web Services (Amazon Bedrock, eu-west-1)"
    )

    def change(**fields):
        return api_for(admin).patch(f"{URL}{made['id']}/", fields, format="json")

    assert "Enter the key again" in change(region="us-east-1").text
    assert "Enter the key again" in change(service="", base_url=made["base_url"] + "/").text
    assert ".us-east-1." in change(region="us-east-1", api_key="sample-key").json()["base_url"]


@pytest.mark.parametrize(
    ("fields", "blamed", "words"),
    [
        (BEDROCK | {"region": ""}, "region", "needs this"),
        (BEDROCK | {"region": "example.com/"}, "region", "region's code"),
        (BEDROCK | {"kind": "gemini"}, "kind", "does not serve"),
        (BEDROCK | {"api_key": '{"AccessKeyId": "SAMPLE"}'}, "api_key", "SecretAccessKey"),
        (BEDROCK | {"model_map": {"claude-*": "one"}}, "model_map", "without a *"),
        (VERTEX | {"region": "eu", "project": "a/../b"}, "project", "ID alone"),
        (VERTEX | {"region": "eu", "api_key": "sample-key"}, "api_key", "only Gemini, at global"),
        ({"kind": "openai", "service": "local"}, "base_url", "server's address"),
        ({"kind": "openai", "service": "foundry"}, "project", "resource's name"),
        ({"kind": "openai", "api_key": AWS_KEY}, "api_key", "Only a cloud"),
        (
            BEDROCK | {"use_server_identity": True, "base_url": "https://cloud.invalid"},
            "use_server_identity",
            "own address",
        ),
    ],
)
def test_unfit_settings_are_refused_by_name(admin, fields, blamed, words):
    reply = add(admin, **fields)
    assert (reply.status_code, Upstream.objects.count()) == (400, 0)
    assert blamed in reply.text
    assert words in reply.text


def test_the_test_takes_what_is_on_screen_and_saves_nothing(admin):
    with http_receiver() as provider:
        provider.answer(200, {"data": [{"id": "sample-1"}, {"id": "sample-2"}]})
        page = pages_for(admin).get(reverse("admin:proxy_upstream_add"))
        typed = {
            "name": "Local",
            "kind": "openai",
            "base_url": provider.url,
            "api_key": "typed-key",
        }
        page = Form(page, "api_key").send(**typed, _test="")
        assert "They include sample-2, sample-1" in page.text
        assert provider.requests[0].headers["authorization"] == "Bearer typed-key"
        assert ("typed-key" in page.text, Upstream.objects.count()) == (False, 0)

        page = Form(page, "api_key").send()
        assert Upstream.objects.get().api_key == "typed-key"

        page = Form(page, "api_key").send(api_key="second-key", _test="")
        assert provider.requests[1].headers["authorization"] == "Bearer second-key"
        saved = Upstream.objects.get()
        assert (saved.api_key, saved.offered_models) == ("typed-key", ["sample-2", "sample-1"])


def test_the_test_never_sends_a_saved_key_to_another_host(admin, upstream):
    with http_receiver() as elsewhere:
        page = pages_for(admin).get(reverse("admin:proxy_upstream_change", args=[upstream.pk]))
        page = Form(page, "api_key").send(base_url=elsewhere.url, _test="")
    assert ("Enter the key again" in page.text, elsewhere.requests) == (True, [])
