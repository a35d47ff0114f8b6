import json
from dataclasses import replace
from typing import Literal

import pytest
from pydantic import BaseModel, Field

from assessments.llm import calls, embeddings, ledger, prompts, transport
from assessments.llm.errors import CallFailed, NoModel, OverBudget
from assessments.llm.roles import Target
from assessments.models.llm import ModelCall
from tests.assessments.llm.scripted import Chunks, Fail, Hang, Raw, UseTool

pytestmark = pytest.mark.django_db
every_kind = pytest.mark.parametrize("kind", ["openai", "anthropic", "gemini"])

PROMPT = prompts.Prompt("test.greet", "Greeting", "ask", "Be brief.")
CALL = calls.Call("ask", PROMPT, "Hello", ledger.Budget("test"))
# 1,000 tokens in and 100 out of gpt-4o.
CALL_MICROS = 3500


class Reason(BaseModel):
    title: str = Field(max_length=20)


class Verdict(BaseModel):
    choice: Literal["a", "b"]
    reasons: list[Reason] = Field(default=[], max_length=2)


class Lookup(BaseModel):
    word: str


LOOKUP = calls.Tool("lookup", "Look a word up.", Lookup, lambda asked: f"<{asked.word} means yes>")


@every_kind
def test_a_structured_reply_is_asked_for_checked_and_logged(model, kind):
    model.assign("ask", kind=kind)
    model.say({"choice": "a", "reasons": [{"title": "short\x00er"}]})
    result = calls.structured(CALL, Verdict)
    assert result.value == Verdict(choice="a", reasons=[Reason(title="shorter")])
    (seen,) = model.seen
    assert seen.system.startswith("Be brief.")
    assert seen.text == "Hello"
    assert seen.schema["required"] == ["choice", "reasons"]
    assert seen.schema["properties"]["reasons"]["items"]["required"] == ["title"]
    assert any("scripted-provider-key" in value for value in seen.headers.values())
    entry = ModelCall.objects.get()
    assert (entry.prompt_name, entry.outcome, entry.input_tokens) == ("test.greet", "ok", 1000)
    assert entry.cost_micros == result.cost_micros > 0


@every_kind
def test_tools_run_and_text_streams(model, kind):
    model.assign("ask", kind=kind)
    model.say(UseTool("lookup", {"word": "ja"}), Chunks(["It ", "means ", "yes."]))
    assert list(calls.stream(replace(CALL, tools=[LOOKUP]))) == ["It ", "means ", "yes."]
    assert model.seen[0].tool_names == ["lookup"]
    assert "<ja means yes>" in model.seen[1].text
    assert ("c2lnbmVk" in json.dumps(model.seen[1].body)) == (kind == "gemini")
    assert ledger.spent("test").tokens == 2200


@every_kind
def test_tools_can_come_before_a_structured_reply(model, kind):
    model.assign("ask", kind=kind)
    model.say(UseTool("lookup", {"word": "ja"}), {"choice": "b"})
    result = calls.structured(replace(CALL, tools=[LOOKUP]), Verdict)
    assert (result.value.choice, result.tools_used) == ("b", [("lookup", {"word": "ja"})])


def test_a_model_that_only_ever_calls_tools_is_stopped(model):
    model.assign("ask")
    model.always = UseTool("lookup", {"word": "again"})
    with pytest.raises(CallFailed):
        calls.complete(replace(CALL, tools=[LOOKUP], max_tool_rounds=2))
    assert [seen.body.get("tool_choice") for seen in model.seen] == [None] * 2 + ["none"] * 3


def test_a_careless_tool_call_is_explained_to_the_model(model):
    model.assign("ask")
    model.say(UseTool("delete", {}), UseTool("lookup", {"word": 3}), "Sorry.")
    assert calls.complete(replace(CALL, tools=[LOOKUP])).value == "Sorry."
    assert "no such tool" in model.seen[2].text
    assert "word: Input should be a valid string" in model.seen[2].text


@pytest.mark.parametrize(
    "trouble",
    [
        Fail(429),
        Fail(503),
        "I cannot help with that.",
        "",
        '{"choice": "a", "reas',
        {"choice": "c"},
        Raw(b"<html>Gateway</html>", "text/html"),
        Raw(b'{"choices": [{"message": {"content": null, "refusal": "No."}}]}'),
        Raw(b'{"error": {"message": "overloaded"}}'),
    ],
    ids=str,
)
def test_trouble_is_retried_within_bounds(model, trouble):
    model.assign("ask")
    model.say(trouble, trouble, trouble)
    with pytest.raises(CallFailed, match="failed 3 times"):
        calls.structured(CALL, Verdict)
    model.say(trouble, {"choice": "a"})
    assert calls.structured(CALL, Verdict).value.choice == "a"
    assert ModelCall.objects.filter(outcome="failed").count() == 4


def test_a_silent_provider_times_out(model, monkeypatch):
    monkeypatch.setattr(transport, "ATTEMPT_SECONDS", 0.05)
    model.assign("ask")
    model.always = Hang()
    with pytest.raises(CallFailed, match="3 times: the provider timed out"):
        calls.complete(CALL)


def test_retry_after_is_honoured_up_to_a_limit(model):
    model.assign("ask")
    model.say(*(Fail(429, headers={"Retry-After": wait}) for wait in ("7", "9999")), "Hi")
    assert calls.complete(CALL).cost_micros == CALL_MICROS
    assert model.pauses == [7, transport.MAX_PAUSE_SECONDS]


@pytest.mark.parametrize("status", [401, 403])
def test_a_refused_key_is_neither_retried_nor_repeated(model, status):
    model.assign("ask")
    model.say(Fail(status, "Bad key scripted-provider-key"))
    with pytest.raises(CallFailed, match=str(status)) as raised:
        calls.complete(CALL)
    assert "provider-key" not in str(raised.value) + ModelCall.objects.get().error


def test_a_server_without_tools_or_schemas_is_asked_in_plain_words(model):
    model.assign("ask")
    refusals = ("does not support tools", "response_format is unknown", "bad max_completion_tokens")
    model.say(*(Fail(400, words) for words in refusals))
    model.say('<think>{hm}</think>Sure:\n```json\n{"choice": "b"}\n```')
    assert calls.structured(replace(CALL, tools=[LOOKUP]), Verdict).value.choice == "b"
    assert set(model.seen[3].body) == {"model", "messages", "max_tokens"}
    assert '"enum": ["a", "b"]' in model.seen[3].system


@every_kind
def test_a_stream_that_breaks_off_is_not_repeated_or_kept(model, kind):
    model.assign("ask", kind=kind)
    model.say(Chunks(["Half"], finished=False), "Whole")
    stream = calls.stream(CALL)
    assert next(stream) == "Half"
    with pytest.raises(CallFailed, match="broke off"):
        next(stream)
    assert "".join(calls.stream(CALL)) == "Whole"


def test_an_abandoned_stream_is_still_charged(model):
    model.assign("ask")
    model.say(Chunks(["One", "Two"]))
    stream = calls.stream(CALL)
    next(stream)
    stream.close()
    assert ModelCall.objects.get().outcome == "failed"
    assert ledger.spent("test").micros > 0


def test_unchanged_input_is_paid_for_once(model):
    model.assign("ask")
    model.say(UseTool("lookup", {"word": "ja"}), "not JSON", {"choice": "a"})
    call = replace(CALL, tools=[LOOKUP])
    first, second = calls.structured(call, Verdict), calls.structured(call, Verdict)
    assert (first.reused, first.cost_micros) == (False, 3 * CALL_MICROS)
    assert (second.reused, second.cost_micros, second.value) == (True, 0, first.value)
    assert len(model.seen) == 3


def test_a_new_prompt_or_model_is_new_input(model):
    model.assign("ask")
    model.say("One", "Two", "Three")
    calls.complete(CALL)
    PROMPT.save("Be long.", author=None)
    assert calls.complete(CALL).value == "Two"
    other = Target(model.upstream("gemini"), "gemini-2.5-flash")
    assert calls.complete(replace(CALL, target=other)).value == "Three"
    versions = ModelCall.objects.order_by("started_at").values_list("prompt_version", flat=True)
    assert list(versions) == [0, 1, 1]


def test_a_reply_that_is_not_to_be_kept_leaves_no_trace(model):
    model.assign("ask")
    model.say("Private")
    calls.complete(replace(CALL, keep=False))
    assert list(ModelCall.objects.values_list("reply", "input_sha256")) == [("", "")]


def test_a_cap_stops_the_call_before_it_is_made(model):
    model.assign("ask")
    model.always = "Hi"
    capped = replace(CALL, budget=ledger.Budget("test", cap_micros=12_000))
    calls.complete(capped)
    with pytest.raises(OverBudget, match=r"\$0.01"):
        calls.complete(replace(capped, messages="Again"))
    assert calls.complete(capped).reused
    assert (len(model.seen), ledger.spent("test").micros) == (1, CALL_MICROS)


def test_a_model_with_no_price_is_capped_by_tokens(model):
    model.assign("ask", name="home-grown")
    model.always = "Hi"
    capped = replace(CALL, budget=ledger.Budget("test", cap_micros=1, cap_tokens=2000))
    calls.complete(capped)
    with pytest.raises(OverBudget, match="2,000 tokens"):
        calls.complete(replace(capped, messages="Again"))


def test_a_role_is_off_until_assigned():
    with pytest.raises(NoModel, match="ask role"):
        calls.complete(CALL)


@pytest.mark.parametrize("kind", ["openai", "gemini"])
def test_embeddings_come_in_batches_as_unit_vectors(model, kind):
    model.assign("embedding", kind=kind)
    model.embed = lambda text: [3, 4] if text == "last" else [2, 0]
    vectors = embeddings.embed(["a"] * 64 + ["last"], ledger.Budget("test"))
    assert vectors == [[1, 0]] * 64 + [[0.6, 0.8]]
    assert len(model.seen) == 2


@pytest.mark.parametrize("vector", [[], [0, 0], ["x"], None, [float("nan")], [10**400]])
def test_a_malformed_embedding_is_a_clear_error(model, vector):
    model.assign("embedding")
    model.embed = lambda text: vector
    with pytest.raises(CallFailed, match="one vector for each text"):
        embeddings.embed(["a"], ledger.Budget("test"))


def test_prompts_are_versioned_and_validated():
    def polite(text):
        if "please" not in text:
            raise ValueError("Say please.")

    prompt = prompts.Prompt("test.polite", "Polite", "ask", "please", polite)
    assert prompt.save("please\r\n", author=None).version == 0
    assert prompt.save("please do", author=None).version == 1
    for unfit, reason in [("do", "Say please"), (" ", "empty"), ("please" * 9000, "at most")]:
        with pytest.raises(ValueError, match=reason):
            prompt.save(unfit, author=None)
    assert prompt.save("please", author=None).version == 2
    assert replace(prompt, default="please, upgraded").current().text == "please, upgraded"
