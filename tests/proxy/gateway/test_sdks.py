"""The providers' own SDKs, pointed at the gateway."""

import json

import anthropic
import openai
import pytest
from google import genai

from tests.support.gateway import PROVIDER_KEY
from tests.support.scripted import DROP
from tests.support.wire import CHAT, INPUT_TOKENS, OUTPUT_TOKENS, RESPONSES, TEXT, event

ERRORS = (openai.APIError, anthropic.APIError, genai.errors.APIError)


def openai_for(holder, prefix="/v1"):
    return openai.OpenAI(base_url=holder.gateway.url + prefix, api_key=holder.key)


def anthropic_for(holder):
    return anthropic.Anthropic(base_url=holder.gateway.url, api_key=holder.key)


def gemini_for(holder):
    return genai.Client(api_key=holder.key, http_options={"base_url": holder.gateway.url})


def ask(holder, sample, *, stream):
    """The reply's text, as the sample's SDK reads it."""
    request = sample.request
    if sample.name == "gemini":
        with gemini_for(holder) as client:
            arguments = {"model": "gemini-2.5-flash", "contents": "How?"}
            if stream:
                return "".join(c.text for c in client.models.generate_content_stream(**arguments))
            return client.models.generate_content(**arguments).text
    if sample.name == "messages":
        with anthropic_for(holder) as client:
            if stream:
                with client.messages.stream(**request) as events:
                    return events.get_final_text()
            return client.messages.create(**request).content[0].text
    with openai_for(holder) as client:
        if sample.name == "responses" and stream:
            events = client.responses.create(**request, stream=True)
            return "".join(e.delta for e in events if e.type == "response.output_text.delta")
        if sample.name == "responses":
            return client.responses.create(**request).output_text
        if stream:
            chunks = client.chat.completions.create(**request, stream=True)
            return "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
        return client.chat.completions.create(**request).choices[0].message.content


@pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
def test_a_call_is_answered_metered_and_sent_with_the_providers_key(ada, scripted, sample, stream):
    scripted.stream(*sample.events) if stream else scripted.answer(sample.whole)

    assert ask(ada, sample, stream=stream) == TEXT

    [seen], [recorded] = scripted.seen, ada.recorded
    assert PROVIDER_KEY in str(seen.headers)
    assert ada.key not in f"{seen.headers}{seen.path}"
    assert recorded.ended.outcome == "completed"
    assert ada.spend == (recorded.ended.cost_micros, INPUT_TOKENS + OUTPUT_TOKENS)
    assert ada.spend.micros > 0


@pytest.mark.parametrize("ending", [[DROP], [], [b'data: {"half']], ids=["drop", "end", "half"])
def test_a_provider_that_dies_mid_stream_makes_the_sdk_raise(ada, scripted, sample, ending):
    scripted.stream(sample.opening, *ending)

    with pytest.raises(ERRORS, match="broke off"):
        ask(ada, sample, stream=True)

    [recorded] = ada.recorded
    assert recorded.ended.outcome == "truncated"
    assert recorded.ended.usage_estimated
    assert recorded.reply.startswith(sample.opening)


def test_a_spent_budget_is_shown_after_one_request(ada, scripted, sample):
    ada.change(budget_micros=0)

    with pytest.raises(ERRORS, match=r"budget of \$0.00 is spent"):
        ask(ada, sample, stream=True)

    assert len(ada.registry.live.refusal_notes(ada.grant.account_id)) == 1
    assert not scripted.seen


def test_model_lists_show_only_what_the_key_may_call(ada, scripted):
    ada.change(allowed_models=("gpt-4o", "o3-*"), model_aliases={"fast": "o3-mini", "no": "o1"})

    with openai_for(ada) as first, anthropic_for(ada) as second, gemini_for(ada) as third:
        assert [model.id for model in first.models.list()] == ["fast", "gpt-4o"]
        assert [model.display_name for model in second.models.list()] == ["fast", "gpt-4o"]
        assert [model.name for model in third.models.list()] == ["models/fast", "models/gpt-4o"]
        assert first.models.retrieve("o3-mini").id == "o3-mini"
        with pytest.raises(openai.PermissionDeniedError):
            first.models.retrieve("o1")
    assert not scripted.seen


def test_token_counts_are_forwarded_and_free(ada, scripted):
    scripted.answer(b'{"input_tokens": 7, "totalTokens": 7}')
    messages = CHAT.request["messages"]

    with openai_for(ada) as first, anthropic_for(ada) as second, gemini_for(ada) as third:
        assert first.responses.input_tokens.count(**RESPONSES.request).input_tokens == 7
        assert second.messages.count_tokens(model="claude", messages=messages).input_tokens == 7
        assert third.models.count_tokens(model="gemini", contents="How?").total_tokens == 7

    assert [recorded.ended.outcome for recorded in ada.recorded] == ["completed"] * 3
    assert ada.spend == (0, 0)


def test_compaction_is_metered(ada, scripted):
    scripted.answer(RESPONSES.whole)
    with openai_for(ada, "/api/openai-proxy/v1") as client:
        client.responses.compact(**RESPONSES.request)
    assert scripted.seen[0].path == "/v1/responses/compact"
    assert ada.spend.tokens == INPUT_TOKENS + OUTPUT_TOKENS


def test_the_azure_route_names_the_model_by_its_deployment(ada, scripted):
    ada.change(allowed_models=("gpt-4o",), model_aliases={"hermes": "gpt-4o"})
    scripted.answer(CHAT.whole)
    options = {"azure_endpoint": ada.gateway.url, "api_version": "2024-10-21"}

    with openai.AzureOpenAI(api_key=ada.key, azure_deployment="hermes", **options) as client:
        reply = client.chat.completions.create(**CHAT.request | {"model": "o1-pro"})

    assert reply.choices[0].message.content == TEXT
    assert (scripted.seen[0].path, scripted.seen[0].json) == (CHAT.path, CHAT.request)


@pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
def test_cursors_responses_body_is_answered_as_chat_with_its_tool_calls(ada, scripted, stream):
    call = {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "edit"}
    done = json.loads(RESPONSES.whole)
    done["output"].append(call | {"arguments": '{"path":"a.py"}'})
    delta = {"type": "response.function_call_arguments.delta", "output_index": 1}
    events = [
        {"type": "response.output_item.added", "output_index": 1, "item": call},
        delta | {"delta": '{"path":'},
        delta | {"delta": '"a.py"}'},
        {"type": "response.completed", "response": done},
    ]
    request = {"model": "gpt-4o", "messages": [], "extra_body": {"input": "How?"}}

    with openai_for(ada) as client:
        if stream:
            scripted.stream(*RESPONSES.events[:-1], *map(event, events))
            with client.chat.completions.stream(**request) as chunks:
                [choice] = chunks.get_final_completion().choices
        else:
            scripted.answer(json.dumps(done).encode())
            [choice] = client.chat.completions.create(**request).choices

    [made] = choice.message.tool_calls
    assert (choice.message.content, choice.finish_reason) == (TEXT, "tool_calls")
    assert (made.id, made.function.name) == ("call_1", "edit")
    assert made.function.arguments == '{"path":"a.py"}'
    assert scripted.seen[0].path == "/v1/responses"
    assert "messages" not in scripted.seen[0].json
    assert ada.spend.tokens == INPUT_TOKENS + OUTPUT_TOKENS
