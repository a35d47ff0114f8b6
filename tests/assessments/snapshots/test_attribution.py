from datetime import timedelta

import pytest

from assessments.snapshots import attribution, history
from tests.support.snapshots import send, snap

START = "def split(total, weights):\n    whole = sum(weights)\n    return []\n"
BY_AGENT = "    return [total * weight // whole for weight in weights]"
BY_HAND = "    assert whole, 'weights must not all be zero'"
EDITED = START.replace("    return []", BY_AGENT)
GUARDED = EDITED.replace("(weights)\n", f"(weights)\n{BY_HAND}\n")


@pytest.fixture(autouse=True)
def starting_point(watched, agent):
    snap(watched, {"tab.py": START, "README.md": "Sample\n"}, agent.at(1), start=True)


@pytest.fixture
def edit(watched, agent):
    turn = agent.edit(10, "tab.py", "    return []", BY_AGENT)
    snap(watched, {"tab.py": EDITED}, agent.at(12), written_at=agent.at(10.5))
    return turn


def listed(enrollment):
    return [
        [(c.path, c.added, c.removed, c.origin) for c in step.changes.all()]
        for step in history.steps(enrollment)
    ]


def margin(enrollment, path="tab.py"):
    lines = history.line_origins(history.last_step(enrollment), path)
    return [(line.origin, line.number) for line in lines]


def test_an_edit_is_the_agents_and_a_later_line_is_not(watched, agent, edit):
    snap(watched, {"tab.py": GUARDED}, agent.at(14))

    assert listed(watched) == [[("tab.py", 1, 1, "agent")], [("tab.py", 1, 0, "outside")]]
    assert margin(watched) == [("start", 0), ("start", 0), ("outside", 2), ("agent", 1)]
    line = history.line_origins(history.last_step(watched), "tab.py")[3]
    assert (line.turn_id, line.prompt_id, line.by_timing) == (edit.pk, edit.prompt_id, False)
    assert margin(watched, "README.md") == [("start", 0)]


def test_both_in_one_snapshot_is_mixed(watched, agent):
    agent.edit(10, "tab.py", "    return []", BY_AGENT)
    snap(watched, {"tab.py": GUARDED}, agent.at(13))

    assert listed(watched) == [[("tab.py", 2, 1, "mixed")]]
    assert margin(watched)[2:] == [("outside", 1), ("agent", 1)]


def test_a_refused_edit_that_is_then_typed_in_is_outside(watched, agent):
    agent.edit(10, "tab.py", "    return []", BY_AGENT, result="The user rejected this edit.")
    snap(watched, {"tab.py": EDITED}, agent.at(13))

    assert listed(watched) == [[("tab.py", 1, 1, "outside")]]


def test_the_model_is_not_credited_with_a_line_that_it_repeats_later(watched, agent):
    snap(watched, {"tab.py": EDITED}, agent.at(5))
    agent.write(10, "tab.py", GUARDED)
    snap(watched, {"tab.py": GUARDED}, agent.at(12))

    assert margin(watched)[2:] == [("agent", 2), ("outside", 1)]


def test_a_revert_and_its_undoing_are_outside_and_lines_keep_their_origin(watched, agent, edit):
    snap(watched, {"tab.py": START}, agent.at(14))
    assert margin(watched) == [("start", 0)] * 3
    snap(watched, {"tab.py": EDITED}, agent.at(16))

    assert [step.origin for step in history.steps(watched)] == ["agent", "outside", "outside"]
    assert margin(watched)[2] == ("agent", 1)


def test_lines_keep_their_origin_when_wrapped_renamed_and_moved(watched, agent, edit):
    wrapped = "    return [\n        total * weight // whole\n        for weight in weights\n    ]"
    formatted = EDITED.replace(BY_AGENT, wrapped)
    snap(watched, {"tab.py": formatted}, agent.at(100))
    assert margin(watched) == [("start", 0)] * 2 + [("agent", 1)] * 4

    renamed = snap(watched, {"tab.py": None, "split.py": formatted}, agent.at(110))
    change = renamed.changes.get()
    assert (change.status, change.old_path, change.added) == ("renamed", "tab.py", 0)
    assert margin(watched, "split.py")[2] == ("agent", 1)

    line = "        total * weight // whole\n"
    snap(watched, {"split.py": formatted.replace(line, ""), "README.md": line}, agent.at(120))
    assert margin(watched, "README.md") == [("agent", 1)]


@pytest.mark.parametrize(
    ("written", "fields", "origin"),
    [(15, {}, "agent"), (20.5, {}, "outside"), (15, {"unchanged_at": None}, "outside")],
    ids=["while it ran", "just after", "in a gap"],
)
def test_a_change_while_a_command_runs(watched, agent, written, fields, origin):
    turn = agent.run(10, "make schema", lasts=10)
    files = {"schema.sql": "create table expenses (id int);\n"}
    step = snap(watched, files, agent.at(21), written_at=agent.at(written), **fields)

    line = history.line_origins(step, "schema.sql")[0]
    assert (step.origin, line.origin) == (origin, origin)
    expected = (True, turn.pk) if origin == "agent" else (False, None)
    assert (line.by_timing, line.turn_id) == expected


def test_in_a_gap_the_text_of_a_command_still_explains_a_change(watched, agent):
    agent.run(10, "sed -i 's/sum(weights)/max(weights)/' tab.py")
    agent.run(20, "git rm README.md")
    files = {"tab.py": START.replace("sum", "max"), "README.md": None}
    step = snap(watched, files, agent.at(900), written_at=agent.at(10.2), unchanged_at=None)

    assert listed(watched) == [[("README.md", 0, 1, "agent"), ("tab.py", 1, 1, "agent")]]
    assert step.after_gap


def test_rewriting_a_file_explains_its_deletions_once(watched, agent):
    shorter = START.replace("    whole = sum(weights)\n", "")
    agent.write(10, "tab.py", shorter)
    snap(watched, {"tab.py": shorter}, agent.at(11))
    snap(watched, {"tab.py": "def split(total, weights):\n"}, agent.at(13))

    assert listed(watched) == [[("tab.py", 0, 1, "agent")], [("tab.py", 0, 1, "outside")]]


def test_work_in_a_worktree_is_followed_into_the_main_folder(watched, agent):
    snap(watched, {}, agent.at(5), worktree="fix", start=True)
    agent.edit(10, ".worktrees/fix/tab.py", "    return []", BY_AGENT)
    snap(watched, {"README.md": "Sample notes\n"}, agent.at(11))
    snap(watched, {"tab.py": EDITED}, agent.at(12), worktree="fix")
    snap(watched, {"tab.py": GUARDED}, agent.at(300), commit="Merge fix")

    assert listed(watched)[1:] == [[("tab.py", 1, 1, "agent")], [("tab.py", 2, 1, "outside")]]
    assert margin(watched)[2:] == [("outside", 3), ("agent", 2)]


def test_only_changes_and_commits_are_listed(watched, agent, edit):
    snap(watched, {"tab.py": EDITED}, agent.at(20))
    snap(watched, {}, agent.at(30), commit="Split by weight")
    # Set-up is run again, on another machine.
    watched.heads.clear()
    snap(watched, {"tab.py": START, "README.md": "Sample\n"}, agent.at(40), start=True)
    snap(watched, {"tab.py": EDITED}, agent.at(41))

    assert listed(watched) == [[("tab.py", 1, 1, "agent")], []]
    assert history.step(watched, 0).taken_at < agent.at(2)
    assert [(e.kind, e.text) for e in history.events(watched)] == [("commit", "Split by weight")]


def test_late_turns_and_snapshots_give_what_a_rebuild_gives(watched, agent):
    first = watched.heads[""]
    snap(watched, {"tab.py": GUARDED}, agent.at(50))
    assert listed(watched) == [[("tab.py", 2, 1, "outside")]]

    snap(watched, {"tab.py": EDITED}, agent.at(12), parent=first)
    agent.edit(10, "tab.py", "    return []", BY_AGENT)
    assert listed(watched) == [[("tab.py", 1, 1, "agent")], [("tab.py", 1, 0, "outside")]]

    snap(watched, {"tab.py": GUARDED + "print(split(10, [1, 2]))\n"})
    found = listed(watched), margin(watched)
    attribution.forget(watched.pk)
    assert (listed(watched), margin(watched)) == found
    assert found[1][2:] == [("outside", 2), ("agent", 1), ("outside", 3)]


def test_gaps_are_the_times_when_no_script_was_watching(watched, agent):
    for since, until in ((30, 600), (300, 900), (1500, 3600)):
        send(watched, "watching", since=agent.at(since), taken_at=agent.at(until))

    [gap] = history.gaps(watched)
    assert abs(gap.start - agent.at(900)) < timedelta(seconds=1)
    assert abs(gap.end - agent.at(1500)) < timedelta(seconds=1)
