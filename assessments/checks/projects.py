"""The files that a runner is sent."""

from assessments.authoring import versions
from assessments.checks.overlay import job_files
from assessments.lib.trees import Tree
from assessments.models.checks import CheckRun
from assessments.snapshots.projects import snapshot_project, submission_tree


def project_of(run: CheckRun) -> Tree:
    version = run.task_version
    starter = versions.starter_files(version)
    if run.submission:
        tree = submission_tree(run.submission)
    elif run.snapshot:
        tree = snapshot_project(run.snapshot)
    elif run.kind == CheckRun.Kind.SOLUTION:
        tree = versions.solved_files(version)
    else:
        tree = starter
    return job_files(tree, starter, versions.hidden_files(version), version.protect)
