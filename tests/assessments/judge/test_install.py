"""On real processes: events as they happen, and a run that outlives its worker."""

import json
import threading
from collections import Counter

import pytest

from tests.assessments.judge.contest import comparisons_seen, entries, fair, qualities
from tests.assessments.llm.scripted import Hang
from tests.support.install import Install
from tests.support.services import eventually

pytestmark = pytest.mark.slow


def start_run(install, model):
    role = {"upstream": install.add_upstream(f"{model.url}/v1"), "model": "gpt-4o"}
    install.api.put("model-roles/judge/", json=role).raise_for_status()
    return install.create("judgements/", task="Build it.", entries=entries(1, 2, 3, 4))["id"]


def events(install, id):
    accept = {"Accept": "text/event-stream"}
    with install.api.stream("GET", f"judgements/{id}/events/", headers=accept) as reply:
        assert reply.headers["content-type"].startswith("text/event-stream")
        for line in reply.iter_lines():
            if line.startswith("event: "):
                name = line.removeprefix("event: ")
            elif line.startswith("data: "):
                yield name, json.loads(line.removeprefix("data: "))


def test_progress_streams_and_a_killed_run_resumes_without_repeating_itself(tmp_path, model):
    released = threading.Event()
    model.say(*[lambda seen: (released.wait(120), fair(seen))[1]] * 5)
    model.always = Hang()
    with Install(tmp_path) as install:
        id = start_run(install.start(), model)
        for name, status in events(install, id):
            assert name == "progress"
            # The model answers only once an event has arrived, so the stream is not buffered.
            released.set()
            if status["progress"] == {"done": 5, "total": 12}:
                break
        eventually(lambda: len(model.seen) == 5 + 4, 60)
        for process in install.processes:
            install.kill(process)
        model.always = fair
        name, result = list(events(install.start(), id))[-1]
    assert (name, result["winner"]) == ("done", "entry-4")
    asked = Counter(tuple(qualities(seen)) for seen in comparisons_seen(model))
    # Only the four calls that were cut off are made twice.
    assert Counter(asked.values()) == {1: 8, 2: 4}
