import pytest

from assessments.clarifications.matching import best_match
from tests.assessments.clarifications.measuring import measure

PENNY = {"topic": "Who gets the odd penny when a sum does not divide evenly?", "answer": "By name."}
REFUND = {"topic": "Can an expense be negative?", "answer": "Yes, that is a refund."}


@pytest.mark.parametrize(
    ("question", "wanted"),
    [
        ("Who gets the leftover pennies if it doesn't split evenly?", PENNY),
        ("odd penny?", PENNY),
        ("Who gets the extra penny?", PENNY),
        ("are refunds possible, i.e. negative expenses", REFUND),
        ("Which Python version should I use?", None),
        ("What is it?", None),
        ('" OR * NEAR(', None),
    ],
)
def test_a_question_finds_its_matter_or_nothing(question, wanted):
    assert best_match(question, [PENNY, REFUND]) == wanted


def test_the_library_is_matched_no_worse_than_the_manual_says():
    found, wrong = measure("held_out.toml")
    assert found >= 0.51 and wrong <= 0.075
