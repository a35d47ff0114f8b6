"""What admission finds in a request, and the few edits that follow from it."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from proxy.protocols import routes
from proxy.protocols.edits import upstream_body
from proxy.protocols.errors import Rejected
from proxy.protocols.inspection import inspect_request
from proxy.protocols.strict_json import MAX_VALUES, decode_request
from tests.support.mutations import mutated
from tests.support.wire import CHAT, GEMINI, MESSAGES, RESPONSES, encode


def inspect(sample, fields):
    return inspect_request(routes.match("POST", sample.path), encode(sample.request | fields))


def saying(*blocks, field="messages"):
    return {field: [{"role": "user", "content": list(blocks)}]}


STORED_FILE = {"type": "document", "source": {"type": "file", "file_id": "file_1"}}
LINK = "https://files.example/sample.pdf"
LINKED = {"type": "url", "url": LINK}
REFUSED = [
    (RESPONSES, {"conversation": "conv_1"}),
    (RESPONSES, {"prompt": {"id": "pmpt_1"}}),
    (RESPONSES, {"background": True}),
    (RESPONSES, {"storage_routing": {"region": "x"}}),
    (RESPONSES, {"access_programs": ["x"]}),
    (RESPONSES, {"multi_agent": {"enabled": True}}),
    (RESPONSES, saying({"type": "input_file", "file_id": "file_1"}, field="input")),
    (RESPONSES, {"tools": [{"type": "file_search", "vector_store_ids": ["vs_1"]}]}),
    (RESPONSES, {"tools": [{"type": "code_interpreter"}]}),
    (RESPONSES, {"tools": [{"type": "image_generation"}]}),
    (RESPONSES, {"tools": [{"type": "shell", "environment": {"type": "container_auto"}}]}),
    (RESPONSES, {"tools": [{"type": "namespace", "tools": [{"type": "mcp"}]}]}),
    (RESPONSES, {"input": [{"type": "additional_tools", "tools": [{"type": "mcp"}]}]}),
    (RESPONSES, {"input": [{"type": "tool_search_output", "tools": [{"type": "mcp"}]}]}),
    (CHAT, {"messages": [{"role": "assistant", "audio": {"id": "audio_1"}}]}),
    (CHAT, saying({"type": "file", "file": {"file_id": "file_1"}})),
    (CHAT, {"modalities": ["text", "audio"]}),
    (CHAT, {"input": "How?", "messages": [], "background": True}),
    (CHAT, {"extra_body": {"google": {"cached_content": "cachedContents/1"}}}),
    (CHAT, {"data_sources": [{"type": "azure_search"}]}),
    (CHAT, {"model": "openai/gpt-4o@preset/internal"}),
    (CHAT, {"Stream": True}),
    (CHAT, {"n": "9"}),
    (CHAT, {"n": 10_000}),
    (MESSAGES, {"container": "container_1"}),
    (MESSAGES, {"mcp_servers": [{"name": "x"}]}),
    (MESSAGES, {"billing_policy": {"payer": "x"}}),
    (MESSAGES, {"fallbacks": "default"}),
    (MESSAGES, {"tools": [{"type": "web_fetch_20250910"}]}),
    (MESSAGES, saying({"type": "tool_result", "content": [STORED_FILE]})),
    (
        MESSAGES,
        saying({"type": "tool_addition", "tool": {"definition": {"type": "code_execution"}}}),
    ),
    (GEMINI, {"cachedContent": "cachedContents/1"}),
    (GEMINI, {"cached_content": "cachedContents/1"}),
    (GEMINI, {"generateContentRequest": {"cachedContent": "cachedContents/1"}}),
    (GEMINI, {"contents": [{"parts": [{"fileData": {"fileUri": "files/1"}}]}]}),
    (GEMINI, {"contents": {"parts": {"file_data": {"file_uri": "files/1"}}}}),
    (GEMINI, {"tools": {"code_execution": {}}}),
    (GEMINI, {"generation_config": {"response_modalities": ["IMAGE"]}}),
    (GEMINI, {"generationConfig": {}, "generation_config": {"candidate_count": 8}}),
]
FOUND = [
    (RESPONSES, {"prompt_cache_options": {"comparison_response_id": "x"}}, "references", {"x"}),
    (RESPONSES, {"input": [{"type": "reasoning", "id": "x"}]}, "references", {"x"}),
    (MESSAGES, {"thread": {"previous_message_id": "x"}}, "references", {"x"}),
    (MESSAGES, {"diagnostics": {"previous_message_id": "x"}}, "references", {"x"}),
    (MESSAGES, {"fallback_credit_token": "x"}, "references", {"x"}),
    (MESSAGES, {"resumption": {"token": "x"}}, "references", {"x"}),
    (GEMINI, {"continuationToken": "x"}, "references", {"x"}),
    (MESSAGES, {"tools": [{"type": "advisor_20260301", "model": "x"}]}, "other_models", ["x"]),
    (RESPONSES, {"moderation": {"model": "x"}}, "other_models", ["x"]),
    (GEMINI, {"model": "models/x"}, "other_models", ["x"]),
    (CHAT, {"n": 4}, "choices", 4),
    (GEMINI, {"generation_config": {"candidate_count": 4}}, "choices", 4),
    (CHAT, {"max_tokens": 5, "max_completion_tokens": 900}, "max_output_tokens", 900),
    (CHAT, {"max_tokens": -1}, "max_output_tokens", None),
    (CHAT, {"web_search_options": {}}, "web_search", True),
    (GEMINI, {"tools": {"google_search": {}}}, "web_search", True),
    (CHAT, {"model": "x:online:nitro"}, "web_search", True),
    (CHAT, {"models": ["x:online"]}, "web_search", True),
    (MESSAGES, {"speed": "fast"}, "service_tier", "fast"),
    (MESSAGES, {"fallbacks": [{"model": "x", "max_tokens": 9000}]}, "max_output_tokens", 9000),
    (CHAT, {"messages": [], "input": "How?", "max_tokens": 99_000}, "max_output_tokens", 99_000),
    (RESPONSES, {"max_tokens": 1}, "max_output_tokens", None),
    (
        RESPONSES,
        saying({"type": "input_file", "file_url": LINK}, field="input"),
        "has_unseen_input",
        True,
    ),
    (MESSAGES, saying({"type": "document", "source": LINKED}), "has_unseen_input", True),
    (MESSAGES, saying({"type": "image", "source": LINKED}), "has_unseen_input", False),
]


@pytest.mark.parametrize(("sample", "fields"), REFUSED, ids=lambda v: getattr(v, "name", None))
def test_shared_state_and_unmetered_work_are_refused(sample, fields):
    with pytest.raises(Rejected) as refusal:
        inspect(sample, fields)
    assert refusal.value.status == 400


@pytest.mark.parametrize(("sample", "fields", "name", "value"), FOUND)
def test_what_bears_on_limits_is_found(sample, fields, name, value):
    assert getattr(inspect(sample, fields), name) == value


@pytest.mark.parametrize(
    ("sample", "fields"),
    [
        (MESSAGES, {"tools": [{"name": "x", "input_schema": {"properties": {"file_id": {}}}}]}),
        (MESSAGES, saying({"type": "tool_use", "input": {"file_id": "mine", "Model": 1}})),
        (GEMINI, {"contents": [{"parts": [{"functionResponse": {"response": {"fileId": "x"}}}]}]}),
        (RESPONSES, {"input": [{"type": "reasoning", "id": "x", "encrypted_content": "sealed"}]}),
        (CHAT, {"extra_body": {"google": {"thinking_config": {"include_thoughts": True}}}}),
        (RESPONSES, {"store": True, "background": False, "a_field_from_next_year": 1}),
    ],
)
def test_a_users_own_names_and_new_fields_are_left_alone(sample, fields):
    assert not inspect(sample, fields).references


def test_an_image_is_not_estimated_by_its_length():
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 400_000}}
    assert 1000 < inspect(CHAT, saying(image)).input_tokens < 2000


def test_an_encoded_text_file_is_estimated_by_its_length():
    text = "A" * 400_000
    part = {"inlineData": {"mimeType": "text/plain", "data": text}}
    file = {"type": "input_file", "file_data": f"data:text/csv;base64,{text}"}
    assert inspect(GEMINI, {"contents": [{"parts": [part]}]}).input_tokens > 100_000
    assert inspect(RESPONSES, saying(file, field="input")).input_tokens > 100_000


@settings(max_examples=300)
@given(data=st.data(), case=st.sampled_from([case[:2] for case in REFUSED + FOUND]))
def test_any_request_is_either_refused_or_forwarded_as_json(data, case):
    sample, fields = case
    body = data.draw(mutated(sample.call(stream=True)[1] | fields))
    with suppress(Rejected):
        inspection = inspect_request(routes.match("POST", sample.path), body)
        assert isinstance(json.loads(upstream_body(inspection, body, "another")), dict)


KEYS = st.sampled_from(['"a"', '"\\u0061"', '"b"', '":"', '"\\u003a"', '"\\\\u003a"', '"\\ud83d"'])


@given(st.lists(st.tuples(KEYS, KEYS), max_size=4), st.booleans())
def test_a_repeated_key_is_refused_however_it_is_written(members, nested):
    text = "{" + ",".join(f"{key}:{value}" for key, value in members) + "}"
    text = f'{{"x":[{text}]}}' if nested else text
    if len({json.loads(key) for key, _ in members}) == len(members):
        assert decode_request(text.encode()) == json.loads(text)
    else:
        with pytest.raises(Rejected, match="appears twice"):
            decode_request(text.encode())


def test_too_many_values_are_refused_but_commas_in_text_are_not():
    with pytest.raises(Rejected, match="JSON values"):
        decode_request(b'{"x":[' + b"0," * MAX_VALUES + b"0]}")
    assert decode_request(encode({"x": '",' * MAX_VALUES})).keys() == {"x"}


@given(
    st.dictionaries(
        st.sampled_from(["", "é", '"', "\\"]), st.sampled_from(["}", '"model":', {"model": "é"}])
    ),
    st.sampled_from([{}, {"stream_options": None}, {"stream_options": {"include_usage": False}}]),
    st.sampled_from([None, 1]),
)
def test_edits_change_the_model_and_the_usage_option_alone(others, options, indent):
    request = {f"x{key}": value for key, value in others.items()} | options
    request |= {"model": "alias", "stream": True}
    body = json.dumps(request, indent=indent, ensure_ascii=False).encode()
    edited = upstream_body(inspect_request(routes.CHAT, body), body, "real")
    assert json.loads(edited) == request | {
        "model": "real",
        "stream_options": {"include_usage": True},
    }
