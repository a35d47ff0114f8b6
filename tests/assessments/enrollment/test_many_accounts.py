from django.db import transaction

from assessments.enrollment import accounts
from proxy.models import Account


def test_many_accounts_follow_a_change_after_its_commit_or_a_crash(
    work, candidate, other_candidate, monkeypatch
):
    def change_limit(limit):
        with transaction.atomic():
            assessment.max_concurrent = limit
            assessment.save()
            accounts.sync_assessment(assessment)

    def limits():
        return list(Account.objects.values_list("max_concurrent", flat=True))

    assessment = candidate.assessment
    monkeypatch.setattr(accounts, "MAX_SYNCED_AT_ONCE", 1)
    change_limit(3)
    assert limits() == [3, 3]

    with monkeypatch.context() as crash:
        crash.setattr(accounts, "sync_stale_accounts", lambda: None)
        change_limit(5)
    assert limits() == [3, 3]
    work("hermes.accounts.sync")
    assert limits() == [5, 5]
