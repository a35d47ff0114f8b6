"""Whole sessions for a candidate: stored as real exchanges, and derived into turns."""

import json
from datetime import timedelta
from itertools import count

from django.utils import timezone

from assessments.enrollment.summary import refresh_summary
from assessments.transcript.derive import derive_turns
from proxy.archive import persist
from proxy.protocols.headers import for_record
from proxy.protocols.routes import match
from tests.support.dialogues import Call, Result, Wire, model, system, user, wire
from tests.support.recording import entries
from tests.support.shared import SHARED

# A new conversation every so often, as compaction would bring, keeps the requests small.
ROUNDS_PER_CONVERSATION = 8


def capture_wires(name):
    """The model calls in a shared capture."""
    lines = (SHARED / "captures" / f"{name}.jsonl").read_text().splitlines()
    return [
        Wire(
            route.protocol,
            route.path,
            line["request_body"].encode(),
            line["response_body"].encode(),
            for_record((k.encode(), v.encode()) for k, v in line["request_headers"].items()),
        )
        for line in map(json.loads, lines)
        if (route := match(line["method"], line["path"].partition("?")[0]))
    ]


def load_capture(enrollment, name):
    """Load a shared capture, such as "claude-code-steering". Needs the `needs_shared` mark."""
    return load_session(enrollment, capture_wires(name))


def synthetic_session(enrollment, turns=50):
    """Sample work of at least that many turns, with edits, failing tests and refusals."""
    # Ten turns come of each round's four exchanges.
    rounds = -(-turns // 10)
    return load_session(enrollment, synthetic_wires(rounds), min(20, 1800 / rounds))


def load_session(enrollment, wires, seconds_apart=20):
    """Store the exchanges after any that the candidate has, and return all their turns."""
    store_wires(enrollment, wires, seconds_apart)
    refresh_summary(enrollment.pk)
    derive_turns(enrollment)
    return list(enrollment.turns.all())


def store_wires(enrollment, wires, seconds_apart=20):
    last = enrollment.account.exchanges.last()
    start = last.started_at if last else enrollment.started_at or timezone.now()
    made = []
    for step, sent in enumerate(wires, 1):
        made += wire_entries(enrollment, sent, start + timedelta(seconds=step * seconds_apart))
    persist.store(enrollment.pk, made)


def wire_entries(enrollment, sent, at, **ending):
    """The two journal entries of an exchange: its request, and its reply."""
    options = {"path": sent.path, "headers": sent.headers, "at": at, "status": sent.status}
    return entries(enrollment, sent.request, sent.response, **options | ending)


def synthetic_wires(rounds, rounds_per_conversation=ROUNDS_PER_CONVERSATION):
    ids = (f"sample-{number}" for number in count())
    for number in range(rounds):
        if number % rounds_per_conversation == 0:
            history = [system("You are a sample coding agent.\nWorking directory: /work/limiter")]
            headers = {"user-agent": "sample-agent/1.0", "x-session-id": f"sample-{number}"}
        history.append(user(f"Sample step {number}: make the bucket refill at rate {number}."))
        for words, call, output in _round(number, ids):
            yield wire(history, [*words, call], headers=headers, id=next(ids))
            history += [model(*words, call), user(Result(output, call.id))]
        answer = f"Step {number} is done. The rate is now **{number}**, set in `refill()`."
        yield wire(history, answer, headers=headers, id=next(ids))
        history.append(model(answer))


def _round(number, ids):
    path = f"/work/limiter/limiter/part_{number % 7}.py"
    old, new = (f"    self.tokens += elapsed * rate_for({n})" for n in (number - 1, number))
    edited = "The user rejected this edit." if number % 5 == 3 else "Edit applied successfully."
    tested = "1 failed, 7 passed in 0.21s" if number % 3 == 1 else "8 passed in 0.19s"
    read = Call("read", {"path": path}, next(ids))
    edit = Call("edit", {"path": path, "old_string": old, "new_string": new}, next(ids))
    return [
        ([f"I will read the file for step {number}."], read, f"def refill(self):\n{old}\n"),
        ([f"Step {number} needs one change."], edit, edited),
        ([], Call("bash", {"command": "pytest -q"}, next(ids)), tested),
    ]
