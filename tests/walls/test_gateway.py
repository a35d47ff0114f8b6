"""The gateway's routes are not Django's, and open only to a candidate's key."""

import httpx

from assessments import audit
from assessments.enrollment import lifecycle
from assessments.team.tokens import issue_token
from proxy.accounts import publish_upstream
from proxy.protocols.routes import POST_ROUTES
from tests.support.gateway import RunningGateway
from tests.walls.world import link_token

CALLS = [
    *(("POST", prefix + path) for path in POST_ROUTES for prefix in ("", "/api/openai-proxy")),
    ("POST", "/v1beta/models/sample:generateContent"),
    ("POST", "/openai/deployments/sample/chat/completions"),
    ("GET", "/v1/models"),
    ("GET", "/v1beta/models"),
]
BODY = {"model": "gpt-4o", "messages": [{"role": "user", "content": "Hello"}]}


def test_nothing_but_a_live_key_reaches_a_provider(
    transactional_db, settings, provider, upstream, admin, reviewer, candidate, other_candidate
):
    upstream.base_url = provider.url
    upstream.save()
    publish_upstream(upstream)
    lifecycle.withdraw(other_candidate)
    others = [
        "made-up",
        *(issue_token(user, audit.SYSTEM) for user in (admin, reviewer)),
        link_token(candidate),
        upstream.api_key,
        other_candidate.key,
    ]
    with (
        RunningGateway(settings.LIVE_URL, settings.ENCRYPTION_KEYS) as gateway,
        httpx.Client(base_url=gateway.url, trust_env=False) as client,
    ):

        def status(method, path, secret):
            headers = {"Authorization": f"Bearer {secret}"}
            return client.request(method, path, json=BODY, headers=headers).status_code

        assert {status(*call, secret) for call in CALLS for secret in others} <= {401, 403}
        assert all(status("GET", "/metrics", secret) >= 400 for secret in [*others, candidate.key])
        assert not provider.requests
        assert status("POST", "/v1/chat/completions", candidate.key) == 200
