"""The difference between two trees, as the type that the diff parser gives."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rapidfuzz.distance import LCSseq

from assessments.diffs.changes import FileChange, Hunk, Line, Status
from assessments.lib.trees import Tree

# Aligning takes one bit for each pair of lines. Larger files are aligned a part at a time.
MAX_ALIGNED_LINES = 10_000
# Past this many deleted or added files, only a file that is unchanged counts as renamed.
MAX_RENAME_CANDIDATES = 100
_MAX_FILES_WITH_A_LINE = 5


class Changed(NamedTuple):
    """`path` is the file's last name if it was deleted."""

    path: str
    old_path: str
    status: Status


def split_lines(content: bytes) -> list[bytes]:
    """With their line feeds, which alone end a line, as in git."""
    *ended, last = content.split(b"\n")
    return [line + b"\n" for line in ended] + ([last] if last else [])


def is_binary(content: bytes) -> bool:
    return b"\0" in content


def text_lines(content: bytes) -> list[str] | None:
    return None if is_binary(content) else [_shown(line) for line in split_lines(content)]


def kept_lines(old: Sequence[bytes], new: Sequence[bytes]) -> list[tuple[int, int]]:
    """The indexes, in each, of the lines that stayed."""
    ids = {line: id_ for id_, line in enumerate(set(old) & set(new))}
    in_old, in_new = ([n for n, line in enumerate(each) if line in ids] for each in (old, new))
    a, b = [ids[old[n]] for n in in_old], [ids[new[n]] for n in in_new]
    kept: list[tuple[int, int]] = []
    i = j = 0
    while i < len(a) and j < len(b):
        edits = LCSseq.editops(a[i : i + MAX_ALIGNED_LINES], b[j : j + MAX_ALIGNED_LINES])
        blocks = edits.as_matching_blocks()
        pairs = [(i + m.a + n, j + m.b + n) for m in blocks for n in range(m.size)]
        kept += [(in_old[x], in_new[y]) for x, y in pairs]
        if max(len(a) - i, len(b) - j) <= MAX_ALIGNED_LINES:
            break
        x, y = pairs[-1] if pairs else (i, j)
        if max(x - i, y - j) < MAX_ALIGNED_LINES // 2:
            x, y = i + MAX_ALIGNED_LINES // 2, j + MAX_ALIGNED_LINES // 2
        i, j = x + 1, y + 1
    return kept


def changed_files(old: Tree, new: Tree) -> list[Changed]:
    differing = {path for path, _ in old.files.items() ^ new.files.items()}
    gone, fresh = sorted(differing - new.files.keys()), sorted(differing - old.files.keys())
    renames = _renames(old, new, gone, fresh)
    moved = set(renames.values())
    return sorted(
        [
            *(Changed(p, p, "modified") for p in differing if p in old.files and p in new.files),
            *(Changed(p, p, "deleted") for p in gone if p not in moved),
            *(Changed(p, p, "added") for p in fresh if p not in renames),
            *(Changed(p, old_path, "renamed") for p, old_path in renames.items()),
        ]
    )


def file_diff(old: Tree, new: Tree, changed: Changed, context: int | None = 3) -> FileChange:
    """With `context` None, one hunk holds the whole file."""
    before, after = old.files.get(changed.old_path), new.files.get(changed.path)
    change = FileChange(*changed, blob=after.digest if after else "")
    if not (before and after and before.mode == after.mode):
        change.old_mode, change.new_mode = (file.mode if file else "" for file in (before, after))
    was = old.read(changed.old_path) if before else b""
    now = new.read(changed.path) if after else b""
    if is_binary(was) or is_binary(now):
        change.binary = True
    else:
        change.hunks = hunks(split_lines(was), split_lines(now), context)
    return change


def hunks(old: list[bytes], new: list[bytes], context: int | None) -> list[Hunk]:
    lines = list(_aligned(old, new))
    spans = [[0, len(lines)]] if context is None and lines else []
    for index, line in enumerate(lines):
        if context is not None and line.sign != " ":
            if not spans or index - context > spans[-1][1]:
                spans.append([max(index - context, 0), 0])
            spans[-1][1] = index + context + 1
    return [Hunk(_header(lines[start:end]), "", lines[start:end]) for start, end in spans]


def _aligned(old: list[bytes], new: list[bytes]) -> Iterator[Line]:
    i = j = 0
    for x, y in [*kept_lines(old, new), (len(old), len(new))]:
        for n in range(i, x):
            yield Line("-", _shown(old[n]), n + 1, None, not old[n].endswith(b"\n"))
        for n in range(j, y):
            yield Line("+", _shown(new[n]), None, n + 1, not new[n].endswith(b"\n"))
        if x < len(old):
            yield Line(" ", _shown(old[x]), x + 1, y + 1, not old[x].endswith(b"\n"))
        i, j = x + 1, y + 1


def _header(lines: list[Line]) -> str:
    old = [line.old_number for line in lines if line.old_number]
    new = [line.new_number for line in lines if line.new_number]
    return f"@@ -{old[0] if old else 0},{len(old)} +{new[0] if new else 0},{len(new)} @@"


def _shown(line: bytes) -> str:
    return line.removesuffix(b"\n").decode(errors="replace")


def _renames(old: Tree, new: Tree, gone: list[str], fresh: list[str]) -> dict[str, str]:
    """Old paths by new. As in git, half of a file must have stayed."""
    renames = {}
    by_digest = defaultdict(list)
    for path in reversed(gone):
        by_digest[old.files[path].digest].append(path)
    for path in fresh:
        if new.files[path].size and (same := by_digest.get(new.files[path].digest)):
            renames[path] = same.pop()
    gone = [path for paths in by_digest.values() for path in paths]
    fresh = [path for path in fresh if path not in renames]
    if not gone or not fresh or max(len(gone), len(fresh)) > MAX_RENAME_CANDIDATES:
        return renames
    holders = defaultdict(list)
    for path, _, content in old.contents(gone):
        for line in set(split_lines(content)):
            holders[line].append(path)
    taken: set[str] = set()
    for path, file, content in new.contents(fresh):
        shared: Counter[str] = Counter()
        for line in set(split_lines(content)):
            for holder in holders.get(line, ())[:_MAX_FILES_WITH_A_LINE]:
                shared[holder] += len(line)
        for holder, size in sorted(shared.items(), key=lambda item: (-item[1], item[0])):
            if holder not in taken and 2 * size >= max(file.size, old.files[holder].size):
                renames[path] = holder
                taken.add(holder)
                break
    return renames
