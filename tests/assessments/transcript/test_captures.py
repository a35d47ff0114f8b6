"""Whole sessions of real tools, from the stored exchanges to the staff API."""

import json

import pytest

from assessments.transcript.derive import rebuild_turns
from tests.support.cast import api_for
from tests.support.sessions import load_capture
from tests.support.shared import needs_shared, shared_files


@needs_shared
@pytest.mark.parametrize("path", shared_files("captures/*.jsonl"), ids=lambda path: path.stem)
def test_a_capture_gives_exactly_what_is_expected(path, candidate, admin):
    expected = json.loads(path.with_suffix(".expected.json").read_text())
    load_capture(candidate, path.stem)
    api, url = api_for(admin), f"/api/v1/enrollments/{candidate.pk}/transcript/"

    turns = api.get(url).json()["results"]

    def having(**values):
        return [turn for turn in turns if values.items() <= turn.items()]

    def texts(**values):
        return [turn["text"] for turn in having(**values)]

    def added(applied):
        lines = "\n".join(texts(kind="edit", applied=applied)).split("\n")
        return [line[1:] for line in lines if line.startswith("+") and line[1:].strip()]

    assert texts(kind="prompt") == expected["human_prompts"]
    assert texts(kind="command") == expected["commands"]
    assert texts(kind="answer", interim=False) == expected["final_answers"]
    assert texts(kind="local_command") == expected.get("typed_local_commands", [])
    assert len(texts(kind="side_call")) == expected["side_calls"]
    assert sorted({turn["path"] for turn in having(kind="edit")}) == expected["files_edited"]
    assert added(True) == expected["added_lines"]
    assert added(False) == expected.get("rejected_lines", [])
    assert not having(unseen=True)
    assert {turn["conversation"] for turn in turns} == {1}
    assert all(turn["passed"] for turn in having(is_test=True, applied=True))

    rebuild_turns(candidate)
    assert api.get(url).json()["results"] == turns
