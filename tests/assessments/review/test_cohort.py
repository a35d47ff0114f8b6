import csv
import io
import re

from django.db import connection
from django.test.utils import CaptureQueriesContext

from assessments import access, audit
from assessments.enrollment import lifecycle
from assessments.enrollment.enrol import enrol
from assessments.models.audit import AuditEntry
from assessments.models.enrollment import Enrollment
from assessments.review import cohort
from assessments.review.scorecards import save_scorecard
from tests.assessments.review.arranging import (
    LIST_PAGES,
    actor,
    add_finished_candidates,
    colleague,
    make_blind,
    score,
    url,
)
from tests.support.cast import consent, pages_for, started
from tests.support.sessions import synthetic_session


def exported(user):
    text = pages_for(user).get(url("cohort-csv", "limiter")).content.decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text)))


def test_scores_disagreement_and_charts(assessment, candidate, other_candidate, reviewer, admin):
    synthetic_session(candidate, 20)
    score(reviewer, candidate, "strong")
    score(colleague(assessment), candidate, "strong", framing="weak", result="not_observed")
    score(reviewer, other_candidate, "weak")

    context = pages_for(admin).get(url("cohort", "limiter"), {"order": "score"}).context

    first, second = context["rows"]
    assert (round(first.score, 2), round(first.spread, 2)) == (2.8, 0.4)
    assert (first.disputed, second.score, second.spread) == (["Framing"], 1, None)
    assert {bar.label: bar.size for bar in context["score_bands"] if bar.size} == {
        "1.0": 1,
        "3.0": 1,
    }
    assert [each.agreement for each in context["criteria"]] == [0, 100, 100, 100, 100, None]
    row = exported(admin)[0]
    wanted = ("Candidate", "Score", "Framing", "Result", "Disputed", "Prompts")
    assert [row[name] for name in wanted] == [candidate.name, "2.8", "2.0", "3.0", "Framing", "2"]


def test_neither_order_nor_charts_give_hidden_scores_away(assessment, reviewer):
    people = [started(assessment, f"Person {n}", f"p{n}@example.com") for n in range(3)]
    people.sort(key=lambda person: person.pk)
    other = colleague(assessment)
    for person, level in zip(people, ("weak", "strong", "adequate"), strict=True):
        score(other, person, level)

    context = pages_for(reviewer).get(url("cohort", "limiter"), {"order": "score"}).context

    assert [row.enrollment for row in context["rows"]] == people
    assert context["scored"] == 0 and not any(each.segments for each in context["criteria"])


def test_a_blind_cohort_is_not_in_the_order_of_its_names(assessment, reviewer):
    people = [started(assessment, "Someone", f"p{n}@example.com") for n in range(3)]
    people.sort(key=lambda person: person.pk)
    for person, name in zip(people, "CAB", strict=True):
        Enrollment.objects.filter(pk=person.pk).update(name=name)
    make_blind(assessment)

    assert [row["Candidate"] for row in exported(reviewer)] == list(map(str, people))


def test_the_table_and_a_single_page_agree_on_who_sees_opinions(assessment, reviewer, admin):
    people = [started(assessment, f"Person {n}", f"p{n}@example.com") for n in range(4)]
    people[0].reviewers.add(admin)
    for user in (reviewer, admin):
        save_scorecard(people[1], actor(user), {}, submit=False)
        score(user, people[2])

    for user in (reviewer, admin):
        rows = cohort.rows_of(user, assessment, cohort.members(user, assessment))
        assert {row.may_see_opinions for row in rows} == {True, False}
        for row in rows:
            assert row.may_see_opinions == access.may_see_opinions(user, row.enrollment)


def test_an_unrecorded_candidates_row_is_like_any_other(assessment, candidate, reviewer):
    unrecorded = enrol(assessment, name="Una", email="una@example.com", actor=audit.SYSTEM)
    consent(unrecorded, recorded=False)
    lifecycle.start(unrecorded)
    synthetic_session(candidate, 10)
    for person in (candidate, unrecorded):
        score(reviewer, person)

    page = pages_for(reviewer).get(url("cohort", "limiter")).text

    first, second = re.findall(r'<th scope="row">.*?</th>(.*?)</tr>', page, re.DOTALL)
    assert first == second


def test_the_export_marks_a_cost_that_rests_on_an_assumed_price(candidate, reviewer):
    synthetic_session(candidate, 2)
    assert exported(reviewer)[0]["Price assumed"] == ""
    candidate.account.exchanges.update(assumption={"model": "claude-opus-9"})
    assert exported(reviewer)[0]["Price assumed"] == "Yes"


def test_the_export_is_safe_audited_and_only_for_those_assigned(assessment, reviewer, outsider):
    started(assessment, '=HYPERLINK("https://remote.invalid")', "formula@example.com")
    lifecycle.withdraw(started(assessment, "Gone Away", "gone@example.com"))

    assert [row["Candidate"][:3] for row in exported(reviewer)] == ["'=H"]
    assert AuditEntry.objects.get(action="cohort_exported").user == reviewer
    for name in ("cohort", "cohort-csv", "search", "brief"):
        assert pages_for(outsider).get(url(name, "limiter")).status_code == 404
    assert assessment.title not in pages_for(outsider).get(url("cohorts")).text


def test_lists_make_as_many_queries_for_many_as_for_few(assessment, reviewer):
    pages = pages_for(reviewer)

    def queries():
        with CaptureQueriesContext(connection) as made:
            assert {pages.get(url(n[7:], *of)).status_code for n, of in LIST_PAGES} == {200}
        return len(made)

    add_finished_candidates(assessment, reviewer, 4)
    queries()  # Fills the caches.
    few = queries()
    add_finished_candidates(assessment, reviewer, 120)
    assert queries() == few
