import csv

from assessments.enrollment import lifecycle
from assessments.review.rubric import save_rubric
from assessments.submission.submit import submit
from tests.assessments.review.arranging import actor, colleague, ratings, score, url
from tests.support.cast import api_for, pages_for
from tests.support.words import one_line


def csv_of(user):
    text = b"".join(pages_for(user).get(url("cohort-csv", "limiter"))).decode("utf-8-sig")
    return {row["Candidate"]: row for row in csv.DictReader(text.splitlines())}


def test_the_cohort_ranks_by_the_result_whatever_was_observed_of_the_process(
    reviewer, candidate, other_candidate
):
    score(reviewer, candidate, "weak", result="strong")
    score(reviewer, other_candidate, "not_observed", result="adequate", ownership="strong")
    card = api_for(reviewer).get(f"/api/v1/enrollments/{other_candidate.pk}/scorecard/").json()
    assert (card["score"], card["result_score"], card["process_score"]) == (2.5, 2, 3)

    page = one_line(pages_for(reviewer).get(url("cohort", "limiter"), {"order": "score"}).text)
    assert page.index(candidate.name) < page.index(other_candidate.name)
    assert "1 of 5 observed" in page and "5 of 5 observed" in page
    row = csv_of(reviewer)[other_candidate.name]
    assert [row["Result score"], row["Process criteria observed"]] == ["2.0", "1"]


def test_a_side_with_nothing_observed_has_no_score(reviewer, candidate):
    card = score(reviewer, candidate, "not_observed", result="weak")
    assert (card.result_score, card.process_score) == (1, None)


def test_a_removed_criterion_keeps_its_rating_and_comes_back_under_its_key(
    admin, reviewer, candidate, assessment
):
    score(reviewer, candidate, ownership="strong")
    whole = list(assessment.rubric)
    save_rubric(assessment, [each for each in whole if each["key"] != "ownership"], actor(admin))
    candidate.refresh_from_db()
    card = score(reviewer, candidate, note="Revised")
    assert (card.ratings["ownership"]["level"], card.process_score) == ("strong", 2.2)
    assert csv_of(reviewer)[candidate.name]["Ownership (removed)"] == "3.0"
    assert "Ownership (removed)" in pages_for(reviewer).get(url("cohort", "limiter")).text

    save_rubric(assessment, [*assessment.rubric, whole[4] | {"key": ""}], actor(admin))
    assert assessment.rubric[-1]["key"] == "ownership"


def test_moving_a_criterion_to_the_result_moves_it_for_everyone(
    admin, reviewer, candidate, assessment
):
    card = score(reviewer, candidate, "weak", ownership="strong")
    moved = [
        each | {"about": "result"} if each["key"] == "ownership" else each
        for each in assessment.rubric
    ]
    save_rubric(assessment, moved, actor(admin))
    card.refresh_from_db()
    assert (card.result_score, card.process_score) == (2, 1)


def test_side_by_side_shows_only_opinions_that_are_open(
    reviewer, outsider, candidate, other_candidate
):
    score(reviewer, candidate, "strong")
    score(colleague(candidate.assessment), other_candidate, "weak")
    address, both = (
        url("side-by-side", "limiter"),
        {"candidate": [candidate.pk, other_candidate.pk]},
    )
    page = pages_for(reviewer).get(address, both).text
    assert "rated-strong" in page and "Hidden until you score" in page and "rated-weak" not in page

    one = pages_for(reviewer).get(address, {"candidate": [candidate.pk, "x"]}, follow=True)
    assert "Tick two to four" in one.text
    lifecycle.withdraw(other_candidate)
    assert pages_for(reviewer).get(address, both).status_code == 302
    assert pages_for(outsider).get(address, both).status_code == 404


def test_an_older_program_does_not_wipe_citations_that_it_knows_nothing_of(reviewer, candidate):
    submit(candidate, "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-a\n+b\n")
    api, address = api_for(reviewer), f"/api/v1/enrollments/{candidate.pk}/scorecard/"
    rated = ratings(candidate.assessment)
    cited = rated | {"result": rated["result"] | {"evidence": ["lines:1:1:1-1"]}}
    assert api.put(address, {"ratings": cited}).status_code == 200
    assert api.put(address, {"ratings": rated}).json()["ratings"] == cited
