"""Cursor's hook events, in the shapes that its documentation gives. Cursor itself was not run."""

import json
from datetime import timedelta
from uuid import uuid4

import pytest
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from assessments.models.enrollment import Enrollment
from assessments.transcript.counts import turn_counts
from assessments.transcript.derive import derive_turns, rebuild_turns
from proxy.archive import persist
from proxy.archive.bodies import BodyReader
from proxy.archive.removal import replace_passage
from proxy.models import Exchange
from tests.support.cast import api_for, api_with, pages_for, started
from tests.support.dialogues import Call, Result, model, user, wire
from tests.support.sessions import wire_entries

URL = "/api/v1/me/hook-events/"
FILE = "/Users/sample/shop/cart.py"
CHANGE = {"old_string": "price", "new_string": "price * count"}
PROMPT = ("beforeSubmitPrompt", {"prompt": "Fix the total", "attachments": []})
EDITED = ("afterFileEdit", {"file_path": FILE, "edits": [CHANGE]})
WROTE = (
    "postToolUse",
    {
        "tool_name": "Write",
        "tool_input": {"file_path": FILE, "content": "all"},
        "tool_output": "{}",
    },
)
RAN = ("afterShellExecution", {"command": "pytest", "output": "2 passed in 0.1s\n"})
SHELL = {"tool_name": "Shell", "tool_input": {"command": "pytest"}}
USED = (
    "postToolUse",
    SHELL | {"tool_output": json.dumps({"exitCode": 0, "stdout": "2 passed in 0.1s"})},
)
ANSWER = ("afterAgentResponse", {"text": "Fixed."})
STORY = [
    ("prompt", "Fix the total"),
    ("edit", "-price\n+price * count"),
    ("command", "pytest"),
    ("answer", "Fixed."),
]


@pytest.fixture
def hooked(assessment):
    assessment.allow_cursor_hooks = True
    assessment.save()
    enrollment = started(assessment, "Sam Sample", "sam@example.com")
    enrollment.started_at -= timedelta(hours=1)
    Enrollment.objects.filter(pk=enrollment.pk).update(
        started_at=enrollment.started_at, consented_at=enrollment.started_at
    )
    return enrollment


def moment(enrollment, second):
    return enrollment.started_at + timedelta(seconds=second)


def events(enrollment, *hooks, second=10):
    common = {
        "conversation_id": "c",
        "generation_id": "g",
        "workspace_roots": ["/Users/sample/shop"],
        "user_email": "sam@example.com",
    }
    return [
        {
            "id": str(uuid4()),
            "tool": "cursor",
            "at": moment(enrollment, second).isoformat(),
            "payload": {"hook_event_name": name, **common, **fields},
        }
        for name, fields in hooks
    ]


def send(enrollment, sent):
    reply = api_with(enrollment.key).post(
        URL, json.dumps({"events": sent}), content_type="application/json"
    )
    derive_turns(enrollment)
    return reply


def story(enrollment):
    told = enrollment.turns.exclude(kind__in=["tool_result", "context"])
    return list(told.values_list("kind", "text"))


@pytest.mark.parametrize(
    "calls", [(EDITED, WROTE, RAN, USED), (WROTE, EDITED, USED, RAN), (EDITED, USED), (EDITED, RAN)]
)
def test_events_become_turns_once_labelled_as_reported(hooked, admin, calls):
    sent = events(hooked, PROMPT, *calls, ANSWER)
    assert send(hooked, sent).status_code == 201
    send(hooked, sent)

    assert story(hooked) == STORY
    turns = api_for(admin).get(f"/api/v1/enrollments/{hooked.pk}/transcript/").json()["results"]
    assert all(turn["reported"] for turn in turns)
    assert [(t["path"], t["applied"]) for t in turns if t["kind"] == "edit"] == [("cart.py", True)]
    assert [turn["outcome"] for turn in turns if turn["is_test"]] == ["passed"]
    assert len([turn for turn in turns if turn["kind"] == "tool_result"]) == 1
    assert {turn["prompt"] for turn in turns[1:]} == {turns[0]["id"]}
    summary = Enrollment.objects.get(pk=hooked.pk).summary
    assert (summary.cost_micros, summary.errors, summary.tools) == (0, 0, ["Cursor"])


def test_a_reviewer_sees_where_a_turn_came_from(hooked, admin):
    send(hooked, events(hooked, PROMPT, EDITED))
    pages, raw = pages_for(admin), [hooked.pk, Exchange.objects.first().pk]
    assert "Reported by the tool" in pages.get(reverse("review-session", args=[hooked.pk])).text
    assert "beforeSubmitPrompt" in pages.get(reverse("review-exchange", args=raw)).text


def test_the_same_command_twice_is_two_runs(hooked):
    send(hooked, events(hooked, PROMPT, RAN, USED, RAN, USED))
    assert turn_counts(hooked)["tests"] == 2


@pytest.mark.parametrize("prompt_second", [9, 11])
def test_work_that_the_gateway_saw_too_appears_once(hooked, prompt_second):
    edit = Call("StrReplace", {"path": FILE, **CHANGE}, "1")
    test = Call("Shell", {"command": "pytest"}, "2")
    asked = [user("<user_query>\nFix the total\n</user_query>")]
    edited = [*asked, model(edit), user(Result("The file has been updated.", "1"))]
    ran = [*edited, model(test), user(Result("Exit code: 0\n2 passed in 0.1s", "2"))]
    for second, history, reply in ((10, asked, edit), (20, edited, test), (30, ran, "Fixed.")):
        sent = wire(history, reply, headers={"user-agent": "Cursor/1.0"})
        persist.store(hooked.pk, wire_entries(hooked, sent, moment(hooked, second)))
    derive_turns(hooked)
    send(
        hooked,
        events(hooked, PROMPT, second=prompt_second)
        + events(hooked, EDITED, WROTE, second=15)
        + events(hooked, RAN, USED, second=25)
        + events(hooked, ANSWER, second=35),
    )
    assert story(hooked) == STORY
    assert not hooked.turns.filter(reported=True)

    # The candidate switches to Auto, and says the same again.
    send(hooked, events(hooked, PROMPT, EDITED, RAN, ANSWER, second=40))
    assert story(hooked) == STORY * 2
    assert {turn.conversation for turn in hooked.turns.all()} == {1}


def test_tab_failures_and_stopping(hooked):
    tab = ("afterTabFileEdit", {"file_path": FILE, "edits": [CHANGE]})
    denied = ("postToolUseFailure", SHELL | {"failure_type": "permission_denied"})
    again = ("beforeSubmitPrompt", {"prompt": "Use pence\0"})
    hooks = (tab, PROMPT, denied, ("stop", {"status": "aborted"}), again, ("newEvent", {"text": 1}))
    send(hooked, events(hooked, *hooks))
    assert list(hooked.turns.values_list("kind", "applied", "signal")) == [
        ("edit", True, ""),
        ("prompt", None, ""),
        ("command", False, ""),
        ("context", None, "interruption"),
        ("prompt", None, "correction"),
    ]


@pytest.mark.parametrize("odd", [None, 7, [], {"a": []}, "text"])
def test_fields_of_another_shape_block_nothing(hooked, odd):
    hooks = [
        (name, dict.fromkeys([*fields, "workspace_roots"], odd))
        for name, fields in (PROMPT, EDITED, WROTE, RAN, USED, ANSWER)
    ]
    assert send(hooked, events(hooked, *hooks, PROMPT)).status_code == 201
    assert story(hooked)[-1] == STORY[0]
    assert not hooked.turns.filter(label="Unreadable exchange")


def test_secrets_removed_passages_and_the_address_are_not_kept(hooked):
    typed = ("beforeSubmitPrompt", {"prompt": f"Use {hooked.key} at moonlit-harbour"})
    send(hooked, events(hooked, typed))
    with transaction.atomic():
        replace_passage(hooked.pk, "moonlit-harbour")
    rebuild_turns(hooked)
    send(hooked, events(hooked, typed, second=20))

    kept = repr([BodyReader().read(each, "request") for each in Exchange.objects.all()])
    kept += repr([*story(hooked), *Exchange.objects.values()])
    assert len(story(hooked)) == 2
    assert not [text for text in (hooked.key, "moonlit", "sam@example.com") if text in kept]


def test_only_under_a_notice_that_names_the_hooks(candidate, hooked):
    def plan(enrollment):
        return api_with(enrollment.key).get("/api/v1/me/").json()["tools"]["cursor"]["hooks"]

    assert (send(candidate, events(candidate, PROMPT)).status_code, plan(candidate)) == (403, None)
    assert plan(hooked)["file"] == ".cursor/hooks.json"
    hooked.assessment.allow_cursor_hooks = False
    hooked.assessment.save()
    assert (send(hooked, events(hooked, PROMPT)).status_code, plan(hooked)) == (403, None)
    assert not Exchange.objects.exists()


def test_events_from_before_consent_or_after_the_deadline_are_dropped(hooked):
    Enrollment.objects.filter(pk=hooked.pk).update(deadline=timezone.now() - timedelta(minutes=30))
    sent = [event for s in (-5, 5, 3000) for event in events(hooked, PROMPT, second=s)]
    assert send(hooked, sent).json() == {"kept": 1}


def test_too_many_events_at_once(hooked):
    reply = send(hooked, events(hooked, *[PROMPT] * 101))
    assert (reply.status_code, "At most 100" in reply.text) == (400, True)
