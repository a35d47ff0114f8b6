"""A snapshot's tree, kept as a blob that lists its files: the manifest."""

from collections.abc import Callable
from dataclasses import dataclass, field

import msgspec

from assessments.lib.trees import File, Tree, digest_of
from assessments.models.snapshots import Snapshot
from assessments.snapshots.blobs import Blobs, New

FORMAT_VERSION = 1

# Why the script left a path out. The project still runs without the first two.
LEFT_OUT = {
    "dependencies": "A folder of dependencies",
    "build_output": "Build output",
    "large_file": "Over the size limit for one file",
    "too_many_files": "Over the limit on the number of files",
    "project_too_large": "Over the size limit for the project",
    "link": "A link that points outside the project",
    "unreadable": "The script could not read it",
    "name": "Its name cannot be stored",
}
_HARMLESS = (LEFT_OUT["dependencies"], LEFT_OUT["build_output"])

_Stored = tuple[int, list[tuple[str, bytes, int, str]], dict[str, str]]


@dataclass
class Manifest:
    files: dict[str, File] = field(default_factory=dict)
    # By path, how Hermes's filter changed the content.
    filtered: dict[str, str] = field(default_factory=dict)


def filtered_path(path: str, clean: Callable[[str], str]) -> str:
    """One name at a time, so that the path stays a path."""
    return path if clean(path) == path else "/".join(map(clean, path.split("/")))


def read_manifest(snapshot: Snapshot, blobs: Blobs | None = None) -> Manifest:
    digest = bytes(snapshot.manifest).hex()
    encoded = (blobs or Blobs(snapshot.key_id)).read([digest])[digest]
    _, rows, filtered = msgspec.msgpack.decode(encoded, type=_Stored)
    return Manifest({path: File(raw.hex(), size, mode) for path, raw, size, mode in rows}, filtered)


def write_manifest(
    snapshot: Snapshot, manifest: Manifest, blobs: Blobs, before: Snapshot | None
) -> None:
    """Store it, and point the snapshot, which is not saved here, at it."""
    rows = [(p, bytes.fromhex(f.digest), f.size, f.mode) for p, f in sorted(manifest.files.items())]
    encoded = msgspec.msgpack.encode((FORMAT_VERSION, rows, manifest.filtered))
    blobs.write([New(encoded, bytes(before.manifest).hex() if before else None)])
    snapshot.key_id, snapshot.manifest = blobs.key_id, bytes.fromhex(digest_of(encoded))
    snapshot.tree_hash = Tree(manifest.files, blobs.read).hash


def snapshot_tree(snapshot: Snapshot | None, blobs: Blobs | None = None) -> Tree:
    """None stands for the empty project."""
    if snapshot is None:
        return Tree.of({})
    blobs = blobs if blobs and blobs.key_id == snapshot.key_id else Blobs(snapshot.key_id)
    manifest = read_manifest(snapshot, blobs)
    left_out = {
        each["path"]: f"Left out of snapshots. {each['reason']}."
        for each in snapshot.left_out
        if each["reason"] not in _HARMLESS
    }
    return Tree(manifest.files, blobs.read, manifest.filtered | left_out)
