"""An install that the first release's own code wrote, upgraded by installing and restarting."""

import io
import re
import subprocess
import sys
import tarfile

import httpx
import pytest

from tests.frozen.comparing import losses
from tests.support.install import PROJECT, Install
from tests.support.project_folder import Folder
from tests.support.services import eventually

pytestmark = pytest.mark.slow

FIRST_RELEASE = "2699f79"
LISTS = ["assessments/", "enrollments/", "upstreams/", "staff/", "judgements/", "webhooks/"]
OF_A_CANDIDATE = ["submission/", "observations/", "comments/", "scorecards/", "decision/"]
PROMPTS = ["A stored prompt.", "A prompt in the journal.", "Another in the journal."]


@pytest.fixture(scope="module")
def first_release(tmp_path_factory):
    """Its command."""
    archive = subprocess.run(["git", "archive", FIRST_RELEASE], cwd=PROJECT, capture_output=True)
    if archive.returncode:
        pytest.skip("this copy of the project has no history")
    folder = tmp_path_factory.mktemp("first-release")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return [sys.executable, str(folder / "manage.py")]


def every(api, route):
    found = []
    while route:
        page = api.get(route).raise_for_status().json()
        found, route = found + page["results"], page["next"]
    return found


def ask(install, candidate, prompt):
    call = {"model": "gpt-4o", "messages": [{"role": "user", "content": prompt}]}
    reply = install.client(candidate.key).post(f"{install.url}/v1/chat/completions", json=call)
    assert "token bucket" in reply.text


def prompts(api, candidate):
    turns = every(api, f"enrollments/{candidate.id}/transcript/")
    return [turn["text"] for turn in turns if turn["kind"] == "prompt"]


def stored(api, busy):
    """All that the API gives, but for what is worked out anew, and the `busy` one's calls."""
    held = {route: every(api, route) for route in LISTS}
    for judgement in held["judgements/"]:
        held[judgement["id"]] = api.get(f"judgements/{judgement['id']}/").json()
    for person in held["enrollments/"]:
        del person["summary"]
        if person["id"] == busy.id:
            del person["erasure_dates"]
        own = f"enrollments/{person['id']}/"
        held |= {own + part: api.get(own + part).json() for part in OF_A_CANDIDATE}
        if person["id"] == busy.id or api.get(own + "transcript/").status_code == 404:
            continue
        turns = every(api, own + "transcript/")
        held[own + "turns"] = {turn["id"]: turn["exchange"] for turn in turns}
        held[own + "exchanges"] = [row | {"preview": ""} for row in every(api, own + "exchanges/")]
        for exchange in held[own + "exchanges"][-3:]:
            for way in ("request", "response"):
                route = f"exchanges/{exchange['id']}/{way}/"
                held[route] = api.get(route).raise_for_status().content
    return held


def fill_with_the_demo(install):
    serving = install.serve("--demo")
    install.printed(r"http\S+/c/\S+", 600)
    api = install.api
    eventually(lambda: {j["state"] for j in every(api, "judgements/")} == {"done"}, 300)
    observed = [
        f"enrollments/{person['id']}/observations/" for person in every(api, "enrollments/")
    ]
    eventually(lambda: any(every(api, route) for route in observed))
    return serving


@pytest.mark.parametrize("size", ["embedded", "scaled"])
def test_work_under_way_goes_on(first_release, size, provider, tmp_path):
    with Install(tmp_path / "install", size) as install:
        todays_command, install.command = install.command, first_release
        assert install.run("--version").stdout == "hermes 0.1.0\n"
        serving = fill_with_the_demo(install)
        api = install.api
        slug = install.add_assessment(install.add_upstream(provider.url))
        working, invited = install.enrol(slug).consent().start(), install.enrol(slug, "Bo Sample")
        folder = Folder(tmp_path, install.url)
        folder.commit({"a.py": b"one\n"})
        folder.set_up(working.key)
        ask(install, working, PROMPTS[0])
        eventually(lambda: prompts(api, working))
        sign_in_link = re.search(r"http\S+", install.run("invite", "admin@example.com").stdout)[0]
        before = stored(api, working)
        install.kill(serving)
        serving = install.serve("--only", "gateway")
        for prompt in PROMPTS[1:]:
            ask(install, working, prompt)
        install.kill(serving)
        if size == "embedded":
            install.run("backup", tmp_path / "backup.zip")

        install.command = todays_command
        install.start()

        eventually(lambda: prompts(api, working) == PROMPTS)
        install.run("rebuild_turns")
        assert losses(before, stored(api, working)) == []
        install.run("verify")
        assert httpx.get(sign_in_link, follow_redirects=True).status_code == 200

        ask(install, working, "After the upgrade.")
        folder.run("echo two >> a.py")
        folder.script("submit", typed="y\nThe clock.\n\n\n\n\ny\n")
        assert "+two" in api.get(f"enrollments/{working.id}/submission/").text

        assert_consent_does_not_widen(install, slug, working, invited, folder)

    if size == "embedded":
        with Install(tmp_path / "restored", size) as restored:
            restored.run("restore", tmp_path / "backup.zip")
            api = restored.start().client(api.headers["Authorization"].split()[1])
            eventually(lambda: prompts(api, working) == PROMPTS)
            assert losses(before, stored(api, working)) == []


def assert_consent_does_not_widen(install, slug, working, invited, folder):
    api = install.api
    assert not any(assessment["record_workspace"] for assessment in every(api, "assessments/"))
    accepted = api.get(f"enrollments/{working.id}/").json()["consent"]
    api.patch(f"assessments/{slug}/", json={"record_workspace": True}).raise_for_status()
    folder.write("hermes_setup.py", httpx.get(f"{install.url}/c/hermes_setup.py").content)

    folder.run("echo three >> a.py")
    assert every(api, f"enrollments/{working.id}/snapshots/") == []
    assert api.get(f"enrollments/{working.id}/").json()["consent"] == accepted

    # One who accepts today's notice is recorded, so the same steps do show a difference.
    assert "snapshots" in httpx.get(invited.link).text.lower()
    folder.script("undo")
    folder.set_up(invited.consent().start().key)
    folder.run("echo four >> a.py")
    assert every(api, f"enrollments/{invited.id}/snapshots/")
