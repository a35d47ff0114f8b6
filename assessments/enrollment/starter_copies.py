"""Keeps the starters that submissions will be rebuilt on, when an assessment's starter changes."""

from django.utils import timezone

from assessments.models.assessment import Assessment, StarterArchive, StarterCopy


def keep_archive(assessment: Assessment) -> None:
    """Call before the archive is replaced or removed: those who have started may have it."""
    if assessment.enrollments.filter(started_at__isnull=False).exists():
        for archive in StarterArchive.objects.filter(assessment=assessment):
            assessment.starter_copies.create(data=archive.data, replaced_at=timezone.now())


def request_repository(assessment: Assessment) -> None:
    """Call after any save. The worker then fetches the repository, if that is the starter."""
    has_archive = StarterArchive.objects.filter(assessment=assessment).exists()
    url = "" if has_archive else assessment.starter_url
    for copy in assessment.starter_copies.filter(replaced_at=None).exclude(url=url).defer("data"):
        retire(copy)
    current, due = StarterCopy.objects.filter(replaced_at=None), timezone.now()
    if url and not current.filter(assessment=assessment).update(fetch_after=due, failures=0):
        assessment.starter_copies.create(url=url, fetch_after=due)


def retire(copy: StarterCopy) -> None:
    row = StarterCopy.objects.filter(pk=copy.pk)
    if copy.assessment.enrollments.filter(started_at__isnull=False).exists():
        row.update(replaced_at=timezone.now(), fetch_after=None)
    else:
        row.delete()
