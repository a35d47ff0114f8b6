"""A purge and a passage's removal while others work, and the export's memory."""

import json
import os
import statistics
import time
import tracemalloc

import pytest

from assessments.privacy.export import export_chunks
from tests.support.install import Install
from tests.support.long_session import PASSAGE, in_shell, load_in
from tests.support.services import free_port
from tests.support.sessions import synthetic_session

pytestmark = pytest.mark.benchmark

CANDIDATES = int(os.getenv("HERMES_TEST_CANDIDATES", "10000"))
CALLS_EACH = 10
LONG_SESSION_CALLS = int(os.getenv("HERMES_TEST_CALLS", "1500"))
JOBS = "tests.benchmarks.retention_jobs"


@pytest.fixture
def install(tmp_path, provider):
    """With no worker, so that the measured command does the whole job."""
    with Install(tmp_path, "embedded") as install:
        install.serve("--only", "web")
        upstream = install.add_upstream(provider.url)
        install.slug = install.add_assessment(
            upstream, requests_per_minute=None, duration_minutes=600
        )
        yield install


def purge_beside_a_bystander(install):
    """Their clock runs, their tool calls a model, and an admin writes to their record."""
    bystander = install.enrol(install.slug).consent().start()
    install.serve("--only", "gateway", port=(port := free_port()))
    tool = install.client(bystander.key)
    body = {"model": "gpt-4o", "messages": [{"role": "user", "content": "Hello"}]}

    def work():
        time.sleep(0.1)
        replies = (
            tool.post(f"http://127.0.0.1:{port}/v1/chat/completions", json=body),
            install.api.patch(f"enrollments/{bystander.id}/", json={"name": f"Bo {time.time()}"}),
        )
        return [reply.raise_for_status().elapsed.total_seconds() for reply in replies]

    before, during = [work() for _ in range(50)], []
    began, purge = time.monotonic(), install.spawn(*in_shell(JOBS, "purge()"))
    while purge.poll() is None:
        during.append(work())
    figures = json.loads(install.printed(r"(?<=Figures: ).*", 1))
    figures["seconds"] = time.monotonic() - began
    for index, name in enumerate(("call", "write")):
        quiet, busy = ([pair[index] for pair in pairs] for pairs in (before, during))
        figures[f"median {name}, ratio"] = statistics.median(busy) / statistics.median(quiet)
        figures[f"slowest {name} s"] = max(busy)
        figures[f"slowest {name} before s"] = max(quiet)
    print(json.dumps({name: round(value, 2) for name, value in figures.items()}, indent=1))
    assert figures["median call, ratio"] < 2
    assert figures["most CPU in a transaction s"] < 1


def test_a_purge_of_ten_thousand_sessions_holds_nobody_up(install):
    template = install.enrol(install.slug).consent().start()
    load_in(install, template.id, CALLS_EACH)
    people = "".join(f"Sample {n},sample{n}@example.com\n" for n in range(CANDIDATES))
    (install.folder / "people.csv").write_text(f"name,email\n{people}")
    install.run("import_candidates", "people.csv", "--assessment", install.slug)
    assert install.spawn(*in_shell(JOBS, f"make_due({template.id!r})")).wait() == 0, install.log
    print(f"{(install.data_dir / 'hermes.sqlite3').stat().st_size >> 20} MB")

    purge_beside_a_bystander(install)

    done = install.run("purge", "--rewrite-now").stdout
    assert f"Erasures done: {CANDIDATES:,}." in install.log + done


def test_removing_a_passage_from_a_long_session_holds_nobody_up(install):
    candidate = install.enrol(install.slug).consent().start()
    load_in(install, candidate.id, LONG_SESSION_CALLS)
    install.api.post(f"{candidate.link}data/", data={"kind": "passage", "text": PASSAGE})

    purge_beside_a_bystander(install)

    assert "removed at the" in install.api.get(f"enrollments/{candidate.id}/transcript/").text


def test_an_exports_memory_does_not_follow_its_size(candidate, other_candidate):
    def measure(enrollment, turns):
        synthetic_session(enrollment, turns)
        tracemalloc.start()
        size = sum(map(len, export_chunks(enrollment)))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"{turns} turns: a zip of {size / 1e6:.1f} MB in {peak / 1e6:.1f} MB of memory")
        return size, peak

    small, large = measure(candidate, 2000), measure(other_candidate, 8000)
    assert large[0] / small[0] > 3.5
    assert large[1] / small[1] < 2
