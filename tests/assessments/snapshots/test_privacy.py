import io
import json
import sqlite3
import zipfile
from contextlib import closing

import pytest

from assessments import audit
from assessments.lib.errors import Conflict
from assessments.models.retention import RightsRequest, Scope
from assessments.models.snapshots import Blob, BlobKey, Snapshot
from assessments.privacy import erasure, passages
from assessments.privacy.export import export_chunks
from assessments.snapshots import blobs, history, privacy
from assessments.snapshots.notes import set_note
from assessments.snapshots.store import snapshot_tree
from proxy.archive.passages import REMOVED_MARK
from proxy.models.secrets import encrypt
from tests.support.snapshots import run_tests, send, snap, watched_candidate

PASSAGE = "bank PIN is 73914"


@pytest.fixture
def session(watched, agent):
    snap(watched, {"a.py": "x = 1\n"}, agent.at(1), start=True)
    files = {"a.py": f"x = 1\n# {PASSAGE}\n", "wide.txt": PASSAGE.encode("utf-16")}
    snap(watched, files, agent.at(10))
    files = {"a.py": "x = 2\n", f"{PASSAGE}/b.py": "y = 1\n"}
    set_note(snap(watched, files, agent.at(20), commit=f"My {PASSAGE}"), f"Oops: {PASSAGE}")
    run_tests(watched, "pytest", f"{PASSAGE}\n1 passed in 0.1s")
    return watched


def exported(enrollment):
    archive = zipfile.ZipFile(io.BytesIO(b"".join(export_chunks(enrollment))))
    return {name: archive.read(name) for name in archive.namelist()}


def ask_removal(enrollment):
    asked = {"kind": RightsRequest.Kind.PASSAGE, "passage_encrypted": encrypt(PASSAGE)}
    return enrollment.rights_requests.create(**asked, due_at=enrollment.deadline)


def test_the_export_rebuilds_every_snapshot(session):
    files = exported(session)
    projects = {None: {}}
    for row in json.loads(files["snapshots/index.json"]):
        kept = {p: c for p, c in projects[row["base"]].items() if p not in row["deleted"]}
        projects[row["id"]] = kept | {each["path"]: files[each["file"]] for each in row["files"]}

    for snapshot in session.snapshots.all():
        held = {path: content for path, _, content in snapshot_tree(snapshot).contents()}
        assert projects[str(snapshot.pk)] == held
    data = json.loads(files["data.json"])
    assert data["own_test_runs"][0]["verdict"] == "passed"
    assert data["snapshot_notes"][0]["text"] == f"Oops: {PASSAGE}"


def test_a_passage_leaves_every_copy_even_after_a_crash(session, monkeypatch, transactional_db):
    old_key, request, move = BlobKey.objects.get(), ask_removal(session), privacy._Rewriter.move

    def crash(rewriter, snapshot, store):
        if snapshot.commit:
            raise SystemExit
        move(rewriter, snapshot, store)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(privacy._Rewriter, "move", crash)
        passages.remove_waiting_passages()
    assert send(session).status_code == 503
    passages.remove_waiting_passages()
    later = snap(session, {"c.py": f"# {PASSAGE}\n"})

    request.refresh_from_db()
    assert request.answer == passages.REMOVED
    assert b"73914" not in b"".join(exported(session).values()).replace(b"\0", b"")
    assert not BlobKey.objects.filter(pk=old_key.pk).exists()
    first = snapshot_tree(history.step(session, 1))
    assert first.read("a.py") == f"x = 1\n# {REMOVED_MARK}\n".encode()
    assert set(first.altered) == {"a.py", "wide.txt"}
    assert set(snapshot_tree(later).files) == {"a.py", "wide.txt", "c.py", f"{REMOVED_MARK}/b.py"}
    assert "73914" not in str(list(history.steps(session).values("changes__path", "file_ages")))


def test_a_hold_keeps_them(session):
    session.legal_hold = True
    session.save()
    ask_removal(session)
    passages.remove_waiting_passages()
    with pytest.raises(Conflict):
        erasure.begin(session, Scope.CONTENT, "requested", audit.SYSTEM)

    assert PASSAGE.encode() in snapshot_tree(history.step(session, 1)).read("a.py")


def test_erasure_takes_one_candidates_and_nothing_comes_back(session, transactional_db):
    other = watched_candidate(session.assessment, "Bo Other", "bo@example.com")
    kept = snap(other, {"a.py": "x = 1\n"})
    receipt = erasure.begin(session, Scope.CONTENT, "requested", audit.SYSTEM)
    assert send(session).status_code == 401
    erasure.finish()

    receipt.refresh_from_db()
    assert receipt.counts["snapshots"] == 3
    assert list(Snapshot.objects.all()) == [kept]
    assert set(Blob.objects.values_list("key__enrollment", flat=True)) == {other.pk}
    assert not session.own_test_runs.exists()
    assert snapshot_tree(kept).read("a.py") == b"x = 1\n"


def test_a_destroyed_key_leaves_no_copy_in_sqlite_without_a_rewrite(tmp_path):
    secrets = [blobs.new_secret() for _ in range(300)]
    with closing(sqlite3.connect(tmp_path / "keys", isolation_level=None)) as db:
        db.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA secure_delete=ON; PRAGMA synchronous=OFF;"
            "CREATE TABLE k (id INTEGER PRIMARY KEY, secret BLOB, enrollment CHAR(32))"
        )
        # Out of order, so that rows move between pages.
        for n in sorted(range(300), key=lambda n: n * 37 % 300):
            db.execute("INSERT INTO k VALUES (?, ?, ?)", (n, secrets[n], "e" * 32))
        db.execute("UPDATE k SET secret = x'' WHERE id % 3 > 0")
        db.execute("DELETE FROM k WHERE id % 3 > 0")
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        held = b"".join(path.read_bytes() for path in tmp_path.glob("keys*"))

    assert [n for n, secret in enumerate(secrets) if secret[-32:] in held] == [*range(0, 300, 3)]
