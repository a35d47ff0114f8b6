"""OpenID Connect, between a real Hermes and a small provider on loopback."""

import base64
import hashlib
import itertools
import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.install import Install

pytestmark = pytest.mark.slow

CLIENT = {
    "HERMES_OIDC_TRUSTED_DOMAINS": "example.com, Example.net",
    "HERMES_OIDC_CLIENT_ID": "hermes",
    "HERMES_OIDC_CLIENT_SECRET": "sample-secret",
}


class Issuer(ThreadingHTTPServer):
    """Signs in whoever `person` describes."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), IssuerHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.key = rsa.generate_private_key(65537, 2048)
        self.person = self.token_claims = self.challenge = self.broken = None


class IssuerHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        issuer, asked = self.server, urlsplit(self.path)
        query = dict(parse_qsl(asked.query))
        if asked.path == issuer.broken:
            self.reply("Down", 503)
        elif asked.path == "/authorization":
            issuer.challenge = query["code_challenge"]
            back = urlencode({"code": "sample-code", "state": query["state"]})
            self.reply({}, 302, f"{query['redirect_uri']}?{back}")
        elif asked.path == "/userinfo":
            self.reply(issuer.person)
        elif asked.path == "/keys":
            key = jwt.algorithms.RSAAlgorithm.to_jwk(issuer.key.public_key(), as_dict=True)
            self.reply({"keys": [{**key, "kid": "1", "alg": "RS256"}]})
        elif not self.requestline.startswith("GET /.well-known/openid-configuration "):
            self.reply({}, 404)
        else:
            names = ("authorization", "token", "userinfo")
            endpoints = {f"{name}_endpoint": f"{issuer.url}/{name}" for name in names}
            self.reply({"issuer": issuer.url, "jwks_uri": f"{issuer.url}/keys", **endpoints})

    def do_POST(self):
        issuer = self.server
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        digest = hashlib.sha256(form["code_verifier"].encode()).digest()
        assert base64.urlsafe_b64encode(digest).decode().rstrip("=") == issuer.challenge
        assert form["client_secret"] == "sample-secret"
        claims = {"iss": issuer.url, "aud": "hermes", "exp": time.time() + 300}
        claims |= issuer.token_claims
        signed = jwt.encode(claims, issuer.key, "RS256", {"kid": "1"})
        self.reply({"access_token": "sample", "token_type": "Bearer", "id_token": signed})

    def reply(self, body, status=200, location=""):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Location", location)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


@pytest.fixture(scope="module")
def sign_in(tmp_path_factory):
    issuer = Issuer()
    threading.Thread(target=issuer.serve_forever, daemon=True).start()
    with Install(
        tmp_path_factory.mktemp("sso"), HERMES_OIDC_ISSUER=issuer.url + "/", **CLIENT
    ) as site:
        site.serve("--only", "web")
        site.run("invite", "member@example.com", "--role", "reviewer")
        site.run("invite", "member@example.org", "--role", "reviewer")

        subjects = itertools.count()

        def attempt(email, *, verified=None, broken=None, **in_token):
            """Without `verified`, the claims have Entra ID's shape."""
            subject = f"{email}-{verified}" if verified else f"subject-{next(subjects)}"
            issuer.person = {"sub": subject, "name": "Sample"} | ({"email": email} if email else {})
            if verified is not None:
                issuer.person["email_verified"] = verified
            tenant = {"tid": "sample-tenant", "ver": "2.0"} if verified is None else {}
            issuer.token_claims, issuer.broken = issuer.person | tenant | in_token, broken
            with httpx.Client(
                base_url=site.url, follow_redirects=True, trust_env=False, timeout=60
            ) as browser:
                page = browser.get("/accounts/login/", params={"next": "/accounts/"}).text
                action = re.search(r'action="([^"]*oidc[^"]*)"', page)[1]
                form = {"csrfmiddlewaretoken": browser.cookies["csrftoken"]}
                return browser.post(action, data=form).text, browser.get("/accounts/").url.path

        yield attempt
    issuer.shutdown()


def test_a_member_signs_in_and_can_do_so_again(sign_in):
    for _ in range(2):
        page, reached = sign_in("Member@example.com", verified=True)
        assert reached == "/accounts/"
        assert "member@example.com" in page


@pytest.mark.parametrize(
    ("email", "verified", "reason"),
    [
        ("stranger@example.com", True, "No staff member has that address"),
        ("member@example.com", False, "did not confirm your email address"),
    ],
)
def test_others_are_told_why_not(sign_in, email, verified, reason):
    page, reached = sign_in(email, verified=verified)
    assert reached == "/accounts/login/"
    assert reason in page


@pytest.mark.parametrize(
    ("email", "in_token", "admitted"),
    [
        ("Member@example.com", {}, True),
        ("", {"preferred_username": "member@example.com"}, True),
        ("member@example.org", {}, False),
        ("member@example.org", {"xms_edov": True}, True),
        ("member@example.org", {"email_verified": True}, True),
        ("member@example.com", {"xms_edov": False}, False),
        ("member@example.com", {"idp": "https://sts.example.net/another-tenant/"}, False),
        ("member@example.com", {"sub": "someone-else"}, False),
    ],
)
def test_entra_ids_claims(sign_in, email, in_token, admitted):
    page, reached = sign_in(email, **in_token)
    assert (reached == "/accounts/") == admitted
    assert ("did not confirm your email address" in page) != admitted


@pytest.mark.parametrize("broken", ["/.well-known/openid-configuration", "/userinfo"])
def test_a_failing_issuer_leads_back_to_the_sign_in_page(sign_in, broken):
    page, reached = sign_in("member@example.com", verified=True, broken=broken)
    assert reached == "/accounts/login/"
    assert "Single sign-on did not work" in page


def test_domains_are_not_trusted_at_an_issuer_that_anyone_can_join(tmp_path):
    issuer = "http://127.0.0.1:9/common/v2.0"
    with Install(tmp_path, "embedded", HERMES_OIDC_ISSUER=issuer, **CLIENT) as site:
        assert "your own tenant" in site.run("migrate", check=False).stderr
