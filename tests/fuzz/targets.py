"""The parsers that Hermes wrote itself: for each, inputs to start from and what must hold.

A target takes any bytes. It may raise nothing, and its assertions compare two ways of reading.
"""

import asyncio
import gzip
import json
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from assessments.diffs.parser import DiffError, parse_diff
from assessments.lib import trees
from assessments.lib.errors import Refused
from assessments.snapshots import uploads
from assessments.submission.patching import apply_diff
from assessments.transcript.test_runs import Outcome, read_run, runs_tests
from proxy.gateway.connections import BrokenReply, Connection, Origin
from proxy.protocols import routes
from proxy.protocols.inspection import inspect_request
from proxy.protocols.reading import read_reply
from proxy.protocols.values import is_storable
from proxy.protocols.watching import watch
from tests.support import wire

RECORDED_RUNS = Path(__file__).parents[1] / "assessments/transcript/test_runs/recorded"
SSE = "text/event-stream"


class Target(NamedTuple):
    check: Callable[[bytes], None]
    seeds: Callable[[], list[bytes]]


def pieces(data, size):
    return [data[a:b] for a, b in pairwise([*range(0, len(data), size), len(data)])]


OLD = b"one\ntwo\nthree\n"
BASE = trees.Tree(
    {"a.py": trees.File(trees.digest_of(OLD), len(OLD), trees.FILE)},
    lambda digests: dict.fromkeys(digests, OLD),
)


def check_diff(data):
    try:
        changes = parse_diff(data)
    except DiffError as error:
        assert is_storable(str(error))
        return
    for change in changes:
        assert change.path and is_storable(change.path + change.old_path)
        assert all(is_storable(line.text) for line in change.lines)
    tree, _ = apply_diff(BASE, data)
    for path, file in tree.files.items():
        trees.check_path(path)
        assert len(tree.load([file.digest])[file.digest]) == file.size


def diff_seeds():
    edit = "--- a/a.py\n+++ b/a.py\n@@ -1,3 +1,3 @@ f\n one\n-two\n+2\n three\n"
    git = f"diff --git a/a.py b/a.py\nindex 1..2 100644\n{edit}\\ No newline at end of file\n"
    texts = [
        edit,
        git,
        git.replace("\n", "\r\n"),
        "\x1b[1m" + git,
        f"From {'a' * 40} Mon\nSubject: x\n\n{git}-- \n2.39\n" * 2,
        'diff --git a/a.py "b/\\303\\251"\nrename from a.py\nrename to "\\303\\251"\n',
        "diff --git a/a.py b/a.py\nold mode 100644\nnew mode 100755\n",
        "diff --git a/l b/l\nnew file mode 120000\n--- /dev/null\n+++ b/l\n@@ -0,0 +1 @@\n+a.py\n",
        "diff --git a/a.py b/a.py\ndeleted file mode 100644\n",
        "diff --git a/b b/b\nnew file mode 100644\nGIT binary patch\nliteral 1\nIcmZPo000310RR91\n",
        "diff --git a/a.py b/a.py\nGIT binary patch\ndelta 4\nLc$_ojo5%$K0$BjS\n",
    ]
    return [*map(str.encode, texts), git.encode("utf-16")]


def _inspection(path, body):
    return inspect_request(routes.match("POST", path.partition("?")[0]), wire.encode(body))


# The last is Cursor's: a Responses body on the chat route.
CALLS = [sample.call(stream=streamed) for sample in wire.SAMPLES for streamed in (True, False)]
CALLS.append((wire.CHAT.call(stream=True)[0], wire.RESPONSES.call(stream=True)[1]))
INSPECTIONS = [_inspection(*call) for call in CALLS]


def _watched(inspection, content_type, chunks):
    watcher = watch(inspection, content_type)
    passed = b"".join(map(watcher.feed, chunks)) + watcher.close()
    assert is_storable(watcher.model + watcher.error + "".join(watcher.take_ids()))
    return watcher.usage, watcher.finished, watcher.fault, passed.strip()


def check_stream(data):
    """The first byte chooses the call, and the second where the network splits the reply."""
    call, size = data[:2].ljust(2, b"\0")
    inspection, body = INSPECTIONS[call % len(INSPECTIONS)], data[2:]
    content_type = SSE if inspection.streamed and call < 128 else "application/json"
    whole = _watched(inspection, content_type, [body])
    split = _watched(inspection, content_type, pieces(body, size + 1))
    # A line end of two bytes may be split, which moves it to the next event.
    assert whole == split or b"\r" in body
    read_reply(inspection.route.protocol, body, content_type)


def stream_seeds():
    bodies = [body for each in wire.SAMPLES for body in (b"".join(each.events), each.whole)]
    bodies.append(b"".join(wire.RESPONSES.events))
    failure = wire.event({"type": "error", "error": {"type": "overloaded_error", "message": "x"}})
    return [
        bytes([call, 40]) + reply
        for call, body in enumerate(bodies)
        for reply in (body, body[: body.find(b"\n\n") + 2] + failure)
    ]


class _Transport(asyncio.Transport):
    closed = paused = False

    def writelines(self, data):
        pass

    def abort(self):
        self.closed = True

    def is_closing(self):
        return self.closed

    def pause_reading(self):
        self.paused = True

    def resume_reading(self):
        self.paused = False


async def _fetched(chunks):
    """The status and body, or None for a broken reply. No socket is opened."""
    connection, transport = Connection(Origin("provider.test", 80, False)), _Transport()
    connection.connection_made(transport)

    async def fetch():
        with suppress(BrokenReply):
            await connection.send(b"", b"")
            body = b""
            while chunk := await connection.read():
                body += chunk
            return connection.status, body

    fetching = asyncio.create_task(fetch())
    for chunk in chunks:
        await asyncio.sleep(0)
        assert not transport.paused or fetching.done(), "Reading was never resumed."
        if not transport.closed:
            connection.data_received(chunk)
    await asyncio.sleep(0)
    connection.connection_lost(None)
    await asyncio.sleep(0)
    assert fetching.done(), "The call still waits, though the connection is gone."
    return fetching.result()


def check_http_reply(data):
    async def compare():
        whole = await _fetched([data[1:]])
        split = await _fetched(pieces(data[1:], sum(data[:1]) + 8))
        assert whole == split or None in (whole, split)

    asyncio.run(compare())


def http_reply_seeds():
    ok, packed = b"HTTP/1.1 200 OK\r\n", gzip.compress(b"hello" * 40_000, mtime=0)
    replies = [
        ok + b"Content-Length: 5\r\nKeep-Alive: timeout=5\r\n\r\nhello",
        ok + b"Transfer-Encoding: chunked\r\n\r\n2;x=y\r\nhe\r\n3\r\nllo\r\n0\r\nA: b\r\n\r\n",
        ok + b"Content-Encoding: gzip\r\nContent-Length: %d\r\n\r\n%s" % (len(packed), packed),
        b"HTTP/1.0 429 Slow\r\nRetry-After: 1\r\n\r\nuntil the end",
        b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 204 None\r\n\r\n" + ok + b"\r\n",
        b"HTTP/1.1 101 Other\r\nConnection: upgrade\r\nUpgrade: h2c\r\n\r\n",
    ]
    return [b"\0" + reply for reply in replies]


def check_test_run(data):
    """The first byte is the exit status, the first line the command, and the rest its output."""
    command, _, output = data[1:].decode(errors="replace").partition("\n")
    status = data[0] if data and data[0] < 255 else None
    command = command.replace("\v", "\n")
    if (run := read_run(command, output, status)) is None:
        assert not runs_tests(command)
        return
    assert min(run.passed_count, run.failed_count) >= 0 and len(run.label) < 100
    assert run.outcome is Outcome.FAILED or not run.failed_count


def run_seeds():
    files = sorted(RECORDED_RUNS.glob("*.jsonl"))
    runs = [json.loads(line) for file in files for line in file.read_bytes().splitlines()[::6]]
    return [
        bytes([(run["exit_status"] or 0) % 256])
        + f"{run['command']}\n{run['output'][-600:]}".encode(errors="replace")
        for run in runs
    ]


def check_upload(data):
    """The bytes are read as they are and compressed, since a mutation rarely keeps gzip whole."""
    for sent in (data, gzip.compress(data, 1)):
        try:
            record, contents = uploads.read_upload(sent)
        except Refused as refusal:
            assert is_storable(str(refusal))
            continue
        present = [entry for entry in getattr(record, "files", []) if not entry.deleted]
        assert {entry.path: entry.size for entry in present} == {
            path: len(content) for path, content in contents.items()
        }
        for path in contents:
            assert is_storable(path) and not {"", ".", ".."} & set(path.split("/"))


def upload_seeds():
    now, uuid = "2026-01-05T10:00:00Z", "0" * 32
    files = [
        {"path": "a/b.py", "size": 3, "modified_at": now},
        {"path": "a/l", "size": 4, "mode": "120000"},
        {"path": "c", "deleted": True},
    ]
    left_out, commit = [{"path": "d", "reason": "large"}], {"id": "ab", "message": "m"}
    records = [
        ({"kind": "snapshot", "parent": uuid, "files": files, "commit": commit}, b"x=1b.py"),
        ({"kind": "start", "root": "/p", "left_out": left_out, "unchanged_at": now}, b""),
        ({"kind": "test", "started_at": now, "command": "t", "exit_code": 1, "output": "o"}, b""),
        ({"kind": "watching", "since": now}, b""),
    ]
    plain = [
        wire.encode({"id": uuid, "taken_at": now, **fields}) + b"\n" + contents
        for fields, contents in records
    ]
    return [*plain, gzip.compress(plain[0], mtime=0)]


TARGETS = {
    "diff": Target(check_diff, diff_seeds),
    "stream": Target(check_stream, stream_seeds),
    "http_reply": Target(check_http_reply, http_reply_seeds),
    "test_run": Target(check_test_run, run_seeds),
    "upload": Target(check_upload, upload_seeds),
}
