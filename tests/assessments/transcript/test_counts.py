"""The header, the outline, the timeline, the report, the CSV and the API count alike."""

import csv
import re
from collections import Counter
from dataclasses import replace
from datetime import timedelta

from django.db import transaction
from django.urls import reverse
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from assessments.coding_tools.claude_code import PLAN_ENDING
from assessments.enrollment.summary import refresh_summary
from assessments.transcript.derive import derive_turns
from proxy.archive import persist
from tests.assessments.coding_tools.speakers import speaking_as
from tests.support.cast import api_for, pages_for
from tests.support.dialogues import Call, Result, model, user
from tests.support.sessions import wire_entries

EDIT = ("Edit", {"file_path": "a.py", "old_string": "x", "new_string": "y"})
TEST = ("Bash", {"command": "pytest"})
REFUSAL = "The user doesn't want to proceed with this tool use."
# What the model calls, what comes back, whether that is an error, and what it should count as.
STEPS = {
    "edit": (EDIT, "The file has been updated successfully.", False, "edits"),
    "failed edit": (EDIT, "<tool_use_error>String not found", True, None),
    "refused edit": (EDIT, REFUSAL, True, "refused"),
    "passing": (TEST, "2 passed in 0.10s", False, "tests"),
    "failing": (TEST, "Exit code 1\n1 failed in 0.10s", True, "tests"),
    "by a task runner": (("Bash", {"command": "mise run ci"}), "2 passed in 0.10s", False, "tests"),
    "no runner": (TEST, "Exit code 127\nbash: pytest: command not found", True, None),
    "refused test": (TEST, REFUSAL, True, None),
    "listing": (("Bash", {"command": "ls"}), "a.py", False, None),
}
OPENINGS = {
    "prompt": (["Step {}"], 1),
    "objection": (["No, that's wrong: {}"], 1),
    "custom command": (
        ["<command-message>a</command-message><command-name>/a</command-name>", "{}"],
        0,
    ),
    "plan": (["Implement the following plan:\n\n# {}" + PLAN_ENDING], 0),
}
ROUND = st.tuples(
    st.sampled_from(list(OPENINGS)),
    st.lists(st.sampled_from(list(STEPS)), max_size=4),
    st.sampled_from(["", "sub-agent", "overloaded", "new conversation"]),
)


def session(rounds, calls):
    """The exchanges, and what the person would count."""
    wires, truth, history = [], Counter(), []
    for opening, steps, twist in rounds:
        if twist == "new conversation" or not history:
            history, headers = [], {"x-claude-code-session-id": str(next(calls))}
        say = speaking_as("claude-cli/2.1", "messages", **headers)
        texts, prompts = OPENINGS[opening]
        history.append(user(*(text.format(next(calls)) for text in texts)))
        truth["prompts"] += prompts
        worker, told = say, history
        if twist == "overloaded":
            wires.append(replace(say(history), status=529))
        if twist == "sub-agent":
            wires.append(say(history, answer := f"Asking {next(calls)}."))
            history.append(model(answer))
            headers_of_agent = headers | {"x-claude-code-agent-id": "a"}
            worker, told = (
                speaking_as("claude-cli/2.1", "messages", **headers_of_agent),
                [user("Do")],
            )
        for (name, arguments), output, is_error, counted in map(STEPS.get, steps):
            call = Call(name, arguments, f"call-{next(calls)}")
            wires.append(worker(told, call))
            told += [model(call), user(Result(output, call.id, is_error))]
            truth[counted] += 1
        wires.append(worker(told, answer := f"Done {next(calls)}."))
        told.append(model(answer))
    return wires, {name: truth[name] for name in ("prompts", "edits", "refused", "tests")}


def words(html):
    return " ".join(re.sub(r"<[^>]*>", " ", html).split())


def in_header(html):
    found = re.search(
        r"(\d+) prompts? (\d+) edits?(?: \+ (\d+) refused)? (\d+) test run", words(html)
    )
    return dict(
        zip(("prompts", "edits", "refused", "tests"), map(int, found.groups(0)), strict=True)
    )


def on_timeline(html, turns):
    styles = {"edit": "edits", "passed": "tests", "failed": "tests", "test": "tests"}
    kinds = {turn["sequence"]: turn["kind"] for turn in turns}
    counts = dict.fromkeys(("prompts", "edits", "refused", "tests"), 0)
    marks = (
        r'<a class="(\w+)[\w ]*" href="[^"]+\?at=(\d+)" tabindex[^>]*><title>[^<(]*(?:\((\d+)\))?'
    )
    for style, sequence, times in re.findall(marks, html):
        name = {"prompt": "prompts", **styles}.get(style)
        if name or (style == "refused" and kinds[int(sequence)] == "edit"):
            counts[name or "refused"] += int(times or 1)
    return counts


def in_api(turns):
    turns = [turn for turn in turns if not turn["before_start"]]
    edits = [turn for turn in turns if turn["kind"] == "edit"]
    return {
        "prompts": sum(turn["kind"] == "prompt" for turn in turns),
        "edits": sum(edit["applied"] is not False for edit in edits),
        "refused": sum(edit["signal"] == "refusal" for edit in edits),
        "tests": sum(
            bool(t["is_test"] and t["applied"]) and t["outcome"] != "not_run" for t in turns
        ),
    }


def edits_listed(html):
    return sum(map(int, re.findall(r"· (\d+) edits?\b", words(html))))


# Each example rolls back what it stored.
@settings(max_examples=8, deadline=None, suppress_health_check=list(HealthCheck))
@given(check=st.lists(ROUND, max_size=1), rounds=st.lists(ROUND, min_size=1, max_size=4))
@example(check=[("prompt", ["edit", "passing"], "")], rounds=[("plan", list(STEPS), "sub-agent")])
def test_every_count_agrees(candidate, admin, check, rounds):
    calls = iter(range(1000))
    early, (wires, truth) = session(check, calls)[0], session(rounds, calls)
    with transaction.atomic():
        seconds = [*range(-10 * len(early), 0, 10), *range(10, 10 * len(wires) + 1, 10)]
        for sent, second in zip(early + wires, seconds, strict=True):
            at = candidate.started_at + timedelta(seconds=second)
            persist.store(candidate.pk, wire_entries(candidate, sent, at))
        refresh_summary(candidate.pk)
        derive_turns(candidate)
        client = pages_for(admin)
        page, report, outline = (
            client.get(reverse(name, args=[candidate.pk])).text
            for name in ("review-session", "review-report", "review-outline-part")
        )
        table = client.get(reverse("review-cohort-csv", args=[candidate.assessment.slug]))
        (row,) = csv.DictReader(table.getvalue().decode("utf-8-sig").splitlines())
        url = f"/api/v1/enrollments/{candidate.pk}/transcript/"
        turns = api_for(admin).get(url).json()["results"]
        transaction.set_rollback(True)

    assert in_api(turns) == in_header(page) == in_header(report) == truth
    assert on_timeline(page, turns) == truth
    assert edits_listed(outline) == edits_listed(report) == truth["edits"]
    typed = re.findall(r'<small>\s*(\S+?)\s.*?<span class="typed (\w+)"', outline, re.DOTALL)
    assert sum(kind == "prompt" and time != "set-up" for time, kind in typed) == truth["prompts"]
    in_csv = [int(row[column]) for column in ("Prompts", "Edits", "Test runs")]
    assert in_csv == [truth["prompts"], truth["edits"], truth["tests"]]
