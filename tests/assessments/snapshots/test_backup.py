import io
import zipfile
from datetime import UTC, datetime
from uuid import uuid4

import pytest

from assessments.snapshots.uploads import MEDIA_TYPE
from tests.support.install import Install
from tests.support.snapshots import body_of

pytestmark = pytest.mark.slow

VERSIONS = [b"def split():\n" + b"    pass\n" * count for count in (1, 2, 3)]


def send(install, candidate, kind, parent, content):
    files = [{"path": "tab.py", "size": len(content)}]
    record = {"id": uuid4(), "kind": kind, "parent": parent, "files": files}
    body = body_of(record | {"taken_at": datetime.now(UTC)}, content)
    with install.client(candidate.key) as client:
        reply = client.post("me/snapshots/", content=body, headers={"Content-Type": MEDIA_TYPE})
    assert reply.status_code == 201, reply.text
    return record["id"]


def listed(install, candidate):
    """Each snapshot, with the file as its archive has it."""
    route = f"enrollments/{candidate.id}/snapshots/"
    return [
        (row, zipfile.ZipFile(io.BytesIO(archive.content)).read("tab.py"))
        for row in install.api.get(route).json()["results"]
        for archive in [install.api.get(f"{route}{row['id']}/archive/")]
    ]


@pytest.mark.parametrize("size", ["embedded", "scaled"])
def test_restored_snapshots_read_back_and_can_be_built_on(tmp_path, size):
    backup = tmp_path / "backup.zip"
    with Install(tmp_path / "old", "embedded") as old:
        old.serve("--only", "web")
        slug = old.add_assessment(old.add_upstream(old.url), record_workspace=True)
        candidate = old.enrol(slug).consent().start()
        start = send(old, candidate, "start", None, VERSIONS[0])
        last = send(old, candidate, "snapshot", start, VERSIONS[1])
        before = listed(old, candidate)
        old.run("backup", backup)

    with Install(tmp_path / "new", size) as new:
        new.run("restore", backup)
        new.api = new.client(old.api.headers["Authorization"].split()[1])
        new.serve("--only", "web")
        assert listed(new, candidate) == before

        send(new, candidate, "snapshot", last, VERSIONS[2])
        after = listed(new, candidate)
        assert [content for _, content in after] == VERSIONS[1:]
        assert [row["files"][0]["added"] for row, _ in after] == [1, 1]
