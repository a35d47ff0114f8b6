"""Changing an assessment's rubric."""

from typing import Any

from django.db import transaction
from django.utils.text import slugify

from assessments import audit
from assessments.models.assessment import Assessment
from assessments.models.review import Scorecard


@transaction.atomic
def save_rubric(assessment: Assessment, edited: list[dict[str, Any]], actor: audit.Actor) -> None:
    """A new criterion never takes the key of a removed one, whose ratings it would inherit."""
    rubrics = Scorecard.objects.filter(enrollment__assessment=assessment).values_list("rubric")
    present = {each["key"] for each in assessment.rubric}
    taken = present | {each["key"] for (rubric,) in rubrics for each in rubric}
    criteria = []
    for each in edited:
        key = each["key"] if each["key"] in present else _new_key(each["name"], taken)
        present.discard(key)
        taken.add(key)
        anchors = {level: each[level] for level in ("weak", "adequate", "strong")}
        criteria.append({"key": key, "name": each["name"], **anchors})
    assessment.rubric = criteria
    assessment.save(update_fields=["rubric"])
    audit.record(actor, "rubric_changed", detail=f"assessment {assessment.slug}")


def _new_key(name: str, taken: set[str]) -> str:
    stem = slugify(name)[:40] or "criterion"
    key, number = stem, 1
    while key in taken:
        number += 1
        key = f"{stem}-{number}"
    return key
