"""Snapshots sent as the set-up script sends them, through the candidate's API."""

import gzip
import json
from datetime import timedelta
from uuid import uuid4

import pytest
from django.core.serializers.json import DjangoJSONEncoder
from django.utils import timezone

from assessments.models.enrollment import Enrollment
from assessments.snapshots import uploads
from assessments.snapshots.attribution import refresh
from tests.support.cast import api_with, started


def watched_candidate(assessment, name="Ada Quillfeather", email="ada.watched@example.com"):
    """Their notice names snapshots, and they started an hour ago."""
    assessment.record_workspace = True
    assessment.save()
    enrollment = started(assessment, name, email)
    enrollment.started_at -= timedelta(hours=1)
    Enrollment.objects.filter(pk=enrollment.pk).update(started_at=enrollment.started_at)
    return enrollment


@pytest.fixture
def watched(assessment):
    return watched_candidate(assessment)


def body_of(record, content=b""):
    return gzip.compress(json.dumps(record, cls=DjangoJSONEncoder).encode() + b"\n" + content, 1)


def send(enrollment, kind="snapshot", content=b"", **fields):
    record = {"id": uuid4(), "kind": kind, "taken_at": timezone.now(), **fields}
    body = body_of(record, content)
    return api_with(enrollment.key).post(
        "/api/v1/me/snapshots/", body, content_type=uploads.MEDIA_TYPE
    )


def snap(enrollment, files, at=None, commit=None, worktree="", start=False, **fields):
    """Changes on top of the worktree's last snapshot. A file is text, bytes, or None to delete."""
    at, heads, id_ = at or timezone.now(), vars(enrollment).setdefault("heads", {}), uuid4()
    written_at = fields.pop("written_at", at)
    contents = {p: c.encode() if isinstance(c, str) else c for p, c in files.items()}
    record = {
        "id": id_,
        "taken_at": at,
        "parent": heads.get(worktree, heads.get("")),
        "worktree": worktree,
        "files": [
            {"path": path, "deleted": True}
            if content is None
            else {"path": path, "size": len(content), "modified_at": written_at}
            for path, content in contents.items()
        ],
        "commit": commit and {"id": "0" * 40, "message": commit},
        "unchanged_at": written_at - timedelta(seconds=1),
        **fields,
    }
    content = b"".join(filter(None, contents.values()))
    reply = send(enrollment, "start" if start else "snapshot", content, **record)
    assert reply.status_code == 201, reply.data
    heads[worktree] = id_
    refresh(enrollment.pk)
    return enrollment.snapshots.get(pk=reply.data["id"])


def run_tests(enrollment, command, output, exit_code=0, at=None):
    at = at or timezone.now()
    run = {"command": command, "output": output, "exit_code": exit_code}
    reply = send(enrollment, "test", taken_at=at, started_at=at - timedelta(seconds=2), **run)
    assert reply.status_code == 201, reply.data
    return enrollment.own_test_runs.get(pk=reply.data["id"])
