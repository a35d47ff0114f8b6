"""What deploy/ describes, checked without a container engine and run natively behind Caddy."""

import json
import re
import shlex
import shutil
import ssl
import subprocess
import sys

import httpx
import openai
import pytest

from tests.support.install import PROJECT, SCALED_SECRETS, Install
from tests.support.isolation import rerun_isolated
from tests.support.services import eventually
from tests.support.story import do_the_main_job

pytestmark = pytest.mark.slow

DEPLOY = PROJECT / "deploy"
PUBLIC_URL = "https://localhost:8443"


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"not installed: {', '.join(missing)}")


def compose_config(folder, **settings):
    shutil.copytree(DEPLOY, folder / "deploy")
    lines = [(DEPLOY / "env.sample").read_text(), *(f"{n}={v}" for n, v in settings.items())]
    (folder / "deploy/.env").write_text("\n".join(lines))
    command = [shutil.which("docker-compose"), "config", "--format", "json"]
    return subprocess.run(
        command, cwd=folder / "deploy", env={}, capture_output=True, text=True, check=False
    )


@needs("docker-compose")
def test_compose_names_a_secret_that_was_not_filled_in(tmp_path):
    done = compose_config(tmp_path, **SCALED_SECRETS)
    assert done.returncode != 0
    assert "POSTGRES_PASSWORD" in done.stderr


@needs("systemd-analyze")
def test_the_units_are_valid_and_their_commands_exist(tmp_path):
    installed = f"{sys.prefix}/bin/hermes"
    units = sorted((DEPLOY / "systemd").iterdir())
    for unit in units:
        text = unit.read_text().replace("/opt/hermes/bin/hermes", installed)
        (tmp_path / unit.name).write_text(text)
        _, *arguments = shlex.split(re.search("ExecStart=(.*)", text)[1])
        assert "usage:" in Install(tmp_path, "embedded").run(*arguments, "--help").stdout
    command = ["systemd-analyze", "verify", *(tmp_path / unit.name for unit in units)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, "hermes" in done.stderr) == (0, False), done.stderr


@needs("docker-compose", "caddy")
def test_composes_commands_do_the_main_job_behind_tls(request, tmp_path, provider, monkeypatch):
    if rerun_isolated(request):
        return
    settings = {"HERMES_PUBLIC_URL": PUBLIC_URL, "POSTGRES_PASSWORD": "sample", **SCALED_SECRETS}
    services = json.loads(compose_config(tmp_path, **settings).stdout)["services"]
    authority = tmp_path / "caddy/pki/authorities/local/root.crt"
    monkeypatch.setenv("SSL_CERT_FILE", str(authority))

    with Install(tmp_path, "scaled", HERMES_PUBLIC_URL=PUBLIC_URL) as install:
        install.redis.stop()
        install.redis.start("--appendonly", "no", *services["redis"]["command"][1:])
        caddy = subprocess.Popen(
            [shutil.which("caddy"), "run", "--config", DEPLOY / "Caddyfile"],
            env={"HERMES_PUBLIC_URL": PUBLIC_URL, "HOME": tmp_path, "XDG_DATA_HOME": tmp_path},
            start_new_session=True,
        )
        install.processes.append(caddy)
        eventually(authority.exists)
        install.serve(*services["web"]["command"][1:], port=8000)
        install.serve(*services["gateway"]["command"][1:], port=8001)
        install.spawn(*services["worker"]["command"])
        install.spawn(*services["schedule"]["command"])
        install.url = PUBLIC_URL

        candidate = do_the_main_job(install, provider)

        # The first chunk arrives while the provider still holds back the rest.
        provider.may_finish.clear()
        client = openai.OpenAI(base_url=f"{PUBLIC_URL}/v1", api_key=candidate.key, timeout=60)
        messages = [{"role": "user", "content": "Again?"}]
        with client.chat.completions.create(model="gpt-4o", messages=messages, stream=True) as live:
            assert next(live).choices[0].delta.content == provider.text
        exchanges = f"enrollments/{candidate.id}/exchanges/"
        eventually(lambda: "client_closed" in install.api.get(exchanges).text)

        page = httpx.get(candidate.link, verify=ssl.create_default_context())
        assert "max-age" in page.headers["Strict-Transport-Security"]
        assert f"ok    Public URL: {PUBLIC_URL}" in install.run("doctor").stdout
