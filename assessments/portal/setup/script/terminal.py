"""Questions and messages."""

from __future__ import annotations

import argparse
import re
import sys

from assessments.portal.setup.script.files import Stop


def agrees(question: str) -> bool:
    return input(f"{question} [y/N] ").strip().lower() in ("y", "yes")


def confirm(question: str, args: argparse.Namespace) -> None:
    if not (args.yes or agrees(question)):
        raise Stop("Stopped. Nothing was changed or sent.")


def printable(text: str) -> str:
    """Control characters in a file or its name must not hide part of what is shown."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", text)


def note(text: str) -> None:
    """Say something beside another program's output, without mixing the two in a pipe."""
    print(f"Hermes: {printable(text)}", file=sys.stderr)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
