import socket
import time

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from assessments.lib import hosts, http
from assessments.lib.errors import Refused
from assessments.outbox import signing
from tests.assessments.outbox.receivers import closed_port, http_receiver


@pytest.fixture
def receiver():
    with http_receiver() as server:
        yield server


def post(url, **rule):
    with http.guarded_stream("POST", url, content=b"{}", **rule) as reply:
        return reply.status_code


def test_the_reference_library_verifies_a_signature():
    secret = signing.new_secret()
    headers = signing.signed_headers(secret, "msg_1", int(time.time()), b'{"a": 1}')
    assert Webhook(secret).verify(b'{"a": 1}', headers) == {"a": 1}
    with pytest.raises(WebhookVerificationError):
        Webhook(secret).verify(b'{"a": 2}', headers)


# These are only classified. Nothing connects to them.
@pytest.mark.parametrize(
    "address",
    [
        "127.0.0.1",
        "10.1.2.3",
        "172.16.0.1",
        "192.168.1.1",
        "169.254.1.1",
        "100.64.0.1",
        "0.0.0.0",
        "224.0.0.1",
        "::1",
        "::",
        "fe80::1",
        "fec0::1",
        "fd00::1",
        "ff02::1",
        "::ffff:127.0.0.1",
        "::127.0.0.1",
        "64:ff9b::a00:1",
        "2002:a00:1::",
    ],
)
def test_private_addresses(address):
    assert not hosts.is_public(address)


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::5db8:d822"])
def test_public_addresses(address):
    assert hosts.is_public(address)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"])
def test_loopback_is_refused_however_it_is_spelt(receiver, host):
    with pytest.raises(Refused, match="private address"):
        post(f"http://{host}:{receiver.port}/", allow_private=False)
    assert receiver.requests == []


@pytest.mark.parametrize(
    "url", ["ftp://a.test/", "a.test", "http://", "http://u:p@a.test/", "http://a.test:99999/"]
)
def test_unusable_urls(url):
    with pytest.raises(Refused):
        http.check_url(url, allow_private=True)


def test_the_name_is_resolved_once_and_still_sent_as_the_host(receiver, monkeypatch):
    asked, resolve = [], socket.getaddrinfo

    def resolver(host, *args, **kwargs):
        asked.append(host)
        return resolve("127.0.0.1", *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", resolver)
    url = f"http://hooks.test:{receiver.port}/in?team=1"
    assert post(url, allow_private=True) == 200
    assert asked.count("hooks.test") == 1
    assert receiver.requests[0].headers["host"] == f"hooks.test:{receiver.port}"
    assert receiver.requests[0].path == "/in?team=1"


def test_redirects_are_not_followed(receiver):
    receiver.answer(307, headers={"Location": f"{receiver.url}/elsewhere"})
    assert post(receiver.url, allow_private=True) == 307
    assert len(receiver.requests) == 1


def test_a_closed_port_is_unreachable():
    with closed_port() as port, pytest.raises(http.Unreachable, match="Could not connect"):
        post(f"http://127.0.0.1:{port}/", allow_private=True)
