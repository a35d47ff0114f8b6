"""The choice of sandbox and its limits, shared by `runner`, `serve --runner` and `check_task`."""

import os
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from hermes.folders import default_data_dir
from hermes.runner.jobs import Executor
from hermes.runner.proof import SANDBOXES, find_sandbox
from hermes.runner.sandbox import Limits, SandboxError
from hermes.runner.setups import Setups

_LIMIT_HELP = {
    "memory_mb": "memory for a job, with its files",
    "processes": "processes and threads for a job",
    "disk_mb": "room for the project, and again for /tmp",
    "output_mb": "how much a job may print",
}


def add_sandbox_options(parser: ArgumentParser) -> None:
    """Each also reads HERMES_RUNNER_ and its name in capitals."""

    def add(name: str, default: object, **options: Any) -> None:
        given = os.getenv(f"HERMES_RUNNER_{name.upper()}")
        parser.add_argument(f"--{name.replace('_', '-')}", default=given or default, **options)

    names = f"{{{','.join(SANDBOXES)}}}"
    add("sandbox", None, type=_sandbox, metavar=names, help="default: the first that works")
    add("image", "", help="with Podman or Docker, the image for tasks that name none")
    add("toolchains", "", type=_folders, help="with bubblewrap, more folders to show, as in PATH")
    for limit in fields(Limits):
        text = f"{_LIMIT_HELP[limit.name]} (default: {limit.default})"
        add(limit.name, limit.default, type=_positive, metavar="N", help=text)


def executor_from(options: Mapping[str, Any], cache: Path | None = None) -> Executor:
    """Raises SandboxError, with advice, unless a sandbox passes the proof."""
    if os.name != "posix":
        raise SandboxError("The runner needs Linux, or macOS with Podman or Docker.")
    image = options["image"]
    names = [name for name in SANDBOXES if not (image and name == "bubblewrap")]
    private = [Path(os.getenv("HERMES_DATA_DIR") or default_data_dir()), cache_folder()]
    sandbox = find_sandbox(
        [options["sandbox"]] if options["sandbox"] else names, image, options["toolchains"], private
    )
    limits = Limits(**{limit.name: options[limit.name] for limit in fields(Limits)})
    return Executor(sandbox, limits, Setups(cache or cache_folder()))


def cache_folder() -> Path:
    return Path(os.getenv("XDG_CACHE_HOME") or Path.home() / ".cache") / "hermes-runner"


def _sandbox(text: str) -> str:
    if text not in SANDBOXES:
        raise ArgumentTypeError(f"choose from {', '.join(SANDBOXES)}")
    return text


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError("give a whole number of 1 or more")
    return int(text)


def _folders(text: str) -> list[Path]:
    folders = [Path(part).absolute() for part in text.split(os.pathsep) if part]
    for folder in folders:
        if not folder.is_dir():
            raise ArgumentTypeError(f"{folder} is not a folder")
    return folders
