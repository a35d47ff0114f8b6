from io import StringIO

from django.core.management import call_command

from assessments import audit
from assessments.enrollment import lifecycle
from assessments.enrollment.adjustments import set_legal_hold
from assessments.models.retention import ErasureReceipt
from tests.assessments.privacy.populating import age
from tests.support.cast import pages_for, started
from tests.support.recording import record_chat


def purge(*options):
    printed = StringIO()
    call_command("purge", *options, stdout=printed)
    return printed.getvalue()


def erasures():
    return list(ErasureReceipt.objects.order_by("begun_at").values_list("scope", "cause"))


def test_content_goes_at_its_date_and_the_record_at_its_own(ada, bruno):
    for days, expected in (
        (179, []),
        (2, ["content"]),
        (183, ["content"]),
        (2, ["content", "record"]),
    ):
        age(ada, days)
        purge()
        assert erasures() == [(scope, "schedule") for scope in expected]
    assert bruno.turns.exists()


def test_erasing_the_content_does_not_move_the_records_date(work, candidate):
    lifecycle.mark_submitted(candidate)
    age(candidate, 100)
    record_chat(candidate, "A last call.")
    work("hermes.records.summarise")
    age(candidate, 300)
    purge()
    purge()
    assert erasures() == [("content", "schedule")]


def test_a_dry_run_and_the_admin_page_list_what_goes_and_erase_nothing(ada, bruno, admin):
    age(ada, 181)
    printed = purge("--dry-run")
    assert str(ada.pk) in printed
    assert str(bruno.pk) not in printed
    page = pages_for(admin).get("/admin/privacy/coming-up/").text
    assert (ada.name in page, bruno.name in page) == (True, False)
    assert erasures() == []


def test_a_hold_keeps_what_is_due(ada, work):
    age(ada, 400)
    set_legal_hold(ada, True, audit.SYSTEM)
    assert "waits for a legal hold" in purge()
    assert erasures() == []

    set_legal_hold(ada, False, audit.SYSTEM)
    work("hermes.retention.purge")
    assert erasures() == [("record", "schedule")]


def test_a_withdrawal_erases_the_content_after_seven_days(ada):
    lifecycle.withdraw(ada)
    age(ada, 6)
    purge()
    assert erasures() == []
    age(ada, 1)
    purge()
    assert erasures() == [("content", "withdrawal")]


def test_an_invitation_that_was_never_accepted_is_erased(transactional_db, invited):
    age(invited, 14 + 365)
    purge()
    invited.refresh_from_db()
    assert (invited.state, invited.name, invited.email) == ("erased", "", "")


def test_the_schedule_spares_someone_who_is_still_working(work, assessment):
    assessment.retention_days, assessment.duration_minutes = 0, None
    assessment.save()
    working = started(assessment, "Wanda Sample", "wanda@example.com")
    work("hermes.retention.purge")
    assert erasures() == []
    age(working, 1)
    work("hermes.retention.purge")
    assert erasures() == [("content", "schedule")]
