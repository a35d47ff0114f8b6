"""When SQLite's file is rewritten, and what waits for that."""

import fcntl
import sqlite3
from contextlib import closing
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.core.management import call_command
from django.db import connection
from django.test import Client
from django.utils import timezone

from assessments import audit
from assessments.models.audit import AuditEntry
from assessments.models.enrollment import Enrollment
from assessments.models.outbox import Mail
from assessments.models.retention import ErasureReceipt
from assessments.operations import alarms
from assessments.privacy import passages, requests, wiping
from proxy.archive import removal
from tests.assessments.portal.visiting import visit
from tests.assessments.privacy.searching import traces
from tests.support.cast import pages_for
from tests.support.recording import record_chat

pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL is not rewritten"),
]


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr(wiping, "QUICK_BYTES", 0)


@pytest.fixture
def receipt(large, candidate):
    record_chat(candidate, "zebra-lantern")
    return requests.erase(candidate, audit.SYSTEM)


def ago(**period):
    return timezone.now() - timedelta(**period)


def set_scene(bystander, *, waited_hours=0, clock_minutes=-1, idle_minutes=60):
    ErasureReceipt.objects.update(deleted_at=ago(hours=waited_hours))
    Enrollment.objects.filter(pk=bystander.pk).update(deadline=ago(minutes=-clock_minutes))
    AuditEntry.objects.update(at=ago(minutes=idle_minutes))


def test_a_slow_rewrite_waits_for_a_quiet_moment_within_a_day(receipt, other_candidate):
    assert (receipt.enrollment.state, receipt.finished_at) == ("erased", None)
    assert "It was deleted on" in Client().get(f"/c/receipts/{receipt.pk}/").text
    for waited_hours, clock_minutes, idle_minutes, is_rewritten in [
        (0, 600, 60, False),
        (0, -1, 1, False),
        (0, -1, 60, True),
        (19, 600, 1, False),
        (19, 5, 60, False),
        (19, 600, 60, True),
        (23.5, 600, 1, True),
    ]:
        ErasureReceipt.objects.update(finished_at=None)
        scene = {"waited_hours": waited_hours, "clock_minutes": clock_minutes}
        set_scene(other_candidate, idle_minutes=idle_minutes, **scene)
        assert wiping.complete() == is_rewritten, (scene, idle_minutes)
    assert traces("zebra-lantern", "Quillfeather") == []
    assert "The erasure was complete" in Client().get(f"/c/receipts/{receipt.pk}/").text


def test_the_command_spares_a_running_clock_unless_told(receipt, other_candidate, capsys):
    set_scene(other_candidate, clock_minutes=600)
    call_command("purge")
    assert "to be rewritten: 1." in capsys.readouterr().out
    call_command("purge", "--rewrite-now")
    assert capsys.readouterr().out == "Erasures done: 1.\n"


def test_there_is_one_rewrite_at_a_time(receipt, other_candidate, settings):
    set_scene(other_candidate)
    with (settings.DATA_DIR / "rewrite.lock").open("w") as another_rewrite:
        fcntl.flock(another_rewrite, fcntl.LOCK_EX)
        assert wiping.complete() == 0
    assert wiping.complete() == 1


def test_a_receipt_waits_for_a_read_that_still_uses_the_log(candidate, monkeypatch):
    monkeypatch.setattr(removal, "_WIPE_SECONDS", 0)
    with closing(sqlite3.connect(connection.settings_dict["NAME"])) as backup:
        backup.execute("BEGIN").execute("SELECT count(*) FROM proxy_account").fetchall()
        assert requests.erase(candidate, audit.SYSTEM).finished_at is None
    assert wiping.complete() == 1
    assert traces("Quillfeather") == []


def test_a_removed_passage_is_answered_after_the_rewrite(large, candidate):
    record_chat(candidate, "zebra-lantern")
    found, absent = (requests.ask_for_removal(candidate, t) for t in ("zebra-lantern", "walrus"))
    passages.remove_waiting_passages()
    page = visit(candidate, "data/").text
    assert "Stray copies" in page and "was not found" in page
    assert list(requests.open_requests()) == [found] != [absent]

    wiping.complete("now")
    assert "removed from every copy" in visit(candidate, "data/").text


@pytest.mark.parametrize(("megabytes", "words"), [(300, "is filling up"), (1, "is nearly full")])
def test_admins_are_warned_before_the_disk_runs_out(admin, settings, monkeypatch, megabytes, words):
    settings.MAIL_ENABLED = True
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=megabytes << 20))
    alarms.mail_warnings()
    alarms.mail_warnings()
    assert Mail.objects.count() == 1
    assert f"The disk {words}" in pages_for(admin).get("/admin/").text
