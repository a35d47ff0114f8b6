"""The library task that the demo is a round of, and what each sample candidate makes of it."""

from dataclasses import replace
from functools import cache

from assessments.authoring.folder import Task, read_folder
from assessments.authoring.task_library import LIBRARY
from assessments.demo.scripts import Script, apply_edit, load_scripts
from assessments.lib.job_protocol import Checks
from assessments.lib.trees import Tree
from assessments.submission.patching import write_diff

NAME = "overcharged-drivers"


@cache
def sample_task() -> Task:
    task = read_folder(LIBRARY / NAME)
    title = f"{task.manifest.title} (sample)"
    return replace(task, manifest=task.manifest.model_copy(update={"title": title}))


def texts(tree: Tree) -> dict[str, str]:
    return {path: content.decode() for path, _, content in tree.contents()}


def starter_project() -> dict[str, str]:
    return texts(sample_task().starter)


def solution_diff(script: Script) -> bytes:
    project = starter_project()
    for step in script.steps:
        apply_edit(project, step)
    edited = Tree.of({path: text.encode() for path, text in project.items()})
    return write_diff(sample_task().starter, edited)


def shipped_checks() -> Checks:
    return Checks.model_validate(sample_task().manifest.model_dump()["checks"])


def shipped_files() -> set[tuple[str, bytes]]:
    """Every file that a job on the task's trial or on a sample candidate can hold."""
    task = sample_task()
    files = {*texts(task.starter).items(), *texts(task.hidden).items()}
    files.update(texts(task.solution).items())
    for script in load_scripts():
        project = starter_project()
        for step in script.steps:
            apply_edit(project, step)
            files.update(project.items())
    return {(path, text.encode()) for path, text in files}
