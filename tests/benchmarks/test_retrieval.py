"""Evidence recall: the share of a question's evidence turns among the ten passages returned."""

import json
import os
import re
import zipfile
from statistics import mean

import pytest

from assessments.insights.sources import turn_passages
from assessments.models.turn import Turn
from assessments.search.retrieval import Index, Passage
from tests.benchmarks.coding_questions import QUESTIONS, SESSIONS

pytestmark = pytest.mark.benchmark

UNANSWERABLE = 5


def locomo_conversations(path):
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            if name.endswith(".json"):
                yield json.loads(archive.read(name))


def test_recall_on_locomo():
    path = os.environ.get("HERMES_TEST_LOCOMO")
    if not path:
        pytest.skip("Set HERMES_TEST_LOCOMO to data/locomo10.zip of snap-research/locomo")
    recalls, turns = [], 0
    for conversation in locomo_conversations(path):
        passages = [
            Passage(turn["dia_id"], f"{turn['speaker']}: {turn['text']}", group=name)
            for name, session in conversation.items()
            if re.fullmatch(r"session_\d+", name)
            for turn in session
        ]
        turns += len(passages)
        known = {passage.key for passage in passages}
        with Index(passages) as index:
            for item in conversation["qa"]:
                evidence = set(re.findall(r"D\d+:\d+", " ".join(item["evidence"]))) & known
                if evidence and item["category"] != UNANSWERABLE:
                    found = {passage.key for passage in index.search(item["question"], 10)}
                    recalls.append(len(found & evidence) / len(evidence))
    print(f"\nLoCoMo: {turns} turns, {len(recalls)} questions, recall@10 {mean(recalls):.1%}")
    assert turns == 5882
    assert mean(recalls) >= 0.65


def test_recall_on_model_labelled_coding_questions():
    turns = [
        Turn(
            conversation=number,
            **dict(zip(("id", "kind", "text", "path", "signal"), step, strict=False)),
        )
        for number, session in enumerate(SESSIONS)
        for step in session
    ]
    recalls = []
    with Index(passage for turn in turns for passage in turn_passages(turn, None)) as index:
        for question, names in QUESTIONS.items():
            evidence = set(names.split())
            found = {passage.key.turn_ids[0] for passage in index.search(question, 10)}
            recalls.append(len(found & evidence) / len(evidence))
    print(
        f"\nCoding: {len(turns)} turns, {len(recalls)} questions, recall@10 {mean(recalls):.1%}, "
        f"nothing found for {recalls.count(0)}, chance {10 / len(turns):.1%}"
    )
    assert mean(recalls) >= 0.65
