"""What storing costs, in space and in CPU. Run with `pytest -m benchmark -s`."""

import gzip
import time

import pytest

from assessments.enrollment.summary import refresh_summary
from proxy.archive import persist
from proxy.archive.bodies import chain_of, read_body, read_session, stored_bytes
from proxy.models import Body, Exchange
from tests.support.agent_session import agent_session
from tests.support.recording import entries

pytestmark = pytest.mark.benchmark

SESSIONS = {
    "plain": {},
    "with a side call in every turn": {"side_calls": True},
    "edited history": {"edited": True},
    "large files": {"read": 15_000},
}


def cpu_ms(work):
    began = time.process_time()
    work()
    return (time.process_time() - began) * 1000


def store_one_at_a_time(owner, session):
    """The dearest way: each half of each call in a transaction of its own. Returns CPU time."""
    spent = wire_bytes = 0
    for request, reply in session:
        wire_bytes += len(request) + len(reply)
        for entry in entries(owner, request, reply, path="/v1/messages"):
            spent += cpu_ms(lambda entry=entry: persist.store(owner.pk, [entry]))
    return spent, wire_bytes


@pytest.mark.parametrize("kind", SESSIONS)
def test_a_200_turn_session_takes_at_most_a_hundredth_of_its_wire_bytes(candidate, kind):
    spent, wire_bytes = store_one_at_a_time(candidate, agent_session(200, **SESSIONS[kind]))
    stored, exchanges = stored_bytes(candidate.pk), list(Exchange.objects.all())
    longest = max(Body.objects.filter(direction="request"), key=lambda row: len(chain_of(row.pk)))
    one = min(cpu_ms(lambda: read_body(longest.exchange_id, "request")) for _ in range(3))
    whole = cpu_ms(lambda: sum(1 for _ in read_session(exchanges)))
    summary = cpu_ms(lambda: refresh_summary(candidate.pk))
    print(
        f"\n{kind}: {wire_bytes / 1e6:.1f} MB sent, {stored / 1e3:.0f} kB stored "
        f"({stored / wire_bytes:.2%}); {spent / len(exchanges):.1f} ms to store a call, "
        f"{summary:.1f} ms to summarise; the dearest body takes {len(chain_of(longest.pk))} steps "
        f"and {one:.0f} ms, the whole session {whole:.0f} ms"
    )
    assert stored <= wire_bytes / 100
    assert one < whole / 3


def test_a_busy_worker_stores_a_call_for_about_what_gzipping_it_costs(candidate):
    session = list(agent_session(100))
    made = [e for call in session for e in entries(candidate, *call, path="/v1/messages")]
    batches = [made[start : start + 20] for start in range(0, len(made), 20)]
    spent = cpu_ms(lambda: [persist.store(candidate.pk, batch) for batch in batches])
    gzipped = cpu_ms(lambda: [gzip.compress(request + reply, 6) for request, reply in session])
    print(f"\nten calls at a time: {spent / 100:.1f} ms each; gzip alone {gzipped / 100:.1f} ms")
    assert spent < 1.5 * gzipped
