import os
import sys
import threading
import time
from argparse import ArgumentParser
from importlib import import_module
from typing import Any

import httpx
from django.conf import settings
from django.db import connections

from assessments.lib import http
from assessments.lib.errors import Refused
from assessments.management.base import HermesCommand
from assessments.team import members
from hermes import local_runner, startup
from hermes.processes import supervised
from hermes.safety import unsafe_settings
from hermes.server import run_server
from proxy import health

EMBEDDED_WORKERS = [
    ["worker", "--queue", "records"],
    ["worker", "--queue", "background", "--no-schedule"],
]


class Command(HermesCommand):
    help = "Migrate and serve. The embedded size also runs the worker and the schedule."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--workers", type=int, default=1, help="server processes")
        parser.add_argument("--only", choices=["gateway", "web"], help="one half, and no worker")
        parser.add_argument("--demo", action="store_true", help="add sample data to look around")
        parser.add_argument("--runner", action="store_true", help="also run checks on this machine")

    def handle(
        self,
        *args: Any,
        host: str,
        port: int,
        workers: int,
        only: str | None,
        demo: bool,
        runner: bool,
        **options: Any,
    ) -> None:
        if workers < 1:
            raise Refused("--workers must be 1 or more.")
        if demo and only:
            raise Refused("--demo needs both halves, so it cannot be combined with --only.")
        if runner and only == "gateway":
            raise Refused("--runner needs the API, so it cannot be combined with --only gateway.")
        if problems := unsafe_settings(host):
            raise Refused("Hermes will not start with unsafe settings. " + " ".join(problems))
        startup.refuse_unless_free(host, port)
        sandbox = local_runner.proved_executor().sandbox.name if runner else ""
        url = startup.local_url(host, port)
        if only != "gateway":
            startup.adopt_url(url)
        startup.prepare()
        if problem := health.live_problem():
            self.stderr.write(f"Warning: {problem}")
        children = [local_runner.runner_command(url, port, sandbox)] if runner else []
        connections.close_all()

        if only == "gateway":
            self._say(f"Hermes's gateway is serving at {url}")
            _become_gateway(host, port, workers)
        threading.Thread(target=self._announce, args=(url, demo, runner), daemon=True).start()
        if demo or not (settings.SCALED or only):
            children += EMBEDDED_WORKERS
        with supervised(children):
            run_server(host, port, workers, only)

    def _announce(self, url: str, demo: bool, has_runner: bool) -> None:
        _wait_until_serving(url)
        self._say(f"Hermes is serving at {settings.PUBLIC_URL} (data in {settings.DATA_DIR})")
        if demo:
            lines = import_module("assessments.demo.run").start_demo(url)
            for line in lines if has_runner else local_runner.start_demo_runner(url) + lines:
                self._say(line)
        elif not members.has_admin():
            self._say(f"Create the first admin at this one-time link: {members.issue_link(None)}")
        connections.close_all()

    def _say(self, line: str) -> None:
        self.stdout.write(line)
        self.stdout.flush()


def _become_gateway(host: str, port: int, workers: int) -> None:
    """Start afresh in this process, to shed the memory that migrating took."""
    os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)
    arguments = ["-P", "-m", "hermes.server", host, str(port), str(workers)]
    os.execv(sys.executable, [sys.executable, *arguments])


def _wait_until_serving(url: str) -> None:
    while True:
        try:
            with http.client() as client:
                client.get(f"{url}/healthz")
        except httpx.TransportError:
            time.sleep(0.1)
        else:
            return
