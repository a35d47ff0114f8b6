"""The purge beside a working gateway, and the export's memory."""

import json
import statistics
import time
import tracemalloc

import httpx
import pytest

from assessments.privacy.export import export_chunks
from tests.support.install import Install
from tests.support.sessions import synthetic_session

pytestmark = pytest.mark.benchmark

CANDIDATES = 10_000
MAKE_DUE = """
from datetime import timedelta
from django.utils import timezone
from assessments.models.enrollment import Enrollment
then = timezone.now() - timedelta(days=500)
due = Enrollment.objects.filter(consented_at=None)
due.update(state="expired", invited_at=then, invitation_expires_at=then)
due.filter(name__endswith="0").update(consented_at=then)
"""


def test_a_purge_of_ten_thousand_does_not_stall_the_gateway(tmp_path, provider):
    with Install(tmp_path) as install:
        web = install.serve("--only", "web")
        slug = install.add_assessment(install.add_upstream(provider.url), requests_per_minute=None)
        key = install.enrol(slug).consent().key
        people = "".join(f"Sample {n},sample{n}@example.com\n" for n in range(CANDIDATES))
        (tmp_path / "people.csv").write_text(f"name,email\n{people}")
        install.run("import_candidates", tmp_path / "people.csv", "--assessment", slug)
        install.run("shell", "--command", MAKE_DUE)
        install.kill(web)
        install.serve("--only", "gateway")
        client = httpx.Client(base_url=install.url, headers={"Authorization": f"Bearer {key}"})
        body = {"model": "gpt-4o", "messages": [{"role": "user", "content": "Hello"}]}

        def call():
            time.sleep(0.02)
            reply = client.post("/v1/chat/completions", json=body).raise_for_status()
            return reply.elapsed.total_seconds() * 1000

        before, during = [call() for _ in range(300)], []
        began, purge = time.monotonic(), install.spawn("purge")
        while purge.poll() is None:
            during.append(call())

        assert f"Erasures done: {CANDIDATES:,}" in install.log
    ratio = statistics.median(during) / statistics.median(before)
    figures = {"median ratio": ratio, "slowest ms": max(during), "slowest before": max(before)}
    print(json.dumps(figures | {"purge seconds": time.monotonic() - began}))
    assert ratio < 2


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
