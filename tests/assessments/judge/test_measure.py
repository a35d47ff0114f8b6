import io
import json

import pytest
from django.core.management import CommandError, call_command

from tests.assessments.judge.contest import patch, verdict
from tests.support.shared import SHARED, needs_shared

in_threads = pytest.mark.django_db(transaction=True)


def measure(*arguments):
    printed = io.StringIO()
    call_command("measure_judge", *map(str, arguments), stdout=printed, stderr=io.StringIO())
    return " ".join(printed.getvalue().split())


@pytest.fixture
def known(tmp_path):
    """Two tasks whose passing patch is the shorter one."""
    tasks = [
        {
            "task": f"Sample task {number}",
            "entries": [
                {"diff": patch(1, "# A longer patch that fails."), "resolved": False},
                {"diff": patch(2), "resolved": True},
            ],
        }
        for number in range(2)
    ]
    path = tmp_path / "known.jsonl"
    path.write_text("\n".join(map(json.dumps, tasks)))
    return path


@in_threads
def test_a_good_model_is_shown_beside_the_baselines(judge, known):
    printed = measure(known, "--parallel", 1)
    for line in ("gpt-4o 100%", "random 50%", "longest patch 0%", "orders agreed: 2 of 2"):
        assert line in printed


@pytest.mark.parametrize(
    ("reply", "sign"), [(verdict("A"), "shown first: 4 of 4"), ("Hm.", "no usable verdict: 4 of 4")]
)
@in_threads
def test_a_careless_model_does_no_better_than_chance(judge, model, known, reply, sign):
    model.always = reply
    printed = measure(known, "--upstream", "scripted-openai", "--model", "careless")
    assert "careless 50%" in printed
    assert sign in printed


@in_threads
def test_a_bad_file_or_a_spent_cap_is_explained(judge, known):
    with pytest.raises(CommandError, match=r"Stopped after 0 of 2.*cap"):
        measure(known, "--cap-tokens", 10)
    known.write_text(known.read_text() + '\n{"task": "x"}')
    with pytest.raises(CommandError, match="Line 3: entries"):
        measure(known)


@needs_shared
def test_the_baselines_on_real_patches():
    printed = measure(SHARED / "models/patches.jsonl", "--baselines-only")
    for line in ("74 tasks", "random 46%", "shortest patch 38%", "longest patch 61%", "tests 67%"):
        assert line in printed
