"""The whole project behind a submission: what the candidate started from, with their diff on it."""

from collections.abc import Iterator
from dataclasses import replace

from assessments.lib.trees import Tree
from assessments.models.enrollment import Enrollment
from assessments.models.snapshots import Snapshot, SnapshotChange
from assessments.models.submission import Submission
from assessments.snapshots.store import snapshot_tree
from assessments.submission.patching import apply_diff
from assessments.submission.starters import current_tree, given_starter, starter_tree


def starting_tree(enrollment: Enrollment) -> Tree:
    """The starter. Where Hermes has none, the starting point that the script sent."""
    starter = starter_tree(enrollment)
    return starter if starter.files else _reported_start(enrollment) or starter


def submission_tree(submission: Submission) -> Tree:
    """`altered` names whatever could not be rebuilt exactly."""
    if submission.snapshot:
        tree = snapshot_project(submission.snapshot)
        return replace(tree, altered=tree.altered | _changed_elsewhere(submission.snapshot))
    results = []
    for base in _bases(submission.enrollment):
        tree, misfits = apply_diff(base, bytes(submission.diff))
        if not misfits:
            return tree
        results.append((misfits, tree))
    return min(results, key=lambda result: result[0])[1]


def snapshot_project(snapshot: Snapshot) -> Tree:
    """Its tree, and the starter's own copy of what snapshots leave out, such as large data."""
    tree, starter = snapshot_tree(snapshot), starter_tree(snapshot.enrollment)
    left_out = {each["path"] for each in snapshot.left_out}
    folders = tuple(path for path in left_out if path.endswith("/"))
    back = {
        path: file
        for path, file in starter.files.items()
        if path not in tree.files and (path in left_out or path.startswith(folders))
    }
    given = {file.digest for file in back.values()}

    def load(digests: list[str]) -> dict[str, bytes]:
        own = tree.load([digest for digest in digests if digest not in given])
        return {**own, **starter.load([digest for digest in digests if digest in given])}

    return replace(tree, files=tree.files | back, load=load) if back else tree


def _changed_elsewhere(snapshot: Snapshot) -> dict[str, str]:
    """A snapshot is of one folder. These paths were last changed in another, and differ there."""
    earlier = snapshot.enrollment.snapshots.filter(number__gt=0, taken_at__lte=snapshot.taken_at)
    others = earlier.exclude(worktree=snapshot.worktree)
    heads = dict(others.order_by("number").values_list("worktree", "pk"))
    if not heads:
        return {}
    changes = SnapshotChange.objects.filter(snapshot__in=earlier).order_by("snapshot__number")
    last_changed_in = dict(changes.values_list("path", "snapshot__worktree"))
    here, start = snapshot_tree(snapshot).files, starting_tree(snapshot.enrollment).files
    found = {}
    for head in others.filter(pk__in=heads.values()):
        there, name = snapshot_tree(head).files, head.worktree
        folder = f"the worktree {name}" if name else "the project's own folder"
        for path, worktree in last_changed_in.items():
            if worktree == name and there.get(path) not in (here.get(path), start.get(path)):
                found[path] = f"Its last change was made in {folder}, and is not in this version."
    return found


def _reported_start(enrollment: Enrollment) -> Tree | None:
    start = enrollment.snapshots.filter(is_start=True, worktree="").last()
    tree = start and snapshot_tree(start)
    return tree if tree and tree.files else None


def _bases(enrollment: Enrollment) -> Iterator[Tree]:
    """What the diff may have been made against, the likeliest first."""
    yield starting_tree(enrollment)
    if reported := _reported_start(enrollment):
        yield reported
    if (current := current_tree(enrollment.assessment)).files:
        yield current
    tree, root = given_starter(enrollment).unpacked
    if root:
        # Unpacked by hand, with its wrapping folder.
        yield replace(tree, files={root + path: file for path, file in tree.files.items()})
    elif len({path.partition("/")[0] for path in tree.files}) == 1:
        # The first release's script dropped any single top folder.
        inner = {path.partition("/")[2] or path: file for path, file in tree.files.items()}
        yield replace(tree, files=inner)
