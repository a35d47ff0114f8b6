"""Goes through snapshots in order, numbering them and following each line. It writes nothing."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from uuid import UUID

import msgspec

from assessments.lib.trees import Tree
from assessments.models.snapshots import ChangeOrigin, Snapshot, SnapshotChange
from assessments.snapshots import evidence
from assessments.snapshots.blobs import Blobs
from assessments.snapshots.evidence import Call, Cause, Difference
from assessments.snapshots.line_origins import FROM_THE_START, Mark, content_key, pack, stored_marks
from assessments.snapshots.store import snapshot_tree
from assessments.submission import comparing
from assessments.submission.comparing import Changed
from assessments.transcript.line_matching import LineIndex, fingerprint

MAX_REMEMBERED_LINES = 200_000
_REMOVED = "/"


class Progress(msgspec.Struct):
    """All that is needed to go on from one snapshot to the next. It holds no content."""

    # How many snapshots have been passed, and the time of the last.
    passed: int = 0
    until: datetime | None = None
    number: int = 0
    start_id: UUID | None = None
    start_hash: str = ""
    # By worktree, the snapshot that the next is compared with, and its time.
    heads: dict[str, tuple[UUID, datetime]] = {}
    # By a line's hash, its mark and the worktree that has it, for when it turns up elsewhere.
    lines: dict[int, tuple[int, int, str]] = {}
    # The hashes of each path and content that a file has had.
    versions: set[int] = set()
    # Edits that have appeared, and when.
    spent: dict[str, datetime] = {}


class Replay:
    def __init__(self, enrollment_id: UUID, progress: Progress) -> None:
        self.enrollment_id, self.progress = enrollment_id, progress
        self._stored_until = progress.number
        oldest = min((at for _, at in progress.heads.values()), default=None)
        since = oldest and oldest - 2 * evidence.MAX_CALL
        progress.spent = {id_: at for id_, at in progress.spent.items() if not since or at > since}
        self._calls = evidence.calls_since(enrollment_id, since)
        # By worktree.
        self._pending: dict[str, tuple[int, list[Call]]] = {}
        self._trees: dict[str, Tree] = {}
        # By digest.
        self._marks: dict[str, list[Mark]] = {}
        self._blobs: Blobs | None = None

    def step(self, snapshot: Snapshot) -> list[SnapshotChange]:
        """Set the snapshot's derived fields, and return its changes, unsaved."""
        progress, worktree = self.progress, snapshot.worktree
        progress.passed, progress.until = progress.passed + 1, snapshot.taken_at
        snapshot.number = snapshot.previous_id = snapshot.turn_id = snapshot.prompt_id = None
        snapshot.origin, snapshot.added, snapshot.removed, snapshot.sources = "", 0, 0, []
        head = progress.heads.get(worktree)
        if snapshot.is_start and not worktree:
            if head and snapshot.tree_hash == progress.start_hash:
                return []  # Set-up ran again.
            progress.start_id, progress.start_hash = snapshot.pk, snapshot.tree_hash
        new, changes = self._tree(snapshot), []
        if not snapshot.is_start:
            beside = worktree if head else ""
            old, head = self._head_tree(beside), progress.heads.get(beside)
            changed = comparing.changed_files(old, new)
            if not (changed or snapshot.commit):
                return []
            progress.number += 1
            snapshot.number, snapshot.previous_id = progress.number, head[0] if head else None
            changes = self._changes(snapshot, old, new, changed)
        progress.heads[worktree], self._trees[worktree] = (snapshot.pk, snapshot.taken_at), new
        return changes

    def _tree(self, snapshot: Snapshot | None) -> Tree:
        if snapshot and not (self._blobs and self._blobs.key_id == snapshot.key_id):
            self._blobs = Blobs(snapshot.key_id)
        return snapshot_tree(snapshot, self._blobs)

    def _head_tree(self, worktree: str) -> Tree:
        if worktree not in self._trees:
            head = self.progress.heads.get(worktree)
            self._trees[worktree] = self._tree(Snapshot.objects.get(pk=head[0]) if head else None)
        return self._trees[worktree]

    def _calls_for(self, snapshot: Snapshot) -> list[Call]:
        """Those that may have acted since the snapshot before, in this worktree."""
        reached, pending = self._pending.get(snapshot.worktree, (0, []))
        calls, head = self._calls, self.progress.heads.get(snapshot.worktree)
        while reached < len(calls) and evidence.could_explain(calls[reached], snapshot.taken_at):
            pending.append(calls[reached])
            reached += 1
        pending = [
            call
            for call in pending
            if (not head or call.expires_at >= head[1])
            and str(call.write.turn_id) not in self.progress.spent
        ]
        self._pending[snapshot.worktree] = reached, pending
        return pending

    def _changes(
        self, snapshot: Snapshot, old: Tree, new: Tree, changed: list[Changed]
    ) -> list[SnapshotChange]:
        calls = self._calls_for(snapshot)
        was = {p: c for p, _, c in old.contents(c.old_path for c in changed if c.status != "added")}
        now = {p: c for p, _, c in new.contents(c.path for c in changed if c.status != "deleted")}
        files = []
        # Every removal first, so that a line which moves between files is recognised.
        for each in changed:
            before, after = was.get(each.old_path, b""), now.get(each.path, b"")
            binary = comparing.is_binary(before) or comparing.is_binary(after)
            old_lines, new_lines = (comparing.text_lines(data) or [] for data in (before, after))
            split = [comparing.split_lines(content) for content in (before, after)]
            kept = [] if binary else comparing.kept_lines(*split)
            difference = Difference(each, old_lines, new_lines, kept)
            marks = self._marks_of(old, each.old_path, len(difference.old))
            for i in (i for gone, _ in difference.blocks() for i in gone):
                self._remember(difference.old[i], marks[i], _REMOVED)
            files.append((difference, marks, binary))
        sources: dict[Cause, int] = {}
        changes, causes = [], []
        for difference, marks, binary in files:
            verdict = evidence.judge(difference, snapshot, calls)
            self.progress.spent.update(dict.fromkeys(verdict.spent, snapshot.taken_at))
            path, old_path, status = difference.changed
            change = SnapshotChange(snapshot=snapshot, path=path, old_path=old_path, status=status)
            if not binary:
                change.added = len(difference.new) - len(difference.kept)
                change.removed = len(difference.old) - len(difference.kept)
            if file := new.files.get(path):
                if _version(path, new) in self.progress.versions:
                    # A revert, or a merge from a worktree.
                    followed = self._marks_of(new, path, len(difference.new))
                else:
                    followed = self._follow(snapshot, difference, marks, verdict.lines, sources)
                self._marks[file.digest], change.lines = followed, pack(followed)
                change.content_key = content_key(self.enrollment_id, file.digest)
            self.progress.versions.update({_version(old_path, old), _version(path, new)} - {0})
            _summarise(change, verdict.causes)
            changes.append(change)
            causes += verdict.causes
        _summarise(snapshot, causes)
        snapshot.sources = [list(cause) for cause in sources]
        snapshot.added = sum(change.added or 0 for change in changes)
        snapshot.removed = sum(change.removed or 0 for change in changes)
        return changes

    def _marks_of(self, tree: Tree, path: str, length: int) -> list[Mark]:
        if not length:
            return []
        digest = tree.files[path].digest
        marks = self._marks.get(digest)
        if marks is None and self._stored_until:
            marks = stored_marks(self.enrollment_id, digest, self._stored_until)
        return marks or [FROM_THE_START] * length

    def _follow(
        self,
        snapshot: Snapshot,
        difference: Difference,
        before: list[Mark],
        causes: dict[int, Cause | None],
        sources: dict[Cause, int],
    ) -> list[Mark]:
        """A line that stayed, moved, was reformatted or came back keeps the mark that it had."""
        marks = {j: before[i] for j, i in _carried(difference).items()}
        marks.update((j, before[i]) for i, j in difference.kept)
        for j, cause in causes.items():
            if j not in marks:
                known = self.progress.lines.get(_hash(difference.new[j]))
                if known and known[2] != snapshot.worktree:
                    marks[j] = Mark(*known[:2])
                else:
                    source = sources.setdefault(cause, len(sources) + 1) if cause else 0
                    marks[j] = Mark(self.progress.number, source)
        for j in causes:
            self._remember(difference.new[j], marks[j], snapshot.worktree)
        return [marks[j] for j in range(len(difference.new))]

    def _remember(self, line: str, mark: Mark, worktree: str) -> None:
        lines = self.progress.lines
        if (key := _hash(line)) and (len(lines) < MAX_REMEMBERED_LINES or key in lines):
            lines[key] = (*mark, worktree)


def _carried(difference: Difference) -> dict[int, int]:
    """Old indexes by new, for changed lines that only moved or were reformatted."""
    blocks = list(difference.blocks())
    gone = _with_brackets((indexes for indexes, _ in blocks), difference.old)
    fresh = _with_brackets((indexes for _, indexes in blocks), difference.new)
    if not (gone and fresh):
        return {}
    index = LineIndex([difference.new[j] for j in fresh], min_characters=1)
    found = index.carried_from([difference.old[i] for i in gone])
    return {fresh[j]: gone[i] for j, i in found.items()}


def _with_brackets(ranges: Iterable[range], lines: list[str]) -> list[int]:
    """A wrapped statement's closing bracket may be aligned with another's, and look unchanged."""
    indexes: set[int] = set()
    for each in filter(None, ranges):
        indexes.update(each)
        after = lines[each.stop] if each.stop < len(lines) else ""
        if after.strip() and not evidence.has_words(after):
            indexes.add(each.stop)
    return sorted(indexes)


def _hash(line: str) -> int:
    """0 for a line too short to be recognised."""
    return _short_hash(fingerprint(line))


def _version(path: str, tree: Tree) -> int:
    return _short_hash(tree.files[path].digest + path) if path in tree.files else 0


def _short_hash(key: str) -> int:
    return int.from_bytes(hashlib.blake2b(key.encode(), digest_size=8).digest()) if key else 0


def _summarise(row: Snapshot | SnapshotChange, causes: list[Cause | None]) -> None:
    agents = Counter(filter(None, causes))
    if agents:
        turn, prompt, _ = max(agents, key=lambda cause: (not cause.by_timing, agents[cause]))
        row.turn_id, row.prompt_id = UUID(turn), UUID(prompt) if prompt else None
        row.origin = ChangeOrigin.MIXED if None in causes else ChangeOrigin.AGENT
    elif causes:
        row.origin = ChangeOrigin.OUTSIDE
