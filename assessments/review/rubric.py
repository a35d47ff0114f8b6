"""Changing an assessment's rubric."""

from typing import Any

from django.db import transaction

from assessments import audit
from assessments.models.assessment import Assessment
from assessments.models.review import Scorecard
from assessments.models.rubric import about, free_key, key_for
from assessments.review.scores import set_scores


@transaction.atomic
def save_rubric(assessment: Assessment, edited: list[dict[str, Any]], actor: audit.Actor) -> None:
    """A criterion that is put back under its name gets its ratings back. No other inherits them."""
    rubrics = Scorecard.objects.filter(enrollment__assessment=assessment).values_list("rubric")
    present = {each["key"] for each in assessment.rubric}
    rated = {each["key"]: each["name"] for (rubric,) in rubrics for each in rubric}
    staying = present & {each["key"] for each in edited}
    removed = {name.casefold(): key for key, name in rated.items() if key not in staying}
    taken = present | rated.keys()
    criteria = []
    for each in edited:
        key = each["key"] if each["key"] in present else removed.pop(each["name"].casefold(), "")
        key = key or free_key(key_for(each["name"]), taken)
        present.discard(key)
        taken.add(key)
        criterion = {"key": key} | {
            part: each[part] for part in ("name", "weak", "adequate", "strong")
        }
        if (side := each.get("about")) and side != about(criterion):
            criterion["about"] = side
        criteria.append(criterion)
    assessment.rubric = criteria
    assessment.save(update_fields=["rubric"])
    _rescore(assessment)
    audit.record(actor, "rubric_changed", detail=f"assessment {assessment.slug}")


def _rescore(assessment: Assessment) -> None:
    """A criterion that moves between result and process moves for everyone, or none compare."""
    sides = {each["key"]: about(each) for each in assessment.rubric}
    for card in Scorecard.objects.filter(enrollment__assessment=assessment).exclude(
        submitted_at=None
    ):
        if moved := [
            each for each in card.rubric if sides.get(each["key"], about(each)) != about(each)
        ]:
            for each in moved:
                each["about"] = sides[each["key"]]
            set_scores(card)
            card.save(update_fields=["rubric", "result_score", "process_score"])
