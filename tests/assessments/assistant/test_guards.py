import pytest

from assessments.assistant.guards import read_marks, shown_so_far


@pytest.mark.parametrize("name", ["irrelevant", "personal-info", "manipulation"])
@pytest.mark.parametrize(
    "shape", ["#{} No.", "No. #{}", "**#{}** No.", "`#{}`\n\nNo.", "[#{}]: No.", "#{}No."]
)
def test_no_part_of_a_tag_is_shown_wherever_the_reply_is_cut(name, shape):
    reply = shape.format(name)
    assert (read_marks(reply).guard, read_marks(reply).text) == (name, "No.")
    for cut in range(len(reply) + 1):
        assert "No.".startswith(shown_so_far(reply[:cut]))


@pytest.mark.parametrize(
    "text",
    [
        "# Irrelevant",
        "#include <a.h>",
        "#irrelevantly",
        "C# or **b**",
        "See https://example.com/faq#personal-info",
    ],
)
def test_other_hashes_are_left_alone(text):
    assert (read_marks(text).guard, read_marks(text).text) == ("", text)


def test_personal_information_outranks_other_marks():
    assert read_marks("#irrelevant #unanswered #Personal_Info").guard == "personal-info"
