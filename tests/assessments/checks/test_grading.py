import pytest

from assessments.checks import grading
from assessments.lib.junit import Case


def cases(**outcomes):
    return [Case(name, outcome, "") for name, outcome in outcomes.items()]


def test_the_solution_says_what_counts():
    names = grading.counted(cases(crash="error"), cases(a="passed", b="passed", c="skipped"))
    theirs = grading.graded(names, cases(b="passed", own="passed"))
    assert [test[:2] for test in theirs] == [("a", "missing"), ("b", "passed")]


def test_without_a_solution_the_starter_does():
    assert grading.counted(cases(a="failed", b="passed", module="error"), None) == ["a", "b"]


def test_a_test_may_serve_two_requirements_or_none():
    requirements = [{"name": "A", "tests": ["*a*"]}, {"name": "B", "tests": ["x", "*b"]}]
    assert grading.by_requirement(["ab", "c"], requirements) == {
        "A": ["ab"],
        "B": ["ab"],
        "Other checks": ["c"],
    }


@pytest.mark.parametrize(
    ("starter", "solution", "problem"),
    [
        (cases(a="failed"), None, "no solution/"),
        ([], [], "reported no tests"),
        ([], cases(a="passed", b="failed"), "does not pass 1 of 2, such as b"),
        (cases(a="passed"), cases(a="passed"), "already passes"),
        ([], cases(b="passed"), "No test matches the requirement “A”"),
    ],
)
def test_a_trial_names_its_problem(starter, solution, problem):
    assert problem in grading.trial_problem(starter, solution, [{"name": "A", "tests": ["a"]}])


def test_a_sound_trial_has_none():
    assert not grading.trial_problem(cases(a="failed"), cases(a="passed"))
