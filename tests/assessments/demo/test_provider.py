"""The demo provider answers a visitor's own tool, here each provider's SDK."""

import anthropic
import openai
import pytest
from google import genai

from assessments.demo.provider import DemoProvider

HELLO = [{"role": "user", "content": "Hello"}]


@pytest.fixture(scope="module")
def url():
    with DemoProvider().start() as provider:
        yield provider.url
        provider.shutdown()


def assert_demo_answers(*texts):
    for text in texts:
        assert "demo provider" in text
        assert "5 characters" in text


def test_chat_completions(url):
    chat = openai.OpenAI(base_url=f"{url}/v1", api_key="none").chat.completions
    with chat.stream(model="demo", messages=HELLO) as stream:
        replies = [chat.create(model="demo", messages=HELLO), stream.get_final_completion()]
    assert_demo_answers(*(reply.choices[0].message.content for reply in replies))
    assert all(reply.usage.total_tokens for reply in replies)


def test_responses(url):
    responses = openai.OpenAI(base_url=f"{url}/v1", api_key="none").responses
    with responses.stream(model="demo", input="Hello") as stream:
        deltas = [event.delta for event in stream if event.type == "response.output_text.delta"]
    assert_demo_answers("".join(deltas), responses.create(model="demo", input="Hello").output_text)


def test_messages(url):
    messages = anthropic.Anthropic(base_url=url, api_key="none").messages
    call = {"model": "demo", "messages": HELLO}
    with messages.stream(**call, max_tokens=100) as stream:
        replies = [messages.create(**call, max_tokens=100), stream.get_final_message()]
    assert_demo_answers(*(reply.content[0].text for reply in replies))
    assert messages.count_tokens(**call).input_tokens > 0


def test_gemini(url):
    client = genai.Client(api_key="none", http_options={"base_url": url})
    call = {"model": "demo", "contents": "Hello"}
    streamed = "".join(chunk.text for chunk in client.models.generate_content_stream(**call))
    assert_demo_answers(streamed, client.models.generate_content(**call).text)
