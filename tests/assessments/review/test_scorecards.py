import uuid

import pytest
from django.utils import timezone

from assessments.enrollment import lifecycle
from assessments.review import queue
from assessments.review.comments import add_comment
from tests.assessments.review.arranging import actor, colleague, score, url
from tests.support.cast import api_for, pages_for, started
from tests.support.dialogues import user, wire
from tests.support.sessions import load_session


@pytest.fixture
def turn(candidate):
    turns = load_session(candidate, [wire([user("Test the boundary")], "Done.")])
    lifecycle.mark_submitted(candidate)
    return turns[0]


def posted(assessment, action="submit", **fields):
    levels = {f"level-{each['key']}": "adequate" for each in assessment.rubric}
    return {"action": action, **levels, **{k.replace("_", "-"): v for k, v in fields.items()}}


def test_not_observed_counts_neither_way_and_citations_are_kept(candidate, reviewer, turn):
    form = posted(
        candidate.assessment,
        level_framing="strong",
        level_ownership="not_observed",
        turns_framing=[turn.pk, turn.pk],
        note_framing="Named the boundary.",
    )

    pages_for(reviewer).post(url("scorecard", candidate), form)

    card = candidate.scorecards.get()
    assert card.submitted_at and card.score == pytest.approx(11 / 5)
    assert card.ratings["framing"] == {
        "level": "strong",
        "note": "Named the boundary.",
        "turns": [str(turn.pk)],
    }
    assert score(colleague(candidate.assessment), candidate, "not_observed").score is None


def test_an_incomplete_scorecard_is_refused_and_kept_as_a_draft(candidate, reviewer, turn):
    pages = pages_for(reviewer)
    form = posted(candidate.assessment, level_steering="", note="Half done")

    page = pages.post(url("scorecard", candidate), form, follow=True)

    assert "Rate these first, or choose “Not observed”: Steering." in page.text
    assert "Half done" in page.text and not candidate.scorecards.get().submitted_at
    pages.post(url("scorecard", candidate), {"action": "discard"})
    assert not candidate.scorecards.exists()


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"level_framing": "superb"}, "Framing must be rated one of"),
        ({"turns_framing": "nonsense"}, "must be the id of a turn"),
        ({"turns_framing": uuid.UUID(int=1)}, "has no turn"),
        ({"note": "x" * 5001}, "can hold 5,000 characters"),
        ({"note_result": "a\x00b"}, "NUL"),
    ],
)
def test_bad_input_names_its_cause(candidate, reviewer, fields, cause):
    form = posted(candidate.assessment, "autosave", **fields)

    reply = pages_for(reviewer).post(url("scorecard", candidate), form)

    assert reply.status_code == 400 and cause in reply.json()["detail"]
    assert not candidate.scorecards.exists()


def test_opinions_wait_for_the_readers_own_scorecard(candidate, reviewer, admin, turn):
    other = colleague(candidate.assessment, "Zed Colleague")
    add_comment(candidate, actor(other), turn.pk, "Zed comments.")
    score(other, candidate, "strong", note="Zed approves.")
    lifecycle.decide(candidate, actor(other), decision="advance", note="Zed decides.")
    places = [url(name, candidate) for name in ("session", "report", "turns-part")]
    places += [url(name, "limiter") for name in ("cohort", "cohort-csv")]

    def seen_by(reader):
        pages = pages_for(reader)
        return ["Zed" in pages.get(address).text for address in places]

    assert all(seen_by(admin)) and not any(seen_by(reviewer))
    for reader in (reviewer, admin):
        pages_for(reader).post(
            url("scorecard", candidate), posted(candidate.assessment, "autosave")
        )
        assert not any(seen_by(reader))
    score(reviewer, candidate, framing="weak")
    assert all(seen_by(reviewer))
    assert "Rated both weak and strong: Framing." in pages_for(reviewer).get(places[0]).text


def test_a_change_after_submitting_is_marked(candidate, reviewer, turn):
    first = score(reviewer, candidate, turns=[turn])
    assert not score(reviewer, candidate, turns=[turn]).revised_at

    late_draft = posted(candidate.assessment, "autosave", level_framing="weak")
    assert pages_for(reviewer).post(url("scorecard", candidate), late_draft).status_code == 400
    candidate.turns.all().delete()
    revised = score(reviewer, candidate, "strong", turns=[turn])

    assert revised.revised_at and (revised.submitted_at, revised.score) == (first.submitted_at, 3)


def test_a_decision_needs_a_scorecard_and_carries_a_name_and_date(candidate, reviewer, turn):
    today, pages = timezone.localdate(), pages_for(reviewer)
    form = {"decision": "advance", "decided_on": today, "note": "Careful work."}
    address = url("decision", candidate)
    assert pages.post(address, form).status_code == 403

    score(reviewer, candidate)
    assert (
        "Date: Enter a valid" in pages.post(address, form | {"decided_on": "x"}, follow=True).text
    )
    pages.post(address, form)

    candidate.refresh_from_db()
    assert candidate.state == "reviewed"
    assert (candidate.decided_by, candidate.decided_on) == (reviewer, today)
    other = colleague(candidate.assessment)
    score(other, candidate)
    assert pages_for(other).post(address, form | {"decision": "do_not_advance"}).status_code == 403


def test_a_decision_is_recorded_on_the_report_once_the_session_is_erased(
    candidate, reviewer, outsider
):
    lifecycle.mark_submitted(candidate)
    score(reviewer, candidate)
    type(candidate).objects.update(content_erased_at=timezone.now())
    pages, address = pages_for(reviewer), url("decision", candidate)
    form = {"decision": "advance", "decided_on": timezone.localdate(), "note": "Careful work."}

    assert address in pages.get(url("report", candidate)).text
    assert pages_for(outsider).post(address, form).status_code == 404
    page = pages.post(address, form, follow=True)

    assert page.redirect_chain == [(url("report", candidate), 302)]
    assert "Careful work." in page.text
    candidate.refresh_from_db()
    assert (candidate.decision, candidate.decided_by) == ("advance", reviewer)


def test_an_assigned_admin_can_decide_a_session_that_was_erased_unscored(
    candidate, reviewer, admin
):
    lifecycle.mark_submitted(candidate)
    candidate.reviewers.add(admin)
    address, form = url("decision", candidate), {"decision": "advance"}
    form["decided_on"] = timezone.localdate()
    assert pages_for(admin).post(address, form).status_code == 403
    type(candidate).objects.update(content_erased_at=timezone.now())

    assert pages_for(reviewer).post(address, form).status_code == 403
    assert address in pages_for(admin).get(url("report", candidate)).text
    pages_for(admin).post(address, form)
    candidate.refresh_from_db()
    assert candidate.decided_by == admin
    assert api_for(admin).get(f"/api/v1/enrollments/{candidate.pk}/decision/").status_code == 200


def test_only_its_author_deletes_a_comment(candidate, reviewer, admin, turn):
    pages = pages_for(reviewer)
    assert pages.post(url("comment", candidate, turn), {"text": " "}).status_code == 400
    reply = pages.post(url("comment", candidate, turn), {"text": "Good catch."})
    assert "Good catch." in reply.json()["remarks"]
    address = url("uncomment", candidate, candidate.comments.get())

    assert pages_for(admin).post(address).status_code == 403
    assert pages.post(address).status_code == 200 and not candidate.comments.exists()


def test_next_in_queue_goes_round_everyone(assessment, reviewer):
    people = [started(assessment, f"Person {n}", f"p{n}@example.com") for n in range(3)]
    for person in people:
        lifecycle.mark_submitted(person)

    following = [queue.next_after(reviewer, person) for person in people]

    assert following == [people[1].pk, people[2].pk, people[0].pk]


def test_the_queue_holds_finished_candidates_until_they_are_scored(
    candidate, other_candidate, invited, reviewer, outsider
):
    assert queue.waiting_count(reviewer) == 0
    past = timezone.now()
    type(candidate).objects.update(deadline=past, invitation_expires_at=past)
    lifecycle.expire_overdue()
    lifecycle.mark_submitted(type(candidate).objects.get(pk=candidate.pk))

    assert list(queue.waiting(reviewer)) == [other_candidate, candidate]
    assert queue.waiting_count(outsider) == 0
    page = pages_for(reviewer).get(url("session", other_candidate))
    assert page.context["next_in_queue"] == candidate.pk

    score(reviewer, other_candidate)
    assert list(queue.waiting(reviewer)) == [candidate]
    assert list(queue.awaiting_decision(reviewer)) == [other_candidate]
