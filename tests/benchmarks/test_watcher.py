"""What watching a project costs. Run with `pytest -m benchmark -s`."""

import random
import time

import psutil
import pytest

from tests.support.project_folder import Folder
from tests.support.services import eventually

pytestmark = pytest.mark.benchmark

IDLE_SECONDS, CHANGES = 45, 8


def cpu_seconds(process):
    """Its own, and that of every git that it has run."""
    return sum(process.cpu_times()[:4])


@pytest.mark.parametrize("files", [500, 5_000])
def test_watching_is_under_2_percent_of_a_core_and_a_change_arrives_in_5_s(server, tmp_path, files):
    upstream = server.add_upstream("https://provider.invalid/v1")
    candidate = server.enrol(server.add_assessment(upstream, record_workspace=True))
    candidate.consent().start()
    folder, chance = Folder(tmp_path, server.url), random.Random(0)
    names = [f"src/part{n // 500}/module{n // 10}/file{n}.py" for n in range(files)]
    for name in names:
        folder.write(name, b"".join(b"v = %d\n" % chance.getrandbits(60) for _ in range(60)))
    folder.git("init")
    folder.git("add", "src")
    folder.git("commit", "-qm", "Sample")
    # Nobody told git to ignore these.
    for n in range(files):
        folder.write(f"node_modules/package{n // 10}/file{n}.js", b"sample\n")
    folder.set_up(candidate.key)

    def seconds_to_arrive(number):
        folder.write(chance.choice(names), b"changed = %d\n" % number)
        began, route = time.monotonic(), f"enrollments/{candidate.id}/snapshots/"
        eventually(lambda: len(server.api.get(route).json()["results"]) == number, 120)
        return time.monotonic() - began

    with folder.spawn(folder.command("watch")) as watch:
        try:
            watch.stdout.readline()
            first = seconds_to_arrive(1)
            process = psutil.Process(watch.pid)
            spent = cpu_seconds(process)
            time.sleep(IDLE_SECONDS)
            share = (cpu_seconds(process) - spent) / IDLE_SECONDS
            delays = []
            for number in range(2, CHANGES + 2):
                time.sleep(chance.uniform(0, 6))
                delays.append(seconds_to_arrive(number))
            memory = process.memory_info().rss
        finally:
            watch.kill()
    print(
        f"\n{files:,} files: {share:.2%} of a core when idle, {memory / 1e6:.0f} MB; a change "
        f"arrives in {sum(delays) / CHANGES:.1f} s, at worst {max(delays):.1f} s; the first, "
        f"behind the whole project, in {first:.1f} s"
    )
    assert share < 0.02
    assert max(delays) < 5
