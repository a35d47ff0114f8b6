import gzip
import io
import zipfile
from datetime import timedelta
from uuid import uuid4

import pytest
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from assessments import audit
from assessments.enrollment import lifecycle
from assessments.enrollment.enrol import enrol
from assessments.enrollment.notice import notice_for
from assessments.enrollment.terms import needs_new_consent
from assessments.lib.errors import Refused
from assessments.models.snapshots import Blob, Snapshot
from assessments.snapshots import blobs, uploads
from assessments.snapshots.store import snapshot_tree
from assessments.submission.submit import submit
from proxy.archive.codec import DamagedBody
from tests.support.cast import api_for, api_with, consent
from tests.support.snapshots import body_of, run_tests, send, snap, watched_candidate

URL = "/api/v1/me/snapshots/"
ONE = [{"path": "a.py", "size": 2}]
DIFF = "diff --git a/a b/a\nnew file mode 100644\n"


def test_the_staff_api_lists_changes_and_gives_each_project(watched, agent, reviewer, outsider):
    snap(watched, {"a.py": "one\n", "logo.png": b"\0\1"}, agent.at(1), start=True)
    first = snap(watched, {"a.py": "one\ntwo\n", "logo.png": b"\0\2"}, agent.at(5))
    snap(watched, {"a.py": None}, agent.at(9), commit="Drop it")
    url, api = f"/api/v1/enrollments/{watched.pk}/snapshots/", api_for(reviewer)

    rows = api.get(url).json()["results"]
    assert [row["commit"] for row in rows] == [None, {"message": "Drop it"}]
    assert [(f["path"], f["added"], f["removed"], f["origin"]) for f in rows[0]["files"]] == [
        ("a.py", 1, 0, "outside"),
        ("logo.png", None, None, "outside"),
    ]
    archive = zipfile.ZipFile(io.BytesIO(api.get(f"{url}{first.pk}/archive/").getvalue()))
    assert {name: archive.read(name) for name in archive.namelist()} == {
        "a.py": b"one\ntwo\n",
        "logo.png": b"\0\2",
    }
    assert watched.audit_entries.get(action="exported", user=reviewer).detail == "snapshot"
    assert api_for(outsider).get(url).status_code == 404


def test_a_blind_reviewer_gets_no_name(watched, reviewer):
    watched.assessment.blind_review = True
    watched.assessment.save()
    name = "Quillfeather"
    left_out = [{"path": f"{name}.bin", "reason": "large_file"}]
    files = {f"{name}.md": f"By Ada {name}\n", "wide.txt": f"Ada {name}".encode("utf-16")}
    step = snap(watched, files, commit=f"Ada {name}", worktree=name, left_out=left_out)
    url, api = f"/api/v1/enrollments/{watched.pk}/snapshots/", api_for(reviewer)

    listing = api.get(url)
    assert len(listing.data["results"]) == 1
    assert name not in listing.content.decode()
    archive = zipfile.ZipFile(io.BytesIO(api.get(f"{url}{step.pk}/archive/").getvalue()))
    held = [path.encode() + archive.read(path).replace(b"\0", b"") for path in archive.namelist()]
    assert len(held) == 2
    assert name.encode() not in b"".join(held)


def test_sending_twice_changes_nothing_and_ids_stay_within_a_candidate(watched):
    other, id_ = watched_candidate(watched.assessment, "Bo Other", "bo@example.com"), uuid4()
    for sender, content in ((watched, b"1\n"), (watched, b"2\n"), (other, b"3\n")):
        assert send(sender, id=id_, files=ONE, content=content).status_code == 201

    assert [snapshot_tree(s).read("a.py") for s in Snapshot.objects.all()] == [b"1\n", b"3\n"]


def test_an_unknown_parent_asks_for_the_whole_project(watched):
    reply = send(watched, parent=uuid4())
    assert (reply.status_code, reply.data["code"]) == (409, "unknown_parent")


def test_a_time_in_the_future_becomes_now_and_order_follows_the_parent(watched):
    first = snap(watched, {"a": "1"}, timezone.now() + timedelta(days=1))
    second = snap(watched, {"a": "2"}, timezone.now() - timedelta(minutes=5))

    assert first.taken_at == second.taken_at <= timezone.now()
    assert (first.number, second.number) == (1, 2)


def test_only_a_notice_that_names_snapshots_covers_them(candidate, assessment):
    before = notice_for(assessment)
    assessment.record_workspace = True
    assessment.save()
    candidate.refresh_from_db()
    sent = {"files": ONE, "content": b"1\n", "taken_at": timezone.now() + timedelta(seconds=1)}

    assert "napshot" not in before.text
    assert "Snapshots of your project's files" in notice_for(assessment).text
    assert not api_with(candidate.key).get(URL).data["enabled"]
    assert send(candidate, **sent).status_code == 403
    assert needs_new_consent(candidate)

    lifecycle.accept_new_terms(candidate, shown_sha256=notice_for(assessment).sha256)
    assert send(candidate, **sent).status_code == 201


def test_none_on_the_unrecorded_route_before_start_or_after_submitting(watched, agent):
    unrecorded, waiting = (
        enrol(watched.assessment, name=name, email=f"{name}@example.com", actor=audit.SYSTEM)
        for name in ("una", "wim")
    )
    unrecorded.key, waiting.key = consent(unrecorded, recorded=False), consent(waiting)
    lifecycle.start(unrecorded)
    submit(watched, DIFF, arrived_at=agent.at(100))

    for sender in (unrecorded, waiting, watched):
        assert send(sender, files=ONE, content=b"1\n").status_code == 403
    assert send(watched, taken_at=agent.at(-5)).status_code == 403
    assert send(watched, taken_at=agent.at(99)).status_code == 201
    assert Snapshot.objects.count() == 1


def test_bad_uploads_are_refused_with_the_cause(watched):
    def link(target, path="docs/link"):
        return [{"path": path, "mode": "120000", "size": len(target)}], target

    paths = ["../a", "/a", "a/../../b", "a//b", "C:/a", "a\\b", ".git/config", "x/.GIT/a", "a\n"]
    large = [{"path": str(n), "size": 10**6} for n in range(26)]
    cases = [
        *(([{"path": path}], b"", 400, "path") for path in paths),
        *((*link(to), 400, "link") for to in (b"/a", b"../../a", b"b/../..", b"")),
        ([{"path": "a"}, {"path": "a-b"}, {"path": "a/b"}], b"", 400, "under a file"),
        (ONE * 2, b"1\n2\n", 400, "twice"),
        (ONE, b"1", 400, "add up"),
        (ONE, b"123", 400, "add up"),
        ([{"path": "a", "mode": "160000"}], b"", 400, "mode"),
        ([{"path": "a", "size": 10**6 + 1}], b"", 413, "1 MB"),
        (large, b"", 413, "25 MB"),
        ([{"path": str(n)} for n in range(10_001)], b"", 413, "10,000 files"),
    ]
    for files, content, status, cause in cases:
        reply = send(watched, files=files, content=content)
        assert (reply.status_code, cause in reply.data["detail"]) == (status, True), files[0]
    for body, status in ((b"{}", 400), (gzip.compress(b" " * 5_000_000), 413)):
        reply = api_with(watched.key).post(URL, body, content_type=uploads.MEDIA_TYPE)
        assert reply.status_code == status
    assert not Blob.objects.exists()
    files, content = link(b"../README.md")
    assert send(watched, files=files, content=content).status_code == 201


def test_the_limits_hold_for_the_whole_project_and_store(watched, monkeypatch):
    snap(watched, {"a": "1", "b": "2"})
    monkeypatch.setattr(uploads, "MAX_FILES", 2)
    assert send(watched, parent=watched.heads[""], files=[{"path": "c"}]).status_code == 413
    monkeypatch.setattr(blobs, "MAX_STORED_BYTES", 10)
    assert "the limit" in send(watched, files=ONE, content=b"3\n").data["detail"]


VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=8) | st.just("0001-01-01T00:00:00+14:00"),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["path", "size", "mode", "modified_at"]), inner)
    ),
    max_leaves=6,
)


@settings(max_examples=40)
@given(
    st.dictionaries(st.sampled_from(["files", "left_out", "commit", "taken_at", "kind"]), VALUES),
    st.binary(max_size=6),
    st.integers(0, 200),
)
def test_any_upload_is_read_or_refused(fields, content, cut):
    record = {"id": uuid4(), "kind": "snapshot", "taken_at": timezone.now()} | fields
    try:
        read, contents = uploads.read_upload(body_of(record, content)[: cut or None])
    except Refused:
        return
    assert (read.id, b"".join(contents.values())) == (record["id"], content)


def test_secrets_are_blanked_everywhere_and_the_tree_says_so(watched):
    key = "sk-ant-api03-" + "aB3dE9" * 8
    step = snap(watched, {".env": f"KEY={key}\n", "a.py": "x = 1\n"}, commit=f"Use {watched.key}")
    run = run_tests(watched, f"KEY={key} pytest -q", f"{key}\n1 failed, 4 passed in 0.1s", 1)

    tree = snapshot_tree(step)
    assert (tree.read(".env"), list(tree.altered)) == (b"KEY=[redacted: API key]\n", [".env"])
    assert watched.key not in step.commit["message"]
    assert key not in run.command + run.output
    assert (run.passed, run.tally) == (False, "1 failed, 4 passed")
    assert not snapshot_tree(snap(watched, {".env": "KEY=\n"})).altered


def test_every_version_of_a_long_history_reads_back_and_damage_is_noticed(watched):
    store = blobs.Blobs(snap(watched, {}).key_id)
    versions = [b"".join(b"line %d\n" % n for n in range(count)) for count in range(1, 75)]
    digests = [blobs.digest_of(content) for content in versions]
    for content, replaces in zip(versions, [None, *digests], strict=False):
        store.write([blobs.New(content, replaces)])

    assert [store.read([digest])[digest] for digest in digests] == versions
    Blob.objects.filter(position=64).update(data=b"x" * 40)
    with pytest.raises(DamagedBody):
        store.read(digests[-1:])


def test_what_was_spooled_during_a_withdrawal_is_refused_after_it_is_undone(watched):
    snap(watched, {"a.py": "a = 1\n"}, start=True)
    lifecycle.withdraw(watched)
    meanwhile = timezone.now()
    lifecycle.undo_withdrawal(watched)
    run = {"command": "pytest", "exit_code": 0, "output": "", "started_at": meanwhile}
    assert "had withdrawn" in send(watched, "test", taken_at=meanwhile, **run).text
    assert send(watched, "test", **run).status_code == 201
