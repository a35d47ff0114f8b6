import base64

import pytest

from assessments import audit
from assessments.checks import cohort, results
from assessments.checks.changed_tests import changed_tests
from assessments.checks.missing_modules import missing_module
from assessments.enrollment import lifecycle
from assessments.enrollment.enrol import enrol
from assessments.submission.submit import submit
from tests.assessments.submission.samples import edited_file, new_file
from tests.support.cast import api_for, consent, started
from tests.support.checks import (
    HIDDEN_MESSAGE,
    STARTER_TEST,
    TESTS,
    ScriptedRunner,
    code,
    give_task,
    hand_in,
    name_of,
    report,
    run_checks,
)
from tests.support.snapshots import snap

NO_NUMPY = "ModuleNotFoundError: No module named 'numpy'"
SECRET = "KEY = 'sk-ant-api03-" + "aB3dE5gH7j" * 9 + "'"


def totals(row):
    return row["state"], row["passed"], row["total"]


def test_each_test_is_shown_by_requirement_beside_the_trial(ada, runner, read):
    hand_in(ada, "split_even", "split_odd", "refund_whole")
    assert totals(read(ada)[0]) == ("queued", None, 4)
    runner.drain()
    [row] = read(ada)
    assert (row["version"], row["snapshot"], totals(row)) == (1, None, ("done", 3, 4))
    assert row["requirements"] == [
        {"name": "Splitting", "passed": 2, "total": 2},
        {"name": "Refunds", "passed": 1, "total": 2},
    ]
    assert row["tests"][3] == {
        "name": name_of("refund_part"),
        "outcome": "failed",
        "message": HIDDEN_MESSAGE,
        "starter": "failed",
        "solution": "passed",
    }


def test_an_assessment_without_checks_has_none(candidate, read):
    submit(candidate, new_file("tab.py", "x"))
    assert run_checks() == 0
    assert read(candidate) == read(candidate, "moments") == []


def test_the_unrecorded_route_is_checked_like_any_other(assessment, runner, read):
    quiet = enrol(assessment, name="Una Sample", email="una@example.com", actor=audit.SYSTEM)
    consent(quiet, recorded=False)
    lifecycle.start(quiet)
    hand_in(quiet, *TESTS)
    runner.drain()
    assert totals(read(quiet)[0]) == ("done", 4, 4)


@pytest.mark.parametrize(
    ("result", "state", "passed", "cause", "words"),
    [
        (report({"own_test": True}), "done", 0, "", "lacks 4 of the 4"),
        ({"output": "SyntaxError"}, "done", 0, "", "without writing a test report"),
        ({"reports": [base64.b64encode(b"<a").decode()]}, "done", 0, "", "not XML"),
        ({"ending": "memory"}, "done", 0, "", "limit on memory"),
        ({"ending": "bad_report"}, "done", 0, "", "a link"),
        ({"ending": "timed_out"}, "timed_out", None, "", "after 300 seconds"),
        ({"ending": "setup_failed"}, "could_not_run", None, "task", "set-up failed"),
        ({"output": NO_NUMPY}, "could_not_run", None, "missing_module", "“numpy”"),
        (report({"load": False}, NO_NUMPY), "could_not_run", None, "missing_module", "“numpy”"),
        # Their own module, and one whose absence they coped with.
        ({"output": NO_NUMPY.replace("numpy", "tab")}, "done", 0, "", "without writing"),
        (report(dict.fromkeys(TESTS, False)) | {"output": NO_NUMPY}, "done", 0, "", ""),
    ],
)
def test_failure_is_told_from_could_not_run(ada, runner, read, result, state, passed, cause, words):
    hand_in(ada)
    runner.finish(runner.next_job(), result)
    [row] = read(ada)
    assert (*totals(row), row["cause"]) == (state, passed, 4, cause)
    assert words in row["explanation"]
    if state == "could_not_run":
        assert {test["outcome"] for test in row["tests"]} <= {"not_run"}


def test_a_failure_in_code_that_hermes_filtered_is_not_theirs(ada, runner, read):
    hand_in(ada, "split_even", more=SECRET)
    hand_in(ada, *TESTS, more=SECRET)
    runner.drain()
    failing, passing = read(ada)
    assert (*totals(failing), failing["cause"]) == ("could_not_run", None, 4, "changed_tree")
    assert "tab.py" in failing["explanation"]
    assert [test["outcome"] for test in failing["tests"]] == ["passed", *["not_run"] * 3]
    assert totals(passing) == ("done", 4, 4)


def test_a_task_whose_solution_crashes_fails_nobody(ada, task, read):
    hand_in(ada)
    runner = ScriptedRunner()
    for _ in range(2):
        runner.finish(runner.next_job(), report({"load": False}))
    assert runner.next_job() is None
    assert (read(ada)[0]["state"], read(ada)[0]["cause"]) == ("could_not_run", "task")
    assert "does not pass 1 of 1" in results.trial(task).problem


def test_the_trial_shows_the_starter_beside_the_solution(assessment):
    version = give_task(assessment, starter={"tab.py": code("split_even")})
    assert not results.trial(version).finished
    run_checks()
    trial = results.trial(version)
    assert (trial.starter.headline, trial.solution.headline) == ("1 of 4 checks", "4 of 4 checks")
    assert [(r.name, r.starter_passed, r.solution_passed) for r in trial.requirements] == [
        ("Splitting", 1, 2),
        ("Refunds", 0, 2),
    ]
    assert not trial.problem


def test_without_a_solution_the_starters_tests_count(assessment, read):
    give_task(assessment, solution=False)
    ada = started(assessment, "Ada Sample", "ada@example.com")
    hand_in(ada, "split_odd")
    assert run_checks() == 2
    assert totals(read(ada)[0]) == ("done", 1, 4)


def test_identical_trees_share_a_result(ada, runner, read):
    same = {"tab.py": code("split_even", more="# Submitted.")}
    snap(ada, {"tab.py": code(), "tests/test_tab.py": STARTER_TEST}, start=True)
    snapshots = [snap(ada, files) for files in (same, {"tab.py": code(more="#")}, same)]
    assert runner.drain() == 2
    hand_in(ada, "split_even")
    assert runner.drain() == 0
    assert [(row["snapshot"], row["passed"]) for row in read(ada)] == [
        (None, 1),
        *zip([str(each.pk) for each in snapshots], (1, 0, 1), strict=True),
    ]


def test_running_again_uses_the_mended_tests_and_keeps_the_earlier_result(
    ada, assessment, admin, runner, read
):
    hand_in(ada, *TESTS[:3])
    still_working = started(assessment, "Bruno Sample", "bruno@example.com")
    runner.drain()
    give_task(assessment, TESTS[:3])
    give_task(assessment, ("split_other",), brief="Another task altogether.")
    runner.drain()
    assert totals(read(ada)[0]) == ("done", 3, 4)

    api = api_for(admin)
    for _ in range(2):
        reply = api.post(f"/api/v1/assessments/{assessment.slug}/checks/run-again/")
        assert (reply.status_code, reply.json()) == (202, {"candidates": 2})
    assert read(ada)[0]["state"] == "queued"
    hand_in(still_working, "split_odd")
    runner.drain()
    [row] = read(ada)
    assert (totals(row), row["task_version"]) == (("done", 3, 3), 2)
    assert [(totals(each), each["task_version"]) for each in row["earlier"]] == [
        (("done", 3, 4), 1)
    ]
    assert totals(read(still_working)[0]) == ("done", 1, 3)


def test_a_list_has_each_candidates_latest_version(ada, assessment, runner):
    bruno, cleo = (started(assessment, "Sample", f"{name}@example.com") for name in "bc")
    hand_in(ada, *TESTS)
    hand_in(ada, "split_odd")
    runner.drain()
    hand_in(bruno)
    runner.next_job()
    assert cohort.latest_for([ada.pk, bruno.pk, cleo.pk]) == {
        ada.pk: ("done", 1, 4),
        bruno.pk: ("running", None, None),
    }


def test_blind_reviewers_get_masked_messages(ada, assessment, reviewer, admin, runner):
    type(assessment).objects.update(blind_review=True)
    hand_in(ada)
    runner.finish(runner.next_job(), report(dict.fromkeys(TESTS, False), f"by {ada.name}"))
    route = f"/api/v1/enrollments/{ada.pk}/checks/"
    assert "Quillfeather" in api_for(admin).get(route).text
    assert "by [candidate]" in api_for(reviewer).get(route).text


def test_changed_and_deleted_tests_are_named_and_new_ones_are_not(ada):
    deleted = (
        "diff --git a/a.test.js b/a.test.js\ndeleted file mode 100644\n"
        "--- a/a.test.js\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n"
    )
    moved = (
        "diff --git a/b_test.go b/b.txt\nsimilarity index 100%\n"
        "rename from b_test.go\nrename to b.txt\n"
    )
    mode = "diff --git a/test_c.py b/test_c.py\nold mode 100644\nnew mode 100755\n"
    edited = edited_file("tests/test_tab.py", STARTER_TEST, "pass")
    diff = deleted + moved + mode + edited + new_file("tests/test_own.py", "x")
    assert changed_tests(hand_in(ada, diff=diff)) == [
        ("a.test.js", True),
        ("b_test.go", True),
        ("tests/test_tab.py", False),
    ]


# As pytest, Node, Jest, Vitest, Go and javac printed them.
@pytest.mark.parametrize(
    ("printed", "module"),
    [
        ("E   ModuleNotFoundError: No module named 'numpy_like'", "numpy_like"),
        ("Error: Cannot find module 'left-pad/index'", "left-pad"),
        ("Cannot find package '@scope/money' imported from /work/a.mjs", "@scope/money"),
        ("    Cannot find module 'left-pad' from 'a.test.js'", "left-pad"),
        ("Error: Failed to load url left-pad (resolved id: left-pad) in /work/a.mjs.", "left-pad"),
        ("no required module provides package example.org/money; to add it:", "example.org/money"),
        ("go.sum entry for module providing package example.org/m (imported", "example.org/m"),
        ("A.java:1: error: package org.joda.money does not exist", "org.joda.money"),
        ("ModuleNotFoundError: No module named 'tab.refunds'", ""),
        ("Error: Cannot find module './refunds'", ""),
        ("Error: Cannot find module '/work/refunds.js'", ""),
        ("no required module provides package example.com/x/ledger; to add it:", ""),
    ],
)
def test_a_missing_dependency_is_told_from_their_own_missing_file(printed, module):
    assert missing_module([printed], ["tab.py", "ledger/ledger.go"]) == module
