import random
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.contrib.admin.models import LogEntry
from django.db import connection

from assessments import audit
from assessments.enrollment.enrol import enrol_many
from assessments.enrollment.links import portal_url
from assessments.models.enrollment import Enrollment
from assessments.models.judge import Judgement
from assessments.models.retention import ErasureReceipt
from assessments.privacy import erasure, export_data, inventory, purge, remarks
from proxy.live.store import LiveUnavailable
from proxy.models import Account, Exchange
from tests.assessments.privacy.searching import traces
from tests.support.cast import api_for, api_with, pages_for
from tests.support.recording import chat_reply, chat_request, journal

ADA = ("Quillfeather", "ada@example.com", "zebra-lantern")

# A new model has to be added either to the inventory or, with its reason, here.
NOT_IN_THE_INVENTORY = {
    "emptied by erasure": {"Enrollment", "Account", "LogEntry", "Judgement"},
    "ids and counts, which outlive erasure": {"AuditEntry", "ErasureReceipt"},
    "a hash tied to nobody, so that a replayed webhook invites no one": {"ApplicationDigest"},
    "sealed with a key that only the sender's browser has": {"SentForm"},
    "about staff": {
        "User",
        "ApiToken",
        "StaffLink",
        "Session",
        "Authenticator",
        "EmailAddress",
        "EmailConfirmation",
        "SocialAccount",
        "SocialApp",
        "SocialToken",
    },
    "settings": {
        "Assessment",
        "Assessment_reviewers",
        "Assessment_upstreams",
        "StarterArchive",
        "StarterCopy",
        "TaskArchive",
        "TaskVersion",
        "Runner",
        "Document",
        "ModelRole",
        "PromptVersion",
        "Organisation",
        "Webhook",
        "Integration",
        "StageRule",
        "Upstream",
        "PriceOverride",
        "Uptime",
        "ContentType",
        "Permission",
        "Group",
        "Group_permissions",
        "AssistantSettings",
    },
}


def held(enrollment, holdings):
    return {holding.model.__name__ for holding in holdings if holding.rows([enrollment.pk])}


def names(holdings):
    return {holding.model.__name__ for holding in holdings}


def erase_by_api(admin, enrollment, **body):
    reply = api_for(admin).post(f"/api/v1/enrollments/{enrollment.pk}/erase/", body)
    enrollment.refresh_from_db()
    return reply


def test_every_model_is_either_erased_or_known_to_hold_no_candidate_data():
    every = {model.__name__ for model in apps.get_models(include_auto_created=True)}
    unlisted = every - names(inventory.holdings("record"))
    assert unlisted == set().union(*NOT_IN_THE_INVENTORY.values())


def test_every_holding_is_exported_or_is_bookkeeping(ada):
    exported = export_data.short_sections(ada)
    exported |= {
        "turns": list(export_data.turns(ada)),
        "exchanges": list(export_data.exchanges(ada)),
    }
    holdings = inventory.holdings("record")
    assert {h.section for h in holdings if h.section and not exported.get(h.section)} == set()
    assert names(h for h in holdings if not h.section) == {
        "Derivation",
        "BlobKey",
        "CheckPlan",
        "Fingerprints",
        "SnapshotState",
        "RemovedPassage",
        "ModelCallSubject",
        "Question_concerns",
        "Enrollment_reviewers",
        "Account_upstreams",
    }


def test_erasure_leaves_no_trace_and_touches_nobody_else(ada, bruno, admin, work):
    everything = inventory.holdings("record")
    journal(ada, chat_request("zebra-lantern, still in the journal"), chat_reply("Yes."))
    link = portal_url(ada)
    assert held(ada, everything) == names(everything)
    assert {needle for _, needle in traces(*ADA)} == set(ADA)

    receipt = erase_by_api(admin, ada).json()

    assert traces(*ADA) == []
    # The one delivery left is the news of the erasure, which holds ids alone.
    assert held(ada, everything) == {"Delivery"}
    assert [delivery.event for delivery in ada.deliveries.all()] == ["enrollment.erased"]
    assert not LogEntry.objects.filter(object_id=str(ada.pk))
    assert (ada.state, ada.decision, Account.objects.get(pk=ada.pk).key_hash) == (
        "erased",
        "",
        None,
    )
    assert api_with(ada.key).get("/api/v1/me/").status_code == 401
    assert pages_for(admin).get(link).status_code == 404
    assert receipt["finished_at"]
    assert receipt["counts"].items() >= {"exchanges": 1, "turns": 2, "scorecards": 1}.items()
    assert held(bruno, everything) == names(everything)
    assert Judgement.objects.filter(reasoning="walrus-compass")


def write_about(enrollment, text):
    enrollment.comments.update(text=text)
    rating = {"level": "strong", "note": text, "turns": []}
    enrollment.scorecards.update(note=text, ratings={"testing": rating})
    Enrollment.objects.filter(pk=enrollment.pk).update(decision_note=text)


def written_about(enrollment):
    enrollment.refresh_from_db()
    card = enrollment.scorecards.get()
    notes = (card.note, card.ratings["testing"]["note"], enrollment.decision_note)
    return {enrollment.comments.get().text, *notes}


def test_a_name_and_address_go_from_what_was_written_about_others(ada, bruno, admin):
    write_about(bruno, "Quicker than ada  Quillfeather (ADA@example.com), and writes Ada.")
    erase_by_api(admin, ada)
    assert traces(*ADA) == []
    assert written_about(bruno) == {
        "Quicker than [erased candidate] ([erased candidate]), and writes Ada."
    }


@pytest.mark.parametrize(
    ("name", "text", "left"),
    [
        ("王伟", "比王伟快", "比[erased candidate]快"),
        ("Sean O'Brien", "Like Sean O’Brien.", "Like [erased candidate]."),
        ("Ada Quill", "_Ada Quill_, Ada Quills", "_[erased candidate]_, Ada Quills"),
        ("Will", "Will do.", "Will do."),
        (
            "Ada Quill",
            "bo.ada@example.com ada@example.com.au",
            "bo.ada@example.com ada@example.com.au",
        ),
        ("Bruno Mar", "Bruno Mar-Lowe beat Bruno Mar", "Bruno Mar-Lowe beat [erased candidate]"),
        ("BRUNO MAR-LOWE", "Bruno Mar-Lowe did well", "Bruno Mar-Lowe did well"),
    ],
)
def test_only_what_can_mean_nobody_else_is_masked(candidate, other_candidate, name, text, left):
    candidate.name, others = name, Enrollment.objects.filter(pk=other_candidate.pk)
    others.update(name="Bruno Mar-Lowe", decision_note=text)
    remarks.mask_mentions([candidate])
    assert others.get().decision_note == left


def test_a_record_under_a_hold_is_left_as_written(ada, bruno, admin):
    Enrollment.objects.filter(pk=bruno.pk).update(legal_hold=True)
    write_about(bruno, "Ada Quillfeather tested well.")
    erase_by_api(admin, ada)
    assert (ada.state, written_about(bruno)) == ("erased", {"Ada Quillfeather tested well."})


def test_masking_keeps_a_change_that_was_saved_meanwhile(ada, bruno, monkeypatch):
    write_about(bruno, "Slower than Ada Quillfeather")
    original = remarks.replace

    def save_then_replace(*given):
        monkeypatch.setattr(remarks, "replace", original)
        write_about(bruno, "Quicker than Ada Quillfeather")
        return original(*given)

    monkeypatch.setattr(remarks, "replace", save_then_replace)
    remarks.mask_mentions([ada])
    assert written_about(bruno) == {"Quicker than [erased candidate]"}


def test_erasing_the_content_keeps_the_hiring_record(ada, admin):
    erase_by_api(admin, ada, scope="content")
    assert held(ada, inventory.CONTENT) == set()
    assert held(ada, inventory.RECORD) == names(inventory.RECORD)
    assert (ada.name, ada.decision, ada.state) == ("Ada Quillfeather", "advance", "reviewed")


def test_a_call_that_ends_after_the_erasure_brings_nothing_back(ada, admin, work):
    erase_by_api(admin, ada)
    journal(ada, chat_request("zebra-lantern"), chat_reply("zebra-lantern"))
    work("hermes.records.persist", "hermes.records.summarise", "hermes.records.reconcile")
    assert not Exchange.objects.exists()
    assert traces(*ADA) == []


def test_erasing_twice_gives_the_same_receipt(ada, admin):
    assert erase_by_api(admin, ada).json() == erase_by_api(admin, ada).json()


def test_a_hold_blocks_erasure_and_a_reviewer_cannot_erase(ada, admin, reviewer):
    assert erase_by_api(reviewer, ada).status_code == 403
    api_for(admin).patch(f"/api/v1/enrollments/{ada.pk}/", {"legal_hold": True})
    reply = erase_by_api(admin, ada)
    assert (reply.status_code, "legal hold" in reply.text) == (409, True)
    assert (ada.restricted_at, ada.turns.count()) == (None, 2)


@pytest.mark.parametrize("step", ["erase_account", "_delete_records", "wiping.wipe_files"])
def test_the_next_purge_finishes_an_erasure_that_was_cut_short(ada, admin, monkeypatch, step):
    def fail(*arguments):
        raise LiveUnavailable("cut short")

    with monkeypatch.context() as patch:
        patch.setattr(f"assessments.privacy.erasure.{step}", fail)
        assert erase_by_api(admin, ada).json()["finished_at"] is None
    assert api_for(admin).get(f"/api/v1/enrollments/{ada.pk}/transcript/").status_code == 404

    assert purge.purge() == 1
    assert traces(*ADA) == []
    assert ErasureReceipt.objects.get().counts["exchanges"] == 1


def test_no_copy_survives_among_rows_that_the_database_has_moved_about(
    transactional_db, assessment
):
    shuffler = random.Random(7)
    people = [(f"Person{n:04}x", f"person{n:04}x@example.com") for n in range(600)]
    enrolled = enrol_many(assessment, people, actor=audit.SYSTEM)
    for enrollment in shuffler.choices(enrolled, k=900):
        note = "n" * shuffler.randrange(600)
        Enrollment.objects.filter(pk=enrollment.pk).update(decision_note=note)
    going = enrolled[::10]
    for enrollment in going:
        erasure.begin(enrollment, "record", "admin", audit.SYSTEM)
    erasure.finish()
    assert traces(*(name[1:] for name, _ in people[::10])) == []
    assert traces(people[1][0])


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL's files are not rewritten")
def test_on_a_full_disk_the_rows_go_and_the_rewrite_waits(ada, admin, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=1024))
        erase_by_api(admin, ada)
        assert not ada.turns.exists() and not ErasureReceipt.objects.get().finished_at
        assert "The disk is nearly full" in pages_for(admin).get("/admin/").text
    erasure.finish()
    assert ErasureReceipt.objects.get().finished_at and not traces(*ADA)
