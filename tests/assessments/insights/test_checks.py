import pytest

from assessments.insights.personal_remarks import is_out_of_bounds, within_bounds
from assessments.insights.quotes import find_quote

TEXT = "No, don't loosen it.\n   Keep a < b && b > c, and print &amp; as it is."


@pytest.mark.parametrize(
    ("quote", "found"),
    [
        ("DON’T loosen", "don't loosen"),
        ("loosen it. Keep", "loosen it.\n   Keep"),
        ("Keep a &lt; b &amp;&amp; b", "Keep a < b && b"),
        ("print &amp; as", "print &amp; as"),
        ('"don\'t loosen..."', "don't loosen"),
        ("do loosen it", None),
        ("No ... loosen it", None),
        ("loosen.*Keep", None),
        ("it", None),
        ("", None),
        (" \n", None),
    ],
)
def test_a_quote_must_be_in_the_text(quote, found):
    assert find_quote(quote, TEXT) == found


def test_a_short_turn_can_be_quoted_whole():
    assert find_quote("ls", "ls") == "ls"


@pytest.mark.parametrize(
    "sentence",
    [
        "The candidate seems very lazy.",
        "The candidate got frustrated with the agent.",
        "They appear to be an older developer.",
        "The wording suggests a non-native speaker.",
        "I recommend hiring this candidate.",
        "Candidate 7F3A2B should be rejected.",
        "No hire.",
    ],
)
def test_remarks_on_the_person_are_out_of_bounds(sentence):
    assert is_out_of_bounds(sentence)


@pytest.mark.parametrize(
    "sentence",
    [
        "The candidate found a race condition.",
        "The candidate disabled a flaky test.",
        "The candidate asked for a lazy refill based on the age of each entry.",
        "The candidate rejected the agent's edit.",
        "The tests reject the candidate's first version.",
        "The candidate covered the happy path.",
    ],
)
def test_the_words_of_programming_are_not(sentence):
    assert not is_out_of_bounds(sentence)


def test_only_the_offending_sentence_leaves_an_answer():
    assert within_bounds("Tests ran. Hire them!\nThey passed.") == "Tests ran.\nThey passed."
