from datetime import datetime, timedelta

import httpx
import openai
import pytest

from tests.support.install import Candidate, Install
from tests.support.services import eventually

pytestmark = pytest.mark.slow


def listed(install, address):
    return install.api.get(address).raise_for_status().json()["results"]


def start(install):
    (install.folder / "log").write_text("")
    serving = install.serve("--demo")
    return serving, install.printed(r"http\S+/c/\S+", 300)


def people(install):
    return {
        person["name"].removesuffix(" (sample)"): person
        for person in listed(install, "enrollments/")
    }


def passed(install, person):
    """By the checks of their submission."""
    address = f"enrollments/{person['id']}/checks/"
    runs = [run for run in listed(install, address) if run["version"]]
    return runs and runs[0]["passed"]


def moments(install, person):
    found = listed(install, f"enrollments/{person['id']}/moments/")
    return "\n".join(moment["text"] for moment in found)


def test_the_demo_shows_each_feature_and_can_be_started_again(tmp_path):
    with Install(tmp_path) as install:
        # Stopped part-way through the first session.
        serving = install.serve("--demo")
        eventually(lambda: (m := people(install).get("Maya Okafor")) and m["summary"], 300)
        install.kill(serving)
        serving, link = start(install)

        cast = people(install)
        states = {person["state"] for person in cast.values()}
        assert states == {"submitted", "reviewed", "started", "withdrawn", "declined", "invited"}
        maya = f"enrollments/{cast['Maya Okafor']['id']}"
        first, *_, last = exchanges = listed(install, f"{maya}/exchanges/")
        times = [datetime.fromisoformat(exchange["started_at"]) for exchange in (first, last)]
        assert times[1] - times[0] > timedelta(minutes=40)
        assert {exchange["tool"] for exchange in exchanges} == {"Claude Code"}
        turns = listed(install, f"{maya}/transcript/")
        assert sum(turn["kind"] == "prompt" for turn in turns) == 7
        assert [turn["applied"] for turn in turns if turn["kind"] == "edit"].count(False) == 1
        files = {f["path"]: f for f in install.api.get(f"{maya}/submission/").json()["files"]}
        assert files["kerbside/uploads.py"]["matched"] > files["FINDINGS.md"]["matched"] == 0
        assert eventually(lambda: listed(install, f"{maya}/observations/"), 120)
        for name, count in {
            "Maya Okafor": 20,
            "Priya Raman": 19,
            "Chen Wei": 17,
            "Daniel Reyes": 15,
            "Tom Lindqvist": 8,
        }.items():
            assert eventually(lambda name=name: passed(install, cast[name]), 120) == count
        mended = "passed again after a change outside the agent"
        assert eventually(lambda: mended in moments(install, cast["Priya Raman"]), 120)
        weakened = "outside the agent altered the starter's test tests/test_statements.py"
        assert weakened in moments(install, cast["Daniel Reyes"])
        asked = install.create(f"{maya}/ask/", question="Did she check the batch numbers?")
        assert asked["supported"]
        assert eventually(lambda: listed(install, "judgements/")[0]["state"] == "done", 120)
        with httpx.Client(follow_redirects=True) as browser:
            first_page = browser.get(install.printed(r"http\S+/join/\S+"))
        assert first_page.url.path.endswith(f"{cast['Maya Okafor']['id']}/summary/")

        visitor = Candidate(cast["Visitor 1"]["id"], link).consent()
        install.kill(serving)
        assert start(install)[1] != link
        assert people(install).keys() == {*cast, "Visitor 2"}
        assert listed(install, f"{maya}/exchanges/") == exchanges
        chat = openai.OpenAI(base_url=f"{install.url}/v1", api_key=visitor.key).chat.completions
        reply = chat.create(model="demo", messages=[{"role": "user", "content": "Hello"}])
        assert "demo provider" in reply.choices[0].message.content
        diff = httpx.get(f"{visitor.link}sample-diff/").content
        visitor.start()
        httpx.post(f"{visitor.link}submit/", files={"diff": diff}, timeout=60)
        assert eventually(lambda: passed(install, cast["Visitor 1"]), 120) == 17
        assert "Traceback" not in install.log
