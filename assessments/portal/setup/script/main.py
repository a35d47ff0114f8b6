"""The command line."""

from __future__ import annotations

import argparse
import io
import os
import shutil
import sys
import tarfile
import zipfile
from pathlib import Path

from assessments.portal.setup.script.ask import ask_command
from assessments.portal.setup.script.configure import setup_command
from assessments.portal.setup.script.files import SCRIPT, SETUP_FILE, Stop
from assessments.portal.setup.script.starter import starter_command
from assessments.portal.setup.script.status import status_command
from assessments.portal.setup.script.submit import submit_command, undo_command
from assessments.portal.setup.script.working import (
    run_command,
    send_command,
    test_command,
    watch_command,
)


def argument_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    options = commands.add_parser("setup", help="connect this folder")
    options.add_argument("--url", required=True, help="the address of Hermes")
    options.add_argument("--tool", default="", help="your coding tool")
    options.add_argument("--model", default="", help="the model to start with")
    options.add_argument("--yes", action="store_true", help="do not ask")
    options = commands.add_parser("status", help="check the connection, and say what is recorded")
    options.add_argument("--check", action="store_true", help="call the model, even after Start")
    commands.add_parser("starter", help="fetch the starter code, once you have started")
    options = commands.add_parser("ask", help="ask the product owner; reviewers read the question")
    options.add_argument("question", nargs="+")
    commands.add_parser("run", help="launch your tool; further arguments go to it")
    commands.add_parser("watch", help="take snapshots while you work in an editor")
    commands.add_parser("test", help="run the command that follows, and record its result")
    commands.add_parser("send", help="send what is waiting; an editor's hooks start this")
    options = commands.add_parser("submit", help="show your changes, then send them")
    options.add_argument("--base", help="the commit you started from")
    options.add_argument("--worktree", metavar="NAME", help="send only this linked worktree")
    options.add_argument("--no-worktrees", action="store_true", help="leave linked worktrees out")
    options.add_argument("--reflection", metavar="FILE", help="your notes on the work")
    options.add_argument("--output", metavar="FILE", help="save the diff instead of sending it")
    options.add_argument("--yes", action="store_true", help="do not ask")
    options = commands.add_parser("undo", help="remove what setup wrote")
    options.add_argument("--yes", action="store_true", help="do not ask")
    return parser


def dispatch(words: list[str]) -> int:
    # What follows these two is another program's, options and all.
    launchers = {"run": run_command, "test": test_command}
    launcher = launchers.get(words[0]) if words else None
    args = argument_parser().parse_args(words[:1] if launcher else words)
    if not shutil.which("git"):
        raise Stop("git is not installed, or is not on your PATH.")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    here = Path.cwd()
    if args.command != "setup":
        # The other commands also work from a subfolder or a linked worktree.
        around = (here, *here.parents, SCRIPT.parent)
        os.chdir(next((path for path in around if (path / SETUP_FILE).exists()), here))
    if launcher:
        return launcher(words[1:], here)
    if args.command == "status":
        return status_command(args)
    if args.command == "submit":
        submit_command(args, here)
        return 0
    {
        "setup": setup_command,
        "starter": starter_command,
        "ask": ask_command,
        "watch": watch_command,
        "send": send_command,
        "undo": undo_command,
    }[args.command](args)
    return 0


if __name__ == "__main__":
    try:
        sys.exit(dispatch(sys.argv[1:]))
    except (EOFError, KeyboardInterrupt):
        sys.exit("\nStopped.")
    except (Stop, OSError, ValueError, tarfile.TarError, zipfile.BadZipFile) as error:
        sys.exit(str(error))
