"""Which version of a task is whose. An assessment that was never imported has no versions."""

import hashlib
import uuid
from typing import Any

from assessments.lib.archives import read_archive
from assessments.lib.trees import Tree
from assessments.models.assessment import Assessment, StarterArchive
from assessments.models.enrollment import Enrollment
from assessments.models.task import TaskArchive, TaskVersion


def latest(assessment: Assessment) -> TaskVersion | None:
    return assessment.task_versions.last()


def version_for(enrollment: Enrollment) -> TaskVersion | None:
    """The one that they started on. Until then, the one that they would get."""
    return enrollment.task_version or latest(enrollment.assessment)


def brief_for(enrollment: Enrollment) -> str:
    return (enrollment.task_version or enrollment.assessment).brief


def mended(version: TaskVersion) -> TaskVersion:
    """The newest version that sets the same work, and so differs only in how it is checked."""
    same_work = TaskVersion.objects.filter(
        assessment=version.assessment_id,
        brief=version.brief,
        starter=version.starter_id,
        starter_url=version.starter_url,
    )
    return same_work.exclude(command="").last() or version


def starter_files(version: TaskVersion) -> Tree:
    return _files(version.starter)


def hidden_files(version: TaskVersion) -> Tree:
    return _files(version.hidden)


def solution_files(version: TaskVersion) -> Tree:
    """Only what is laid over the starter."""
    return _files(version.solution)


def solved_files(version: TaskVersion) -> Tree:
    """The starter with the solution laid over it."""
    layers = (starter_files(version), solution_files(version))
    return Tree.of({p: (data, f.mode) for each in layers for p, f, data in each.contents()})


def _files(archive: TaskArchive | None) -> Tree:
    return read_archive(bytes(archive.data)) if archive else Tree.of({})


def stored(assessment: Assessment, data: bytes) -> TaskArchive:
    digest = hashlib.sha256(data).hexdigest()
    rows = TaskArchive.objects.defer("data")
    return rows.get_or_create(assessment=assessment, sha256=digest, defaults={"data": data})[0]


def lock(assessment: Assessment) -> None:
    """Inside a transaction: versions of one assessment are added one at a time."""
    Assessment.objects.select_for_update().filter(pk=assessment.pk).values("pk").get()


def present_work(assessment: Assessment) -> dict[str, Any]:
    """What a candidate who starts now is given, as the fields of a version."""
    archive = StarterArchive.objects.filter(assessment=assessment).first()
    return {
        "title": assessment.title,
        "duration_minutes": assessment.duration_minutes,
        "rubric": assessment.rubric,
        "brief": assessment.brief,
        "starter_url": assessment.starter_url,
        "starter_name": archive.file_name if archive else "",
        "starter": stored(assessment, bytes(archive.data)) if archive else None,
    }


def record_edit(assessment: Assessment) -> None:
    """Inside a transaction: adds a version if the brief or the starter was changed by hand."""
    lock(assessment)
    version = latest(assessment)
    if version is None:
        return
    work = present_work(assessment)
    # A browser's form changes line endings, and the ends of the text.
    if work["brief"].replace("\r\n", "\n").strip() == version.brief.replace("\r\n", "\n").strip():
        work["brief"] = version.brief
    starter_id = work["starter"] and work["starter"].pk
    before = (version.brief, version.starter_url, version.starter_id)
    if (work["brief"], work["starter_url"], starter_id) != before:
        _save_as_new(version, number=version.number + 1, **work)


def keep_for_those_started(assessment: Assessment) -> TaskVersion | None:
    """What was written in the pages becomes version 1, if anyone has started on it."""
    started = assessment.enrollments.filter(started_at__isnull=False)
    if not started.exists():
        return None
    version = assessment.task_versions.create(number=1, **present_work(assessment))
    started.update(task_version=version)
    return version


def add_version(assessment: Assessment, **changes: Any) -> TaskVersion:
    """Inside a transaction, with the lock held."""
    version = latest(assessment) or keep_for_those_started(assessment)
    fields = present_work(assessment) | changes
    if version is None:
        return assessment.task_versions.create(number=1, **fields)
    _save_as_new(version, number=version.number + 1, **fields)
    return version


def copy_latest(original: Assessment, copy: Assessment) -> None:
    if version := latest(original):
        archives = {
            part: stored(copy, bytes(archive.data))
            for part in ("starter", "hidden", "solution")
            if (archive := getattr(version, part))
        }
        _save_as_new(version, assessment=copy, number=1, title=copy.title, **archives)


def _save_as_new(version: TaskVersion, **changes: Any) -> None:
    version.pk, version._state.adding = uuid.uuid4(), True
    for name, value in changes.items():
        setattr(version, name, value)
    version.save()
