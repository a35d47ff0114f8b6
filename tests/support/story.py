"""The main job from outside, for tests of the ways in which Hermes is installed and deployed."""

import openai

from tests.support.services import eventually

PROMPT = "Which algorithm suits bursts?"


def ask(url, key):
    with openai.OpenAI(base_url=f"{url}/v1", api_key=key, max_retries=0) as client:
        messages = [{"role": "user", "content": PROMPT}]
        stream = client.chat.completions.create(model="gpt-4o", messages=messages, stream=True)
        return "".join(chunk.choices[0].delta.content or "" for chunk in stream)


def do_the_main_job(install, provider):
    candidate = install.enrol(install.add_assessment(install.add_upstream(provider.url))).consent()
    assert ask(install.url, candidate.key) == provider.text

    def transcript():
        turns = install.api.get(f"enrollments/{candidate.id}/transcript/").json()["results"]
        return len(turns) == 2 and [(turn["kind"], turn["text"]) for turn in turns]

    assert eventually(transcript) == [("prompt", PROMPT), ("answer", provider.text)]
    for path in ("/accounts/login/", "/static/hermes/hermes.css", "/static/admin/css/base.css"):
        assert install.api.get(install.url + path).status_code == 200
    return candidate
