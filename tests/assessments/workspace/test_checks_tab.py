import re

import pytest

from assessments.models.checks import CheckRun
from tests.assessments.portal.visiting import visit
from tests.assessments.review.arranging import url
from tests.assessments.submission.samples import edited_file
from tests.support.cast import pages_for, started
from tests.support.checks import (
    HIDDEN_CLASS,
    HIDDEN_MESSAGE,
    STARTER_TEST,
    ScriptedRunner,
    give_task,
    hand_in,
    name_of,
    run_checks,
)
from tests.support.reading import code_lines, link_to, text_of
from tests.support.words import words_in
from tests.support.worked_session import WorkedRunner, checked_session


@pytest.fixture
def pages(reviewer):
    return pages_for(reviewer)


@pytest.fixture
def tested(assessment):
    give_task(assessment)
    run_checks()
    return started(assessment, "Ada Quillfeather", "ada@example.com")


def path_of(page, name):
    return re.search(rf'<path class="{name}" d="(.*?)"', page.text)[1]


def test_each_test_stands_beside_the_starters_and_the_solutions(tested, pages):
    hand_in(tested, "split_even", diff=edited_file("tests/test_tab.py", STARTER_TEST, "pass\n"))
    assert "Waiting for a runner" in pages.get(url("checks", tested)).text
    run_checks()
    hand_in(tested, "split_even", "split_odd")
    run_checks()

    assert "2 of 4 checks" in pages.get(url("checks", tested)).text
    page = pages.get(link_to(pages.get(url("checks", tested)), "Version 1"))

    shown = text_of(page)
    assert "1 of 4 checks" in shown and "Splitting 1/2 Candidate Starter Solution" in shown
    assert f"{name_of('split_even')} ✓ Passed ✕ Failed ✓ Passed" in shown
    assert f"{name_of('split_odd')} ✕ Failed ✕ Failed ✓ Passed {HIDDEN_MESSAGE}" in shown
    assert "tests/test_tab.py Changed" in shown
    assert ("", "added", "pass") in code_lines(pages.get(link_to(page, "tests/test_tab.py")))


def test_could_not_run_gives_its_cause_and_no_failure(tested, pages):
    hand_in(tested)
    runner = ScriptedRunner()
    runner.finish(runner.next_job(), {"output": "ModuleNotFoundError: No module named 'attrs'"})

    for name in ("summary", "checks"):
        page = pages.get(url(name, tested))
        assert "Could not run" in page.text and "attrs" in page.text
        assert not re.search(r"Failed|0 of 4|0/2|pill[^>]* bad", page.text)


def test_the_curve_links_to_steps_and_each_step_names_what_changed(assessment, pages):
    enrollment, steps = checked_session(assessment)
    WorkedRunner().drain()

    page = pages.get(url("code", enrollment))

    assert path_of(page, "known").count("M") == 1 and not path_of(page, "unknown")
    assert link_to(page, "1:10 · Checks 2 → 3") == url("step", enrollment, steps[4])
    broke = text_of(pages.get(link_to(page, "0:49 · Checks 3 → 2")))
    assert "checks 3 → 2 no longer passing: test_refund_whole" in broke
    assert "write balances() next" in broke


def test_a_step_that_was_not_run_is_unknown(assessment, pages):
    enrollment, steps = checked_session(assessment)
    WorkedRunner().drain()
    assert CheckRun.objects.filter(tree_hash=steps[3].tree_hash).delete()[0]

    page = pages.get(url("step", enrollment, steps[3]))

    assert "Checks not run at this step" in page.text
    assert path_of(page, "known").count("M") == 2 and path_of(page, "unknown").count("M") == 1
    after = text_of(pages.get(url("step", enrollment, steps[4]), {"part": "step"}))
    assert "3 of 4 checks" in after and "now passing" not in after


def test_a_candidates_pages_show_nothing_of_the_results(assessment, pages):
    enrollment, steps = checked_session(assessment)
    WorkedRunner().drain()
    telling = {"curve", "checks", "refunds", "passing", "wolfram", "tungsten"}
    assert telling <= words_in(
        pages.get(url("step", enrollment, steps[2])).text
        + pages.get(url("checks", enrollment)).text
    )

    for query in ({}, {"part": "step"}):
        page = visit(enrollment, f"code/{steps[2].pk}/", **query)
        assert "Step 2 of 5" in page.text and HIDDEN_CLASS not in page.text
        assert not telling & words_in(page.text)
