"""Cursor's project hooks, called as its documentation says that it calls them."""

import json
import shutil

import pytest

from assessments.transcript.derive import derive_turns
from tests.support.cast import api_for, started
from tests.support.services import eventually

pytestmark = pytest.mark.slow

OWN = b'{ "version": 1, "hooks": {"stop": [{"command": "./mine.sh"}]} }'
PROMPT = {
    "hook_event_name": "beforeSubmitPrompt",
    "conversation_id": "sample",
    "generation_id": "first",
    "user_email": "ada@example.com",
    "prompt": "Write a naïve limiter.",
}


@pytest.fixture
def ada(assessment):
    assessment.allow_cursor_hooks = True
    assessment.save()
    return started(assessment, "Ada Quillfeather", "ada@example.com")


def installed(folder):
    return json.loads(folder.files()[".cursor/hooks.json"])["hooks"]


def fire(folder, event, before=""):
    command = installed(folder)[event["hook_event_name"]][-1]["command"]
    return json.loads(folder.execute(["sh", "-c", command], typed=before + json.dumps(event)))


def test_events_wait_out_an_outage_and_become_turns(folder, ada, network, admin):
    assert ".cursor/hooks.json (adds hooks" in folder.set_up(ada.key, "--tool", "cursor")
    assert folder.git("status", "--porcelain") == ""
    network.state = "down"
    assert fire(folder, PROMPT, before="\ufeff\ufeff") == {"continue": True}
    reply = {"hook_event_name": "afterAgentResponse", "text": f"Use {ada.key}. " + "x" * 3_000_000}
    fire(folder, PROMPT | reply)
    assert "Waiting:    2 editor events" in folder.script("status", succeeds=False)

    network.state = "up"
    # As if ten seconds had passed, after which a hook starts a sender again.
    (folder.path / ".hermes/events/sender-started").unlink()
    fire(folder, PROMPT | {"hook_event_name": "stop", "status": "completed"})
    eventually(lambda: not list(folder.path.glob(".hermes/events/*.json")))
    folder.script("undo")
    derive_turns(ada)
    turns = api_for(admin).get(f"/api/v1/enrollments/{ada.pk}/transcript/").json()["results"]
    assert [(turn["kind"], turn["text"][:22]) for turn in turns] == [
        ("prompt", "Write a naïve limiter."),
        ("answer", "Use [key removed]. xxx"),
    ]
    assert set(folder.files()) == {"hermes_setup.py"}
    assert not (folder.path / ".cursor").exists()


def test_a_hook_lets_the_editor_go_on_when_the_script_is_gone(folder, ada):
    folder.set_up(ada.key, "--tool", "cursor")
    (folder.path / "hermes_setup.py").unlink()
    assert fire(folder, PROMPT) == {"continue": True}
    shutil.rmtree(folder.path / ".hermes/events")
    assert fire(folder, PROMPT) == {"continue": True}
    shutil.rmtree(folder.path / ".hermes")
    assert fire(folder, PROMPT) == {"continue": True}


def test_the_candidates_own_hooks_stay_and_ours_are_not_submitted(folder, ada):
    folder.commit({".cursor/hooks.json": OWN})
    for _ in range(2):
        folder.set_up(ada.key, "--tool", "cursor")
    assert [hook["command"][:9] for hook in installed(folder)["stop"]] == ["./mine.sh", "python3 -"]
    assert "Nothing has changed" in folder.script("submit", "--yes", succeeds=False)
    folder.script("undo")
    assert folder.files()[".cursor/hooks.json"] == OWN

    folder.write(".cursor/hooks.json", b"{ broken")
    assert "not a valid list" in folder.set_up(ada.key, "--tool", "cursor", succeeds=False)


def test_no_hook_is_installed_unless_the_notice_names_them(folder, candidate):
    folder.set_up(candidate.key, "--tool", "cursor")
    assert not (folder.path / ".cursor").exists()
