"""Stores the set-up script's records. Sending one again changes nothing."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from uuid import UUID, uuid4, uuid5

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from assessments import masking
from assessments.enrollment.keys import holds_key
from assessments.enrollment.lifecycle import was_withdrawn_at
from assessments.enrollment.standing import work_ended_at
from assessments.enrollment.terms import records_workspace
from assessments.intake import Intake
from assessments.lib import trees
from assessments.lib.errors import Conflict, Refused
from assessments.lib.trees import File
from assessments.models.enrollment import Enrollment
from assessments.models.snapshots import BlobKey, OwnTestRun, Snapshot, SnapshotState
from assessments.snapshots import store, uploads
from assessments.snapshots.blobs import Blobs, KeyReplaced, New, new_secret
from assessments.snapshots.store import Manifest
from assessments.snapshots.uploads import OverLimit, SnapshotRecord, StartRecord
from assessments.submission.starters import intake_for, starter_tree
from assessments.transcript.test_runs import read_run
from proxy.protocols.values import storable

MAX_SNAPSHOTS = 20_000
MAX_TEST_RUNS = 2_000
MAX_WATCH_PERIODS = 5_000
MAX_MESSAGE_CHARS = 10_000
MAX_OUTPUT_CHARS = 20_000
# A change of more files than this is timed as a whole.
MAX_TIMED_FILES = 200


class NotRecording(Refused):
    """The candidate has not agreed to snapshots, or not to any from that time."""


class UnknownParent(Conflict):
    pass


def check_recording(enrollment: Enrollment) -> datetime:
    """Returns the time of Start."""
    if not (records_workspace(enrollment) and holds_key(enrollment)):
        raise NotRecording("Snapshots are off: the notice that you accepted does not cover them.")
    if not enrollment.started_at:
        raise NotRecording("Snapshots begin when you press Start on your assessment page.")
    return enrollment.started_at


def record(enrollment: Enrollment, sent: uploads.Record, contents: Mapping[str, bytes]) -> UUID:
    """Returns the stored row's id."""
    started_at, now = check_recording(enrollment), timezone.now()
    end = work_ended_at(enrollment) or now
    id_ = _own_id(enrollment, sent.id)
    if isinstance(sent, uploads.WatchingRecord):
        _record_watching(enrollment, id_, max(sent.since, started_at), min(sent.taken_at, end))
        return id_
    is_snapshot = isinstance(sent, SnapshotRecord)
    if (enrollment.snapshots if is_snapshot else enrollment.own_test_runs).filter(pk=id_).exists():
        return id_
    # The starting point may be older than Start.
    at = min(max(sent.taken_at, started_at) if type(sent) is StartRecord else sent.taken_at, now)
    if not started_at <= at <= end:
        raise NotRecording("Only work from Start until the submission or deadline is recorded.")
    if was_withdrawn_at(enrollment, at):
        raise NotRecording("Nothing is recorded from the time when you had withdrawn.")
    if isinstance(sent, SnapshotRecord):
        _record_snapshot(enrollment, Snapshot(id_, taken_at=at, received_at=now), sent, contents)
    else:
        _record_test_run(enrollment, id_, at, sent)
    return id_


def record_files(
    enrollment: Enrollment,
    files: Mapping[str, bytes],
    taken_at: datetime,
    commit: str | None = None,
    is_start: bool = False,
) -> Snapshot:
    """A whole project, for sample data."""
    sent = (StartRecord if is_start else SnapshotRecord)(
        id=uuid4(),
        taken_at=taken_at,
        files=[uploads.Entry(path, modified_at=taken_at) for path in files],
        commit=None if commit is None else uploads.Commit(message=commit),
        unchanged_at=taken_at,
    )
    return enrollment.snapshots.get(pk=record(enrollment, sent, files))


def _own_id(enrollment: Enrollment, sent: UUID) -> UUID:
    """So that one candidate's ids cannot reach another's rows."""
    return uuid5(enrollment.pk, sent.hex)


def _lock(enrollment: Enrollment) -> None:
    enrollment.lock_and_reload()
    check_recording(enrollment)


def _record_watching(enrollment: Enrollment, id_: UUID, since: datetime, until: datetime) -> None:
    periods = enrollment.watch_periods
    if since > until or periods.filter(pk=id_, ended_at__lte=until).update(ended_at=until):
        return
    with transaction.atomic():
        _lock(enrollment)
        if periods.count() >= MAX_WATCH_PERIODS:
            raise OverLimit(f"The script has been started {MAX_WATCH_PERIODS:,} times, the limit.")
        periods.get_or_create(pk=id_, defaults={"started_at": since, "ended_at": until})


def _record_test_run(
    enrollment: Enrollment, id_: UUID, at: datetime, sent: uploads.TestRunRecord
) -> None:
    intake = intake_for(enrollment)
    command = intake.text(storable(sent.command))[:MAX_MESSAGE_CHARS]
    output = intake.text(storable(sent.output))
    read = read_run(command, output, sent.exit_code, declared=True)
    assert read and enrollment.started_at
    if len(output) > MAX_OUTPUT_CHARS:
        half = MAX_OUTPUT_CHARS // 2
        output = f"{output[:half]}\n[{len(output) - 2 * half:,} characters cut]\n{output[-half:]}"
    run = OwnTestRun(id_, enrollment=enrollment, command=command, output=output, ended_at=at)
    run.started_at = min(max(sent.started_at, enrollment.started_at), at)
    run.exit_code, run.verdict, run.tally = sent.exit_code, read.outcome, read.label
    with transaction.atomic():
        _lock(enrollment)
        if intake.is_outdated():
            raise KeyReplaced
        if enrollment.own_test_runs.count() >= MAX_TEST_RUNS:
            raise OverLimit(f"{MAX_TEST_RUNS:,} test runs have been recorded, which is the limit.")
        if sent.snapshot:
            run.snapshot = enrollment.snapshots.filter(
                pk=_own_id(enrollment, sent.snapshot)
            ).first()
        OwnTestRun.objects.bulk_create([run], ignore_conflicts=True)
    masking.learn(enrollment, command, output)


def _record_snapshot(
    enrollment: Enrollment, snapshot: Snapshot, sent: SnapshotRecord, contents: Mapping[str, bytes]
) -> None:
    blobs, intake = Blobs(_key_id(enrollment)), intake_for(enrollment)
    parent = (
        sent.parent and enrollment.snapshots.filter(pk=_own_id(enrollment, sent.parent)).first()
    )
    if sent.parent and not parent:
        raise UnknownParent("The snapshot that this one builds on is unknown. Send it whole.")
    # A whole project is still compressed against what is held.
    before = parent or enrollment.snapshots.last()
    earlier = store.read_manifest(before, blobs) if before else Manifest()
    manifest = Manifest(dict(earlier.files), dict(earlier.filtered)) if parent else Manifest()
    fresh = list(_apply(enrollment, intake, sent, contents, manifest, earlier))
    uploads.check_size([file.size for file in manifest.files.values()])
    if blocked := trees.blocked_paths(manifest.files):
        raise Refused(f"The path {blocked[0][:200]!r} lies under a file or a link.")
    snapshot.enrollment, snapshot.is_start = enrollment, type(sent) is StartRecord
    _describe(snapshot, sent, intake)
    if parent:
        # The script's correction of its clock varies a little, and must not change the order.
        snapshot.taken_at = max(snapshot.taken_at, parent.taken_at)
    blobs.write(fresh)
    store.write_manifest(snapshot, manifest, blobs, before)
    with transaction.atomic():
        _lock(enrollment)
        if list(enrollment.blob_keys.values_list("pk", flat=True)) != [blobs.key_id]:
            raise KeyReplaced
        if intake.is_outdated():
            raise KeyReplaced
        if not enrollment.snapshots.filter(pk=snapshot.pk).exists():
            snapshot.save(force_insert=True)
            SnapshotState.objects.filter(pk=enrollment.pk).update(received=F("received") + 1)
    if snapshot.commit or not parent:
        message = snapshot.commit["message"] if snapshot.commit else ""
        masking.learn(enrollment, storable(sent.root) + "/", message)


def _key_id(enrollment: Enrollment) -> int:
    if SnapshotState.objects.filter(pk=enrollment.pk, received__gte=MAX_SNAPSHOTS).exists():
        raise OverLimit(f"{MAX_SNAPSHOTS:,} snapshots have been recorded, which is the limit.")
    keys = BlobKey.objects.filter(enrollment=enrollment).values_list("pk", flat=True)
    ids = list(keys.all())
    if not ids:
        with transaction.atomic():
            _lock(enrollment)
            SnapshotState.objects.get_or_create(enrollment=enrollment)
            ids = list(keys.all()) or [enrollment.blob_keys.create(secret=new_secret()).pk]
    if len(ids) > 1:
        raise KeyReplaced
    return ids[0]


def _apply(
    enrollment: Enrollment,
    intake: Intake,
    sent: SnapshotRecord,
    contents: Mapping[str, bytes],
    manifest: Manifest,
    earlier: Manifest,
) -> Iterator[New]:
    """Change the manifest as the record says, and give the contents to store."""
    starter = starter_tree(enrollment)
    for entry in sent.files:
        path = store.filtered_path(entry.path, intake.text)
        manifest.files.pop(path, None)
        manifest.filtered.pop(path, None)
        if entry.deleted:
            continue
        content = contents[entry.path]
        given = starter.read(entry.path) if entry.path in starter.files else None
        kept = intake.file(content, starter=given)
        if kept != content or path != entry.path:
            manifest.filtered[path] = trees.FILTERED
        manifest.files[path] = File(trees.digest_of(kept), len(kept), entry.mode)
        replaced = earlier.files.get(path)
        yield New(kept, replaced.digest if replaced else None)


def _describe(snapshot: Snapshot, sent: SnapshotRecord, intake: Intake) -> None:
    def clean(text: str, limit: int) -> str:
        return intake.text(storable(text[: 2 * limit]))[:limit]

    at = snapshot.taken_at
    snapshot.worktree = clean(sent.worktree, 200)
    if sent.commit:
        message = clean(sent.commit.message, MAX_MESSAGE_CHARS).strip()
        snapshot.commit = {"id": sent.commit.id, "message": message}
    snapshot.left_out = [
        {
            "path": clean(each.path, trees.MAX_PATH_LENGTH),
            "reason": store.LEFT_OUT.get(each.reason, "The script left it out"),
        }
        for each in sent.left_out
    ]
    if sent.unchanged_at:
        snapshot.unchanged_at = min(max(sent.unchanged_at, at - timedelta(days=1)), at)
    if len(sent.files) <= MAX_TIMED_FILES and not snapshot.is_start:
        snapshot.file_ages = {
            store.filtered_path(entry.path, intake.text): age // timedelta(milliseconds=1)
            for entry in sent.files
            if entry.modified_at and (age := max(at - entry.modified_at, timedelta())).days < 365
        }
