import threading
import time
from argparse import SUPPRESS, ArgumentParser
from importlib import import_module
from typing import Any

import httpx
from django.conf import settings
from django.db import connections

from assessments.lib import http
from assessments.lib.errors import Refused
from assessments.management.base import HermesCommand
from assessments.team import members
from hermes import cli, local_runner, pages, startup
from hermes.processes import start_children
from hermes.safety import unsafe_settings
from hermes.server import allow_many_connections, become_gateway, run_server
from proxy import health
from proxy.connection import live

EMBEDDED_WORKERS = [["worker", "--queue", "records"], ["worker", "--queue", "background"]]


class Command(HermesCommand):
    help = "Migrate and serve. The embedded size also runs the worker and the schedule."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--workers", type=int, default=1, help="server processes")
        parser.add_argument("--only", choices=["gateway", "web"], help="one half, and no worker")
        parser.add_argument("--demo", action="store_true", help="add sample data to look around")
        parser.add_argument("--runner", action="store_true", help="also run checks on this machine")
        # For the processes that answer pages: the socket that they inherit, and who announces.
        parser.add_argument("--pages", type=int, help=SUPPRESS)
        parser.add_argument("--announce", metavar="URL", help=SUPPRESS)
        parser.add_argument("--child", action="store_true", help=SUPPRESS)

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
        if options["child"]:
            if url := options["announce"]:
                self._announce_soon(url, demo, runner)
            pages.answer_pages(options["pages"])
            return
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
        allow_many_connections()
        if only == "gateway":
            self._say(f"Hermes's gateway is serving at {url}")
            connections.close_all()
            become_gateway("gateway_only", host, port, workers, [])

        commands = [local_runner.runner_command(url, port, sandbox)] if runner else []
        if not only:
            commands += _page_commands(url, workers, demo=demo, runner=runner)
            commands += EMBEDDED_WORKERS if demo or not settings.SCALED else []
            _load_what_children_share()
        connections.close_all()
        live().close()
        children = start_children(commands, cli.run)
        if not only:
            become_gateway("front", host, port, workers, children)
        self._announce_soon(url, demo, runner)
        run_server("web_only", host, port, workers, children)

    def _announce_soon(self, url: str, demo: bool, has_runner: bool) -> None:
        threading.Thread(target=self._announce, args=(url, demo, has_runner), daemon=True).start()

    def _announce(self, url: str, demo: bool, has_runner: bool) -> None:
        _wait_until_serving(url)
        self._say(f"Hermes is serving at {settings.PUBLIC_URL} (data in {settings.DATA_DIR})")
        if demo:
            lines = [] if has_runner else local_runner.start_demo_runner(url)
            for line in lines + import_module("assessments.demo.run").start_demo(url):
                self._say(line)
        elif not members.has_admin():
            self._say(f"Create the first admin at this one-time link: {members.issue_link(None)}")
        connections.close_all()

    def _say(self, line: str) -> None:
        self.stdout.write(line)
        self.stdout.flush()


def _page_commands(url: str, count: int, *, demo: bool, runner: bool) -> list[list[str]]:
    plain = ["serve", "--pages", str(pages.listen())]
    flags = [flag for flag, given in (("--demo", demo), ("--runner", runner)) if given]
    return [[*plain, "--announce", url, *flags], *[plain] * (count - 1)]


def _load_what_children_share() -> None:
    for module in (settings.ROOT_URLCONF, "hermes.management.commands.worker"):
        import_module(module)


def _wait_until_serving(url: str) -> None:
    while True:
        try:
            with http.client() as client:
                client.get(f"{url}/healthz")
        except httpx.TransportError:
            time.sleep(0.1)
        else:
            return
