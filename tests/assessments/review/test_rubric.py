import pytest

from assessments.models.rubric import default_rubric
from tests.assessments.review.arranging import score, url
from tests.support.cast import pages_for

ANCHORS = {"weak": "Little.", "adequate": "Some.", "strong": "Much."}


def form_of(rubric, changes):
    """The editor's fields as the page sends them, with changes by row."""
    rows = [each | {"ORDER": place} for place, each in enumerate(rubric, 1)] + [{}]
    fields = {"form-TOTAL_FORMS": len(rows), "form-INITIAL_FORMS": len(rubric)}
    for index, row in enumerate(rows):
        fields |= {f"form-{index}-{k}": v for k, v in (row | changes.get(index, {})).items()}
    return fields


def test_an_admin_renames_moves_removes_and_adds(assessment, admin, reviewer, candidate):
    score(reviewer, candidate, steering="strong")
    changes = {
        0: {"name": "Scoping", "ORDER": 3},
        1: {"DELETE": "on"},
        2: {"ORDER": 1},
        6: {"name": "Steering", **ANCHORS},
    }

    pages_for(admin).post(url("rubric", "limiter"), form_of(assessment.rubric, changes))

    assessment.refresh_from_db()
    assert [(each["key"], each["name"]) for each in assessment.rubric] == [
        ("scrutiny", "Scrutiny"),
        ("framing", "Scoping"),
        *((each["key"], each["name"]) for each in default_rubric()[3:]),
        ("steering", "Steering"),
    ]
    assert candidate.scorecards.get().rubric == default_rubric()
    for address in (url("session", candidate), url("report", candidate), url("cohort", "limiter")):
        assert pages_for(reviewer).get(address).status_code == 200


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({index: {"DELETE": "on"} for index in range(6)}, "at least one criterion"),
        ({1: {"name": "framing"}}, "the same name"),
        ({6: {"name": "Half written"}}, "This field is required"),
    ],
)
def test_a_bad_rubric_is_refused(assessment, admin, changes, cause):
    page = pages_for(admin).post(url("rubric", "limiter"), form_of(assessment.rubric, changes))

    assessment.refresh_from_db()
    assert cause in page.text and assessment.rubric == default_rubric()


def test_reviewers_read_the_rubric_but_cannot_edit_it(assessment, reviewer):
    pages = pages_for(reviewer)

    assert assessment.rubric[0]["strong"] in pages.get(url("brief", "limiter")).text
    assert pages.post(url("rubric", "limiter"), form_of([], {})).status_code == 403
