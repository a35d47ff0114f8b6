"""Submissions to one task that share much beyond the starter. A pointer, never an accusation.

People who use the same model often get the same code, so what many submissions hold is discounted.
Pairs are found through an index of hashes, and never by comparing each with each.
"""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from time import monotonic
from typing import NamedTuple
from uuid import UUID

from django.db import transaction
from django.db.models import F, OuterRef, QuerySet, Subquery

from assessments import access
from assessments.diffs.changes import FileChange
from assessments.diffs.fingerprints import Fingerprint, all_runs, fingerprints
from assessments.diffs.generated import is_generated
from assessments.diffs.parser import parse_diff
from assessments.models.enrollment import Enrollment
from assessments.models.review import Fingerprints
from assessments.models.staff import User
from assessments.models.submission import Submission
from assessments.submission.starters import starter_tree
from assessments.submission.submit import latest_submission

MIN_SHARE = 0.4
# About a dozen lines of code.
MIN_SHARED_HASHES = 12
MAX_HASHES = 5000
MAX_STARTER_BYTES = 1_000_000
# A passage is common once more submissions hold it than a quarter of them, within these bounds.
MIN_HOLDERS, MAX_HOLDERS = 3, 12


class Similar(NamedTuple):
    enrollment_id: UUID
    share: float


@dataclass(frozen=True)
class Index:
    pairs: dict[UUID, list[Similar]]
    common: frozenset[int]
    submissions: int


class Passage(NamedTuple):
    """Lines of one file, by its place in the diff."""

    file: int
    first: int
    last: int


def similar_to(user: User, assessment_id: UUID) -> dict[UUID, list[Similar]]:
    """By candidate, most alike first. It leaves out everyone whose work the user may not read."""
    pairs = index_of(assessment_id).pairs
    readable = access.readable_enrollments(user).filter(pk__in=list(pairs))
    ids = set(readable.values_list("pk", flat=True))
    found = {id_: [each for each in pairs[id_] if each.enrollment_id in ids] for id_ in ids}
    return {id_: others for id_, others in found.items() if others}


def index_of(assessment_id: UUID) -> Index:
    fingerprint_new_submissions(assessment_id, seconds=2)
    stamps = _held(assessment_id).order_by("pk").values_list("pk", "made_at")
    return _index(assessment_id, hash(tuple(stamps)))


def fingerprint_new_submissions(assessment_id: UUID | None = None, seconds: float = 10) -> None:
    """What there is no time for is left to the next call."""
    stop_at = monotonic() + seconds
    latest = Submission.objects.standing().filter(enrollment=OuterRef("pk")).order_by("-version")
    submitted = (
        Enrollment.objects.filter(access.CONTENT_IS_OPEN)
        .annotate(latest=Subquery(latest.values("version")[:1]))
        .exclude(latest=None)
    )
    behind = submitted.exclude(fingerprints__version=F("latest"))
    for enrollment in behind.filter(assessment=assessment_id) if assessment_id else behind[:500]:
        if monotonic() > stop_at:
            return
        if submission := latest_submission(enrollment):
            _store(enrollment, submission)


def shared_passages(first: Submission, second: Submission) -> list[tuple[Passage, Passage]]:
    """In the first one's order. What is common in the cohort begins no passage."""
    common = index_of(first.enrollment.assessment_id).common
    theirs: dict[int, Passage] = {}
    for file, found in _beyond_starter(second):
        theirs.setdefault(found.hash, Passage(file, found.first_line, found.last_line))
    pairs: list[tuple[Passage, Passage]] = []
    for file, found in _beyond_starter(first):
        if found.hash in common or not (other := theirs.get(found.hash)):
            continue
        own = Passage(file, found.first_line, found.last_line)
        if pairs and _adjoin(pairs[-1][0], own) and _adjoin(pairs[-1][1], other):
            pairs[-1] = (_joined(pairs[-1][0], own), _joined(pairs[-1][1], other))
        elif not (pairs and pairs[-1][0].file == file and own.last <= pairs[-1][0].last):
            pairs.append((own, other))
    return pairs


def _adjoin(passage: Passage, later: Passage) -> bool:
    return passage.file == later.file and passage.first <= later.first <= passage.last + 3


def _joined(passage: Passage, later: Passage) -> Passage:
    return passage._replace(last=max(passage.last, later.last))


def _held(assessment_id: UUID) -> QuerySet[Fingerprints]:
    standing = Submission.objects.standing().filter(
        enrollment__assessment=assessment_id, enrollment__is_trial=False
    )
    whose = Enrollment.objects.filter(access.CONTENT_IS_OPEN, pk__in=standing.values("enrollment"))
    return Fingerprints.objects.filter(enrollment__in=whose)


@lru_cache(maxsize=16)
def _index(assessment_id: UUID, stamp: int) -> Index:
    rows = _held(assessment_id).values_list("pk", "hashes")
    prints = {id_: array("I", bytes(hashes)) for id_, hashes in rows}
    holders: defaultdict[int, list[UUID]] = defaultdict(list)
    for id_, hashes in prints.items():
        for hash_ in hashes:
            holders[hash_].append(id_)
    limit = min(max(len(prints) // 4, MIN_HOLDERS), MAX_HOLDERS)
    common = frozenset(hash_ for hash_, ids in holders.items() if len(ids) > limit)
    own = {id_: sum(hash_ not in common for hash_ in hashes) for id_, hashes in prints.items()}
    shared = Counter(
        pair for ids in holders.values() if 1 < len(ids) <= limit for pair in combinations(ids, 2)
    )
    pairs: defaultdict[UUID, list[Similar]] = defaultdict(list)
    for (first, second), count in shared.items():
        # Of the smaller one, so that padding a copy does not hide it.
        share = round(count / min(own[first], own[second]), 2)
        if count >= MIN_SHARED_HASHES and share >= MIN_SHARE:
            pairs[first].append(Similar(second, share))
            pairs[second].append(Similar(first, share))
    ordered = {id_: sorted(others, key=lambda each: -each.share) for id_, others in pairs.items()}
    return Index(ordered, common, len(prints))


def _store(enrollment: Enrollment, submission: Submission) -> None:
    hashes = sorted({found.hash for _, found in _beyond_starter(submission)})[:MAX_HASHES]
    made = {"version": submission.version, "hashes": array("I", hashes).tobytes()}
    with transaction.atomic():
        if access.lock_if_open(enrollment):
            Fingerprints.objects.update_or_create(enrollment=enrollment, defaults=made)


def _beyond_starter(submission: Submission) -> Iterator[tuple[int, Fingerprint]]:
    """With each file's place in the diff. Starter code that was moved or copied is left out."""
    changes = parse_diff(bytes(submission.diff))
    given = _starter_hashes(submission.enrollment) | {
        run.hash for change in changes for run in all_runs(_numbered(change, " -"))
    }
    for file, change in enumerate(changes, 1):
        if not is_generated(change):
            found = fingerprints(_numbered(change, "+"))
            yield from ((file, each) for each in found if each.hash not in given)


def _numbered(change: FileChange, signs: str) -> Iterator[tuple[int, str]]:
    return ((line.new_number or 0, line.text) for line in change.lines if line.sign in signs)


def _starter_hashes(enrollment: Enrollment) -> set[int]:
    hashes: set[int] = set()
    room = MAX_STARTER_BYTES
    for _, _, content in starter_tree(enrollment).contents():
        if b"\0" not in content and len(content) <= room:
            room -= len(content)
            lines = enumerate(content.decode(errors="replace").split("\n"))
            hashes.update(run.hash for run in all_runs(lines))
    return hashes
