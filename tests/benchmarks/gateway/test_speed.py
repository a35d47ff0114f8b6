"""Hermes, with recording and limits on, against two gateways that record nothing."""

import os
import resource
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from statistics import median

import pytest

from tests.benchmarks.gateway import contenders
from tests.benchmarks.gateway.load import AGENT, HOLD, SMALL, Target, measure, usage_of
from tests.support.install import Install
from tests.support.isolation import rerun_isolated

pytestmark = pytest.mark.benchmark

ROUNDS = int(os.getenv("HERMES_TEST_ROUNDS", "3"))
# How many times lower Hermes must be than LiteLLM, and than Portkey.
TARGETS = {
    "CPU per small request (ms)": (20, 1.5),
    "CPU per agent request (ms)": (8, 2),
    "The same, with the worker (ms)": (4, None),
    "First byte of an agent request (ms)": (5, 5),
    "Memory at 1,000 streams (MB)": (3, 1.5),
}


@pytest.fixture(autouse=True)
def many_connections():
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 16_384), hard))


def test_against_litellm_and_portkey(request, tmp_path, monkeypatch):
    contenders.install_peers()
    report = Path(os.getenv("HERMES_TEST_REPORT") or tmp_path / "report.md")
    monkeypatch.setenv("HERMES_TEST_REPORT", str(report))
    monkeypatch.setenv("HERMES_TEST_PEERS", str(contenders.PEERS))
    if rerun_isolated(request):
        print(f"\n{report.read_text()}")
        return

    with ExitStack() as stack:
        provider = stack.enter_context(contenders.provider(tmp_path))
        install = stack.enter_context(Install(tmp_path / "hermes", "embedded"))
        keys = contenders.enrol_candidates(install, provider, AGENT.clients)
        hermes = Target(install.port, [install.serve("--only", "gateway").pid], keys)
        peers = [
            stack.enter_context(start(tmp_path, provider))
            for start in (contenders.litellm, contenders.portkey)
        ]
        figures = compare(install, hermes, peers)

    lines, missed = (
        ["| | Hermes | LiteLLM | Portkey | Times lower | Target |", "|---" * 6 + "|"],
        [],
    )
    for (name, wanted), (own, *others) in zip(TARGETS.items(), figures, strict=True):
        pairs = [(other / own, least) for other, least in zip(others, wanted, strict=True) if least]
        cells = [name, *(f"{figure:.3g}" for figure in (own, *others))]
        cells += [
            ", ".join(f"{number:.3g}" for number in column) for column in zip(*pairs, strict=True)
        ]
        lines.append(f"| {' | '.join(cells)} |")
        missed += [name for ratio, least in pairs if ratio < least]
    report.write_text("\n".join(lines))
    assert not missed, report.read_text()


def compare(install, hermes, peers):
    """A row of figures for each of `TARGETS`: medians of rounds in which the three take turns."""
    everyone, worker = [hermes, *peers], install.spawn("worker")
    for target in everyone:
        checked(target, replace(AGENT, seconds=4))
    stored = contenders.wait_until_derived(install)
    agent, with_worker = [], []
    for _ in range(ROUNDS):
        before, _ = usage_of([worker.pid])
        own = checked(hermes, AGENT)
        stored += len(own.first_bytes)
        assert contenders.wait_until_derived(install) == stored
        worker_ms = (usage_of([worker.pid])[0] - before) * 1000 / len(own.first_bytes)
        with_worker.append(own.cpu_ms + worker_ms)
        agent.append([own, *(checked(peer, AGENT) for peer in peers)])
    # Left running, it would store the small requests during the others' turns, and slow them.
    install.kill(worker)

    for target in everyone:
        checked(target, replace(SMALL, seconds=10))
    small = [[checked(target, SMALL) for target in everyone] for _ in range(ROUNDS)]
    # A peer that drops streams is only flattered by it.
    hold = [checked(hermes, HOLD), *(measure(peer, HOLD) for peer in peers)]
    return [
        medians(small, "cpu_ms"),
        medians(agent, "cpu_ms"),
        [median(with_worker), *medians(agent, "cpu_ms")[1:]],
        medians(agent, "first_byte_ms"),
        [result.peak_mb for result in hold],
    ]


def checked(target, work):
    result = measure(target, work)
    assert not result.failures, f"{result.failures} calls failed on port {target.port}: {work}"
    return result


def medians(rounds, figure):
    columns = zip(*rounds, strict=True)
    return [median(getattr(result, figure) for result in column) for column in columns]


@pytest.mark.parametrize("candidates", [10, 1000])
def test_one_embedded_server_carries(candidates, tmp_path):
    """Each candidate makes one agent request a minute, for two minutes."""
    work = replace(AGENT, clients=candidates, seconds=120, ramp_seconds=60, period_seconds=60)
    with (
        contenders.provider(tmp_path) as provider,
        Install(tmp_path / "hermes", "embedded") as install,
    ):
        keys = contenders.enrol_candidates(install, provider, candidates)
        target = Target(install.port, [install.serve().pid], keys)
        began = time.monotonic()
        result = checked(target, work)
        ended = time.monotonic()
        assert contenders.wait_until_derived(install) == len(result.first_bytes)

    slowest = sorted(result.first_bytes)[len(result.first_bytes) * 99 // 100] * 1000
    print(
        f"\n{candidates} candidates: {result.cpu_seconds / (ended - began):.2f} cores, "
        f"{result.peak_mb:.0f} MB, first byte {result.first_byte_ms:.1f} ms (p99 {slowest:.0f}), "
        f"all derived {time.monotonic() - ended:.0f} s after the last call"
    )
