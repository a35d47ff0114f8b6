"""The broker, the journal and the cache each reach Redis by their own client."""

import shutil
import subprocess
import sys

import pytest

from tests.support.install import PROJECT, SCALED_SECRETS
from tests.support.services import Redis, free_port

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("redis-server"), reason="not installed: redis-server"),
]

PROBE = """
import django
django.setup()
from django.core.cache import cache
from hermes.celery import app
from proxy.connection import live

def broker():
    with app.connection_for_write() as connection:
        connection.ensure_connection(max_retries=0).default_channel.client.ping()

for use in (broker, lambda: live().backlog(), lambda: cache.set("sample", 1)):
    try:
        use()
        print("connected")
    except Exception as error:
        print("distrusted" if "certificate verify failed" in str(error) else repr(error))
"""


@pytest.fixture(scope="module")
def tls_port(authority):
    server, port = Redis(), free_port()
    pem = server.folder / "server.pem"
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(pem)
    files = ("--tls-cert-file", pem, "--tls-key-file", pem, "--tls-auth-clients", "no")
    server.start("--tls-port", str(port), *files)
    yield port
    server.close()


@pytest.mark.parametrize(
    ("host", "trust", "result"),
    [
        ("localhost", "system", "connected"),
        ("localhost", "url", "connected"),
        ("localhost", "none", "distrusted"),
        ("127.0.0.1", "url", "distrusted"),
    ],
)
def test_every_client_checks_the_certificate(tls_port, authority, tmp_path, host, trust, result):
    query = f"?ssl_ca_certs={authority.path}" if trust == "url" else ""
    settings = SCALED_SECRETS | {
        "DJANGO_SETTINGS_MODULE": "hermes.settings",
        "HERMES_DATA_DIR": str(tmp_path),
        "DATABASE_URL": "postgres://127.0.0.1/never-opened",
        "REDIS_URL": f"rediss://{host}:{tls_port}/0{query}",
        **({"SSL_CERT_FILE": authority.path} if trust == "system" else {}),
    }
    command = [sys.executable, "-c", PROBE]
    done = subprocess.run(
        command, env=settings, cwd=PROJECT, capture_output=True, text=True, check=False
    )
    assert done.stdout.splitlines() == [result] * 3, done.stderr
