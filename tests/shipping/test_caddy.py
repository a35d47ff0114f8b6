"""The Caddyfile by itself, with nothing behind it."""

import json
import shutil
import subprocess

import httpx
import pytest

from proxy.protocols.routes import is_gateway_path
from tests.support.install import PROJECT
from tests.support.isolation import rerun_isolated
from tests.support.services import eventually

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("caddy"), reason="not installed: caddy"),
]

URL = "http://localhost:8080"
PATHS = [
    "/v1/messages",
    "/v1beta/models",
    "/api/openai-proxy/v1/responses",
    "/openai/v1/models",
    "/chat/completions",
    "/responses",
    "/messages",
    "/models",
    "/c/sample-link/",
    "/join/sample-link/",
    "/api/v1/me/",
]


def test_it_routes_as_hermes_does_and_logs_no_link_or_key(request, tmp_path):
    if rerun_isolated(request):
        return
    log = tmp_path / "log"
    command = [shutil.which("caddy"), "run", "--config", PROJECT / "deploy/Caddyfile"]
    settings = {"HERMES_PUBLIC_URL": URL, "HOME": tmp_path}
    with log.open("w") as output, subprocess.Popen(command, env=settings, stderr=output) as caddy:
        try:
            eventually(lambda: "serving initial configuration" in log.read_text())
            for path in PATHS:
                httpx.get(URL + path, headers={"x-api-key": "hk-sample"})
        finally:
            caddy.terminate()

    lines = [json.loads(line) for line in log.read_text().splitlines()]
    to_gateway = [":8001" in line["msg"] for line in lines if line.get("status") == 502]
    assert to_gateway == [is_gateway_path(path) for path in PATHS]
    assert "sample" not in log.read_text()
