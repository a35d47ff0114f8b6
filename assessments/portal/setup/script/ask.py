"""`ask`: a question about the task, for the product owner."""

from __future__ import annotations

import argparse

from assessments.portal.setup.script.client import call
from assessments.portal.setup.script.files import saved
from assessments.portal.setup.script.terminal import printable


def ask_command(args: argparse.Namespace) -> None:
    reply = call(saved(), "questions/", {"question": " ".join(args.question)})
    if reply["topic"]:
        print(printable(f"On: {reply['topic']}"))
    print(printable(reply["answer"]))
