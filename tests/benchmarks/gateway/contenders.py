"""Installs and starts the gateways that are compared, and the provider behind them."""

import json
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from proxy.live import open_live
from tests.benchmarks.gateway.load import AGENT, HOLD, SMALL, Target
from tests.support.install import PROJECT
from tests.support.services import eventually, free_port

PEERS = Path(os.getenv("HERMES_TEST_PEERS") or Path(tempfile.gettempdir()) / "hermes-peers")
LITELLM = "litellm[proxy]==1.108.22"
# With later versions of these two libraries, Portkey answers every stream with a 500.
PORTKEY = ("@portkey-ai/gateway@1.15.2", "@hono/node-server@1.13.8", "@hono/node-ws@1.2.0")
_LITELLM_COMMAND = PEERS / "litellm/bin/litellm"
_PORTKEY_SCRIPT = PEERS / "portkey/node_modules/@portkey-ai/gateway/build/start-server.js"
_NGINX = shutil.which("nginx", path=os.environ["PATH"] + ":/usr/sbin")
# One process that holds a request in memory, reuses its connections and passes on each chunk.
_NGINX_CONFIG = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{ worker_connections 4096; }}
http {{
    access_log off;
    client_body_temp_path spool; proxy_temp_path spool;
    fastcgi_temp_path spool; scgi_temp_path spool; uwsgi_temp_path spool;
    client_body_buffer_size 1m; client_max_body_size 32m; keepalive_requests 1000000;
    upstream provider {{ server {provider}; keepalive 64; keepalive_requests 1000000; }}
    server {{
        listen 127.0.0.1:{port} backlog=4096;
        proxy_buffering off; proxy_http_version 1.1; proxy_set_header Connection "";
        location / {{ proxy_pass http://provider; }}
    }}
}}
"""

_ENROL = """
import sys
sys.path.insert(0, {project!r})
from assessments.models.assessment import Assessment
from tests.support.cast import started
assessment = Assessment.objects.get()
for n in range({count}):
    print(started(assessment, f"Sample {{n}}", f"sample{{n}}@example.com").key)
"""


def install_peers(names):
    PEERS.mkdir(mode=0o700, exist_ok=True)
    assert PEERS.stat().st_uid == os.getuid(), f"{PEERS} is another user's; set HERMES_TEST_PEERS"
    assert "nginx" not in names or _NGINX, "Install nginx from the system's packages."
    if "litellm" in names and not _LITELLM_COMMAND.exists():
        subprocess.run([sys.executable, "-m", "venv", PEERS / "litellm"], check=True)
        subprocess.run([PEERS / "litellm/bin/pip", "install", "--quiet", LITELLM], check=True)
    if "portkey" in names and not _PORTKEY_SCRIPT.exists():
        npm = ["npm", "install", "--ignore-scripts", "--prefix", PEERS / "portkey"]
        subprocess.run([*npm, *PORTKEY], check=True)


@contextmanager
def _running(command, port, folder, **environment):
    environment |= {"HOME": str(folder), "PATH": "/usr/bin:/bin"}
    with (folder / f"{port}.log").open("w") as log:
        process = subprocess.Popen(command, env=environment, cwd=folder, stdout=log, stderr=log)

    def listens():
        assert process.poll() is None, (folder / f"{port}.log").read_text()
        with socket.create_connection(("127.0.0.1", port)):
            return True

    try:
        eventually(listens, 180, tolerating=OSError)
        yield process.pid
    finally:
        process.kill()
        process.wait()


@contextmanager
def provider(folder):
    port = free_port()
    command = [sys.executable, Path(__file__).with_name("provider.py"), str(port)]
    with _running(command, port, folder):
        yield f"http://127.0.0.1:{port}/v1"


@contextmanager
def litellm(folder, provider_url):
    """With a master key alone: no database, budgets or request log."""
    port = free_port()
    route = {"api_base": provider_url, "api_key": "sk-sample"}
    route |= {"input_cost_per_token": 1e-6, "output_cost_per_token": 2e-6}
    config = {
        "model_list": [
            {"model_name": work.model, "litellm_params": route | {"model": f"openai/{work.model}"}}
            for work in (SMALL, AGENT, HOLD)
        ],
        "general_settings": {"master_key": "sk-sample"},
        "litellm_settings": {"telemetry": False},
    }
    (folder / "litellm.yaml").write_text(json.dumps(config).replace("e-06", ".0e-06"))
    command = [_LITELLM_COMMAND, "--config", "litellm.yaml", "--host", "127.0.0.1"]
    offline = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS")
    settings = {f"LITELLM_LOCAL_{name}": "True" for name in (*offline, "POLICY_TEMPLATES")}
    settings |= {"LITELLM_MODE": "PRODUCTION", "LITELLM_LOG": "ERROR"}
    # By default it would queue half of the thousand streams.
    settings |= {"AIOHTTP_CONNECTOR_LIMIT": "4096", "AIOHTTP_CONNECTOR_LIMIT_PER_HOST": "4096"}
    with _running([*command, "--port", str(port)], port, folder, **settings) as pid:
        yield Target(port, [pid], [{"authorization": "Bearer sk-sample"}])


@contextmanager
def portkey(folder, provider_url):
    port = free_port()
    command = [shutil.which("node"), _PORTKEY_SCRIPT, f"--port={port}", "--headless"]
    route = {"x-portkey-provider": "openai", "x-portkey-custom-host": provider_url}
    with _running(command, port, folder, NODE_ENV="production") as pid:
        yield Target(port, [pid], [route | {"authorization": "Bearer sk-sample"}])


@contextmanager
def nginx(folder, provider_url):
    """The floor: it checks no key and reads neither body."""
    port = free_port()
    config = _NGINX_CONFIG.format(port=port, provider=urlsplit(provider_url).netloc)
    (folder / "nginx.conf").write_text(config)
    with _running([_NGINX, "-p", folder, "-e", "stderr", "-c", "nginx.conf"], port, folder) as pid:
        yield Target(port, [pid], [{"authorization": "Bearer sk-sample"}])


def enrol_candidates(install, provider_url, count, **terms):
    """Each one's headers. Every limit is on, and too high to be reached."""
    setting_up = install.serve("--only", "web")
    limits = {"budget_usd": 100_000, "budget_tokens": 10**9, "duration_minutes": 600}
    limits |= {"requests_per_minute": 1_000_000, "max_concurrent": 2000} | terms
    install.add_assessment(install.add_upstream(provider_url), models=["paced-*"], **limits)
    install.create("prices/", model="paced-*", input_usd=1, output_usd=2)
    install.kill(setting_up)
    script = _ENROL.format(project=str(PROJECT), count=count)
    keys = install.run("shell", "--no-imports", "--command", script).stdout.split()
    return [{"authorization": f"Bearer {key}"} for key in keys]


def wait_until_derived(install):
    """Returns how many completed exchanges are stored, once the worker has nothing left."""
    with (
        closing(open_live(str(install.data_dir / "live.sqlite3"))) as live,
        closing(sqlite3.connect(install.data_dir / "hermes.sqlite3")) as database,
    ):

        def count(condition):
            query = f"SELECT count(*) FROM proxy_exchange WHERE {condition}"
            return database.execute(query).fetchone()[0]

        eventually(lambda: not (live.backlog().entries or count("derived_version = 0")), 600)
        return count("outcome = 'completed'")
