"""The sample task with its checks, and every file that a job on a sample candidate can hold."""

from assessments.authoring import folder
from assessments.authoring.manifest import read_manifest
from assessments.demo.scripts import Task, apply_edit, load_scripts, load_task
from assessments.lib.job_protocol import Checks
from assessments.lib.trees import Tree


def as_task_folder(task: Task) -> folder.Task:
    starter, hidden, solution = (
        Tree.of({path: text.encode() for path, text in files.items()})
        for files in (task.files, task.hidden, task.solution)
    )
    manifest = read_manifest(task.manifest)
    return folder.Task(manifest, task.brief, task.guide, starter, hidden, solution)


def shipped_checks() -> Checks:
    return Checks.model_validate(read_manifest(load_task().manifest).model_dump()["checks"])


def shipped_files() -> set[tuple[str, bytes]]:
    task = load_task()
    files = {*task.files.items(), *task.hidden.items(), *task.solution.items()}
    for script in load_scripts():
        project = dict(task.files)
        for step in script.steps:
            apply_edit(project, step)
            files.update(project.items())
    return {(path, text.encode()) for path, text in files}
