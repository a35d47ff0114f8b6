from datetime import timedelta

import pytest

from assessments.review.facts import session_facts
from assessments.transcript.drafts import AFTER_ERROR
from tests.assessments.review.working import work
from tests.support.dialogues import model, user, wire
from tests.support.sessions import load_session

BRIEF = "# Task\n\nBuild a **token bucket** that refills smoothly, and say how you tested it."
EDIT = ("edit", {"path": "a.py", "content": "x"}, "Edited")
REFUSED = ("edit", {"path": "b.py", "content": "x"}, "The user rejected this")
PASS = ("bash", {"command": "pytest"}, "1 passed in 0.01s")
FAIL = ("bash", {"command": "pytest"}, "1 failed in 0.01s")


def facts_of(candidate, *steps):
    work(candidate, *steps)
    return {fact.key: fact for fact in session_facts(candidate)}


def linked(candidate, fact):
    turns = candidate.turns.filter(pk__in=fact.turn_ids)
    return [turn.path or turn.label or turn.text for turn in turns]


def test_an_empty_session_has_no_facts(candidate):
    assert session_facts(candidate) == []


def test_the_first_prompt_is_the_first_after_start(candidate):
    facts_of(candidate, "Testing the key", "Begin")
    candidate.started_at += timedelta(seconds=25)
    fact = session_facts(candidate)[0]
    assert (fact.value, linked(candidate, fact)) == ("15 s", ["Begin"])


@pytest.mark.parametrize(
    ("prompt", "value", "detail"),
    [
        (BRIEF, "Yes", "With nothing added."),
        ("Task\nBuild a token bucket that refills\nsmoothly, and say how you tested it. Use ints.",
         "Yes", "With 2 more words."),
        ("Build a token bucket that refills smoothly", "No", "No prompt holds the whole brief."),
    ],
)  # fmt: skip
def test_the_brief_pasted_whole(candidate, prompt, value, detail):
    candidate.assessment.brief = BRIEF
    fact = facts_of(candidate, prompt)["brief_pasted"]
    assert (fact.value, fact.detail, len(fact.turn_ids)) == (value, detail, value == "Yes")


@pytest.mark.parametrize(
    ("brief", "prompt"),
    [
        (BRIEF, "Build a token bucket that refills smoothly, and say how you tested it."),
        ("Rate limiter\n====\nBuild a token bucket.", "Build a token bucket."),
        ("## Do\n1. Read [the spec](https://example.com/a/b) first\n2. Then write it\n## Run\n"
         "```bash\nmake test all\n```", "Read the spec first\nThen write it\nmake test all"),
        ("# 任务\n实现一个令牌桶限流器", "请帮我实现一个令牌桶限流器"),
    ],
)  # fmt: skip
def test_a_brief_copied_without_its_headings_or_markup_is_whole(candidate, brief, prompt):
    candidate.assessment.brief = brief
    assert facts_of(candidate, prompt)["brief_pasted"].value == "Yes"


def test_tests_after_edits(candidate):
    facts = facts_of(
        candidate,
        *("Tested", EDIT, PASS),
        *("Edited again after the run", EDIT, PASS, EDIT),
        *("Tested at the next prompt", EDIT, "Run them", FAIL),
        *("Nothing changed", REFUSED),
    )
    assert facts["tests_after_edits"].value == "2 of 3"
    assert linked(candidate, facts["tests_after_edits"]) == ["1 passed", "1 failed"]
    assert facts["last_edit_tested"].value == "Failed"
    assert linked(candidate, facts["last_edit_tested"]) == ["a.py", "1 failed"]
    assert linked(candidate, facts["refusal"]) == ["b.py"]
    assert "interruption" not in facts


def test_edits_that_no_test_followed(candidate):
    facts = facts_of(candidate, "Go", PASS, EDIT)
    assert (facts["tests_after_edits"].value, facts["last_edit_tested"].value) == (
        "0 of 1",
        "None seen",
    )
    assert linked(candidate, facts["tests_after_edits"]) == ["a.py"]


def test_repeated_prompts(candidate):
    fact = facts_of(candidate, "fix it", "yes", "Fix it!", "yes", "fix that")["repeated_prompts"]
    assert (fact.value, linked(candidate, fact)) == ("1", ["Fix it!"])


def test_a_prompt_sent_again_after_a_failed_call_is_not_repeated(candidate):
    facts_of(candidate, "fix it", "fix it")
    candidate.turns.filter(kind="prompt", sequence__gt=1).update(label=AFTER_ERROR)
    assert {fact.key: fact.value for fact in session_facts(candidate)}["repeated_prompts"] == "0"


def test_history_from_elsewhere(candidate):
    load_session(candidate, [wire([user("Old"), model("Older"), user("New")], "Ok.")])
    assert linked(candidate, session_facts(candidate)[-1]) == ["Old", "Older"]
