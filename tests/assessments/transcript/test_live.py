"""Through a running install: the official SDK, the gateway, the worker and the staff API."""

import openai

from tests.support.services import eventually


def test_a_conversation_becomes_turns(server, provider):
    candidate = (
        server.enrol(server.add_assessment(server.add_upstream(provider.url))).consent().start()
    )
    history, expected = [], []
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key=candidate.key) as client:
        for typed in ("Build it", "Test it"):
            history.append({"role": "user", "content": typed})
            said = (
                client.chat.completions.create(model="gpt-4o", messages=history).choices[0].message
            )
            history.append({"role": "assistant", "content": said.content})
            expected += [("prompt", typed), ("answer", said.content)]

    def transcript():
        turns = server.api.get(f"enrollments/{candidate.id}/transcript/").json()["results"]
        return [(turn["kind"], turn["text"]) for turn in turns]

    eventually(lambda: len(transcript()) >= len(expected))
    assert transcript() == expected
