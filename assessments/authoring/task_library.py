"""The tasks that ship with Hermes. Each is a task folder in `library/`."""

from pathlib import Path

from assessments.authoring.folder import Task, read_folder, write_folder
from assessments.lib.errors import Refused

LIBRARY = Path(__file__).with_name("library")


def library_tasks() -> dict[str, Task]:
    """By the name of the folder, which also serves as an assessment's short name."""
    manifests = sorted(LIBRARY.glob("*/task.toml"))
    return {manifest.parent.name: read_folder(manifest.parent) for manifest in manifests}


def export_library(folder: Path) -> dict[str, Task]:
    """Write each task as a folder inside this one. Nothing is written if any is in the way."""
    tasks = library_tasks()
    for name in tasks:
        if (folder / name).exists():
            raise Refused(
                f"{folder / name} exists. Give a new folder, so that nothing is replaced."
            )
    for name, task in tasks.items():
        write_folder(task, folder / name)
    return tasks
