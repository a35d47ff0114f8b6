"""Writing, copying and removing assessments."""

import re
import uuid
from collections.abc import Collection, Mapping
from itertools import chain, count
from typing import Any

from django.db import transaction

from assessments import audit
from assessments.authoring import versions
from assessments.enrollment import starter_copies
from assessments.enrollment.accounts import sync_assessment
from assessments.lib.errors import Conflict, Refused
from assessments.models.assessment import Assessment, StarterArchive
from assessments.models.assistant import AssistantSettings
from assessments.models.documents import Document
from assessments.models.task import TaskVersion

# Leaves room for base64 inside the largest request.
MAX_STARTER_BYTES = 20 * 1024 * 1024

_ARCHIVE_STARTS = (b"PK\x03\x04", b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"# v2 git", b"# v3 git")


@transaction.atomic
def assessment_saved(
    assessment: Assessment, actor: audit.Actor, changed: Collection[str] | None
) -> None:
    """Call once its providers are saved too. `changed` is None for a new assessment."""
    audit.record_change(actor, "assessment", assessment.slug, changed)
    versions.record_edit(assessment)
    sync_assessment(assessment)
    starter_copies.request_repository(assessment)


def free_slug(wanted: str) -> str:
    slugs = chain([wanted], (f"{wanted[:90]}-{number}" for number in count(2)))
    return next(slug for slug in slugs if not Assessment.objects.filter(slug=slug).exists())


@transaction.atomic
def copy_assessment(original: Assessment, actor: audit.Actor) -> Assessment:
    """The task, its terms, documents and assistant, without its candidates."""
    copy = Assessment.objects.get(pk=original.pk)
    copy.pk, copy._state.adding = uuid.uuid4(), True
    copy.slug = free_slug(original.slug)
    copy.title = f"{original.title[:190]} (copy)"
    copy.erased_spend_micros = 0
    copy.save()
    copy.upstreams.set(original.upstreams.all())
    copy.reviewers.set(original.reviewers.all())
    parts: list[StarterArchive | AssistantSettings | Document] = [
        *StarterArchive.objects.filter(assessment=original),
        *AssistantSettings.objects.filter(assessment=original),
        *Document.objects.filter(assessment=original),
    ]
    for part in parts:
        part.pk, part._state.adding = None, True
        part.assessment = copy
        part.save()
    versions.copy_latest(original, copy)
    audit.record(actor, "assessment_added", detail=f"{copy.slug}, a copy of {original.slug}")
    starter_copies.request_repository(copy)
    return copy


@transaction.atomic
def delete_assessment(assessment: Assessment, actor: audit.Actor) -> None:
    if assessment.enrollments.exists():
        raise Conflict("An assessment cannot be deleted once it has candidates or trials.")
    audit.record(actor, "assessment_deleted", detail=assessment.slug)
    assessment.delete()


def written_parts(assessment: Assessment) -> dict[str, Any]:
    """What the pages can edit of the task."""
    version = versions.latest(assessment) or TaskVersion()
    parts = {name: getattr(version, name) for name in ("guide", "clarifications", "requirements")}
    return {"brief": assessment.brief, **parts}


@transaction.atomic
def revise_task(
    assessment: Assessment, actor: audit.Actor, shown: Mapping[str, Any], edited: Mapping[str, Any]
) -> TaskVersion | None:
    """Adds a version with the parts that differ from what was `shown`. None if none does."""
    versions.lock(assessment)
    assessment.refresh_from_db()
    stored = written_parts(assessment)
    changes = {
        name: part for name, part in edited.items() if part not in (shown[name], stored[name])
    }
    if clashes := [name for name in changes if stored[name] != shown[name]]:
        raise Conflict(f"Someone changed the {clashes[0]} after you opened this page.")
    if not changes:
        return None
    version = versions.add_version(assessment, **changes)
    assessment.brief = version.brief
    assessment.save(update_fields=["brief"])
    audit.record_change(actor, "assessment", assessment.slug, list(changes))
    return version


def check_starter(data: bytes) -> None:
    if len(data) > MAX_STARTER_BYTES:
        raise Refused(
            f"The starter is over {MAX_STARTER_BYTES >> 20} MB. Link to a repository instead."
        )
    if not (data.startswith(_ARCHIVE_STARTS) or data[257:262] == b"ustar"):
        raise Refused("The starter must be a zip, a tar archive or a git bundle.")


@transaction.atomic
def set_starter(assessment: Assessment, file_name: str, data: bytes, actor: audit.Actor) -> None:
    """The archive is handed to candidates as it is. Those who have started keep the old one."""
    check_starter(data)
    plain_name = re.sub(r"[^\w.-]+", "-", file_name).strip(".-")[-200:] or "starter"
    starter_copies.keep_archive(assessment)
    StarterArchive.objects.update_or_create(
        assessment=assessment, defaults={"file_name": plain_name, "data": data}
    )
    versions.record_edit(assessment)
    audit.record_change(actor, "assessment", assessment.slug, ["starter_archive"])
    starter_copies.request_repository(assessment)


@transaction.atomic
def remove_starter(assessment: Assessment, actor: audit.Actor) -> None:
    starter_copies.keep_archive(assessment)
    if StarterArchive.objects.filter(assessment=assessment).delete()[0]:
        versions.record_edit(assessment)
        audit.record_change(actor, "assessment", assessment.slug, ["starter_archive"])
        starter_copies.request_repository(assessment)


def starter_name(assessment: Assessment) -> str | None:
    archives = StarterArchive.objects.filter(assessment=assessment)
    return archives.values_list("file_name", flat=True).first()
