"""A real install: `hermes` processes on a data folder of their own, driven from outside."""

import os
import re
import signal
import subprocess
import sys
import uuid
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import httpx

from tests.support.services import Postgres, Redis, eventually, free_port

PROJECT = Path(__file__).resolve().parents[2]
SCALED_SECRETS = {
    "SECRET_KEY": "sample-secret-key-for-tests-only-0123456789-abcdefghij",
    "HERMES_ENCRYPTION_KEYS": "sample-encryption-key-for-tests-only-0123456789",
}
PASSWORD = "sample password for tests"


def is_setting(name):
    own = name.startswith("HERMES_") and not name.startswith("HERMES_TEST_")
    return own or name in {"DATABASE_URL", "REDIS_URL", "EMAIL_URL", "SECRET_KEY"}


@dataclass
class Candidate:
    id: str
    link: str
    key: str = ""

    def submit_form(self, form_id, **fields):
        """Post a form of the candidate's page as a browser without JavaScript would."""
        with httpx.Client(follow_redirects=True, timeout=60) as browser:
            page = browser.get(self.link)
            form = re.search(rf'<form[^>]*\bid="{form_id}".*?</form>', page.text, re.DOTALL)
            assert form, f"The page has no form {form_id!r}"
            for tag in re.findall(r"<input[^>]*>", form[0]):
                attributes = dict(re.findall(r'([\w-]+)="([^"]*)"', tag))
                fields.setdefault(attributes["name"], attributes.get("value", "on"))
            action = re.match(r'<form[^>]*\baction="([^"]*)"', form[0])
            return browser.post(page.url.join(action[1] if action else ""), data=fields)

    def consent(self):
        self.key = re.search(r"hk-\w{20,}", self.submit_form("consent").text)[0]
        return self

    def start(self):
        self.submit_form("start").raise_for_status()
        return self


class Install:
    """`size` is "embedded" or "scaled"; the default follows HERMES_TEST_SIZE."""

    def __init__(self, folder, size=None, command=None, **settings):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.data_dir = self.folder / "data"
        self.command = command or [sys.executable, str(PROJECT / "manage.py")]
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.processes = []
        self.postgres = self.redis = None
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if not is_setting(name) and name != "DJANGO_SETTINGS_MODULE"
        }
        self.environment["HERMES_DATA_DIR"] = str(self.data_dir)
        if (size or os.getenv("HERMES_TEST_SIZE")) == "scaled":
            self.postgres, self.redis = Postgres().start(), Redis().start()
            urls = {"DATABASE_URL": self.postgres.url(), "REDIS_URL": self.redis.url}
            self.environment |= SCALED_SECRETS | urls
        self.environment |= settings

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for process in self.processes:
            self.kill(process)
        for service in filter(None, (self.postgres, self.redis)):
            service.close()

    def run(self, *arguments, check=True):
        command = [*self.command, *map(str, arguments)]
        options = {"env": self.environment, "cwd": self.folder, "timeout": 600}
        done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
        assert not (check and done.returncode), done.stderr
        return done

    def spawn(self, *arguments):
        with (self.folder / "log").open("a") as log:
            process = subprocess.Popen(
                [*self.command, *map(str, arguments)],
                env=self.environment,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.processes.append(process)
        return process

    def serve(self, *options, port=None):
        """One `hermes serve`, once it answers."""
        port = port or self.port
        process = self.spawn("serve", "--port", port, *options)

        def answers():
            assert process.poll() is None, self.log
            return httpx.get(f"http://127.0.0.1:{port}/healthz", trust_env=False).is_success

        eventually(answers, 180, tolerating=httpx.TransportError)
        return process

    def start(self, *options):
        """Everything that this size needs to do its whole job."""
        self.serve(*options)
        if self.postgres and "--demo" not in options:
            self.spawn("worker")
        return self

    def kill(self, process, how=signal.SIGKILL):
        """Signal a process that `spawn` started, and its children."""
        with suppress(ProcessLookupError):
            os.killpg(process.pid, how)
        process.wait()

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def printed(self, pattern, seconds=120):
        return eventually(lambda: re.search(pattern, self.log), seconds)[0]

    def client(self, token):
        headers = {"Authorization": f"Bearer {token}"}
        return httpx.Client(base_url=f"{self.url}/api/v1/", headers=headers, timeout=60)

    @cached_property
    def api(self):
        """The staff API, as an admin."""
        return self.client(self.run("token", "admin@example.com").stdout.split()[-1])

    def create(self, route, **fields):
        reply = self.api.post(route, json=fields)
        assert reply.is_success, reply.text
        return reply.json()

    def add_upstream(self, base_url, kind="openai"):
        name = f"{kind}-{uuid.uuid4().hex[:6]}"
        self.create("upstreams/", name=name, kind=kind, base_url=base_url, api_key="sk-sample-key")
        return name

    def add_assessment(self, *upstreams, **fields):
        slug = f"sample-{uuid.uuid4().hex[:6]}"
        defaults = {"title": "Sample task", "brief": "Build a rate limiter.", "models": ["*"]}
        self.create("assessments/", slug=slug, upstreams=upstreams, **defaults | fields)
        return slug

    def enrol(self, slug, name="Ada Sample", email=None):
        email = email or f"{uuid.uuid4().hex[:8]}@example.com"
        made = self.create("enrollments/", assessment=slug, name=name, email=email)
        return Candidate(made["id"], made["portal_url"])
