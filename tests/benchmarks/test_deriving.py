"""What deriving turns costs, in processor time and as ratios within one run."""

import time
from statistics import median

import pytest

from assessments.models.turn import Derivation
from assessments.transcript.derive import derive_turns
from tests.support.cast import started
from tests.support.sessions import store_wires, synthetic_wires

pytestmark = pytest.mark.benchmark


def seconds(action, enrollment):
    began = time.process_time()
    action(enrollment)
    return time.process_time() - began


def enrolled(assessment, number):
    return started(assessment, f"Sample {number}", f"sample{number}@example.com")


def test_cost_is_linear_in_wire_bytes(assessment):
    """One conversation, so that the wire bytes grow with the square of its length."""
    per_megabyte = []
    for rounds in (20, 40, 80):
        candidate, wires = enrolled(assessment, rounds), list(synthetic_wires(rounds, rounds))
        megabytes = sum(len(sent.request) + len(sent.response) for sent in wires) / 1e6
        store_wires(candidate, wires)
        spent = seconds(derive_turns, candidate)
        per_megabyte.append(spent / megabytes)
        print(
            f"\n{candidate.turns.count()} turns, {megabytes:.1f} MB: {spent / megabytes:.3f} s/MB"
        )
    assert per_megabyte[-1] <= 1.3 * min(per_megabyte[:-1])


def test_a_new_exchange_does_not_redo_the_session(assessment):
    sessions = []
    # Both sizes end where a conversation does, so the exchanges that follow are alike.
    for rounds in (8, 496):
        candidate, wires = enrolled(assessment, rounds), list(synthetic_wires(rounds + 4))
        store_wires(candidate, wires[:-16])
        whole = seconds(derive_turns, candidate)
        state = len(Derivation.objects.get(pk=candidate.pk).state)
        print(f"\n{candidate.turns.count()} turns: {whole:.2f} s, state {state / 1000:.0f} kB")
        sessions.append((candidate, wires[-16:], []))
    for index in range(16):
        for candidate, wires, spent in sessions:
            store_wires(candidate, [wires[index]])
            spent.append(seconds(derive_turns, candidate))
    short, long = (median(spent) for *_, spent in sessions)
    print(f"One more exchange: {short * 1000:.1f} ms, and {long * 1000:.1f} ms in the long session")
    assert long <= 2 * short
