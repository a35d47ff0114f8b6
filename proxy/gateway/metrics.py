"""Counts what a gateway does, for Prometheus.

Processes behind one port cannot be scraped apart, so each leaves its counts in live state and any
one of them reports for all, with a `process` label.
"""

import time
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate

import msgspec
from prometheus_client import generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from proxy.live.store import Live, LiveUnavailable

HEADERS = ((b"content-type", b"text/plain; version=0.0.4; charset=utf-8"),)

_BOUNDS = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0)
_STALE_SECONDS = 30
_STALE_GAUGE_SECONDS = 120


class Counts(msgspec.Struct):
    at: float = 0
    open_calls: int = 0
    open_streams: int = 0
    outcomes: dict[str, int] = {}
    refusals: dict[str, int] = {}
    latency_buckets: list[int] = msgspec.field(default_factory=lambda: [0] * (len(_BOUNDS) + 1))
    latency_sum: float = 0

    def refused(self, reason: str) -> None:
        self.refusals[reason] = self.refusals.get(reason, 0) + 1

    def ended(self, outcome: str, added_seconds: float) -> None:
        self.outcomes[outcome] = self.outcomes.get(outcome, 0) + 1
        self.latency_buckets[bisect_left(_BOUNDS, added_seconds)] += 1
        self.latency_sum += added_seconds

    def snapshot(self) -> bytes:
        self.at = time.time()
        return msgspec.json.encode(self)


class Gauges(msgspec.Struct):
    """Figures from the database, which the worker leaves for gateways to report."""

    # By series: its description and its value.
    values: dict[str, tuple[str, float]]
    at: float = msgspec.field(default_factory=time.time)


def exposition(live: Live, own: dict[str, bytes]) -> bytes:
    """`own` is this process's snapshot, which is reported even when live state is down."""
    return generate_latest(_Everyone(live, own))


class _Everyone(Collector):
    def __init__(self, live: Live, own: dict[str, bytes]) -> None:
        self._live = live
        self._own = own

    def collect(self) -> Iterator[Metric]:
        try:
            backlog = self._live.backlog()
            shared = current_snapshots(self._live)
            failing = len(self._live.shelf("health"))
            gauges = self._live.shelf("gauges")
        except LiveUnavailable:
            backlog, shared, failing, gauges = None, {}, 0, {}
        yield GaugeMetricFamily("hermes_journal_up", "Whether it answers.", backlog is not None)
        if backlog is not None:
            yield GaugeMetricFamily(
                "hermes_journal_backlog_entries", "Entries not yet stored.", backlog.entries
            )
            yield GaugeMetricFamily(
                "hermes_journal_backlog_seconds", "Age of the oldest.", backlog.oldest_seconds
            )
            yield GaugeMetricFamily("hermes_failing_providers", "With an alert.", failing)
        for document in gauges.values():
            left = msgspec.json.decode(document, type=Gauges)
            if left.at > time.time() - _STALE_GAUGE_SECONDS:
                yield from (GaugeMetricFamily(name, *rest) for name, rest in left.values.items())
        yield from _process_metrics(shared | self._own)


def current_snapshots(live: Live) -> dict[str, bytes]:
    """Also clears away those of processes that have gone."""
    snapshots = live.shelf("metrics")
    for process, snapshot in list(snapshots.items()):
        if msgspec.json.decode(snapshot, type=Counts).at < time.time() - _STALE_SECONDS:
            live.remove("metrics", process)
            del snapshots[process]
    return snapshots


def _process_metrics(snapshots: dict[str, bytes]) -> list[Metric]:
    label = ["process"]
    calls = GaugeMetricFamily("hermes_open_calls", "Calls at a provider.", labels=label)
    streams = GaugeMetricFamily("hermes_open_streams", "Of those, streams.", labels=label)
    ended = CounterMetricFamily("hermes_calls", "Calls ended.", labels=[*label, "outcome"])
    refused = CounterMetricFamily("hermes_refusals", "Requests refused.", labels=[*label, "reason"])
    latency = HistogramMetricFamily(
        "hermes_added_latency_seconds", "Time to admit a call and record its reply.", labels=label
    )
    for process, snapshot in sorted(snapshots.items()):
        counts = msgspec.json.decode(snapshot, type=Counts)
        calls.add_metric([process], counts.open_calls)
        streams.add_metric([process], counts.open_streams)
        for outcome, count in counts.outcomes.items():
            ended.add_metric([process, outcome], count)
        for reason, count in counts.refusals.items():
            refused.add_metric([process, reason], count)
        buckets = zip([*map(str, _BOUNDS), "+Inf"], accumulate(counts.latency_buckets), strict=True)
        latency.add_metric([process], list(buckets), counts.latency_sum)
    return [calls, streams, ended, refused, latency]
