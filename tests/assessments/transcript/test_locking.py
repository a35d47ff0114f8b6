"""Saving turns beside the candidate's own actions, where rows are locked one by one."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction

from assessments.submission.submit import submit
from assessments.transcript.derive import derive_turns
from tests.assessments.privacy.populating import diff_of
from tests.support.recording import record_chat
from tests.support.services import eventually


def another_waits():
    if connection.vendor == "sqlite":
        return True
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM pg_locks WHERE NOT granted")
        return cursor.fetchone()


@pytest.mark.django_db(transaction=True)
def test_a_submission_does_not_deadlock_with_the_saving_of_its_last_call(candidate):
    def derive():
        try:
            derive_turns(candidate)
        finally:
            connection.close()

    record_chat(candidate, "One", "First.")
    with ThreadPoolExecutor(1) as worker:
        with transaction.atomic():
            candidate.lock_and_reload()
            deriving = worker.submit(derive)
            eventually(another_waits)
            submit(candidate, diff_of("done"))
        deriving.result()
    assert (candidate.submissions.count(), candidate.turns.count()) == (1, 2)
