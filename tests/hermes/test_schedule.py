import pytest

from assessments.operations.heartbeats import QUEUES
from assessments.tasks.registry import SWEEPS
from hermes import schedule
from hermes.celery import app
from hermes.schedule import OwnSweeps, sweeps_of, wake_due


class BusyPool(list):
    def apply_async(self, function, arguments, callback):
        self.append((function, *arguments))


def all_due():
    return {sweep.name: 0.0 for sweep in SWEEPS}


def test_every_sweep_is_on_one_queue():
    names = [sweep.name for queue in QUEUES for sweep in sweeps_of(queue)]
    assert sorted(names) == sorted(sweep.name for sweep in SWEEPS)


@pytest.mark.parametrize("queue", QUEUES)
def test_only_the_heartbeat_depends_on_the_broker(queue, monkeypatch):
    monkeypatch.setattr(schedule, "send", lambda *_, **__: False)
    pool, due, sweeps = BusyPool(), all_due(), sweeps_of(queue)

    wake_due(sweeps, due, OwnSweeps(queue, pool))

    [still_due] = [sweep.name for sweep in sweeps if not due[sweep.name]]
    assert still_due.endswith(".heartbeat")
    assert len(pool) == len(sweeps) - 1


def test_a_sweep_waits_for_a_thread_once_and_comes_again_after_failing(monkeypatch, caplog):
    name, pool = "hermes.records.persist", BusyPool()
    monkeypatch.setattr(schedule, "close_old_connections", lambda: None)
    monkeypatch.setattr(app.tasks[name], "run", lambda: 1 / 0)
    own = OwnSweeps("records", pool)
    own.start(name)
    own.start(name)
    [(run, _)] = pool

    run(name)
    own.start(name)

    assert len(pool) == 2
    assert "ZeroDivisionError" in caplog.text
