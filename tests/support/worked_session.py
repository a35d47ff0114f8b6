"""A sample take-home with all that a reviewer's pages show: prompts, snapshots and commits.

Steps: 1 and 2 are the agent's; 3 and 4 are outside it, and 4 is committed; 5 is the agent's.
"""

from datetime import timedelta
from itertools import count
from uuid import uuid4

from django.utils import timezone

from assessments.enrollment.summary import refresh_summary
from assessments.models.enrollment import Enrollment
from assessments.snapshots import history
from assessments.snapshots.projects import starting_tree
from assessments.snapshots.store import snapshot_tree
from assessments.submission.patching import write_diff
from assessments.submission.submit import submit
from assessments.transcript.derive import derive_turns
from proxy.archive import persist
from tests.support.checks import TESTS, ScriptedRunner, give_task, report
from tests.support.dialogues import Call, Result, model, system, user, wire
from tests.support.sessions import wire_entries
from tests.support.snapshots import run_tests, snap, watched_candidate

STARTER = {
    "README.md": "# Settle up\n\nSample task: split a bill fairly.\n",
    "tab.py": '''from collections import Counter


def split(total: int, weights: dict[str, int]) -> dict[str, int]:
    """Share `total` pence by weight."""
    raise NotImplementedError


def balances(expenses: list) -> dict[str, int]:
    return {}
''',
    "tests/test_tab.py": "from tab import split\n\n\ndef test_even():\n"
    '    assert split(4, {"a": 1, "b": 1}) == {"a": 2, "b": 2}\n',
}
SHARES = "    shares = {who: total * w // whole for who, w in weights.items()}"
SPLIT = f"""    whole = sum(weights.values())
{SHARES}
    for who in by_remainder(total, weights)[: total - sum(shares.values())]:
        shares[who] += 1
    return shares"""
BALANCES = """    owed: Counter[str] = Counter()
    for expense in expenses:
        owed.update(split(expense.total, expense.weights))
    return dict(owed)"""
BY_HAND = """    sign, size = (-1 if total < 0 else 1), abs(total)
    shares = {who: size * w // whole for who, w in weights.items()}"""
PROPERTY = """from hypothesis import given, strategies


@given(strategies.integers())
def test_nothing_is_lost(total):
    assert sum(split(total, {"a": 1, "b": 2}).values()) == total
"""
PROMPTS = [
    "Read tab.py and the tests, but don't write anything yet. What is left undecided?",
    "Integers only. Odd pennies go to the largest remainders, ties by name.",
    "Make the failing test pass.",
    "No, the test is right. Leave it alone, and write balances() next.",
    "Hand-picked examples will not find this. Write a property test.",
]


def worked_session(enrollment):
    """Needs a candidate whose notice names snapshots. Returns the steps, from the start."""
    enrollment.started_at = timezone.now().replace(microsecond=0) - timedelta(hours=2)
    Enrollment.objects.filter(pk=enrollment.pk).update(started_at=enrollment.started_at)

    def at(minutes):
        return enrollment.started_at + timedelta(minutes=minutes)

    _converse(enrollment, at)
    watch(enrollment, at(0), at(119))
    first = STARTER["tab.py"].replace("    raise NotImplementedError", SPLIT)
    second = first.replace("    return {}", BALANCES)
    third = second.replace(SHARES, BY_HAND)
    fourth = third.replace("return shares", "return {who: sign * n for who, n in shares.items()}")
    snap(enrollment, STARTER, at=at(0), start=True)
    snap(enrollment, {"tab.py": first}, at=at(12.1))
    snap(enrollment, {"tab.py": second}, at=at(49.1))
    snap(enrollment, {"tab.py": third}, at=at(65))
    snap(enrollment, {"tab.py": fourth}, at=at(70), commit="Mirror refunds")
    snap(enrollment, {"tests/test_sums.py": PROPERTY}, at=at(85.1))
    run_tests(enrollment, "pytest -q -k refund", "....\n4 passed in 0.02s\n", at=at(71))
    return [history.step(enrollment, 0), *history.steps(enrollment)]


def checked_session(assessment):
    """A candidate who has submitted this work, with checks. Step 2 breaks one; step 4 mends it."""
    give_task(assessment, starter=STARTER)
    enrollment = watched_candidate(assessment)
    steps = worked_session(enrollment)
    submit(enrollment, write_diff(starting_tree(enrollment), snapshot_tree(steps[-1])))
    return enrollment, steps


class WorkedRunner(ScriptedRunner):
    def result_of(self, job):
        code = self.files(job)["tab.py"]
        splits, mirrors = "by_remainder" in code, "owed" not in code or "sign * n" in code
        if not splits:
            return super().result_of(job)
        return report(dict(zip(TESTS, (True, True, mirrors, False), strict=True)))


def watch(enrollment, since, until):
    enrollment.watch_periods.create(id=uuid4(), started_at=since, ended_at=until)


def _converse(enrollment, at):
    def edit(path, old, new):
        return "edit", {"path": f"/work/tab/{path}", "old_string": old, "new_string": new}

    applied, test = "Edit applied successfully.", ("bash", {"command": "pytest -q"})
    write = "write", {"path": "/work/tab/tests/test_sums.py", "content": PROPERTY}
    rounds = {
        4: [(("read", {"path": "/work/tab/tab.py"}), STARTER["tab.py"])],
        10: [(edit("tab.py", "    raise NotImplementedError", SPLIT), applied), (test, "1 passed")],
        33: [(edit("tests/test_tab.py", '"b": 2', '"b": 3'), "The user rejected this edit.")],
        47: [(edit("tab.py", "    return {}", BALANCES), applied), (test, "1 failed, 3 passed")],
        83: [(write, "File written."), (test, "5 passed in 0.31s")],
    }
    said = [system("You are a sample coding agent.\nWorking directory: /work/tab")]
    headers, ids, made = {"user-agent": "sample-agent/1.0"}, count(), []
    for prompt, (minute, calls) in zip(PROMPTS, rounds.items(), strict=True):
        said.append(user(prompt))
        for later, ((name, arguments), output) in enumerate(calls):
            call = Call(name, arguments, f"call-{next(ids)}")
            sent = wire(said, call, headers=headers, id=f"reply-{next(ids)}")
            made += wire_entries(enrollment, sent, at(minute + 3 * later))
            said += [model(call), user(Result(output, call.id))]
        answer = f"That is done, as of minute {minute}."
        sent = wire(said, answer, headers=headers, id=f"reply-{next(ids)}")
        made += wire_entries(enrollment, sent, at(minute + 4))
        said.append(model(answer))
    persist.store(enrollment.pk, made)
    refresh_summary(enrollment.pk)
    derive_turns(enrollment)
