import base64
import json
import random
import string

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519

from assessments.demo import wire
from proxy.archive.bodies import read_body
from proxy.archive.secrets import redact, redact_text
from proxy.protocols.messages import Part
from proxy.protocols.reading import read_reply
from tests.support.agent_session import source_text
from tests.support.recording import chat_request, record, record_chat
from tests.support.shared import needs_shared, shared_files

_chance = random.Random(4)
PATHS = {
    "chat": "/v1/chat/completions",
    "messages": "/v1/messages",
    "responses": "/v1/responses",
    "gemini": "/v1beta/models/m:streamGenerateContent",
}


def noise(length, alphabet=string.ascii_letters + string.digits * 2):
    return "".join(_chance.choices(alphabet, k=length))


def pem(key, layout):
    plain = serialization.NoEncryption()
    return key.private_bytes(serialization.Encoding.PEM, layout, plain).decode().strip()


# (what stands before it, the secret)
SECRETS = [
    ("", f"sk-{noise(48)}"),
    ("", f"sk-proj-{noise(20)}_{noise(60)}-{noise(30)}"),
    ("", f"sk-ant-api03-{noise(93)}AA"),
    ("", f"sk_live_{noise(24)}"),
    ("", f"hk-{noise(48, '0123456789abcdef')}"),
    ("", f"AIza{noise(35)}"),
    ("", f"AKIA{noise(16, string.ascii_uppercase + '234567')}"),
    ("", f"ghp_{noise(36)}"),
    ("", f"github_pat_{noise(22)}_{noise(59)}"),
    ("", f"glpat-{noise(20)}"),
    ("", f"xoxb-1234567890-1234567890-{noise(24)}"),
    ("", f"npm_{noise(36)}"),
    ("", f"hf_{noise(34)}"),
    ("", f"eyJ{noise(33)}.eyJ{noise(70)}.{noise(43)}"),
    ("Authorization: Bearer ", noise(32)),
    ("aws_secret_access_key = ", f"{noise(13)}/{noise(26)}"),
    ("STRIPE_API_KEY=", noise(32)),
    ("https://hermes.example/c/", noise(43)),
    ("DB_PASSWORD=", noise(24)),
    ('{"client_secret": "', noise(40)),
    ('{"SecretAccessKey": "', f"{noise(13)}/{noise(26)}"),
    ("AWS_SESSION_TOKEN=", noise(900)),
    ("x-api-key: ", noise(32, "0123456789abcdef")),
    ("Authorization: Basic ", noise(40)),
    ("accessToken: '", noise(32)),
    ("?refresh_token=", noise(32)),
    ("//npm.example/:_authToken=", noise(30)),
    ('env: A_VERY_LONG_NAME_FOR_AN_API_KEY="', noise(32)),
    ("https://hooks.slack.com/services/T01/B01/", noise(24)),
]
PRIVATE_KEYS = [
    pem(ec.generate_private_key(ec.SECP384R1()), serialization.PrivateFormat.TraditionalOpenSSL),
    pem(ed25519.Ed25519PrivateKey.generate(), serialization.PrivateFormat.PKCS8),
    pem(ed25519.Ed25519PrivateKey.generate(), serialization.PrivateFormat.OpenSSH),
]


def nested(text, depth):
    for _ in range(depth):
        text = json.dumps({"text": text})
    return text


def unnested(text, depth):
    for _ in range(depth):
        text = json.loads(text)["text"]
    return text


@pytest.mark.parametrize(("label", "secret"), SECRETS, ids=range(len(SECRETS)))
def test_a_secret_becomes_a_mark_and_its_surroundings_stay(label, secret):
    for depth in (0, 1, 2):
        for before in ("", "é ", "line\n", "\n+", "\n-", "\t", "KEY='"):
            text = f"{before}{label}{secret}\nnext"
            kept = unnested(redact(nested(text, depth).encode()).decode(), depth)
            assert kept.startswith(f"{before}{label}[redacted: ")
            assert kept.endswith("]\nnext")
            assert secret[-10:] not in kept


@pytest.mark.parametrize("key", PRIVATE_KEYS, ids=["ec", "pkcs8", "openssh"])
@pytest.mark.parametrize("gutter", ["", "{}\t", "    {}→", "+", "\r"])
def test_a_private_key_goes_whole_however_it_is_shown(key, gutter):
    lines = key.splitlines()
    shown = "\n".join(gutter.format(number) + line for number, line in enumerate(lines, 1))
    for depth in (0, 1, 2):
        kept = unnested(redact(nested(f"{shown}\nnext", depth).encode()).decode(), depth)
        assert kept == gutter.format(1) + "[redacted: private key]\nnext"


def test_a_private_key_that_is_cut_short_goes_too():
    start = "\n".join(PRIVATE_KEYS[2].splitlines()[:3])
    assert redact_text(f"{start}\nIs this it?") == "[redacted: private key]\nIs this it?"


def test_a_secret_may_end_a_sentence():
    assert (
        redact_text(f"Use API_KEY={noise(32)}. Thanks") == "Use API_KEY=[redacted: secret]. Thanks"
    )


def test_a_password_in_an_address_goes():
    kept = redact_text(f"postgres://app:{noise(20)}@db.example/app")
    assert kept == "postgres://app:[redacted: password]@db.example/app"


@pytest.mark.parametrize(
    "code",
    [
        'api_key = os.environ["OPENAI_API_KEY"]',
        'OPENAI_API_KEY="sk-..." or sk-your-key-here or sk-learn',
        "SECRET_KEY = get_random_secret_key_from_vault_v2()",
        "ACCESS_TOKEN = DEFAULT_ACCESS_TOKEN_FOR_OAUTH2_CLIENTS",
        'headers = {"Authorization": f"Bearer {token}"}  # Bearer YOUR_ACCESS_TOKEN_GOES_HERE',
        '<div class="sk-fading-circle-spinner-container-large">',
        f"task-{noise(24)} risk-assessment-for-the-disk-usage-report",
        "postgres://postgres:postgres@localhost:5432/test",
        'if text.startswith("-----BEGIN PRIVATE KEY-----"):\n    end = "-----END PRIVATE KEY-----"',
        f"-----BEGIN PUBLIC KEY-----\n{noise(64)}\n-----END PUBLIC KEY-----",
        f"commit {noise(40, '0123456789abcdef')} sha512-{noise(86)}==",
        "secret = base64UrlToUint8Array2Fast.decode(text)",
        f'{{"nextPageToken": "{noise(40)}", "PUBLIC_KEY": "{noise(40)}"}}',
        "request_token = '123e4567-e89b-12d3-a456-426614174000'",
    ],
    ids=range(14),
)
def test_ordinary_code_is_left_alone(code):
    body = nested(code, 1).encode()
    assert redact(body) == body


def test_a_library_of_code_and_an_image_are_left_alone():
    image = random.Random(2).randbytes(1_500_000)
    for text in (source_text(2_000_000), base64.b64encode(image).decode()):
        body = nested(text, 1).encode()
        assert redact(body) == body


@needs_shared
@pytest.mark.parametrize("path", shared_files("*/*.jsonl"), ids=lambda path: path.name)
def test_recorded_traffic_is_left_alone(path):
    for line in path.read_text().splitlines():
        bodies = [value for name, value in json.loads(line).items() if "headers" not in name]
        text = json.dumps(bodies)
        assert redact_text(text) == text


def test_a_secret_is_marked_each_time_that_history_is_sent_again(candidate):
    secret = SECRETS[0][1]
    for history in (["Use " + secret], ["Use " + secret, "Done", "Thanks"]):
        exchange = record(candidate, chat_request(*history))
        stored = json.loads(read_body(exchange, "request"))
        assert stored == chat_request("Use [redacted: API key]", *history[1:])


def test_a_secret_reaches_no_field(candidate):
    secret = SECRETS[0][1]
    exchange = record_chat(candidate, secret, secret, error=secret, headers={"x-title": secret})
    assert exchange.preview == exchange.text == exchange.error == "[redacted: API key]"
    assert secret not in str(vars(exchange))


@pytest.mark.parametrize("protocol", PATHS)
def test_a_secret_that_a_stream_delivers_in_pieces_goes_too(candidate, protocol):
    def parts(key, private):
        arguments = {"path": ".env", "content": f'KEY="{key}"\n{private}\n'}
        call = Part("tool_call", call_id="a", name="write", arguments=arguments)
        return [Part("text", f"Your key is {key}, so mind it."), call]

    answer = wire.Answer("m", parts(SECRETS[2][1], PRIVATE_KEYS[2]), 1, 1)
    stream = b"".join(wire.STREAMED[protocol](answer))

    exchange = record(candidate, {"model": "m"}, stream, path=PATHS[protocol])

    stored = read_reply(protocol, read_body(exchange, "response"))
    assert stored.parts == parts("[redacted: API key]", "[redacted: private key]")
    assert stored.finished
    assert exchange.text == "Your key is [redacted: API key], so mind it."
