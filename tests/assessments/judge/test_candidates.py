"""An assessment's submissions: consent, who may look, withdrawal, erasure and export."""

import json

import pytest
from django.core import serializers
from django.db import connection
from django.utils import timezone

from assessments import audit
from assessments.authoring import editing
from assessments.enrollment import lifecycle
from assessments.judge import plans, privacy, steps
from assessments.models.enrollment import Enrollment
from assessments.models.judge import Comparison, JudgeEntry, Judgement
from assessments.models.llm import ModelCall
from assessments.models.review import Scorecard
from assessments.submission.submit import submit
from tests.assessments.judge.contest import (
    comparisons_seen,
    fair,
    patch,
    qualities,
    ranked,
    submitter,
)
from tests.assessments.llm.scripted import Fail
from tests.support.cast import api_for


def ids(*people):
    return [str(person.pk) for person in people]


def score(reviewer, enrollment, value=2):
    Scorecard.objects.create(
        enrollment=enrollment, reviewer=reviewer, score=value, submitted_at=timezone.now()
    )


def everything_stored():
    tables = (Judgement, JudgeEntry, Comparison, ModelCall)
    return "".join(serializers.serialize("json", table.objects.all()) for table in tables)


def test_submissions_are_ranked_blind_and_nobody_changes_state(judge, cohort, model):
    result = judge.run(assessment="limiter")
    assert ranked(result) == ids(*reversed(cohort))
    sent = "".join(str(seen.body) for seen in model.seen)
    assert "token bucket" in sent
    assert "Scrutiny" in sent
    for person in cohort:
        assert not [w for w in (*person.name.split(), person.email, str(person.pk)) if w in sent]
        assert person.audit_entries.filter(action="sent_to_judge").exists()
    assert set(Enrollment.objects.values_list("state", flat=True)) == {"submitted"}


def test_only_work_under_a_notice_that_covers_it_is_judged(judge, assessment, model):
    submitter(assessment, patch(9))
    assert judge.post(assessment="limiter").status_code == 409
    assessment.model_analysis = True
    assessment.save()
    covered = [submitter(assessment, patch(quality)) for quality in (2, 1)]
    assert ranked(judge.run(assessment="limiter")) == ids(*covered)
    assert not any("QUALITY = 9" in seen.text for seen in model.seen)


def test_a_provider_that_the_notice_did_not_name_gets_nothing(judge, cohort, model):
    id = judge.start(assessment="limiter")
    moved = model.upstream()
    moved.base_url = moved.base_url.replace("127.0.0.1", "localhost")
    moved.save()
    assert (judge.finish(id)["state"], model.seen) == ("failed", [])


def test_it_is_hidden_until_the_readers_scorecards_are_in(judge, cohort, reviewer, outsider):
    route = f"/api/v1/judgements/{judge.run(assessment='limiter')['id']}/"
    own, other = api_for(reviewer), api_for(outsider)
    assert other.get(route).status_code == 404
    cohort[0].reviewers.add(outsider)
    score(outsider, cohort[0])
    assert "not assigned to you" in other.get(route).text
    for person, value in zip(cohort, (1, 3, 2), strict=True):
        parts = ("", "events/", "comparisons/")
        assert [own.get(route + part).status_code for part in parts] == [403] * 3
        score(reviewer, person, value)
    Scorecard.objects.filter(reviewer=outsider).delete()
    assert own.get(route).json()["scorecard_agreement"] == {"candidates": 3, "correlation": 0.5}


def test_a_candidate_who_withdraws_vanishes_and_returns_if_they_undo_it(judge, cohort):
    id = judge.run(assessment="limiter")["id"]
    lifecycle.withdraw(cohort[2])
    result, listed = judge.read(id), judge.read(id, "comparisons/")
    assert (result["winner"], result["reasoning_by_model"]) == (str(cohort[1].pk), False)
    assert len(listed["results"]) == 2
    for trace in (str(cohort[2].pk), "QUALITY = 3"):
        assert trace not in json.dumps([result, listed])
    lifecycle.undo_withdrawal(cohort[2])
    assert judge.read(id)["winner"] == str(cohort[2].pk)


def test_a_withdrawal_during_the_run_stops_their_comparisons(judge, cohort, model):
    id = judge.start(assessment="limiter")
    steps.step(id)
    lifecycle.withdraw(cohort[2])
    assert ranked(judge.finish(id)) == ids(cohort[1], cohort[0])
    assert not any("QUALITY = 3" in seen.text for seen in model.seen)
    lifecycle.undo_withdrawal(cohort[2])
    assert len(ranked(judge.read(id))) == 2
    judge.post(f"{id}/entries/")
    assert ranked(judge.finish(id)) == ids(*reversed(cohort))


@pytest.mark.parametrize("calls_before", [0, 6], ids=["comparing", "explaining"])
def test_a_withdrawal_between_two_attempts_stops_the_retry(
    judge, cohort, model, monkeypatch, calls_before
):
    left = []

    def withdraw_one_who_was_shown(seconds):
        quality = qualities(model.seen[-1])[0]
        left.extend([quality, len(model.seen)])
        lifecycle.withdraw(cohort[quality - 1])

    monkeypatch.setattr("assessments.llm.transport.sleep", withdraw_one_who_was_shown)
    model.say(*[fair] * calls_before, Fail(503))
    result = judge.run(assessment="limiter")
    quality, calls_made = left
    assert (result["state"], len(ranked(result))) == ("done", 2)
    assert not any(f"QUALITY = {quality}" in seen.text for seen in model.seen[calls_made:])


def test_a_new_version_replaces_the_old_entry(judge, cohort, model):
    id = judge.run(assessment="limiter")["id"]
    assert judge.post(f"{id}/entries/").status_code == 400
    submit(cohort[0], patch(8))
    model.seen.clear()
    judge.post(f"{id}/entries/")
    assert ranked(judge.finish(id)) == ids(cohort[0], cohort[2], cohort[1])
    assert [8 in qualities(seen) for seen in comparisons_seen(model)] == [True] * 4


def test_erasure_removes_every_quotation_and_keeps_the_others(judge, cohort, model):
    model.say(*[fair] * 6, "It says QUALITY = 3.\n---\nSee bucket.py:1.")
    id = judge.run(assessment="limiter")["id"]
    assert "QUALITY = 3" in Judgement.objects.get().reasoning
    privacy.erase_candidate(cohort[2])
    stored = everything_stored()
    assert "QUALITY = 3" not in stored
    assert str(cohort[2].pk) not in stored
    assert judge.read(id)["winner"] == str(cohort[1].pk)
    privacy.erase_candidate(cohort[1])
    assert judge.read(id)["winner"] is None
    privacy.erase_candidate(cohort[0])
    assert everything_stored() == "[]" * 4


@pytest.mark.django_db(transaction=True)
def test_a_call_in_flight_brings_nothing_back(judge, cohort, model):
    def erase_meanwhile(seen):
        if 3 in qualities(seen) and seen.schema:
            privacy.erase_candidate(cohort[2])
            connection.close()
        return fair(seen)

    model.always = erase_meanwhile
    assert ranked(judge.run(assessment="limiter")) == ids(cohort[1], cohort[0])
    assert "QUALITY = 3" not in everything_stored()


def test_an_identical_entry_keeps_its_place_when_its_twin_is_erased(judge, cohort, assessment):
    twins = [submitter(assessment, patch(7)) for _ in range(2)]
    id = judge.run(assessment="limiter")["id"]
    privacy.erase_candidate(twins[0])
    best = judge.read(id)["ranking"][0]
    assert (best["id"], best["won"]) == (str(twins[1].pk), 3)


def test_the_export_holds_their_own_results_and_nobody_elses_work(judge, cohort):
    judge.run(assessment="limiter")
    (held,) = privacy.held_about(cohort[1])
    assert (held["rank"], held["ranked"]) == (2, 3)
    assert sorted(c["chosen"] for c in held["comparisons"]) == [False, False, True, True]
    assert all(bool(c["questions"]) == c["chosen"] for c in held["comparisons"])
    assert "QUALITY = 3" not in json.dumps(held)


def test_the_judge_reads_the_brief_that_was_given(cohort, assessment):
    shown = editing.written_parts(assessment)
    editing.revise_task(assessment, audit.SYSTEM, shown, {"brief": "Write a queue."})
    task = plans.plan_assessment(assessment).judgement.task
    assert task == f"{assessment.title}\n\n{shown['brief']}".strip()

    submitter(assessment, patch(4), "Dara Sample")
    task = plans.plan_assessment(assessment).judgement.task
    assert plans.BRIEFS_DIFFER in task and "token bucket" in task and "a queue" not in task
