"""What Hermes sends to each cloud, beside what the maker's SDK sends for the same call."""

from urllib.parse import urlsplit

import anthropic
import httpx
import httpx2
import msgspec
import openai
import pytest
from google import genai
from google.oauth2.credentials import Credentials
from openai.providers.bedrock import bedrock
from openai.providers.vertex import vertex

from assessments.providers.connection_test import check_endpoint
from assessments.providers.presets import usual_base_url
from proxy import credentials
from proxy.encryption import Cipher
from proxy.live.documents import Provider
from proxy.protocols.endpoints import Endpoint
from tests.support.gateway import ENCRYPTION_KEYS
from tests.support.wire import CHAT, GEMINI, MESSAGES, RESPONSES, TEXT, encode, event

KEY, TOKEN = "sample-cloud-key-0123456789", "sample-short-lived-token"
AS_TOKEN = '{"sample": "credentials"}'
PROJECT = "sample-project"
HAIKU = "claude-haiku-4-5-20251001"
COMPARED = ("authorization", "x-api-key", "api-key", "x-goog-api-key", "anthropic-version")


@pytest.fixture(autouse=True)
def ready_token(monkeypatch):
    """How tokens are got is the subject of `tokens.py`."""
    monkeypatch.setattr(credentials.TokenSource, "current", TOKEN)
    monkeypatch.setattr(credentials.TokenSource, "is_due", False)


class Cloud:
    """One stand-in, reached through the gateway and directly."""

    def __init__(self, registry, gateway, scripted):
        self.registry, self.gateway, self.scripted = registry, gateway, scripted

    def add(self, secret=KEY, **settings):
        usual = urlsplit(usual_base_url(Endpoint(**settings)))
        self.host, self.sdk_hosts = usual.hostname, set()
        self.provider = Provider(
            id="cloud",
            base_url=self.scripted.url + usual.path,
            api_key_encrypted=Cipher(ENCRYPTION_KEYS).encrypt(secret),
            **settings,
        )
        self.registry.publish_providers(self.provider)
        self.holder = self.registry.holder(self.gateway)
        return self.holder

    def http(self, library=httpx2):
        """For an SDK that believes it is calling the cloud."""

        def to_loopback(request):
            self.sdk_hosts.add(request.url.host)
            port = self.scripted.server_port
            request.url = request.url.copy_with(scheme="http", host="127.0.0.1", port=port)

        return library.Client(event_hooks={"request": [to_loopback]}, trust_env=False)

    def answer(self, wire, stream):
        self.scripted.stream(*wire.events) if stream else self.scripted.answer(wire.whole)

    def assert_same(self):
        ours, theirs = (
            (seen.path, seen.json, {name: seen.headers[name] for name in COMPARED})
            for seen in self.scripted.seen
        )
        assert ours == theirs
        assert self.sdk_hosts == {self.host}


@pytest.fixture
def cloud(registry, gateway, scripted):
    return Cloud(registry, gateway, scripted)


def on_vertex(region):
    return {"service": "vertex", "region": region, "project": PROJECT}


def vertex_claude(region):
    def client(**options):
        return anthropic.AnthropicVertex(
            region=region, project_id=PROJECT, access_token=TOKEN, **options
        )

    return on_vertex(region) | {"secret": AS_TOKEN}, client, "claude-haiku-4-5@20251001"


FOUNDRY = {"service": "foundry", "project": "sample-resource"}
BEDROCK = {"service": "bedrock", "region": "eu-west-1"}
MANTLE = {"service": "bedrock_mantle", "region": "eu-west-1"}
# Hermes's settings, the maker's client, and the cloud's name for the model.
CLAUDE = {
    # No SDK has a client for this endpoint: AWS says to give the plain one its address.
    "bedrock": (
        BEDROCK,
        lambda **o: anthropic.Anthropic(
            base_url="https://bedrock-runtime.eu-west-1.amazonaws.com/anthropic", api_key=KEY, **o
        ),
        f"eu.anthropic.{HAIKU}-v1:0",
    ),
    "mantle": (
        MANTLE,
        lambda **o: anthropic.AnthropicBedrockMantle(aws_region="eu-west-1", api_key=KEY, **o),
        "anthropic.claude-haiku-4-5",
    ),
    "foundry key": (
        FOUNDRY | {"model_map": {HAIKU: "our-deployment"}},
        lambda **o: anthropic.AnthropicFoundry(resource="sample-resource", api_key=KEY, **o),
        "our-deployment",
    ),
    "foundry token": (
        FOUNDRY | {"secret": AS_TOKEN},
        lambda **o: anthropic.AnthropicFoundry(
            resource="sample-resource", azure_ad_token_provider=lambda: TOKEN, **o
        ),
        "claude-haiku-4-5",
    ),
    **{f"vertex {region}": vertex_claude(region) for region in ("global", "eu", "us-east5")},
}
GPT = {
    "bedrock": (
        BEDROCK,
        lambda: {"provider": bedrock(endpoint="runtime", region="eu-west-1", api_key=KEY)},
        "eu.openai.gpt-5.6-sol",
    ),
    "mantle": (
        MANTLE | {"secret": AS_TOKEN},
        lambda: {"provider": bedrock(endpoint="mantle", region="eu-west-1", api_key=TOKEN)},
        "openai.gpt-5.6-sol",
    ),
    "foundry": (
        FOUNDRY,
        lambda: {
            "base_url": "https://sample-resource.services.ai.azure.com/openai/v1",
            "api_key": KEY,
        },
        "gpt-5.6-sol",
    ),
    "vertex": (
        on_vertex("us-east5") | {"secret": AS_TOKEN},
        lambda: {
            "provider": vertex(project=PROJECT, location="us-east5", token_provider=lambda: TOKEN)
        },
        "gpt-5.6-sol",
    ),
}
both_ways = pytest.mark.parametrize("stream", [False, True])


@both_ways
@pytest.mark.parametrize("name", CLAUDE)
def test_claude(cloud, name, stream):
    settings, direct, model_id = CLAUDE[name]
    holder = cloud.add(kind="anthropic", **settings)
    cloud.answer(MESSAGES, stream)
    through = anthropic.Anthropic(base_url=cloud.gateway.url, api_key=holder.key)
    for client, model in ((through, HAIKU), (direct(http_client=cloud.http()), model_id)):
        reply = client.messages.create(**MESSAGES.request | {"model": model}, stream=stream)
        assert list(reply)[-1].type == "message_stop" if stream else reply.content[0].text == TEXT
    cloud.assert_same()
    assert holder.spend.micros > 0


@pytest.mark.parametrize("name", ["mantle", "foundry key", "vertex eu"])
def test_counting_claudes_tokens(cloud, name):
    settings, direct, model_id = CLAUDE[name]
    holder = cloud.add(kind="anthropic", **settings)
    cloud.scripted.answer(b'{"input_tokens": 9}')
    through = anthropic.Anthropic(base_url=cloud.gateway.url, api_key=holder.key)
    for client, model in ((through, HAIKU), (direct(http_client=cloud.http()), model_id)):
        counted = client.messages.count_tokens(model=model, messages=MESSAGES.request["messages"])
        assert counted.input_tokens == 9
    cloud.assert_same()


@both_ways
@pytest.mark.parametrize("name", GPT)
def test_gpt(cloud, name, stream):
    settings, options, model_id = GPT[name]
    holder = cloud.add(kind="openai", **settings)
    cloud.answer(RESPONSES, stream)
    through = openai.OpenAI(base_url=f"{cloud.gateway.url}/v1", api_key=holder.key)
    direct = openai.OpenAI(**options(), http_client=cloud.http())
    for client, model in ((through, "gpt-5.6-sol"), (direct, model_id)):
        reply = client.responses.create(model=model, input="How?", stream=stream)
        assert (list(reply)[-1].response if stream else reply).output_text == TEXT
    cloud.assert_same()


@pytest.mark.parametrize("method", ["generate_content", "generate_content_stream", "count_tokens"])
@pytest.mark.parametrize("region", ["global", "europe-west1", "with a key"])
def test_gemini(cloud, region, method):
    if region == "with a key":
        holder, options = cloud.add(kind="gemini", **on_vertex("global")), {"api_key": KEY}
    else:
        holder = cloud.add(AS_TOKEN, kind="gemini", **on_vertex(region))
        options = {"project": PROJECT, "location": region, "credentials": Credentials(TOKEN)}
    cloud.answer(GEMINI, method.endswith("stream"))
    through = genai.Client(api_key=holder.key, http_options={"base_url": cloud.gateway.url})
    direct = genai.Client(
        vertexai=True, **options, http_options={"httpx_client": cloud.http(httpx)}
    )
    for client in (through, direct):
        assert list(getattr(client.models, method)(model="gemini-2.5-flash", contents="How?"))
    cloud.assert_same()


def test_an_older_client_gets_vertexs_own_version(cloud):
    holder = cloud.add(AS_TOKEN, kind="anthropic", **on_vertex("eu"))
    holder.post(*MESSAGES.call(), {"anthropic-version": "2023-06-01"})
    assert cloud.scripted.seen[0].json["anthropic_version"] == "vertex-2023-10-16"


def test_routes_that_a_cloud_lacks_are_refused_here(cloud):
    counting = cloud.add(kind="anthropic", **BEDROCK).post(
        "/v1/messages/count_tokens", MESSAGES.request
    )
    chatting = cloud.add(kind="openai", **on_vertex("eu")).post(*CHAT.call())
    assert (counting.status_code, chatting.status_code, cloud.scripted.seen) == (404, 404, [])


@pytest.mark.parametrize(
    ("allowed", "kept", "fields"),
    [
        ((), "context-management-2025-06-27,tool-search-tool-2025-10-19", {"context_management"}),
        (("brand-new-*",), "brand-new-2029-01-01", set()),
    ],
)
def test_a_dropped_beta_takes_its_field_with_it(cloud, allowed, kept, fields):
    holder = cloud.add(kind="anthropic", **BEDROCK, allowed_betas=allowed)
    betas = "brand-new-2029-01-01, context-management-2025-06-27,"
    betas += "advanced-tool-use-2025-11-20,fast-mode-2026-02-01"
    holder.post(*MESSAGES.call(context_management={}, speed="fast"), {"anthropic-beta": betas})
    [seen] = cloud.scripted.seen
    assert (seen.headers["anthropic-beta"], seen.json.keys() - MESSAGES.request.keys()) == (
        kept,
        fields,
    )


NAMING = (
    "arn:aws:sts::123456789012:assumed-role/sample-role/x in account 123456789012, "
    f"projects/{PROJECT}/locations/eu of {PROJECT}, as robot@other.iam.gserviceaccount.com"
)


def assert_unnamed(holder, reply):
    seen = reply.content + holder.last.reply + msgspec.json.encode(holder.last.ended.error)
    for name in (b"123456789012", b"sample-role", PROJECT.encode(), b"robot"):
        assert name not in seen


@pytest.mark.parametrize(
    ("status", "body", "answered", "words"),
    [
        (403, {"Message": NAMING}, 403, "not your fault"),
        (429, [{"error": {"message": NAMING}}], 429, "limiting the rate"),
        (404, {"error": {"message": f"Model {NAMING} was not found"}}, 404, "not offer this model"),
        (400, {"message": f"thinking.type: invalid for {NAMING}"}, 400, "thinking.type: invalid"),
        (400, {"message": "Input is too long for requested model."}, 400, "prompt_too_long"),
    ],
)
def test_an_error_names_no_account(cloud, status, body, answered, words):
    holder = cloud.add(kind="anthropic", **on_vertex("eu"))
    cloud.scripted.answer(encode(body), status=status)
    reply = holder.post(*MESSAGES.call())
    assert (reply.status_code, reply.json()["type"]) == (answered, "error")
    assert words in reply.json()["error"]["message"]
    assert_unnamed(holder, reply)


def test_nor_does_one_in_a_stream(cloud):
    holder = cloud.add(kind="anthropic", **on_vertex("eu"))
    error = {"type": "error", "error": {"type": "api_error", "message": NAMING}}
    cloud.scripted.stream(MESSAGES.opening + event(error, named=True))
    reply = holder.post(*MESSAGES.call(stream=True))
    assert reply.content.startswith(MESSAGES.opening + b"event: error")
    assert_unnamed(holder, reply)


@pytest.mark.parametrize("name", CLAUDE)
def test_hermess_own_calls_go_where_the_gateways_do(cloud, name):
    settings = CLAUDE[name][0]
    holder, secret = cloud.add(kind="anthropic", **settings), settings.get("secret", KEY)
    cloud.answer(MESSAGES, stream=False)
    holder.post(*MESSAGES.call(model=HAIKU), {"anthropic-version": "2023-06-01"})
    assert check_endpoint(cloud.provider, secret, HAIKU).ok
    gateways, own = (
        (seen.path, seen.json.get("model"), [seen.headers[name] for name in COMPARED])
        for seen in cloud.scripted.seen
    )
    assert own == gateways
