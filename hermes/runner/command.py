"""`hermes runner`. It is not a Django command, since it has no settings and no database."""

import logging
import os
import signal
import sys
import threading
from argparse import SUPPRESS, ArgumentParser
from collections.abc import Sequence
from contextlib import suppress

import httpx

from hermes.processes import exit_with_parent
from hermes.runner.client import Client, Rejected
from hermes.runner.options import add_sandbox_options, executor_from
from hermes.runner.sandbox import SandboxError


def runner_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="hermes runner",
        description="Run the checks of a Hermes server, with the token in HERMES_RUNNER_TOKEN. "
        "Each option can also be set as a variable, such as HERMES_RUNNER_MEMORY_MB, which "
        "`serve --runner` reads too.",
    )
    url = os.getenv("HERMES_RUNNER_URL")
    parser.add_argument("--url", default=url, required=not url, help="the server's public URL")
    parser.add_argument("--child", action="store_true", help=SUPPRESS)
    parser.add_argument("--public-url", default="", help=SUPPRESS)
    add_sandbox_options(parser)
    return parser


def main(arguments: Sequence[str]) -> None:
    parser = runner_parser()
    options = parser.parse_args(arguments)
    if not _is_url(options.url):
        parser.error("--url must be an address such as https://hermes.example.com")
    token = os.environ.pop("HERMES_RUNNER_TOKEN", "").strip()
    if not token or not (token.isascii() and token.isprintable()):
        sys.exit(
            "hermes: set HERMES_RUNNER_TOKEN. `hermes runner_token NAME` on the server makes one."
        )

    logging.basicConfig(format="%(asctime)s %(levelname)s runner: %(message)s")
    logging.getLogger("hermes").setLevel(logging.INFO)
    # As Ctrl-C does, so that the sandbox is stopped on the way out. The job's lease then lapses.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if options.child:
        exit_with_parent("runner")
    try:
        executor = executor_from(vars(options))
        print(f"The runner takes jobs from {options.url}, in {executor.sandbox.name}.", flush=True)
        if not executor.sandbox.host:
            print("Without --image, it takes only tasks that name an image.", flush=True)
        Client(options.url, token, executor, options.public_url).work(threading.Event())
    except (SandboxError, Rejected) as error:
        if options.child:
            # The server would start it again every second, to the same end.
            print(f"hermes: the runner has stopped. {error}", file=sys.stderr, flush=True)
            with suppress(KeyboardInterrupt):
                signal.pause()
            return
        sys.exit(f"hermes: {error}")
    except KeyboardInterrupt:
        pass


def _is_url(text: str) -> bool:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        return False
    return url.scheme in ("http", "https") and bool(url.host)
