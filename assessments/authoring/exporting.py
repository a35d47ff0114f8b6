"""An assessment as a task folder again."""

from collections.abc import Iterator

from assessments import audit
from assessments.authoring import versions
from assessments.authoring.folder import Task, as_tree
from assessments.authoring.manifest import (
    ChecksTable,
    Clarification,
    Criterion,
    Manifest,
    Requirement,
)
from assessments.lib.archives import read_archive
from assessments.lib.errors import Refused
from assessments.lib.trees import Tree, zip_chunks
from assessments.models.assessment import Assessment, StarterArchive
from assessments.models.task import TaskVersion


def export_task(assessment: Assessment, actor: audit.Actor, number: int | None = None) -> Task:
    """Without a number, the task as it is now, even one that was written in the pages."""
    if number is None:
        version = versions.latest(assessment) or TaskVersion(brief=assessment.brief)
        archive = StarterArchive.objects.filter(assessment=assessment).first()
        starter = read_archive(bytes(archive.data)) if archive else Tree.of({})
        manifest = _manifest(version, assessment)
    elif numbered := next((v for v in assessment.task_versions.all() if v.number == number), None):
        version, starter = numbered, versions.starter_files(numbered)
        manifest = _manifest(version, version)
    else:
        raise Refused(f"{assessment.slug} has no version {number}.")
    for path, reason in starter.altered.items():
        raise Refused(f"The starter cannot be written as a folder. {path}: {reason}")
    hidden, solution = versions.hidden_files(version), versions.solution_files(version)
    audit.record(actor, "task_exported", detail=assessment.slug)
    return Task(manifest, version.brief, version.guide, starter, hidden, solution)


def zipped(task: Task) -> Iterator[bytes]:
    return zip_chunks(as_tree(task))


def _manifest(version: TaskVersion, terms: Assessment | TaskVersion) -> Manifest:
    """Not validated: whatever the pages accepted can be written out."""
    checks = {name: getattr(version, name) for name in ChecksTable.model_fields}
    return Manifest.model_construct(
        format=1,
        title=terms.title,
        duration_minutes=terms.duration_minutes,
        starter_url=terms.starter_url,
        checks=ChecksTable.model_construct(**checks) if version.has_checks else None,
        requirements=[Requirement.model_construct(**each) for each in version.requirements],
        clarifications=[Clarification.model_construct(**each) for each in version.clarifications],
        rubric=[Criterion.model_construct(**each) for each in terms.rubric],
    )
