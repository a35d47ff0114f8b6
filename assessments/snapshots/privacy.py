"""Erasing, exporting and removing a passage from snapshots, in steps that can be repeated."""

from collections.abc import Iterable, Iterator
from typing import Any
from uuid import UUID

from django.core.serializers.json import DjangoJSONEncoder
from django.db import transaction
from django.db.models import QuerySet

from assessments.intake import Intake
from assessments.lib import trees
from assessments.lib.trees import File, Tree
from assessments.models.enrollment import Enrollment
from assessments.models.snapshots import Blob, BlobKey, Snapshot, SnapshotChange, SnapshotState
from assessments.snapshots import attribution, store
from assessments.snapshots.blobs import Blobs, New, new_secret
from assessments.snapshots.store import Manifest, snapshot_tree
from assessments.submission.starters import intake_for, starter_tree
from proxy.archive.pacing import delete_in_steps, paced

_INDEX = "snapshots/index.json"


def erase_snapshots(enrollment_id: UUID) -> None:
    """Call outside a transaction, once the erasure has begun. The files go with the first step."""
    keys = BlobKey.objects.filter(enrollment=enrollment_id)
    if not keys.update(secret=b""):
        return
    SnapshotState.objects.filter(pk=enrollment_id).delete()
    delete_in_steps(SnapshotChange.objects.filter(snapshot__enrollment=enrollment_id))
    delete_in_steps(Snapshot.objects.filter(enrollment=enrollment_id))
    _destroy(keys)


def _destroy(keys: QuerySet[BlobKey]) -> None:
    keys.update(secret=b"")
    delete_in_steps(Blob.objects.filter(key__in=keys))
    keys.delete()


def holds_passage(enrollment: Enrollment, passage: str) -> bool:
    """Whether any snapshot has it in a file, a path or a commit message. Writes nothing."""
    if enrollment.blob_keys.count() > 1:
        return True  # A removal was cut short.
    rewriter = _Rewriter(enrollment, passage)
    return any(rewriter.would_change(snapshot) for snapshot in enrollment.snapshots.all())


def remove_passage(enrollment: Enrollment, passage: str) -> None:
    """Call outside a transaction. All is copied, without it, under a new key, and the old one is
    destroyed. Uploads wait meanwhile, and a call after a crash goes on from where it stopped.
    """
    keys = BlobKey.objects.filter(enrollment=enrollment).order_by("pk")
    with transaction.atomic():
        enrollment.lock_and_reload()
        if enrollment.content_erased_at or not keys.exists():
            return
        if keys.count() == 1:
            keys.create(enrollment=enrollment, secret=new_secret())
            SnapshotState.objects.filter(pk=enrollment.pk).update(stored_bytes=0)
        blobs = Blobs(max(keys.values_list("pk", flat=True)))
    rewriter = _Rewriter(enrollment, passage)
    for snapshot in paced(enrollment.snapshots.exclude(key=blobs.key_id)):
        rewriter.move(snapshot, blobs)
    attribution.forget(enrollment.pk)
    attribution.refresh(enrollment.pk)
    _destroy(keys.exclude(pk=blobs.key_id))


class _Rewriter:
    def __init__(self, enrollment: Enrollment, passage: str) -> None:
        self.intake: Intake = intake_for(enrollment, passage)
        self.starter = starter_tree(enrollment)
        # What each path and content that has been met turned into.
        self.done: dict[tuple[str, File], tuple[str, File]] = {}
        self.last: Snapshot | None = None
        self.manifest = Manifest()

    def would_change(self, snapshot: Snapshot) -> bool:
        tree = snapshot_tree(snapshot)
        changed = [old != self.done[old] for old, _ in self._filtered(tree)]
        labels = self._labels(snapshot)
        return any(changed) or labels != {name: getattr(snapshot, name) for name in labels}

    def move(self, snapshot: Snapshot, blobs: Blobs) -> None:
        source = Blobs(snapshot.key_id)
        old, earlier = store.read_manifest(snapshot, source), self.manifest.files
        blobs.write(
            New(content, earlier[path].digest if path in earlier else None)
            for (path, _), content in self._filtered(Tree(old.files, source.read))
        )
        self.manifest = Manifest()
        for entry in old.files.items():
            path, self.manifest.files[self.done[entry][0]] = self.done[entry]
            if entry != self.done[entry] or entry[0] in old.filtered:
                self.manifest.filtered[path] = trees.FILTERED
        store.write_manifest(snapshot, self.manifest, blobs, self.last)
        moved = {name: getattr(snapshot, name) for name in ("key_id", "manifest", "tree_hash")}
        Snapshot.objects.filter(pk=snapshot.pk).update(**moved, **self._labels(snapshot))
        self.last = snapshot

    def _filtered(self, tree: Tree) -> Iterator[tuple[tuple[str, File], bytes]]:
        """The files that have not been met, each with its new content."""
        unmet = [path for path, _ in tree.files.items() - self.done.keys()]
        for path, file, content in tree.contents(unmet):
            given = self.starter.read(path) if path in self.starter.files else None
            kept = self.intake.file(content, starter=given)
            new = File(trees.digest_of(kept), len(kept), file.mode)
            self.done[path, file] = store.filtered_path(path, self.intake.text), new
            yield (path, file), kept

    def _labels(self, snapshot: Snapshot) -> dict[str, Any]:
        clean, commit = self.intake.text, snapshot.commit
        return {
            "worktree": clean(snapshot.worktree)[:200],
            "commit": commit and {**commit, "message": clean(commit["message"])},
            "left_out": [{**each, "path": clean(each["path"])} for each in snapshot.left_out],
            "file_ages": {
                store.filtered_path(path, clean): age for path, age in snapshot.file_ages.items()
            },
        }


def export_sections(enrollment: Enrollment) -> dict[str, Any]:
    """The short ones. `export_files` gives the snapshots themselves."""
    runs = enrollment.own_test_runs.values(
        "snapshot_id", "started_at", "ended_at", "command", "exit_code", "verdict", "output"
    )
    count = enrollment.snapshots.count()
    return {
        "snapshots": {"count": count, "file": _INDEX} if count else None,
        "own_test_runs": list(runs),
        "snapshot_notes": list(
            enrollment.snapshot_notes.values("snapshot_id", "written_at", "text")
        ),
        "watch_periods": list(enrollment.watch_periods.values("started_at", "ended_at")),
    }


def export_files(enrollment: Enrollment) -> Iterator[tuple[str, Iterable[str | bytes]]]:
    """Each distinct file once, and an index of what each snapshot changed in the one before."""
    attribution.refresh(enrollment.pk, wait=True)
    index, written = [], set()
    heads: dict[str, tuple[UUID | None, dict[str, File]]] = {}
    for snapshot in list(enrollment.snapshots.prefetch_related("changes")):
        tree = snapshot_tree(snapshot)
        base, before = heads.get(snapshot.worktree) or heads.get("") or (None, {})
        changed = dict(tree.files.items() - before.items())
        for _, file, content in tree.contents(changed):
            if file.digest not in written:
                written.add(file.digest)
                yield _exported_name(file), [content]
        origins = {change.path: change.origin for change in snapshot.changes.all()}
        files = [
            {"path": path, "mode": file.mode, "file": _exported_name(file)}
            for path, file in sorted(changed.items())
        ]
        fields = ("id", "number", "taken_at", "received_at", "worktree", "is_start", "commit")
        row = {name: getattr(snapshot, name) for name in (*fields, "left_out")}
        deleted = sorted(before.keys() - tree.files.keys())
        index.append(row | {"base": base, "files": files, "deleted": deleted, "origins": origins})
        heads[snapshot.worktree] = snapshot.pk, tree.files
    if index:
        encoder = DjangoJSONEncoder(ensure_ascii=False, indent=1)
        yield _INDEX, [encoder.encode(index)]


def _exported_name(file: File) -> str:
    return f"snapshots/files/{file.digest}"
