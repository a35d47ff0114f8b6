"""The `hermes` command: Django's commands, with errors that read as sentences."""

import gc
import io
import os
import re
import sys

from hermes import __version__
from hermes.folders import default_data_dir

HELP = """\
Usage: hermes COMMAND [OPTIONS]

  serve               Migrate and serve; add --demo to look around with sample data
  worker              Run the background work of a scaled install
  schedule            Run only the timer that wakes the workers
  runner              Run checks in a sandbox, for the server at --url
  runner_token NAME   Print a new token for a runner
  doctor              Check the database, Redis, worker, mail, public URL, providers and runners
  invite EMAIL        Print a one-time sign-in link for a staff member
  token EMAIL         Print a new API token for a staff member
  import_candidates   Enrol the people in a CSV or XLSX file
  import_task DIR     Create an assessment from a task folder, or give it a new version
  export_task         Write an assessment's task as a folder
  export_library DIR  Write each task that ships with Hermes as a folder
  check_task DIR      Try a task's checks on its starter and its solution
  purge               Apply the retention rules now
  verify              Check every stored body against its hash
  rebuild_turns       Derive transcripts again from the recorded exchanges
  backup, restore     Copy an embedded install to a file, and back
  rotate_key          Encrypt stored secrets again with the newest key
  reference           Print every setting and command

`hermes COMMAND --help` describes one command; `hermes help` lists them all."""


def main() -> None:
    arguments = sys.argv[1:]
    # A name that the terminal's encoding lacks is no reason to stop.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if arguments in (["--version"], ["version"]):
        print(f"hermes {__version__}")
        return
    if arguments in ([], ["--help"], ["-h"]):
        print(HELP)
        return
    run(arguments)


def run(arguments: list[str]) -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "hermes.settings")
    if arguments[:2] == ["serve", "--as-gateway"]:
        # The second half of `serve`, which loads no Django app.
        from hermes.server import run_gateway

        run_gateway(arguments[2])
        return
    if arguments[0] == "runner" or arguments == ["help", "runner"]:
        # Before Django is touched: a runner has no settings and no data folder.
        from hermes.runner import command

        command.main(arguments[1:] if arguments[0] == "runner" else ["--help"])
        return
    # Settings load before options are parsed, and they need the folder.
    if arguments[0] == "serve" and "--demo" in arguments and not os.getenv("HERMES_DATA_DIR"):
        os.environ["HERMES_DATA_DIR"] = str(default_data_dir("hermes-demo"))
    _run_with_django(arguments)


def _run_with_django(arguments: list[str]) -> None:
    import django
    from django.conf import settings
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line
    from django.db import OperationalError, ProgrammingError

    try:
        # Imports make many objects and little garbage, so collecting only slows the start.
        gc.disable()
        # Left to Django, a bad setting would be swallowed, and the command called unknown.
        django.setup()
        gc.freeze()
        gc.enable()
        execute_from_command_line(["hermes", *arguments])
    except ImproperlyConfigured as error:
        sys.exit(f"hermes: {error}")
    except (OperationalError, ProgrammingError) as error:
        if re.match(r'no such table|relation "\w+" does not exist', str(error)):
            place = "the database" if settings.SCALED else settings.DATA_DIR
            sys.exit(f"hermes: {place} holds no install yet. Run `hermes serve` first.")
        sys.exit(f"hermes: the database cannot be used: {error}")
