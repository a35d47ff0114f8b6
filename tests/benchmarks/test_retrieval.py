"""Evidence recall: the share of a question's evidence turns among the ten passages returned."""

import json
import os
import re
import zipfile
from statistics import mean

import pytest

from assessments.transcript.retrieval import Index, Passage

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
