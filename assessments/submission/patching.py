"""Applies a diff to a tree in memory, and writes one. Nothing touches the disk, or is run."""

import base64
import re
import zlib
from collections.abc import Iterator

from dulwich.errors import ApplyDeltaError
from dulwich.objects import Blob
from dulwich.pack import apply_delta

from assessments.diffs import parser
from assessments.diffs.changes import FileChange, Hunk
from assessments.lib import trees
from assessments.lib.errors import Refused
from assessments.lib.trees import File, Tree
from assessments.submission import comparing

# What one diff may add to a project. A small diff can copy or inflate to far more.
MAX_BUILT_BYTES = 50_000_000
# How far from its stated line a hunk is looked for.
MAX_OFFSET = 200

_MARK = re.compile(
    rb"\[(?:redacted: [A-Za-z ]{1,30}|key removed|removed at the candidate's request)]"
)
_COMMIT = re.compile(rb"^(?:From|commit) [0-9a-f]{40}", re.MULTILINE)
_TOO_MUCH = f"The diff builds over {MAX_BUILT_BYTES // 10**6} MB."
_SUBMODULE = "160000"
_QUOTED = re.compile(rb'[^ -~]|["\\]')


class DoesNotFit(Refused):
    pass


def apply_diff(base: Tree, diff: bytes) -> tuple[Tree, int]:
    """The result, and how many files' changes did not fit the base. `altered` names those."""
    files, altered = dict(base.files), dict(base.altered)
    built: dict[str, bytes] = {}

    def load(digests: list[str]) -> dict[str, bytes]:
        held = base.load([digest for digest in digests if digest not in built])
        return {**held, **{digest: built[digest] for digest in digests if digest in built}}

    room, effort, misfits = MAX_BUILT_BYTES, 0, 0
    written: set[str] = set()
    is_series = len(_COMMIT.findall(diff)) > 1
    for change in parser.parse_diff(diff, exact=True):
        path, old_path = change.path, change.old_path
        # Within one diff, git gives a rename or a copy by the state before all of it.
        is_moved = change.status in ("renamed", "copied") and not is_series
        old = (
            None if change.status == "added" else (base.files if is_moved else files).get(old_path)
        )
        try:
            trees.check_path(path)
            if _SUBMODULE in (change.new_mode, change.old_mode) or _moves_submodule(change):
                raise Refused("It is a repository of its own, whose files a diff does not hold.")
            if change.status == "deleted":
                files.pop(path, None)
                continue
            if old is None and change.status != "added":
                raise DoesNotFit("The starter lacks the file that the diff changes.")
            if room <= 0 or (old and old.size > room):
                raise Refused(_TOO_MUCH)
            # Counted first, since a change that fails costs as much as one that fits.
            effort += (old.size if old else 0) + min(_stated_size(change.binary_patch), room)
            if effort > 2 * MAX_BUILT_BYTES:
                raise Refused(_TOO_MUCH)
            content = _patched(load([old.digest])[old.digest] if old else b"", change, room)
            mode = change.new_mode or (old.mode if old else trees.FILE)
            if mode == trees.LINK:
                trees.check_link(path, content)
        except Refused as refusal:
            misfits += isinstance(refusal, DoesNotFit)
            altered[path] = f"Not rebuilt. {refusal}"
            continue
        room -= len(content)
        if change.status == "renamed" and (is_series or old_path not in written):
            files.pop(old_path, None)
        mode = mode if mode in (trees.LINK, trees.EXECUTABLE) else trees.FILE
        files[path] = File(trees.digest_of(content), len(content), mode)
        built[files[path].digest] = content
        written.add(path)
        if _MARK.search(content):
            altered[path] = trees.FILTERED
    for path in trees.blocked_paths(files):
        del files[path]
        altered[path] = "Not rebuilt. It lies under a file or a link."
    return Tree(files, load, altered), misfits


def _moves_submodule(change: FileChange) -> bool:
    first = next(change.lines, None)
    return bool(first and first.sign == "-" and first.text.startswith("Subproject commit "))


def _patched(old: bytes, change: FileChange, room: int) -> bytes:
    if change.binary:
        return _binary(old, change.binary_patch, room)
    lines = comparing.split_lines(old)
    result: list[bytes] = []
    reached = offset = 0
    for hunk in change.hunks:
        stated = _first_index(hunk)
        place = _place(lines, hunk, stated + offset, reached)
        result += lines[reached:place]
        reached, offset = place, place - stated
        sent = [_bytes(line.text, line.ends_without_newline) for line in hunk.lines]
        # Git on Windows may have taken the carriage returns out of the diff.
        crlf = bool(lines) and lines[min(place, len(lines) - 1)].endswith(b"\r\n")
        crlf = crlf and any(line.sign != "+" for line in hunk.lines)
        crlf = crlf and not any(each.endswith(b"\r\n") for each in sent)
        for line, raw in zip(hunk.lines, sent, strict=True):
            if line.sign == "+":
                result.append(raw.replace(b"\n", b"\r\n") if crlf else raw)
            elif line.sign == " ":
                result.append(lines[reached])
            reached += line.sign != "+"
    return b"".join(result + lines[reached:])


def _first_index(hunk: Hunk) -> int:
    start = int(hunk.header[4:].partition(" ")[0].partition(",")[0])
    # A hunk that only adds names the line before it.
    return start if all(line.sign == "+" for line in hunk.lines) else start - 1


def _place(lines: list[bytes], hunk: Hunk, expected: int, earliest: int) -> int:
    wanted = [_bytes(line.text, True).rstrip(b"\r") for line in hunk.lines if line.sign != "+"]
    # A long hunk is tried in fewer places, so that the work stays in proportion to the diff.
    reach = min(MAX_OFFSET, 10 * MAX_OFFSET // (len(wanted) + 1))
    for distance in range(reach + 1):
        for place in dict.fromkeys((expected - distance, expected + distance)):
            if earliest <= place <= len(lines) - len(wanted) and all(
                _same(lines[place + n].rstrip(b"\r\n"), line) for n, line in enumerate(wanted)
            ):
                return place
    raise DoesNotFit(f"The hunk `{hunk.header}` does not fit the starter's file.")


def _same(held: bytes, sent: bytes) -> bool:
    if held == sent or _MARK.search(sent) or _MARK.search(held):
        return True
    # A diff that passed through a text box or PowerShell has its accents in another encoding.
    return not held.isascii() and held.decode("ascii", "ignore") == sent.decode("ascii", "ignore")


def _bytes(text: str, unended: bool) -> bytes:
    return text.encode(errors="surrogateescape") + (b"" if unended else b"\n")


def _stated_size(patch: list[str]) -> int:
    """What a binary patch says that it unpacks to."""
    return int(patch[0].partition(" ")[2]) if patch else 0


def _binary(old: bytes, patch: list[str], room: int) -> bytes:
    if not patch:
        raise Refused("It is binary, and the diff was made without `--binary`.")
    try:
        # A line's first letter says how many bytes it holds: A is 1, and z is 52.
        sizes = [ord(line[0]) - (64 if line[0] < "a" else 70) for line in patch[1:]]
        packed = b"".join(
            base64.b85decode(line[1:])[:size] for line, size in zip(patch[1:], sizes, strict=True)
        )
        inflater = zlib.decompressobj()
        data = inflater.decompress(packed, min(_stated_size(patch) + 1, room))
        if not inflater.eof or (patch[0].startswith("delta ") and _delta_size(data) > room):
            raise Refused("Its binary patch is cut short, or too large.")
        return b"".join(apply_delta(old, data)) if patch[0].startswith("delta ") else data
    except ApplyDeltaError:
        raise DoesNotFit("Its binary patch does not fit the starter's file.") from None
    except (ValueError, IndexError, zlib.error):
        raise Refused("Its binary patch is damaged.") from None


def _delta_size(delta: bytes) -> int:
    """The result's size is the second of two numbers, written seven bits to a byte."""
    header = re.match(rb"[\x80-\xff]{0,8}[\0-\x7f]([\x80-\xff]{0,8}[\0-\x7f])", delta)
    if not header:
        raise ValueError
    return sum((byte & 0x7F) << 7 * n for n, byte in enumerate(header[1]))


def write_diff(old: Tree, new: Tree) -> bytes:
    """In git's format, within the parser's limits: the largest files are named without lines."""
    changed = comparing.changed_files(old, new)[: parser.MAX_FILES]
    parts = [
        (b"".join(_header(old, new, each)), b"".join(_body(old, new, each))) for each in changed
    ]
    size = parser.MAX_BYTES - sum(len(header) + 50 for header, _ in parts)
    count = parser.MAX_LINES - 8 * len(parts)
    for index in sorted(range(len(parts)), key=lambda index: len(parts[index][1])):
        header, body = parts[index]
        size, count = size - len(body), count - body.count(b"\n")
        if body and min(size, count) < 0:
            parts[index] = header, b"Binary files a and b differ\n"
    return b"".join(header + body for header, body in parts)


def _header(old: Tree, new: Tree, changed: comparing.Changed) -> Iterator[bytes]:
    before, after = old.files.get(changed.old_path), new.files.get(changed.path)
    yield b"diff --git %s %s\n" % (_name("a/" + changed.old_path), _name("b/" + changed.path))
    if before and after and before.mode != after.mode:
        yield f"old mode {before.mode}\nnew mode {after.mode}\n".encode()
    elif before and not after:
        yield f"deleted file mode {before.mode}\n".encode()
    elif after and not before:
        yield f"new file mode {after.mode}\n".encode()
    if changed.status == "renamed":
        yield b"rename from %s\nrename to %s\n" % (_name(changed.old_path), _name(changed.path))


def _body(old: Tree, new: Tree, changed: comparing.Changed) -> Iterator[bytes]:
    has_old, has_new = changed.status != "added", changed.status != "deleted"
    was = old.read(changed.old_path) if has_old else b""
    now = new.read(changed.path) if has_new else b""
    if was == now:
        return
    if comparing.is_binary(was) or comparing.is_binary(now):
        ids = [
            Blob.from_string(c).id if has else b"0" * 40
            for c, has in ((was, has_old), (now, has_new))
        ]
        yield b"index %s..%s\nGIT binary patch\nliteral %d\n" % (ids[0], ids[1], len(now))
        packed = zlib.compress(now)
        for piece in (packed[start : start + 52] for start in range(0, len(packed), 52)):
            letter = len(piece) + (64 if len(piece) <= 26 else 70)
            yield b"%c%s\n" % (letter, base64.b85encode(piece, pad=True))
        yield b"\n"
        return
    yield b"--- %s\n" % (_name("a/" + changed.old_path) if has_old else b"/dev/null")
    yield b"+++ %s\n" % (_name("b/" + changed.path) if has_new else b"/dev/null")
    before, after = comparing.split_lines(was), comparing.split_lines(now)
    for hunk in comparing.hunks(before, after, 3):
        yield hunk.header.encode() + b"\n"
        for line in hunk.lines:
            raw = (
                after[line.new_number - 1]
                if line.new_number
                else before[(line.old_number or 0) - 1]
            )
            yield line.sign.encode() + raw
            if line.ends_without_newline:
                yield b"\n\\ No newline at end of file\n"


def _name(path: str) -> bytes:
    raw = path.encode()
    escaped = _QUOTED.sub(lambda match: b"\\%03o" % match[0][0], raw)
    return b'"%s"' % escaped if escaped != raw or b" " in raw else raw
