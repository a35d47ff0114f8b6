"""Hermes, with recording and limits on, against three gateways that record nothing.

For a part of it, set HERMES_TEST_AGAINST, HERMES_TEST_WORKLOADS or HERMES_TEST_ROUNDS.
"""

import os
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from statistics import median

import pytest

from tests.benchmarks.gateway import contenders
from tests.benchmarks.gateway.load import AGENT, HOLD, SMALL, Target, checked, measure, usage_of
from tests.support.install import Install
from tests.support.isolation import rerun_isolated

pytestmark = pytest.mark.benchmark

ROUNDS = int(os.getenv("HERMES_TEST_ROUNDS", "3"))
PEERS = os.getenv("HERMES_TEST_AGAINST", "nginx,portkey,litellm").split(",")
WORKLOADS = os.getenv("HERMES_TEST_WORKLOADS", "agent,whole,small,streams").split(",")
NAMES = {"nginx": "nginx", "portkey": "Portkey", "litellm": "LiteLLM"}

SMALL_CPU = "CPU per small request (ms)"
AGENT_CPU = "CPU per agent request (ms)"
WITH_WORKER = "The same, with the worker (ms)"
WHOLE_CPU = "All of `serve`, one candidate making eight calls at once (ms)"
FIRST_BYTE = "First byte of an agent request (ms)"
MEMORY = "Memory at 1,000 streams (MB)"
# The most that Hermes's figure may be, as a multiple of a peer's.
TARGETS = {
    SMALL_CPU: {"portkey": 1 / 1.5, "litellm": 1 / 20},
    AGENT_CPU: {"nginx": 2, "portkey": 1 / 2, "litellm": 1 / 8},
    WITH_WORKER: {"portkey": 1 / 1.5, "litellm": 1 / 4},
    WHOLE_CPU: {"portkey": 1},
    FIRST_BYTE: {"nginx": 2, "portkey": 1 / 5, "litellm": 1 / 5},
    MEMORY: {"portkey": 1 / 1.5, "litellm": 1 / 3},
}


def test_against_other_gateways(request, tmp_path, monkeypatch):
    contenders.install_peers(PEERS)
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
        peers = {
            name: stack.enter_context(getattr(contenders, name)(tmp_path, provider))
            for name in PEERS
        }
        comparison = Comparison(install, keys, peers)
        for workload in WORKLOADS:
            getattr(comparison, workload)()

    table, missed = comparison.table()
    report.write_text(table)
    assert not missed, f"{missed}\n{table}"


class Comparison:
    """A method for each workload. In a round, the gateways take turns."""

    def __init__(self, install, keys, peers):
        self.install, self.keys, self.peers = install, keys, peers
        self.figures = defaultdict(lambda: defaultdict(list))
        self.server = None

    def hermes(self, *options, candidates=None):
        if self.server:
            self.install.kill(self.server)
        self.server = self.install.serve(*options)
        return Target(self.install.port, [self.server.pid], self.keys[:candidates])

    def until_derived(self, target, work, pids):
        """The result, and all the CPU that `pids` used for each call until it had its turns."""
        stored, (before, _) = contenders.wait_until_derived(self.install), usage_of(pids)
        result = checked(target, work)
        calls = len(result.first_bytes)
        assert contenders.wait_until_derived(self.install) == stored + calls
        return result, (usage_of(pids)[0] - before) * 1000 / calls

    def agent(self):
        hermes, worker = self.hermes("--only", "gateway"), self.install.spawn("worker")
        for target in (hermes, *self.peers.values()):
            checked(target, replace(AGENT, seconds=0, ramp_seconds=0))
        for _ in range(ROUNDS):
            own, in_all = self.until_derived(hermes, AGENT, [*hermes.pids, worker.pid])
            results = {name: checked(peer, AGENT) for name, peer in self.peers.items()}
            for name, result in {"hermes": own, **results}.items():
                self.figures[AGENT_CPU][name].append(result.cpu_ms)
                self.figures[WITH_WORKER][name].append(in_all if result is own else result.cpu_ms)
                self.figures[FIRST_BYTE][name].append(result.first_byte_ms)
        self.install.kill(worker)

    def whole(self):
        hermes, work = self.hermes(candidates=1), replace(AGENT, grows=False)
        peers = {name: peer for name, peer in self.peers.items() if name in TARGETS[WHOLE_CPU]}
        for target in (hermes, *peers.values()):
            checked(target, replace(work, seconds=0, ramp_seconds=0))
        for _ in range(ROUNDS):
            _, in_all = self.until_derived(hermes, work, hermes.pids)
            self.figures[WHOLE_CPU]["hermes"].append(in_all)
            for name, peer in peers.items():
                self.figures[WHOLE_CPU][name].append(checked(peer, work).cpu_ms)

    def small(self):
        everyone = {"hermes": self.hermes("--only", "gateway"), **self.peers}
        for name, target in everyone.items():
            # Node's compiler takes this long to reach full speed.
            checked(target, replace(SMALL, seconds=10 if name == "portkey" else 1))
        for _ in range(ROUNDS):
            for name, target in everyone.items():
                self.figures[SMALL_CPU][name].append(checked(target, SMALL).cpu_ms)

    def streams(self):
        own = checked(self.hermes("--only", "gateway"), HOLD)
        self.figures[MEMORY]["hermes"].append(own.peak_mb)
        for name in self.peers.keys() & TARGETS[MEMORY]:
            # A peer that drops streams is only flattered by it.
            self.figures[MEMORY][name].append(measure(self.peers[name], HOLD).peak_mb)

    def table(self):
        """Medians as Markdown, and the targets that were missed."""
        heads = ["", "Hermes", *(NAMES[name] for name in PEERS), "Hermes is (target)"]
        rows, missed = [heads, ["---"] * len(heads)], []
        for row in filter(self.figures.__contains__, TARGETS):
            found = {name: median(figures) for name, figures in self.figures[row].items()}
            cells = [f"{found[name]:.3g}" if name in found else "" for name in ("hermes", *PEERS)]
            verdicts = []
            for name in filter(found.__contains__, TARGETS[row]):
                ratio, most = found["hermes"] / found[name], TARGETS[row][name]
                shown = f"× {ratio:.2f} ({most:g})"
                if most <= 1:
                    shown = f"÷ {1 / ratio:.2f} ({1 / most:g})"
                verdicts.append(f"{NAMES[name]} {shown}")
                missed += [f"{row}: {verdicts[-1]}"] if ratio > most else []
            rows.append([row, *cells, "; ".join(verdicts)])
        return "\n".join(f"| {' | '.join(row)} |" for row in rows), missed
