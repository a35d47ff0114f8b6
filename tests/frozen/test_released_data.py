"""What each release stored still opens, whole."""

import base64
import io
import json
import zipfile
from pathlib import Path

import pytest

from tests.frozen.comparing import losses
from tests.frozen.freeze import IN_THE_JOURNAL, row_counts, unpacked
from tests.support.install import Install

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/expected.json"))
# These differ from one export to the next.
OF_THE_MOMENT = ("exported_at", "access_log")


def test_losses_are_noticed():
    old = {"a": [{"b": 1, "c": None}], "d": [1]}
    assert losses(old, {"a": [{"b": 1, "c": None, "new": 2}], "d": [1]}) == []
    assert losses(old, {"a": [{"b": 2}], "d": []}) == [".a[].b", ".a[].c", ".d"]
    assert RELEASES


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_data_folder_opens_whole_and_exports_all_that_it_did(release, tmp_path):
    expected = json.loads((release / "expected.json").read_text())
    with Install(tmp_path) as install:
        if install.postgres:
            install.run("restore", release / "data.zip")
        else:
            zipfile.ZipFile(release / "data.zip").extractall(install.data_dir)
        # No worker, which would apply retention periods that have long since passed.
        install.serve("--only", "web")
        api = install.client(expected["token"])

        if not install.postgres:
            assert losses(expected["rows"], row_counts(install.data_dir)) == []
        assert (
            losses(expected["replies"], {r: api.get(r).json() for r in expected["replies"]}) == []
        )
        assert api.get(install.url + expected["candidate_path"]).status_code == 200
        assert install.client(expected["candidate_key"]).get("me/").status_code == 200
        for route, files in expected.get("archives", {}).items():
            assert unpacked(api.get(route).content) == files != {}
        for task in release.glob("task.zip"):
            content = base64.b64encode(task.read_bytes()).decode()
            assert api.post("assessments/again/task/", json={"content": content}).status_code == 201

        then = zipfile.ZipFile(release / "export.zip")
        now = zipfile.ZipFile(io.BytesIO(api.get(expected["export"]).content))
        assert then.testzip() is None
        data = json.loads(then.read("data.json"))
        held = {name: value for name, value in data.items() if name not in OF_THE_MOMENT}
        assert losses(held, json.loads(now.read("data.json"))) == []
        files = [row[f"{way}_file"] for row in data["exchanges"] for way in ("request", "response")]
        for name in [*files, *(row["file"] for row in data["submissions"])]:
            assert now.read(name) == then.read(name) != b""

        install.run("shell", "--command", "from proxy.archive.persist import drain; drain()")
        people = api.get("enrollments/").json()["results"]
        visitor = next(person["id"] for person in people if "Visitor" in person["name"])
        assert IN_THE_JOURNAL in api.get(f"enrollments/{visitor}/exchanges/").text
        install.run("verify")
