"""The logins, host names and git names that a session has shown, kept for the next reader."""

from collections.abc import Iterable, Iterator

from django.db import transaction
from django.db.models import Max

from assessments.diffs.parser import DiffError, text_lines
from assessments.masking.machines import identifiers
from assessments.masking.names import is_ordinary
from assessments.models.enrollment import Enrollment
from assessments.models.masking import KnownIdentifiers

MAX_IDENTIFIERS = 100


def known_identifiers(enrollment: Enrollment) -> list[tuple[str, str]]:
    """Each one's kind and text. First reads the turns and versions that are new since last time."""
    rows = Enrollment.objects.filter(pk=enrollment.pk, content_erased_at=None).values_list(
        "known_identifiers__text",
        "known_identifiers__revision",
        "known_identifiers__version",
        "derivation__revision",
    )
    for text, read_revision, read_version, revision, version in rows.annotate(
        latest=Max("submissions__version")
    ):
        lines = (text or "").splitlines()
        read = (read_revision or 0, read_version or 0)
        if read != (revision or 0, version or 0):
            found = _find(_texts_since(enrollment, *read))
            lines = _save(enrollment, found, revision=revision or 0, version=version or 0)
        return [(kind, value) for kind, _, value in (line.partition(" ") for line in lines)]
    return []


def learn(enrollment: Enrollment, *texts: str) -> None:
    """For what is neither a turn nor a submission, such as the output of a test run."""
    if found := _find(texts):
        _save(enrollment, found)


def _texts_since(enrollment: Enrollment, revision: int, version: int) -> Iterator[str]:
    turns = enrollment.turns.order_by()
    new = turns.filter(revision__gt=revision) if revision else turns
    for path, text in new.values_list("path", "text").iterator(200):
        yield f"{path}\n{text}"
    for submission in enrollment.submissions.filter(version__gt=version).only("diff", "reflection"):
        yield from submission.reflection.values()
        try:
            yield "\n".join(text_lines(bytes(submission.diff)))
        except DiffError:
            continue


def _find(texts: Iterable[str]) -> list[str]:
    found: dict[str, None] = {}
    for text in texts:
        for kind, start, end in identifiers(text):
            if len(found) < MAX_IDENTIFIERS and not is_ordinary(value := text[start:end]):
                found[f"{kind} {' '.join(value.split())}"] = None
    return list(found)


@transaction.atomic
def _save(enrollment: Enrollment, found: list[str], **progress: int) -> list[str]:
    held = Enrollment.objects.filter(pk=enrollment.pk, content_erased_at=None)
    if not held.select_for_update().values_list("pk"):
        return found
    row, _ = KnownIdentifiers.objects.get_or_create(enrollment_id=enrollment.pk)
    lines = list(dict.fromkeys([*row.text.splitlines(), *found]))[:MAX_IDENTIFIERS]
    KnownIdentifiers.objects.filter(pk=row.pk).update(text="\n".join(lines), **progress)
    return lines
