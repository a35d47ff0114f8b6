"""What snapshots cost to store, to attribute and to read. The code is Python's standard library."""

import random
import sysconfig
import time
from pathlib import Path
from uuid import uuid4

import pytest
import zstandard
from django.db import connection
from django.db.models import Sum
from django.db.models.functions import Length

from assessments.lib.trees import Tree
from assessments.models.snapshots import Blob, SnapshotChange
from assessments.snapshots import attribution, history, recording, uploads
from assessments.snapshots.privacy import erase_snapshots
from assessments.snapshots.store import snapshot_tree
from assessments.submission.comparing import changed_files, file_diff
from assessments.submission.patching import write_diff
from assessments.transcript.derive import derive_turns
from tests.support.agent_calls import Agent
from tests.support.snapshots import watched_candidate

pytestmark = pytest.mark.benchmark

LIBRARY = sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py"))


class Work:
    """A project of 30 files. Each step replaces a few lines in one of them."""

    def __init__(self, assessment, name, with_agent=False):
        self.enrollment = watched_candidate(assessment, name, f"{name}@example.com")
        self.agent, self.with_agent, self.random = (
            Agent(self.enrollment),
            with_agent,
            random.Random(1),
        )
        sources = [path.read_text("utf-8").splitlines(True) for path in LIBRARY]
        self.files = {f"src/part_{n}.py": sources[n][:120] for n in range(30)}
        self.fresh = (line for source in sources[30:] for line in source)
        self.diffs = []
        self.parent = None
        self.send(self.files, 1, uploads.StartRecord)

    def send(self, paths, seconds, kind=uploads.SnapshotRecord):
        at = self.agent.at(seconds)
        files = [uploads.Entry(path, modified_at=at) for path in paths]
        sent = kind(id=uuid4(), taken_at=at, parent=self.parent, files=files, unchanged_at=at)
        recording.record(self.enrollment, sent, self.texts(paths))
        self.parent = sent.id

    def texts(self, paths):
        return {path: "".join(self.files[path]).encode() for path in paths}

    def do(self, count, most_removed=5):
        for step in range(count):
            path, seconds = self.random.choice(list(self.files)), 10 + step * 3000 / count
            before, lines = Tree.of(self.texts([path])), self.files[path]
            at = self.random.randrange(len(lines))
            gone = slice(at, at + self.random.randint(1, most_removed))
            old = "".join(lines[gone])
            new = [next(self.fresh) for _ in range(self.random.randint(0, 11))]
            lines[gone] = new = [*new, f"    total += step({step})\n"]
            if self.with_agent and step % 4 == 1:
                edit = {"path": f"/work/p/{path}", "old_string": old, "new_string": "".join(new)}
                self.agent.store(seconds - 0.2, "edit", edit, lasts=0.1)
            self.send([path], seconds)
            self.diffs.append(write_diff(before, Tree.of(self.texts([path]))))
        derive_turns(self.enrollment)
        return self


def cpu(action):
    started = time.process_time()
    action()
    return time.process_time() - started


def database_bytes():
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
        else:
            cursor.execute("SELECT pg_database_size(current_database())")
        return cursor.fetchone()[0]


def test_storage(assessment):
    empty = database_bytes()
    work = Work(assessment, "storage").do(500)
    attribution.refresh(work.enrollment.pk)

    project = len(zstandard.compress(b"".join(work.texts(work.files).values())))
    diffs, packed = b"".join(work.diffs), len(zstandard.compress(b"".join(work.diffs)))
    content = Blob.objects.aggregate(n=Sum(Length("data") + Length("digest")))["n"]
    origins = SnapshotChange.objects.aggregate(n=Sum(Length("lines")))["n"]
    grown = database_bytes() - empty
    print(f"\nCompressed project {project:,} B; diffs {len(diffs):,} B, {packed:,} compressed")
    print(f"Blobs {content:,} B: {content / (project + packed):.2f} x project and compressed diffs")
    print(f"Line origins {origins:,} B")
    print(
        f"The database, with rows and indexes, grew {grown:,} B: "
        f"{grown / (project + len(diffs)):.2f} x project and diffs, "
        f"{grown / (project + packed):.2f} x with the diffs compressed"
    )
    print(f"Erasing: {cpu(lambda: erase_snapshots(work.enrollment.pk)):.2f} s of CPU")
    assert content < 3 * (project + packed)
    assert grown < 3 * (project + len(diffs))


def test_attribution_and_reading(assessment):
    def read_step(enrollment, number):
        step = history.step(enrollment, number)
        before, tree = snapshot_tree(step.previous), snapshot_tree(step)
        for changed in changed_files(before, tree):
            change = file_diff(before, tree, changed)
            history.line_origins(step, change.path, tree)

    figures = {}
    for count in (20, 200, 2000):
        # As many lines go as come, since a step's cost follows the length of its file.
        work = Work(assessment, f"size{count}", with_agent=True).do(count, most_removed=12)
        enrollment = work.enrollment
        whole = cpu(lambda e=enrollment: attribution.refresh(e.pk)) / count
        numbers = range(count - 19, count + 1)
        reading = min(
            cpu(lambda e=enrollment, ns=numbers: [read_step(e, n) for n in ns]) for _ in range(3)
        )
        origins = list(history.steps(enrollment).values_list("origin", flat=True))
        right = (
            sum(o == ("agent" if n % 4 == 1 else "outside") for n, o in enumerate(origins)) / count
        )
        work.files["new.py"] = ["x = 1\n"]
        receiving = cpu(lambda w=work: w.send(["new.py"], 3100))
        one_more = cpu(lambda e=enrollment: attribution.refresh(e.pk))
        figures[count] = whole, reading / 20
        print(
            f"\n{count} snapshots: {whole * 1000:.1f} ms each to attribute ({right:.1%} as "
            f"scripted), {one_more * 1000:.0f} ms for one more, {reading * 50:.1f} ms a step read"
        )
        print(f"Receiving one: {receiving * 1000:.0f} ms")
        assert right > 0.97
    assert figures[2000][0] < 2 * figures[200][0]
    assert figures[2000][1] < 2 * figures[20][1]
