"""The runner that `serve` starts on its own machine."""

import logging
import os
import socket
import threading
from argparse import ArgumentParser
from importlib import import_module

from django.conf import settings

from assessments import audit
from assessments.checks.runners import issue_token
from assessments.lib.errors import Refused
from hermes.runner.client import Client, Rejected
from hermes.runner.jobs import Executor
from hermes.runner.options import add_sandbox_options, executor_from
from hermes.runner.samples import REFUSAL, SampleExecutor
from hermes.runner.sandbox import SandboxError

logger = logging.getLogger(__name__)


def proved_executor(*arguments: str) -> Executor:
    """By the HERMES_RUNNER_ settings. Refuses, with advice, where no sandbox works."""
    parser = ArgumentParser(prog="hermes runner")
    add_sandbox_options(parser)
    try:
        return executor_from(vars(parser.parse_args(arguments)))
    except SandboxError as error:
        raise Refused(str(error)) from None


def runner_command(url: str, port: int, sandbox: str) -> list[str]:
    """For a child process, which inherits a new token."""
    name = f"With the server on {socket.gethostname()[:60]}:{port}"
    os.environ["HERMES_RUNNER_TOKEN"] = issue_token(name, audit.SYSTEM)
    return ["runner", "--url", url, "--public-url", settings.PUBLIC_URL, "--sandbox", sandbox]


def start_demo_runner(url: str) -> list[str]:
    """In a thread, with bubblewrap if that works here. Returns the lines to print."""
    lines = []
    try:
        executor = proved_executor("--sandbox", "bubblewrap")
    except Refused:
        shipped = import_module("assessments.demo.task")
        executor = SampleExecutor(shipped.shipped_checks(), shipped.shipped_files())
        lines = [REFUSAL]
    client = Client(
        url, issue_token("The demo's runner", audit.SYSTEM), executor, settings.PUBLIC_URL
    )

    # A line for each job would scroll the demo's links away.
    logging.getLogger(Client.__module__).setLevel(logging.WARNING)

    def work() -> None:
        try:
            client.work(threading.Event())
        except Rejected as error:
            logger.warning("The demo's runner has stopped. %s", error)

    threading.Thread(target=work, daemon=True).start()
    return lines
