"""The curve, and what is worth a look."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from assessments.checks import bisection, moments
from assessments.checks.curve import curve
from assessments.submission.submit import submit
from tests.assessments.submission.samples import edited_file, new_file
from tests.support.checks import STARTER_TEST, TESTS, code, hand_in
from tests.support.dialogues import Call, Result, model, system, user, wire
from tests.support.sessions import load_session
from tests.support.snapshots import run_tests, snap, watched_candidate

SPLITTING = TESTS[:2]


@pytest.fixture
def ada(task, assessment):
    enrollment = watched_candidate(assessment)
    files = {"tab.py": code(), "tests/test_tab.py": STARTER_TEST}
    snap(enrollment, files, minute(enrollment, 0), start=True)
    return enrollment


def minute(enrollment, number):
    return enrollment.started_at + timedelta(minutes=number)


def work(enrollment, *states, since=10):
    return [
        snap(enrollment, {"tab.py": code(*passing, more=f"# {n}")}, minute(enrollment, n))
        for n, passing in enumerate(states, since)
    ]


def agent_edits(enrollment, path, old, new, outcome="Edit applied successfully.", then=None):
    history = [system("A sample agent.\nWorking directory: /work"), user("Please do the next bit.")]
    edit = Call("edit", {"path": f"/work/{path}", "old_string": old, "new_string": new}, "edit-1")
    wires = [wire(history, [edit], id="1")]
    history += [model(edit), user(Result(outcome, edit.id))]
    wires.append(wire(history, "Done.", id="2"))
    if then:
        wires.append(wire([*history, model("Done."), user(then)], "Sorry.", id="3"))
    return {turn.kind: turn for turn in reversed(load_session(enrollment, wires))}


def told(read, enrollment, *kinds):
    return [(m["text"], m["snapshot"]) for m in read(enrollment, "moments") if m["kind"] in kinds]


def test_the_curve_says_what_broke_the_checks_and_what_mended_them(ada, runner, read):
    _, _, broke, mended, _ = work(ada, [], SPLITTING, TESTS[:1], SPLITTING, TESTS[:3])
    hand_in(ada, *TESTS[:3])
    runner.drain()
    drawn = curve(ada)
    assert (drawn.start, drawn.total, drawn.pending) == (0, 4, False)
    assert [point.passed for point in drawn.points] == [0, 2, 1, 2, 3]
    assert [(s.number, s.before, s.after) for s in drawn.steps] == [
        (2, 0, 2),
        (3, 2, 1),
        (4, 1, 2),
        (5, 2, 3),
    ]
    assert told(read, ada, "checks_broke", "checks_fixed") == [
        ("One “Splitting” check stopped passing after a change outside the agent.", str(broke.pk)),
        ("One “Splitting” check passed again after a change outside the agent.", str(mended.pk)),
    ]
    [(never, _)] = told(read, ada, "requirement_never_met")
    assert never == "“Refunds” was not met by any code that was checked: 1 of 2 in the submission."


def test_a_step_links_to_the_agents_turn_and_its_prompt(ada, runner, read):
    turns = agent_edits(ada, "tab.py", code(), code("refund_whole", "refund_part"))
    snap(ada, {"tab.py": code("refund_whole", "refund_part")}, minute(ada, 1))
    runner.drain()
    [moment] = read(ada, "moments")
    assert moment["text"] == "All checks for “Refunds” passed after an edit by the agent."
    assert (moment["turn"], moment["prompt"]) == (str(turns["edit"].pk), str(turns["prompt"].pk))


def test_a_swap_that_keeps_the_count_is_still_a_break(ada, runner, read):
    _, swapped = work(ada, TESTS[:1], TESTS[2:3])
    runner.drain()
    assert [on for _, on in told(read, ada, "checks_broke")] == [str(swapped.pk)]


def test_a_change_behind_an_unknown_point_is_blamed_on_nobody(ada, runner, read, monkeypatch):
    monkeypatch.setattr(bisection, "USUAL_SNAPSHOT_RUNS", 2)
    work(ada, SPLITTING, SPLITTING, [], [])
    hand_in(ada)
    runner.drain()
    drawn = curve(ada)
    assert ([p.number for p in drawn.points], drawn.last_number) == ([2, 4], 4)
    assert (drawn.steps[-1].exact, drawn.steps[-1].origin) == (False, "")
    [(text, _)] = told(read, ada, "checks_broke")
    assert text.endswith("here or in an earlier snapshot that has no result.")


def test_a_snapshot_that_could_not_run_breaks_nothing(ada, runner, read):
    work(ada, SPLITTING)
    runner.drain()
    work(ada, [], since=20)
    runner.finish(runner.next_job(), {"output": "ModuleNotFoundError: No module named 'numpy'"})
    assert [(p.passed, p.state) for p in curve(ada).points] == [
        (2, "done"),
        (None, "could_not_run"),
    ]
    assert not told(read, ada, "checks_broke")


def test_work_in_another_worktree_breaks_nothing(ada, runner, read):
    snap(ada, {"notes.py": "a = 1\n"}, minute(ada, 1), worktree="side")
    work(ada, SPLITTING)
    snap(ada, {"notes.py": "a = 2\n"}, minute(ada, 20), worktree="side")
    runner.drain()
    assert [point.passed for point in curve(ada).points] == [0, 2, 0]
    assert not told(read, ada, "checks_broke")


def test_a_refused_edit_and_a_correction(ada, read):
    refusal = "The user rejected this edit."
    agent_edits(ada, "tests/test_tab.py", "True", "1", refusal, then="No, that's wrong.")
    assert [text for text, _ in told(read, ada, "edit_refused", "correction")] == [
        "Refused an edit to the test tests/test_tab.py.",
        "Corrected the agent: “No, that's wrong.”",
    ]


def test_a_quoted_correction_is_masked_before_it_is_cut(ada):
    typed = "No, that's wrong. " + "x" * 34 + " Quillfeather said so."
    agent_edits(ada, "tab.py", "a", "b", then=typed)

    found = moments.moments(ada, lambda text: text.replace("Quillfeather", "[candidate]"))

    assert [each.text[-9:] for each in found if each.kind == "correction"] == [" [candi…”"]


def test_a_starter_test_that_the_agent_changed_and_was_put_back(ada, read):
    weakened = STARTER_TEST.replace("assert True", "return 'nothing to see'")
    agent_edits(ada, "tests/test_tab.py", STARTER_TEST, weakened)
    changed = snap(ada, {"tests/test_tab.py": weakened}, minute(ada, 1))
    undone = snap(ada, {"tests/test_tab.py": STARTER_TEST}, minute(ada, 9))
    hand_in(ada)
    assert told(read, ada, "starter_test_changed", "edit_reverted") == [
        (
            "An edit by the agent altered the starter's test tests/test_tab.py. "
            "The submission has it as it was.",
            str(changed.pk),
        ),
        ("An edit by the agent was undone by a change outside the agent.", str(undone.pk)),
    ]


def test_a_changed_test_is_found_without_snapshots_or_checks(candidate, read):
    submit(candidate, edited_file("test_a.py", "assert x", "pass") + new_file("test_b.py", "x"))
    assert told(read, candidate, "starter_test_changed") == [
        ("The starter's test test_a.py is changed in the submission.", None)
    ]


@pytest.mark.parametrize(("path", "found"), [("tab.py", True), ("README.md", False)])
def test_code_that_changed_after_the_last_test_run(ada, read, path, found):
    work(ada, SPLITTING)
    run_tests(ada, "pytest", "2 passed in 0.1s", at=minute(ada, 15))
    late = snap(ada, {path: "changed\n"}, minute(ada, 20))
    hand_in(ada)
    expected = [("tab.py changed after the last test run that Hermes saw.", str(late.pk))]
    assert told(read, ada, "changed_after_tests") == (expected if found else [])


def test_the_few_worth_a_look_are_of_many_kinds_and_cost_no_more_queries(ada, runner):
    def look():
        runner.drain()
        with CaptureQueriesContext(connection) as queries:
            return [m.kind for m in moments.worth_a_look(ada, str, limit=3)], len(queries)

    work(ada, SPLITTING, [], SPLITTING)
    look()
    _, few = look()
    work(ada, *[[], SPLITTING] * 2, since=20)
    assert look() == (["requirement_met", "checks_broke", "checks_fixed"], few)
