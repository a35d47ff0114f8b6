"""Posted diffs, from the request to the result."""

import threading
import uuid
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from assessments.judge import steps, tournament
from assessments.judge.privacy import remove_entry
from assessments.models.judge import Comparison, JudgeEntry, Judgement
from assessments.models.llm import ModelCall, ModelRole
from tests.assessments.judge.contest import (
    comparisons_seen,
    entries,
    fair,
    patch,
    qualities,
    ranked,
)
from tests.assessments.llm.scripted import Fail
from tests.assessments.submission.samples import new_file
from tests.support.cast import api_for
from tests.support.services import eventually


def test_the_best_wins_and_every_pair_is_judged_in_both_orders(judge, model, work):
    judge.work = work
    result = judge.run(entries(2, 3, 1))
    assert (result["state"], result["winner"]) == ("done", "entry-3")
    assert ranked(result) == ["entry-3", "entry-2", "entry-1"]
    pairs = sorted(map(qualities, comparisons_seen(model)))
    assert pairs == [[1, 2], [1, 3], [2, 1], [2, 3], [3, 1], [3, 2]]
    assert result["order_agreement"] == {"agreed": 3, "pairs": 3, "no_verdict": 0}
    assert result["progress"] == {"done": 6, "total": 6}
    best = result["ranking"][0]
    assert 0.5 < best["chance_best"] < 1
    assert best["questions"] == ["What happens with two threads?"]
    assert result["reasoning_by_model"]
    assert result["reasoning"].endswith(
        "\n---\n\nSee the rate (Solution 1 [entry-2], bucket.py:1)."
    )
    assert 0 < result["cost"]["spent_usd"] <= result["cost"]["estimate_usd"]
    listed = judge.read(result["id"], "comparisons/")["results"]
    assert [c["chose"] for c in listed] == [max(c["first"], c["second"]) for c in listed]
    assert len(listed) == 6


def test_beyond_eight_entries_it_stays_within_the_estimate(judge, model):
    posted = entries(4, 9, 1, 7, 2, 5, 8, 3, 6)
    estimate = judge.post("estimate/", task="Build it.", entries=posted).json()
    assert not model.seen
    assert not Judgement.objects.exists()
    assert judge.run(posted)["winner"] == "entry-9"
    assert len(comparisons_seen(model)) <= estimate["comparisons"]
    assert len(comparisons_seen(model)) < 9 * 8


def test_the_model_sees_no_ids_names_or_headers(judge, model):
    mailed = f"From: Ada Quillfeather <ada@example.com>\nSubject: [PATCH] Mine\n\n---\n{patch(1)}"
    hashed = patch(2, "# bruno@example.com").replace("--- /", "index 0000000..abc1234\n--- /")
    judge.run([{"id": "ada-entry", "diff": mailed}, {"id": "bruno-entry", "diff": hashed}])
    sent = "".join(str(seen.body) for seen in model.seen).lower()
    assert "quality = 2" in sent
    assert not [word for word in ("quillfeather", "ada-", "bruno", "abc1234") if word in sent]


WORTHLESS = [
    {"id": "blank", "diff": ""},
    {"id": "prose", "diff": "I could not finish."},
    {"id": "lock", "diff": new_file("package-lock.json", "{}")},
]


def test_worthless_patches_are_set_aside_and_identical_ones_compared_once(judge, model):
    twin = {"id": "twin", "diff": patch(2).replace("\n", "\r\n")}
    result = judge.run([*WORTHLESS, *entries(1, 2), twin])
    reasons = {entry["id"]: entry["reason"] for entry in result["set_aside"]}
    assert list(reasons) == ["blank", "prose", "lock"]
    assert "empty" in reasons["blank"]
    assert "unparsable" in reasons["prose"]
    assert "generated" in reasons["lock"]
    assert len(comparisons_seen(model)) == 2
    assert [(p["rank"], p["identical_to"]) for p in result["ranking"]] == [
        (1, ["twin"]),
        (1, ["entry-2"]),
        (2, []),
    ]


def test_setting_aside_can_be_switched_off(judge, model):
    model.always = "No opinion."
    result = judge.run(WORTHLESS, screening=False)
    assert (result["set_aside"], len(result["ranking"])) == ([], 3)
    assert any("I could not finish." in seen.text for seen in model.seen)


def test_only_identical_entries_cost_nothing(judge, model):
    result = judge.run([{"id": name, "diff": patch(1)} for name in "ab"])
    assert (result["state"], result["winner"], model.seen) == ("done", None, [])
    assert "identical" in result["reasoning"]


def test_bad_requests_name_the_cause_and_cost_nothing(judge, model):
    for body, cause in [
        ({"entries": entries(1)}, "at least two usable"),
        ({"entries": entries(1) + WORTHLESS}, "blank: The patch is empty"),
        ({"entries": entries(1, 2, 1)}, "'entry-1' is repeated"),
        ({"entries": entries(*range(201))}, "at most 200"),
        ({"entries": [*entries(1), {"id": "big", "diff": "x" * 5_000_001}]}, "'big'"),
        ({"entries": [*entries(1), {"id": "a\n---\nb", "diff": patch(2)}]}, "one line"),
        ({"entries": [*entries(1), {"id": "b"}]}, "required"),
        ({"entries": "ab"}, "list"),
        ({"task": ""}, "blank"),
        ({"task": "x" * 200_001}, "200000"),
        ({"cap_usd": 0.0001}, "over the cap"),
        ({"cap_tokens": 10}, "over the cap"),
        ({"assessment": "nowhere"}, "does not exist"),
    ]:
        reply = judge.post(**{"task": "Build it.", "entries": entries(1, 2)} | body)
        assert (reply.status_code, cause in reply.text) == (400, True), cause
    ModelRole.objects.all().delete()
    assert judge.post(task="Build it.", entries=entries(1, 2)).status_code == 409
    assert not (model.seen or Judgement.objects.exists())


def test_reviewers_neither_start_nor_read_posted_judgements(judge, reviewer):
    id, api = judge.start(entries(1, 2)), api_for(reviewer)
    assert api.get(f"/api/v1/judgements/{id}/").status_code == 404
    assert api.get("/api/v1/judgements/").json()["results"] == []
    assert api.post(f"/api/v1/judgements/{id}/cancel/").status_code == 403
    assert [run["id"] for run in judge.api.get("/api/v1/judgements/").json()["results"]] == [id]


def test_a_late_entry_costs_only_its_own_comparisons(judge, model):
    id = judge.run(entries(1, 2, 3))["id"]
    model.seen.clear()
    assert judge.post(f"{id}/entries/", entries=entries(2)).status_code == 400
    assert judge.post(f"{id}/entries/", entries=entries(9)).json()["state"] == "running"
    assert judge.finish(id)["winner"] == "entry-9"
    assert [9 in qualities(seen) for seen in comparisons_seen(model)] == [True] * 6


def test_cancelling_stops_the_calls_and_resuming_repeats_none(judge, model):
    id = judge.start(entries(1, 2, 3))
    for _ in range(3):
        steps.step(id)
    assert judge.post(f"{id}/cancel/").json()["state"] == "cancelled"
    result = judge.finish(id)
    assert (len(model.seen), result["ranking"], result["progress"]["done"]) == (2, [], 2)
    judge.post(f"{id}/resume/")
    assert judge.finish(id)["winner"] == "entry-3"
    assert len(comparisons_seen(model)) == 6
    assert judge.post(f"{id}/cancel/").status_code == 409


def test_the_cap_stops_a_run_until_it_is_raised(judge, model):
    id = judge.start(entries(1, 2, 3))
    Judgement.objects.update(cap_tokens=4500)
    result = judge.finish(id)
    assert (result["state"], "cap" in result["error"]) == ("failed", True)
    assert 0 < result["cost"]["spent_tokens"] <= 4500
    judge.post(f"{id}/resume/", cap_tokens=100_000)
    assert judge.finish(id)["winner"] == "entry-3"


def test_an_outage_stops_the_run_with_its_cause(judge, model):
    model.always = Fail(503)
    result = judge.run(entries(1, 2))
    assert (result["state"], result["winner"], "503" in result["error"]) == ("failed", None, True)


def test_the_sweep_takes_over_from_a_dead_worker(judge, model, work, monkeypatch):
    with monkeypatch.context() as lost:
        lost.setattr(steps, "wake", lambda *arguments: None)
        id = judge.start(entries(1, 2))
    steps.step(id)
    Comparison.objects.update(leased_until=timezone.now() + timedelta(minutes=1))
    work("hermes.judge.sweep")
    assert not model.seen
    Comparison.objects.update(leased_until=timezone.now())
    work("hermes.judge.sweep")
    assert judge.read(id)["winner"] == "entry-2"


@pytest.mark.django_db(transaction=True)
def test_workers_judge_different_pairs_at_once_and_never_more_than_the_limit(judge, model):
    id = judge.start(entries(1, 2, 3, 4))
    steps.step(id)
    released, together = threading.Event(), threading.Barrier(2 * steps.PARALLEL, timeout=60)
    model.always = lambda seen: (released.wait(60), fair(seen))[1]

    def work():
        try:
            connection.ensure_connection()
            together.wait()
            return steps.step(id)
        finally:
            connection.close()

    with ThreadPoolExecutor(together.parties) as pool:
        workers = [pool.submit(work) for _ in range(together.parties)]
        eventually(lambda: len(model.seen) + sum(w.done() for w in workers) == len(workers))
        at_once = len(model.seen)
        released.set()
    assert at_once == sum(worker.result() for worker in workers) == steps.PARALLEL
    assert judge.finish(id)["winner"] == "entry-4"
    assert len(comparisons_seen(model)) == 12


@pytest.mark.django_db(transaction=True)
def test_an_erasure_while_a_round_is_drawn_waits_its_turn(judge, monkeypatch):
    id, erasures = judge.start(entries(1, 2, 3)), []
    both_orders = tournament.both_orders

    def erase():
        try:
            remove_entry(JudgeEntry.objects.get(key="entry-3"))
        finally:
            connection.close()

    def start_erasing(pairs):
        erasures.append(pool.submit(erase))
        wait(erasures, timeout=0.5)
        return both_orders(pairs)

    with ThreadPoolExecutor() as pool, monkeypatch.context() as patched:
        patched.setattr(tournament, "both_orders", start_erasing)
        steps.step(id)
    erasures[0].result()
    assert judge.finish(id)["winner"] == "entry-2"


@pytest.mark.parametrize("how", ["request", "age"])
def test_posted_diffs_are_deleted_with_their_model_calls(judge, work, how):
    id = judge.run(entries(1, 2))["id"]
    work("hermes.judge.expire")
    assert ModelCall.objects.exists()
    if how == "request":
        assert judge.api.delete(f"/api/v1/judgements/{id}/").status_code == 204
    else:
        Judgement.objects.update(finished_at=timezone.now() - timedelta(days=181))
        work("hermes.judge.expire")
    assert not (Judgement.objects.exists() or ModelCall.objects.exists())
    assert steps.step(uuid.UUID(id)) == 0
