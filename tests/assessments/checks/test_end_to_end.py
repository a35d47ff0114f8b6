"""A real server, a real runner in bubblewrap, and a candidate with the real set-up script."""

import io
import json
import zipfile

import httpx
import pytest

from tests.support.install import Install
from tests.support.project_folder import Folder
from tests.support.sandboxes import MANIFEST, TASK, needs, write_task
from tests.support.services import eventually

pytestmark = [pytest.mark.slow, needs("bwrap", "git")]

RIGHT = TASK["solution/tab.py"]
STEPS = [
    RIGHT,
    "def half(amount):\n    return int(amount / 2) if amount > 0 else 0\n",
    RIGHT + "# Mended.\n",
    "import sample_absent_package\n" + RIGHT,
]


def test_from_a_task_folder_to_the_curve(tmp_path):
    with Install(tmp_path / "install", XDG_CACHE_HOME=str(tmp_path)) as install:
        install.start()
        # Other plugins of this environment would only slow each job.
        manifest = MANIFEST.replace('"python3', '"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python3')
        task = write_task(tmp_path / "task", {"task.toml": manifest})
        install.run("import_task", task, "--slug", "half")
        terms = {"upstreams": [install.add_upstream(install.url)], "record_workspace": True}
        install.api.patch("assessments/half/", json=terms).raise_for_status()
        token = install.run("runner_token", "sample").stdout.split()[-1]
        install.environment["HERMES_RUNNER_TOKEN"] = token
        install.spawn("runner", "--url", install.url, "--sandbox", "bubblewrap")

        candidate = install.enrol("half").consent().start()
        folder = Folder(tmp_path, install.url)
        folder.set_up(candidate.key)
        folder.script("starter")
        for text in STEPS:
            folder.write("tab.py", text.encode())
            folder.run("true")
        folder.write("tab.py", STEPS[2].encode())
        folder.write("test_tab.py", b"def test_even(): assert False, 'never run'\n")
        folder.script("submit", "--yes")

        def read(route):
            return install.api.get(f"enrollments/{candidate.id}/{route}/").json()

        def finished():
            rows = read("checks")["results"]
            done = [row for row in rows if row["state"] not in ("queued", "running")]
            return len(done) == 1 + len(read("snapshots")["results"]) and rows

        submitted, *along = eventually(finished, 180)
        assert (submitted["version"], submitted["passed"], submitted["total"]) == (1, 2, 2)
        assert read("submission")["changed_tests"] == ["test_tab.py"]
        assert [(row["passed"], row["cause"]) for row in along[:4]] == [
            (2, ""),
            (1, ""),
            (2, ""),
            (None, "missing_module"),
        ]
        assert "assert 0 == -2" in along[1]["tests"][0]["message"]
        moments = {moment["kind"]: moment["snapshot"] for moment in read("moments")["results"]}
        assert moments["checks_broke"] == along[1]["snapshot"]
        assert moments["checks_fixed"] == along[2]["snapshot"]

        decision = f"enrollments/{candidate.id}/decision/"
        install.api.put(decision, json={"decision": "advance"}).raise_for_status()
        download = httpx.get(f"{candidate.link}export/", timeout=60).content
        with zipfile.ZipFile(io.BytesIO(download)) as export:
            assert json.loads(export.read("data.json"))["checks"][0]["passed"] == 2
            assert not [name for name in export.namelist() if b"test_refund" in export.read(name)]
