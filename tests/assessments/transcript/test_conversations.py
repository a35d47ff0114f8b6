"""Each message once, whatever the protocol, for a tool that nobody has described."""

import json
from dataclasses import replace
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.assessments.transcript.folding import fold
from tests.support.dialogues import PROTOCOLS, Call, Result, model, system, user, wire

EDIT = Call("edit_file", {"path": "a.py", "old_str": "x = 1", "new_str": "x = 2"})
TEST = Call("run_terminal_cmd", {"command": "pytest -q"}, "call-2")
SESSION = {"x-session-id": "one"}


@pytest.fixture(params=PROTOCOLS)
def say(request):
    return partial(wire, protocol=request.param)


def failed(sent):
    return replace(sent, status=500, response=b"")


def cut(sent, text, *, client_left=False):
    chunk = {"choices": [{"delta": {"content": text}}]}
    response = f"data: {json.dumps(chunk)}\n\n".encode()
    return replace(sent, response=response, client_left=client_left)


def test_a_whole_agent_turn(say):
    asked = [system("Be brief."), user("<workspace_info>two files</workspace_info>", "Fix it")]
    edited = [*asked, model("Looking.", EDIT), user(Result("Edited a.py"))]
    tested = [*edited, model(TEST), user(Result("3 passed in 0.1s", TEST.id))]

    turns = fold(say(asked, ["Looking.", EDIT]), say(edited, TEST), say(tested, "Fixed."))

    assert turns.story == [
        ("prompt", "Fix it"),
        ("answer", "Looking."),
        ("edit", "-x = 1\n+x = 2"),
        ("tool_result", "Edited a.py"),
        ("command", "pytest -q"),
        ("tool_result", "3 passed in 0.1s"),
        ("answer", "Fixed."),
    ]
    assert turns.each("context", "label") == [("System prompt",), ("Workspace info",)]
    assert turns.each("edit", "path", "applied") == [("a.py", True)]
    assert turns.each("command", "is_test", "passed", "label") == [(True, True, "3 passed")]
    assert turns.each("answer", "interim") == [(True,), (False,)]
    assert turns.each("tool_result", "call_turn_id") == [
        (t.id,) for t in turns.of("edit", "command")
    ]
    assert {turn.prompt_id for turn in turns[3:]} == {turns[2].id}
    assert not any(turn.unseen or turn.signal for turn in turns)


def test_a_retry_adds_nothing(say):
    asked = say([user("Fix it")], EDIT)
    told = say([user("Fix it"), model(EDIT), user(Result("Done"))], "Fixed.")
    retried = fold(failed(asked), failed(asked), asked, failed(told), told, told)
    assert retried.story == fold(asked, told).story


def test_the_same_words_typed_again_are_a_new_prompt(say):
    history, wires = [], []
    for _ in range(3):
        history.append(user("Again"))
        wires.append(say(history, "Done."))
        history.append(model("Done."))
    assert fold(*wires).story == [("prompt", "Again"), ("answer", "Done.")] * 3


def test_a_regenerated_answer_and_an_edited_prompt(say):
    opening = [user("Hello"), model("Hi.")]
    turns = fold(
        say(opening[:1], "Hi."),
        say([*opening, user("Use a list")], "A list."),
        say([*opening, user("Use a list")], "A better list."),
        say([*opening, user("Use a set")], "A set."),
    )
    assert [(turn.text, turn.signal) for turn in turns[2:]] == [
        ("Use a list", ""),
        ("A list.", ""),
        ("A better list.", "regenerated"),
        ("Use a set", "edited"),
        ("A set.", ""),
    ]


@pytest.mark.parametrize("named", [True, False])
def test_parallel_conversations_stay_apart(say, named):
    def step(name, *later):
        headers = {"x-session-id": name} if named else {}
        return say([system("Shared."), user(name), *later], f"{name} {len(later)}", headers=headers)

    turns = fold(
        step("A"),
        step("B"),
        step("A", model("A 0"), user("more")),
        step("B", model("B 0"), user("more")),
    )
    prompts = turns.of("prompt")
    assert turns.each("prompt", "text", "conversation") == [
        ("A", 1),
        ("B", 2),
        ("more", 1),
        ("more", 2),
    ]
    assert turns.each("answer", "prompt_id") == [(prompt.id,) for prompt in prompts]


def test_history_from_elsewhere_is_marked_once(say):
    brought = [
        user("Old"),
        model("Old answer", EDIT),
        user(Result("Edited")),
        model("Ok"),
        user("New"),
    ]
    turns = fold(say(brought, "Fresh."), say([*brought, model("Fresh."), user("More")], "Fine."))
    assert [turn.kind for turn in turns if turn.unseen] == [
        "prompt",
        "answer",
        "edit",
        "tool_result",
        "answer",
    ]
    assert [turn.text for turn in turns if not turn.unseen] == ["New", "Fresh.", "More", "Fine."]


def test_an_answer_that_was_altered_is_marked(say):
    turns = fold(say([user("Q")], "No."), say([user("Q"), model("Yes."), user("Sure?")], "Hm."))
    assert turns.each("answer", "text", "unseen") == [
        ("No.", False),
        ("Yes.", True),
        ("Hm.", False),
    ]


def test_trimmed_history_and_blanked_results_add_nothing(say):
    edited = [user("Fix it"), model(EDIT), user(Result("Edited a.py"))]
    blanked = [*edited[:2], user(Result("[cleared]")), model("Fixed."), user("Why?")]
    turns = fold(
        say(edited[:1], EDIT),
        say(edited, "Fixed."),
        say(blanked, "Because."),
        say([*blanked[-1:], model(" Because.\n"), user("Thanks")], "Welcome."),
    )
    assert turns.texts("prompt", "tool_result") == ["Fix it", "Edited a.py", "Why?", "Thanks"]
    assert {(turn.conversation, turn.unseen) for turn in turns} == {(1, False)}


def test_a_call_id_that_a_server_reuses(say):
    other = Call("edit_file", {"path": "b.py", "content": "y = 1"})
    first = [user("Go"), model(EDIT), user(Result("Edited"))]
    second = [*first, model(other), user(Result("Error: b.py is read-only"))]
    turns = fold(say(first[:1], EDIT), say(first, other), say(second, "Half done."))
    assert turns.each("edit", "path", "applied") == [("a.py", True), ("b.py", False)]


def test_calls_made_together_get_their_own_results(say):
    results = user(Result("1 failed", TEST.id), Result("Error: no match", EDIT.id))
    turns = fold(
        say([user("Go")], [EDIT, TEST]), say([user("Go"), model(EDIT, TEST), results], "Hm.")
    )
    assert turns.each("edit", "applied") == turns.each("command", "passed") == [(False,)]


def test_words_typed_beside_a_result_are_a_correction(say):
    history = [user("Go"), model(EDIT), user(Result("The user rejected this."), "Not like that")]
    turns = fold(say(history[:1], EDIT), say(history, "I see."))
    assert turns.each("edit", "signal", "applied") == [("refusal", False)]
    assert turns.each("prompt", "signal") == [("",), ("correction",)]


def test_a_prompt_after_the_model_has_moved_on_is_no_correction(say):
    history = [user("Go"), model(EDIT), user(Result("The user rejected this."))]
    later = [*history, model("Left alone."), user("Next")]
    turns = fold(say(history[:1], EDIT), say(history, "Left alone."), say(later, "Ok."))
    assert turns.each("prompt", "signal") == [("",), ("",)]


def test_a_chain_of_response_ids():
    def step(items, reply, id, previous=None):
        return wire(items, reply, protocol="responses", id=id, previous_response_id=previous)

    turns = fold(
        step([user("Go")], EDIT, "r1"),
        step([user("Apart")], "Elsewhere.", "other"),
        step([user(Result("Edited"))], "Done.", "r2", "r1"),
        step([user("Go")], "Again.", "r3", "r2"),
        step([user("Go")], "Again.", "r4", "r3"),
        step([user("Stop")], "Stopped.", "r5", "r3"),
    )
    assert turns.each("prompt", "text", "conversation", "signal") == [
        *(("Go", 1, ""), ("Apart", 2, ""), ("Go", 1, ""), ("Go", 1, ""), ("Stop", 1, "edited"))
    ]
    assert turns.each("edit", "applied") == [(True,)]


def test_a_chain_that_began_elsewhere_is_marked():
    turns = fold(wire([user("And?")], "So.", protocol="responses", previous_response_id="r0"))
    assert [(turn.kind, turn.unseen) for turn in turns[:2]] == [
        ("context", True),
        ("prompt", False),
    ]


def test_a_reply_that_broke_off_and_was_retried_is_set_aside():
    asked = wire([user("Go")], "The whole answer.")
    turns = fold(cut(asked, "The wh"), asked)
    assert turns.story == [
        ("prompt", "Go"),
        ("side_call", "The wh"),
        ("answer", "The whole answer."),
    ]
    assert not any(turn.signal for turn in turns)


def test_stopping_a_reply_is_an_interruption():
    turns = fold(
        cut(wire([user("Go")]), "I will delete every", client_left=True),
        wire([user("Go"), model("I will del"), user("No!")], "Sorry."),
    )
    assert [(turn.kind, turn.signal) for turn in turns] == [
        *(("prompt", ""), ("answer", ""), ("context", "interruption")),
        *(("prompt", "correction"), ("answer", "")),
    ]


@pytest.mark.parametrize(
    "kept", [[model("One."), model("Two.")], [model("One. Two.")], [model("On"), model("e.Two.")]]
)
def test_a_reply_is_known_however_the_client_keeps_it(kept):
    say = partial(wire, protocol="responses")
    turns = fold(say([user("Go")], ["One.", "Two."]), say([user("Go"), *kept, user("On")], "Ok."))
    assert turns.texts("answer") == ["One.\n\nTwo.", "Ok."]


def test_words_put_in_the_models_mouth_are_context():
    turns = fold(wire([user("As JSON"), model("{")], '"a": 1}', protocol="messages"))
    assert [(t.kind, t.unseen) for t in turns] == [
        ("prompt", False),
        ("context", False),
        ("answer", False),
    ]


@pytest.mark.parametrize(
    ("messages", "label"),
    [
        ([user("Write a short title for this conversation: hi")], "Title"),
        ([system("You summarise conversations."), user("user: hi")], "Compaction"),
    ],
)
def test_housekeeping_is_folded_away(say, messages, label):
    assert fold(say(messages, "Greeting", tools=())).each("side_call", "label") == [(label,)]


def test_a_summary_in_the_system_prompt_hides_nothing(say):
    remembered = system("Here is a summary of the conversation so far: none.")
    assert fold(say([remembered, user("Go")], "Ok.", tools=())).texts("prompt") == ["Go"]


def test_a_sub_agent_is_folded_away_but_for_its_edits(say):
    delegate = Call("task", {"prompt": "Fix it"}, "call-9")
    inner = [user("Fix it"), model(EDIT), user(Result("Edited"))]
    turns = fold(
        say([user("Fix it")], delegate),
        say(inner[:1], EDIT),
        say(inner, "Sub-agent done."),
        say([user("Fix it"), model(delegate), user(Result("Sub-agent done.", "call-9"))], "Done."),
    )
    assert turns.texts("prompt", "answer") == ["Fix it", "Done."]
    assert turns.each("side_call", "label") == [("Sub-agent",)] * 2
    assert turns.each("edit", "by_subagent", "applied") == [(True, True)]


def test_a_diff_is_an_edit_only_where_no_tool_could_make_one(say):
    reply = "```diff\n--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-x\n+y\n```"
    assert fold(say([user("Go")], reply, tools=())).each("edit", "path", "applied") == [
        ("a.py", None)
    ]
    assert not fold(say([user("Go")], reply)).of("edit")


@settings(max_examples=60)
@given(
    st.sampled_from(PROTOCOLS),
    st.sampled_from([{}, SESSION]),
    st.lists(
        st.tuples(st.sampled_from(["yes", "go on"]), st.integers(0, 2), st.booleans()), max_size=6
    ),
)
def test_any_session_tells_each_step_once(protocol, headers, rounds):
    history, wires, story = [], [], []

    def send(reply, retried):
        sent = wire(history, reply, protocol=protocol, headers=headers)
        wires.extend([failed(sent), sent] if retried else [sent])
        history.append(model(reply))

    for words, calls, retried in rounds:
        history.append(user(words))
        story.append(("prompt", words))
        for _ in range(calls):
            call = replace(TEST, id=f"call-{len(history)}")
            send(call, retried)
            history.append(user(Result("1 passed", call.id)))
            story += [("command", "pytest -q"), ("tool_result", "1 passed")]
        send("Done.", retried)
        story.append(("answer", "Done."))

    turns = fold(*wires)
    assert turns.story == story
    assert all(turn.passed for turn in turns.of("command"))
    assert not any(turn.signal or turn.unseen for turn in turns)
