"""Makes an assessment of a task, or gives it a new version."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django.core.exceptions import ValidationError
from django.db import transaction

from assessments import audit
from assessments.authoring import editing, versions
from assessments.authoring.folder import PARTS, Task, files_of
from assessments.authoring.manifest import ChecksTable, Criterion
from assessments.lib.archives import read_archive
from assessments.lib.errors import Refused
from assessments.lib.trees import Tree, zip_chunks
from assessments.models.assessment import Assessment
from assessments.models.rubric import free_key, key_for
from assessments.models.task import TaskVersion

STARTER_NAME = "starter.zip"
_NO_CHECKS = ChecksTable.model_construct(command="", report="")


class Imported(NamedTuple):
    version: TaskVersion
    # False if the task is the same as the latest version.
    is_new: bool

    @property
    def summary(self) -> str:
        version, slug = self.version, self.version.assessment.slug
        if not self.is_new:
            return f"Nothing has changed: {slug} is still at version {version.number}."
        words = f"{slug} is now at version {version.number}"
        words += "." if version.has_checks else ", which has no checks."
        if version.assessment.enrollments.filter(task_version__isnull=False).exists():
            words += " Candidates who have started keep the version that they started on."
        return words


def import_task(task: Task, slug: str, actor: audit.Actor, **if_new: Any) -> Imported:
    """The same task again changes nothing. A time limit or rubric that it lacks stays as it is.

    `if_new` are other settings for an assessment that has to be created.
    """
    try:
        Assessment._meta.get_field("slug").clean(slug, None)
    except ValidationError:
        raise Refused("The short name takes up to 100 letters, digits, hyphens and _.") from None
    before = TaskVersion.objects.filter(assessment__slug=slug).last()
    packed = {part: _packed(getattr(task, part), part, before) for part in PARTS}
    with transaction.atomic():
        assessment, created = Assessment.objects.select_for_update().get_or_create(
            slug=slug, defaults={"title": task.manifest.title, **if_new}
        )
        previous = versions.latest(assessment) or versions.keep_for_those_started(assessment)
        fields = _fields(task, assessment)
        for part, data in packed.items():
            fields[f"{part}_id"] = versions.stored(assessment, data).pk if data else None
        same_starter = previous is not None and previous.starter_id == fields["starter_id"]
        name = STARTER_NAME if packed["starter"] else ""
        fields["starter_name"] = previous.starter_name if previous and same_starter else name
        is_new = not previous or any(getattr(previous, key) != fields[key] for key in fields)
        version = previous
        if version is None or is_new:
            number = previous.number + 1 if previous else 1
            version = assessment.task_versions.create(number=number, **fields)
        changed = _apply(version, assessment)
        if packed["starter"] and not same_starter:
            editing.set_starter(assessment, STARTER_NAME, packed["starter"], actor)
        elif not same_starter:
            editing.remove_starter(assessment, actor)
        editing.assessment_saved(assessment, actor, None if created else changed)
        if is_new:
            audit.record(actor, "task_imported", detail=f"{slug}, version {version.number}")
    return Imported(version, is_new or bool(changed))


def _packed(tree: Tree, part: str, before: TaskVersion | None) -> bytes:
    """The same files give the archive that they had, whatever made it."""
    if not tree.files:
        return b""
    if (kept := getattr(before, part, None)) and _holds(bytes(kept.data), tree):
        return bytes(kept.data)
    # Inside one folder, which is dropped when it is read, so a lone src/ is never taken for that.
    data = b"".join(zip_chunks(Tree.of(files_of(tree, f"{part}/"))))
    if len(data) > editing.MAX_STARTER_BYTES:
        raise Refused(f"{part}/: it is over {editing.MAX_STARTER_BYTES >> 20} MB, compressed.")
    return data


def _holds(archive: bytes, tree: Tree) -> bool:
    try:
        return read_archive(archive).hash == tree.hash
    except Refused:
        return False


def _fields(task: Task, assessment: Assessment) -> dict[str, Any]:
    manifest = task.manifest
    return {
        **manifest.model_dump(include={"title", "starter_url", "requirements"}),
        "clarifications": [c.model_dump(exclude_defaults=True) for c in manifest.clarifications],
        **(manifest.checks or _NO_CHECKS).model_dump(),
        "duration_minutes": manifest.duration_minutes or assessment.duration_minutes,
        "rubric": _rubric(manifest.rubric, assessment) or assessment.rubric,
        "brief": task.brief,
        "guide": task.guide,
    }


def _rubric(criteria: Sequence[Criterion], assessment: Assessment) -> list[dict[str, str]]:
    """A criterion that keeps its name keeps its key, and so its ratings."""
    known = {each["name"]: each["key"] for each in assessment.rubric}
    taken = {each.key for each in criteria}
    rubric = []
    for criterion in criteria:
        if criterion.name in known:
            key = criterion.key or free_key(known[criterion.name], taken)
        else:
            key = criterion.key or free_key(key_for(criterion.name), {*taken, *known.values()})
        taken.add(key)
        rubric.append(criterion.model_dump(exclude_none=True) | {"key": key})
    return rubric


def _apply(version: TaskVersion, assessment: Assessment) -> list[str]:
    shared = ("title", "duration_minutes", "brief", "starter_url", "rubric")
    changed = [name for name in shared if getattr(assessment, name) != getattr(version, name)]
    for name in changed:
        setattr(assessment, name, getattr(version, name))
    assessment.save(update_fields=changed)
    return changed
