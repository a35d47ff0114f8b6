"""Erasure, removal and submission, through a killed worker and on a disk that is really full."""

import subprocess
from contextlib import suppress
from datetime import UTC, datetime

import pytest

from tests.assessments.privacy.searching import traces_in
from tests.support.install import Install
from tests.support.long_session import PASSAGE, load_in
from tests.support.services import eventually
from tests.support.story import ask

pytestmark = pytest.mark.slow

# Small steps, each followed by a pause, so that a kill lands between two of them.
SLOW_WORKER = """
import time
from datetime import timedelta
from django.db import connection
from assessments.privacy import erasure, passages, purge
from proxy.archive import body_rewriting, pacing
body_rewriting.BODIES_PER_STEP = pacing.MAX_STEP_ROWS = 10
object.__setattr__(erasure.LEASE, "length", timedelta(seconds=1))
seen = []
def watch(execute, sql, *rest):
    if sql.startswith({statement!r}):
        seen.append(sql)
        if len(seen) == {count}:
            print("stopped at", {statement!r}, flush=True)
            time.sleep(600)
    return execute(sql, *rest)
with connection.execute_wrapper(watch):
    passages.remove_waiting_passages()
    purge.purge_requested()
"""
BEGIN_ERASURE = """
from assessments import audit
from assessments.models.enrollment import Enrollment
from assessments.privacy import erasure
erasure.begin(Enrollment.objects.get(), "record", "admin", audit.SYSTEM)
"""
DIFF = (
    "diff --git a/a.py b/a.py\nnew file mode 100644\n--- /dev/null\n+++ b/a.py\n@@ -0,0 +1 @@\n+x\n"
)


def kill_a_worker_at(install, statement, count, before=""):
    script = before + SLOW_WORKER.format(statement=statement, count=count)
    worker = install.spawn("shell", "--command", script)
    install.printed(f"stopped at {statement}")
    install.kill(worker)


@pytest.mark.parametrize("size", ["embedded", "scaled"])
def test_a_removal_and_an_erasure_outlive_a_killed_worker(tmp_path, provider, size):
    with Install(tmp_path, size) as install:
        install.serve("--only", "web")
        slug = install.add_assessment(install.add_upstream(provider.url))
        candidate = install.enrol(slug).consent().start()
        load_in(install, candidate.id, calls=40)
        api, transcript = install.api, f"enrollments/{candidate.id}/transcript/"
        assert PASSAGE in api.get(transcript).text

        api.post(f"{candidate.link}data/", data={"kind": "passage", "text": PASSAGE})
        kill_a_worker_at(install, 'UPDATE "proxy_body"', 15)
        assert api.get(transcript).status_code == 409
        install.run("verify")
        worker = install.spawn("worker")
        eventually(lambda: api.get("requests/").json()["results"][0]["answered_at"], 180)
        install.kill(worker)
        assert "removed at the candidate" in api.get(transcript).text
        assert traces_in(install, PASSAGE) == []

        kill_a_worker_at(install, 'DELETE FROM "proxy_body"', 3, BEGIN_ERASURE)
        assert api.get(transcript).status_code == 404
        install.spawn("worker")
        eventually(lambda: api.get("erasures/").json()["results"][0]["finished_at"], 180)
        assert api.get("erasures/").json()["results"][0]["counts"]["exchanges"] == 40
        assert traces_in(install, "Ada Sample", "Sample step") == []


@pytest.fixture
def small_disk(tmp_path):
    (folder := tmp_path / "data").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=100m,mode=700", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True, check=False).returncode:
        pytest.skip("Mounting a small file system is not permitted here")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(folder, leaving=0):
    with (folder / "filler").open("ab", buffering=0) as filler:
        with suppress(OSError):
            while True:
                filler.write(bytes(2**20))
        filler.truncate(filler.tell() - leaving)


def test_a_full_disk_delays_an_erasure_and_makes_no_submission_late(tmp_path, small_disk, provider):
    with Install(tmp_path, "embedded") as install:
        server = install.serve()
        slug = install.add_assessment(install.add_upstream(provider.url))
        leaving = install.enrol(slug, "Ada Quillfeather").consent().start()
        staying = install.enrol(slug).consent().start()
        ask(install.url, leaving.key)

        fill(small_disk, leaving=10 * 2**20)
        receipt = install.create(f"enrollments/{leaving.id}/erase/")
        assert receipt["deleted_at"] and not receipt["finished_at"]
        assert ask(install.url, staying.key) == provider.text

        fill(small_disk)
        # Large, or it could fit in the part of the log that is already on the disk.
        work = {"diff": DIFF.replace("+x", "+" + "x " * 2_000_000)}
        refused = install.client(staying.key).post("me/submission/", json=work)
        refused_at = datetime.now(UTC)
        assert (refused.status_code, "will count as received" in refused.text) == (503, True)

        install.kill(server)
        (small_disk / "filler").unlink()
        install.serve()
        stored = install.client(staying.key).post("me/submission/", json=work).json()
        assert datetime.fromisoformat(stored["submitted_at"]) < refused_at
        eventually(lambda: install.api.get("erasures/").json()["results"][0]["finished_at"], 120)
        assert traces_in(install, "Quillfeather") == []


def test_a_submission_while_postgres_is_down_keeps_its_time(tmp_path, provider):
    with Install(tmp_path, "scaled") as install:
        install.serve("--only", "web")
        slug = install.add_assessment(install.add_upstream(provider.url))
        scripted, uploading = (install.enrol(slug).consent().start() for _ in range(2))

        def send():
            return (
                install.client(scripted.key).post("me/submission/", json={"diff": DIFF}),
                install.api.post(f"{uploading.link}submit/", files={"diff": DIFF.encode()}),
            )

        install.postgres.stop()
        for refused in send():
            assert (refused.status_code, "will count as received" in refused.text) == (503, True)
        refused_at = datetime.now(UTC)

        install.postgres.start()
        send()
        for candidate in (scripted, uploading):
            stored = install.api.get(f"enrollments/{candidate.id}/submission/").json()
            assert datetime.fromisoformat(stored["submitted_at"]) < refused_at
