"""The files of the starter that a candidate was given, which may since have been replaced."""

import threading
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from assessments.intake import Intake
from assessments.lib.archives import Unpacked, unpack
from assessments.lib.errors import Refused
from assessments.lib.trees import Tree
from assessments.models.assessment import Assessment, StarterArchive, StarterCopy
from assessments.models.enrollment import Enrollment
from assessments.models.task import TaskArchive

_MISSING = (
    "Files that a candidate did not change will be missing from their submitted project, unless "
    "their snapshots have them."
)
_unpacking = threading.Lock()


class Given(NamedTuple):
    unpacked: Unpacked
    # Of a repository.
    url: str = ""
    commit: str = ""


_NONE = Given(Unpacked(Tree.of({}), ""))
_Holder = type[StarterArchive | StarterCopy | TaskArchive]


def starter_tree(enrollment: Enrollment) -> Tree:
    """Empty if there is none. If Hermes cannot read it, `altered[""]` says why."""
    return given_starter(enrollment).unpacked.tree


def intake_for(enrollment: Enrollment, passage: str = "") -> Intake:
    """The filter for this candidate's code, which spares what their starter holds."""

    def starter() -> Iterator[bytes]:
        return (content for _, _, content in starter_tree(enrollment).contents())

    return Intake(enrollment, starter, passage=passage)


def given_starter(enrollment: Enrollment) -> Given:
    task = enrollment.task_version
    if task and task.starter_id:
        return Given(_unpacked(TaskArchive, task.starter_id, task.pk))
    if task and not task.starter_url:
        return _NONE
    at = enrollment.starter_fetched_at or enrollment.started_at
    copies = StarterCopy.objects.filter(assessment=enrollment.assessment_id).defer("data")
    if at and (old := copies.filter(replaced_at__gt=at).order_by("replaced_at").first()):
        return _from_copy(old)
    return current_starter(enrollment.assessment)


def current_starter(assessment: Assessment) -> Given:
    archives = StarterArchive.objects.filter(assessment=assessment)
    if stamp := archives.values_list("saved_at", flat=True).first():
        return Given(_unpacked(StarterArchive, assessment.pk, stamp))
    if not assessment.starter_url:
        return _NONE
    copies = assessment.starter_copies.filter(url=assessment.starter_url, replaced_at=None)
    if copy := copies.defer("data").first():
        return _from_copy(copy)
    return Given(_unknown("Hermes has no copy of the starter's repository."))


def current_tree(assessment: Assessment) -> Tree:
    return current_starter(assessment).unpacked.tree


def starter_problem(assessment: Assessment) -> str:
    """What will be missing from rebuilt projects, and why. Empty if nothing will."""
    copies = assessment.starter_copies.filter(replaced_at=None).defer("data")
    if (copy := copies.first()) and copy.commit and copy.problem:
        return f"{copy.problem} Candidates get the commit fetched earlier, {copy.commit[:10]}."
    if copy and not (copy.commit or copy.problem):
        return "Hermes is fetching the starter's repository."
    altered = current_tree(assessment).altered
    if "" in altered:
        return f"{altered['']} {_MISSING} Save again to retry, or attach the starter as an archive."
    return " ".join(f"{path}: {reason}" for path, reason in list(altered.items())[:5])


def _from_copy(copy: StarterCopy) -> Given:
    if copy.url and not copy.commit:
        return Given(_unknown(copy.problem or "The starter's repository has not been fetched."))
    unpacked = _unpacked(StarterCopy, copy.pk, (copy.assessment_id, copy.commit))
    return Given(unpacked, copy.url, copy.commit)


def _unpacked(model: _Holder, pk: object, stamp: object) -> Unpacked:
    # One at a time, or a cohort that starts together would each unpack it.
    with _unpacking:
        return _cached(model, pk, stamp)


@lru_cache(maxsize=4)
def _cached(model: _Holder, pk: Any, stamp: object) -> Unpacked:
    """`stamp` tells one content of a row from another."""
    data = model._default_manager.filter(pk=pk).values_list("data", flat=True).first()
    try:
        return unpack(bytes(data or b""))
    except Refused as refusal:
        return _unknown(str(refusal))


def _unknown(reason: str) -> Unpacked:
    return Unpacked(Tree.of({}, {"": reason}), "")
