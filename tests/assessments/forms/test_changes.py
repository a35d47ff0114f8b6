import io
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from assessments import audit
from assessments.enrollment.adjustments import top_up
from assessments.models.assessment import Assessment, StarterArchive
from assessments.models.staff import User
from proxy.models import Upstream
from tests.assessments.review.arranging import score, url
from tests.support.cast import pages_for
from tests.support.forms import Form


@pytest.fixture
def pages(admin):
    return pages_for(admin)


def test_a_new_name_does_not_undo_a_top_up(pages, candidate):
    form = Form(pages.get(f"/admin/candidates/{candidate.pk}/edit/"), "name")
    top_up(candidate, audit.SYSTEM, micros=5_000_000)
    form.send(name="Ada Q")
    candidate.refresh_from_db()
    assert (candidate.name, candidate.budget_micros) == ("Ada Q", 25_000_000)


def test_a_new_name_does_not_bring_a_member_back(pages, reviewer):
    form = Form(pages.get(f"/admin/settings/staff/{reviewer.pk}/"), "role")
    User.objects.filter(pk=reviewer.pk).update(is_active=False)
    reviewer.assessments.clear()
    form.send(name="Renamed")
    reviewer.refresh_from_db()
    assert (reviewer.name, reviewer.is_active) == ("Renamed", False)
    assert not reviewer.assessments.exists()


def test_two_tabs_on_an_assessment_merge_or_show_the_conflict(pages, assessment, reviewer):
    address = f"/admin/assessments/assessment/{assessment.pk}/change/"
    first, second, third = (Form(pages.get(address), "title") for _ in range(3))
    first.send(duration_minutes=90, blind_review="on", reviewers=None, budget_micros="7.50")
    second.send(title="Bucket")
    kept = Assessment.objects.values_list(
        "title", "duration_minutes", "blind_review", "budget_micros"
    )
    assert (kept.get(), assessment.reviewers.count()) == (("Bucket", 90, True, 7_500_000), 0)

    conflict = third.send(duration_minutes=120)
    assert "after you opened the page, to “90”" in conflict.text
    Form(conflict, "title").send()
    assert kept.get() == ("Bucket", 120, True, 7_500_000)


def test_a_typed_key_outlasts_an_error_in_another_field(pages):
    form = Form(pages.get("/admin/proxy/upstream/add/"), "api_key")
    refused = form.send(name="", kind="openai", api_key="sk-typed-once")
    assert "sk-typed-once" not in refused.text
    Form(refused, "api_key").send(name="main")
    assert Upstream.objects.get().api_key == "sk-typed-once"


def test_an_attached_file_is_asked_for_again(pages, assessment):
    def starter():
        with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
            archive.writestr("a.py", "")
        return SimpleUploadedFile("start.zip", data.getvalue())

    form = Form(pages.get(f"/admin/assessments/assessment/{assessment.pk}/change/"), "title")
    refused = form.send(title="", starter=starter())
    assert "“start.zip” was not kept" in refused.text
    forgotten = Form(refused, "title").send(title="Bucket")
    assert "“start.zip” is no longer attached" in forgotten.text
    Form(forgotten, "title").send(starter=starter())
    assert StarterArchive.objects.get().file_name == "start.zip"


def test_a_rubric_changed_meanwhile_is_not_overwritten_unawares(pages, assessment):
    first, second = (Form(pages.get(url("rubric", "limiter")), "shown") for _ in range(2))
    first.send(**{"form-0-name": "First"})
    conflict = second.send(**{"form-0-name": "Second"})
    assert "Someone changed the rubric" in conflict.text
    assert Assessment.objects.get().rubric[0]["name"] == "First"
    Form(conflict, "shown").send()
    assert Assessment.objects.get().rubric[0]["name"] == "Second"


def scorecard_form(reviewer, candidate):
    return Form(pages_for(reviewer).get(url("session", candidate)), "was")


def test_one_scorecard_in_two_tabs_is_merged(reviewer, candidate):
    one, two = (each["key"] for each in candidate.assessment.rubric[:2])
    first, second = (scorecard_form(reviewer, candidate) for _ in range(2))
    first.send(
        action="autosave", note="Calm.", **{f"level-{one}": "strong", f"note-{one}": "Asked."}
    )
    second.send(action="autosave", note="Quick.", **{f"level-{two}": "weak"})
    card = candidate.scorecards.get()
    assert card.note == "Calm.\n\nQuick."
    assert [card.ratings[key]["level"] for key in (one, two)] == ["strong", "weak"]
    assert card.ratings[one]["note"] == "Asked."


def test_a_changed_rubric_costs_a_revised_scorecard_no_word(reviewer, candidate, assessment):
    score(reviewer, candidate)
    form = scorecard_form(reviewer, candidate)
    gone, *rest = assessment.rubric
    assessment.rubric = [*rest, gone | {"key": "new", "name": "Novelty"}]
    assessment.save()

    refused = form.send(action="submit", note="Overall.", **{f"note-{gone['key']}": "On the old."})
    assert "Rate these first" in refused.text
    Form(refused, "was").send(action="submit", **{"level-new": "strong"})
    assert candidate.scorecards.get().note == f"Overall.\n\n{gone['key']}: On the old."
