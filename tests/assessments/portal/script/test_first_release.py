"""The script of version 0.1.0, as candidates may still have it, against today's server."""

from pathlib import Path

import pytest

from assessments import audit
from assessments.authoring.editing import set_starter
from assessments.enrollment import lifecycle
from assessments.models.assessment import default_reflection
from tests.support.cast import consent
from tests.support.project_folder import archive, submitted

FIRST_RELEASE = Path(__file__).with_name("first_release.py.txt")


@pytest.mark.parametrize("upgraded", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_it_sets_up_fetches_runs_and_submits(folder, assessment, invited, upgraded):
    assessment.record_workspace = True
    assessment.save()
    set_starter(assessment, "kit.zip", archive("zip", {"kit/a.py": b"one\n"}), audit.SYSTEM)
    current = folder.files()["hermes_setup.py"]
    folder.write("hermes_setup.py", FIRST_RELEASE.read_bytes())
    folder.set_up(consent(invited))
    lifecycle.start(invited)
    folder.script("starter")
    if upgraded:
        folder.write("hermes_setup.py", current)
    folder.run("echo two >> a.py")
    assert invited.snapshots.exists() == upgraded

    folder.script("submit", typed="y\nThe clock.\n\n\ny\n")
    assert submitted(invited) == {"a.py": (1, 0)}
    folder.run("echo three >> a.py")
    folder.script("submit", "--yes")
    assert invited.submissions.get(version=2).reflection == {default_reflection()[0]: "The clock."}
    folder.script("undo")
    assert set(folder.files()) == {"a.py", "hermes_setup.py"}
